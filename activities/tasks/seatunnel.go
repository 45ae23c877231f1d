package tasks

import (
	"cmp"
	"context"
	"regexp"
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
	scriptName  = regexp.MustCompile(`^[\w.-]+$`)
	seaTunnelID = regexp.MustCompile(`[Ss]ubmit job.*?job id: ([0-9]+)`)
)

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
}

// planSeaTunnel puts every value in the job's file: the launchers hand their own arguments to a shell.
func planSeaTunnel(t *activities.Task, o seaTunnelOptions) (activities.Step, error) {
	j := newJob(t, tool{name: cmp.Or(o.Launcher, "seatunnel.sh"), home: "SEATUNNEL_HOME"})
	name := "job.json" // the ending tells SeaTunnel the format
	if o.File == "" {
		j.previewText = j.keep(indented(j.value(o.Config)))
	} else {
		j.previewText = j.keep(fillVariables(j.file(o.File), j.texts(o.Vars)))
		if !strings.HasSuffix(string(o.File), ".json") {
			name = "job.conf"
		}
	}
	j.add("--config", j.privateFile(name, j.previewText))
	j.option("--master", o.Master)
	j.option("--deploy-mode", o.DeployMode)
	j.option("--name", o.Name)
	j.add(j.args(o.Options)...)

	if j.tool.name != "seatunnel.sh" {
		j.onYARN()
		return j.step()
	}
	j.idPattern, j.idOutput = seaTunnelID, "job_id"
	if j.text(o.Master) != "local" && j.text(o.DeployMode) != "local" {
		j.abort = func(ctx context.Context, a *activities.Attempt, ids []string) (err error) {
			if len(ids) > 0 {
				_, err = askTool(ctx, a, j.tool, []string{"--cancel-job", ids[0]})
			}
			return err
		}
	}
	for _, block := range configBlocks(j.previewText) {
		if block.section == "source" || block.section == "sink" {
			j.addEndpoint(j.seaTunnelEnd(block.settings), block.section == "sink")
		}
	}
	return j.step()
}

func (j *job) seaTunnelEnd(s map[string]string) endpoint {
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
