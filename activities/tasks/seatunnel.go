package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type seaTunnelOptions struct {
	Config     pipeline.Value           `json:"config,omitzero" doc:"The job, as a map in the shape of SeaTunnel's JSON format."`
	File       pipeline.Text            `json:"file,omitempty" shorthand:"true" doc:"A file with the job, relative to the pipeline's folder."`
	Vars       map[string]pipeline.Text `json:"vars,omitempty" doc:"Values for the ${name} in that file."`
	Launcher   string                   `json:"launcher,omitempty" doc:"The script in SeaTunnel's bin, which chooses the engine. Default: seatunnel.sh."`
	Master     pipeline.Text            `json:"master,omitempty" doc:"local or cluster for SeaTunnel's own engine; otherwise Spark's master or Flink's target."`
	DeployMode pipeline.Text            `json:"deploy_mode,omitempty" doc:"client or cluster for Spark; run or run-application for Flink."`
	Name       pipeline.Text            `json:"name,omitempty" doc:"The job's name."`
	Options    []pipeline.Text          `json:"options,omitempty" doc:"Further arguments."`
}

var (
	scriptName   = regexp.MustCompile(`^[\w.-]+$`)
	seaTunnelID  = regexp.MustCompile(`[Ss]ubmit job.*?job id: ([0-9]+)`)
	seaTunnelEnd = regexp.MustCompile(`Job .*\([0-9]+\) end with state ([A-Z_]+)`)
	// plainWord is what comes unchanged through the launchers, which split their arguments and hand them to eval.
	plainWord = textFormat{regexp.MustCompile(`^[\pL\pN_.,:/@%+=\[\]*-]+$`), "one word of letters, digits and _.,:/@%+=-"}
)

const seaTunnelEngine = "seatunnel.sh"

func (o seaTunnelOptions) Check(c *pipeline.Checker) {
	_, isMap := o.Config.Map()
	switch {
	case o.Config.IsNull() == (o.File == ""):
		c.Errorf("", "seatunnel needs either a config or a file")
	case o.File == "" && !isMap:
		c.Errorf("config", "config must be a map; keep HOCON text in a file")
	case o.File == "" && len(o.Vars) > 0:
		c.Errorf("vars", "vars are for a file; in config, write references")
	case o.Launcher != "" && !scriptName.MatchString(o.Launcher):
		c.Errorf("launcher", "launcher must be the name of a script in SeaTunnel's bin")
	}
	c.File("file", o.File)
	plainWord.check(c, "name", o.Name)
	plainWord.check(c, "master", o.Master)
	plainWord.check(c, "deploy_mode", o.DeployMode)
	args := append([]string{"--master", string(o.Master), "--deploy-mode", string(o.DeployMode)}, asWritten(o.Options)...)
	if err := seaTunnelLaunchOf(args).check(); err != nil {
		c.Errorf("", "%v", err)
	}
}

// seaTunnelLaunch is where a launcher's arguments send the job.
type seaTunnelLaunch struct {
	master, deployMode string
	async              bool
}

func seaTunnelLaunchOf(args []string) seaTunnelLaunch {
	return seaTunnelLaunch{
		master:     optionValue(args, "--master", "-m", "--target"),
		deployMode: optionValue(args, "--deploy-mode", "-e"),
		async:      hasOption(args, "--async", "-d", "--detached"),
	}
}

// check refuses the ways to launch in which nothing tells how the job ended.
func (l seaTunnelLaunch) check() error {
	switch {
	case l.async:
		return errors.New("a task lasts as long as its job, so it cannot take --async or --detached")
	case l.master == "kubernetes-application":
		return errKubernetesApplication
	case l.deployMode == "run-application" && l.master != "yarn-application" && !strings.Contains(l.master, "$"):
		return errors.New("run-application needs the master yarn-application, where the job's end can be seen")
	case l.deployMode == "cluster" && (strings.HasPrefix(l.master, "k8s://") || strings.HasPrefix(l.master, "spark://")):
		return errors.New("on this master, spark-submit exits with 0 however a job in cluster mode ends; use the deploy_mode client")
	}
	return nil
}

// planSeaTunnel puts every value in the job's file: the launchers hand their own arguments to a shell.
func planSeaTunnel(t *activities.Task, o seaTunnelOptions) (activities.Step, error) {
	j := newJob(t, tool{name: cmp.Or(o.Launcher, seaTunnelEngine), home: "SEATUNNEL_HOME"})
	format := strings.ToLower(path.Ext(j.text(o.File))) // the ending tells SeaTunnel the format
	switch {
	case o.File == "":
		format, j.previewText = ".json", j.keep(indented(j.value(o.Config)))
	case format == ".sql":
		j.previewText = j.keep(fillSQLVariables(j.file(o.File), j.texts(o.Vars)))
	default:
		j.previewText = j.keep(fillVariables(j.file(o.File), j.texts(o.Vars)))
		if format != ".json" {
			format = ".conf"
		}
	}
	j.add("--config", j.privateFile("job"+format, j.previewText))
	j.option("--master", o.Master)
	j.option("--deploy-mode", o.DeployMode)
	j.option("--name", o.Name)
	options := j.args(o.Options)
	j.add(options...)
	for _, written := range slices.Concat([]pipeline.Text{o.Master, o.DeployMode, o.Name}, o.Options) {
		for _, word := range j.args([]pipeline.Text{written}) {
			if word != string(written) && word != "" && !plainWord.MatchString(word) && !t.Previewing() {
				j.fail(
					fmt.Errorf("SeaTunnel's launcher hands its arguments to a shell, so %s must be %s; pass it in vars", written, plainWord.want),
				)
			}
		}
	}

	launch := seaTunnelLaunchOf(j.arguments)
	j.fail(launch.check())
	switch {
	case j.tool.name == seaTunnelEngine:
		j.onSeaTunnelEngine(launch, options)
	case launch.master == "yarn-application": // the launcher passes on to Flink what it does not know
		j.onYARN()
		j.add("-Dyarn.tags=" + j.tagOnYARN(flinkOptionSettings(options)["yarn.tags"]))
		j.detach(yarn{})
	case strings.Contains(j.tool.name, "flink") && launch.master != "local" && launch.master != "yarn-per-job":
		j.idPattern, j.linkPattern, j.idOutput = flinkID, flinkLink, "job_id"
		settings := withDefaults(flinkOptionSettings(options), map[string]string{"execution.target": launch.master})
		j.onFlinkSession(j.flinkSessionOf(settings, options))
	default:
		j.onYARN()
	}
	for _, block := range configBlocks(j.previewText) {
		if format != ".sql" && (block.section == "source" || block.section == "sink") {
			j.addEndpoint(j.seaTunnelEndpoint(block.settings), block.section == "sink")
		}
	}
	return j.step()
}

// onSeaTunnelEngine reads the job's end from the log, since the client also exits with 0 for a job that someone has cancelled.
func (j *job) onSeaTunnelEngine(launch seaTunnelLaunch, options []string) {
	j.idPattern, j.signPattern, j.idOutput = seaTunnelID, seaTunnelEnd, "job_id"
	j.supervise = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		switch err := j.runTool(ctx, a, seen); {
		case err != nil, slices.Contains(seen.signs, "FINISHED"):
			return err
		case len(seen.signs) > 0:
			return fmt.Errorf("its job ended as %s", seen.signs[0])
		case a.LogIsCut():
			return fmt.Errorf("%s tells how its job ended only in its log, and %w", j.tool.name, errLogCut)
		case len(seen.ids) > 0:
			return fmt.Errorf("job %s was submitted, but %s did not say how it ended", seen.ids[0], j.tool.name)
		}
		return nil
	}
	if launch.master == "local" || launch.deployMode == "local" {
		return
	}
	j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) (err error) {
		if len(seen.ids) > 0 { // the options may name the cluster
			_, err = askTool(ctx, a, j.tool, slices.Concat(options, []string{"--cancel-job", seen.ids[0]}))
		}
		return err
	}
}

func (j *job) seaTunnelEndpoint(s map[string]string) endpoint {
	e := endpoint{jdbc: cmp.Or(s["url"], s["base-url"]), user: cmp.Or(s["user"], s["username"]), queries: []string{s["query"]}}
	e.tables = []string{cmp.Or(s["table_path"], s["table"])}
	switch broker, _, _ := strings.Cut(s["bootstrap.servers"], ","); {
	case s["topic"] != "":
		e.uri = "kafka://" + broker + "/" + s["topic"]
	case strings.EqualFold(s["plugin_name"], "hive"):
		e.jdbc, e.tables = "jdbc:hive2://hive/?metastore="+j.keep(j.Variable("HIVE_METASTORE")), []string{s["table_name"]}
	default:
		e.uri = cmp.Or(s["fs.defaultFS"], s["bucket"]) + s["path"]
	}
	return e
}
