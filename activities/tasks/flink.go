package tasks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type flinkOptions struct {
	App     pipeline.Text      `json:"app,omitempty" doc:"A JAR or Python file."`
	Class   pipeline.Text      `json:"class,omitempty" doc:"The JAR's main class."`
	Args    []pipeline.Text    `json:"args,omitempty" doc:"The job's arguments."`
	SQL     pipeline.SQLScript `json:"sql,omitempty" doc:"Statements for the SQL client."`
	SQLFile pipeline.Text      `json:"sql_file,omitempty" doc:"A file of statements, relative to the pipeline's folder."`
	Init    pipeline.SQLScript `json:"init,omitempty" doc:"Statements that prepare the SQL client's session."`

	Target            string                   `json:"target,omitempty" enum:"local,remote,yarn-session,yarn-per-job,yarn-application,kubernetes-session" doc:"Where it runs. Default: Flink's own setting."`
	JobManager        pipeline.Text            `json:"jobmanager,omitempty" doc:"The host:port of a standalone cluster."`
	Name              pipeline.Text            `json:"name,omitempty" doc:"The job's name."`
	Queue             pipeline.Text            `json:"queue,omitempty" doc:"The YARN queue."`
	Parallelism       pipeline.Text            `json:"parallelism,omitempty" doc:"The default parallelism."`
	Slots             pipeline.Text            `json:"slots,omitempty" doc:"Slots in each task manager."`
	JobManagerMemory  pipeline.Text            `json:"jobmanager_memory,omitempty" doc:"Such as 1g."`
	TaskManagerMemory pipeline.Text            `json:"taskmanager_memory,omitempty" doc:"Such as 2g."`
	Conf              map[string]pipeline.Text `json:"conf,omitempty" doc:"Flink settings."`
	Version           string                   `json:"version,omitempty" enum:"1,2" doc:"Flink's major version, which decides how yarn-application is submitted. Default: 1."`
	Options           []pipeline.Text          `json:"options,omitempty" doc:"Further arguments for flink run or the SQL client."`
}

func (o flinkOptions) Check(c *pipeline.Checker) {
	switch {
	case count(o.App != "", o.SQL != "", o.SQLFile != "") != 1:
		c.Errorf("", "flink needs exactly one of app, sql and sql_file")
	case o.App == "" && (o.Class != "" || len(o.Args) > 0):
		c.Errorf("", "class and args are for an app, not for SQL")
	case o.App != "" && o.Init != "":
		c.Errorf("init", "init is for SQL, not for an app")
	case o.App == "" && o.Target == "yarn-application":
		c.Errorf("target", "the SQL client cannot use yarn-application")
	case o.Version == "2" && o.Target == "yarn-per-job":
		c.Errorf("target", "Flink 2 has no yarn-per-job; use yarn-application")
	case o.JobManager != "" && o.Target != "" && o.Target != "remote":
		c.Errorf("jobmanager", "jobmanager is for the target remote")
	case o.Queue != "" && o.Target != "" && !strings.HasPrefix(o.Target, "yarn"):
		c.Errorf("queue", "a queue needs a target on YARN")
	}
	wholeNumber.check(c, "parallelism", o.Parallelism)
	wholeNumber.check(c, "slots", o.Slots)
	memorySize.check(c, "jobmanager_memory", o.JobManagerMemory)
	memorySize.check(c, "taskmanager_memory", o.TaskManagerMemory)
	for name, value := range o.Conf {
		if o.App != "" && strings.Contains(string(value), "${secret:") {
			c.Errorf("conf."+name, "%v", flinkSecret(name))
		}
	}
	checkPath(c, "app", o.App)
	c.SQL("sql", o.SQL, "")
	c.SQLFile("sql_file", o.SQLFile, "")
}

func flinkSecret(setting string) error {
	return fmt.Errorf("%s holds a secret, which flink run takes only on its command line, where others can see it; "+
		"set it in Flink's own configuration file, or give it to the app in env", setting)
}

var (
	flinkTool = tool{name: "flink", home: "FLINK_HOME"}
	flinkID   = regexp.MustCompile(`(?:with JobID|Job ID:) ([0-9a-f]{32})|Submitted application (application_[0-9_]+)`)
	flinkLink = regexp.MustCompile(`JobManager Web Interface: (https?://\S+)`)
	// The SQL client exits with 0 after a statement has failed.
	flinkSQLFailure = regexp.MustCompile(
		`\[ERROR\] (Could not execute SQL statement\.[^\n]*\n?[^\n]*)|(Failed to initialize from sql script[^\n]*)`,
	)
	flinkJobOver = regexp.MustCompile(
		`Could not find Flink job|FlinkJobNotFound|already reached another terminal state|FlinkJobTerminatedWithoutCancellation`,
	)
)

func planFlink(t *activities.Task, o flinkOptions) (activities.Step, error) {
	j := newJob(t, flinkTool)
	host, port, _ := strings.Cut(j.text(o.JobManager), ":")
	conf := withDefaults(j.texts(o.Conf), map[string]string{"execution.target": o.Target, "rest.address": host, "rest.port": port})
	// These say where the job is, which its cancellation must know too.
	place := maps.Clone(conf)
	maps.DeleteFunc(place, func(_, value string) bool { return j.HasSecret(value) })
	withDefaults(conf, j.texts(map[string]pipeline.Text{
		"pipeline.name":                   o.Name,
		"yarn.application.queue":          o.Queue,
		"parallelism.default":             o.Parallelism,
		"taskmanager.numberOfTaskSlots":   o.Slots,
		"jobmanager.memory.process.size":  o.JobManagerMemory,
		"taskmanager.memory.process.size": o.TaskManagerMemory,
	}))
	j.idPattern, j.linkPattern, j.idOutput = flinkID, flinkLink, "job_id"
	if o.Target != "local" { // which ends with its client
		j.abort = abortFlink(place)
	}
	if o.Target == "yarn-per-job" || o.Target == "yarn-application" {
		withDefaults(conf, map[string]string{"yarn.application.name": j.text(o.Name)})
		j.tagOnYARN(conf, "yarn.tags")
	}
	if o.App == "" {
		j.flinkSQL(o, conf)
		return j.step()
	}

	for _, name := range derive.Keys(o.Conf) {
		if j.holdsSecret(o.Conf[name]) {
			j.fail(flinkSecret(name))
		}
	}
	action := "run"
	if o.Target == "yarn-application" { // whose client exits once the job is submitted
		j.detach(yarn{})
		if o.Version != "2" {
			action = "run-application"
		}
	}
	j.add(action)
	j.add(flinkSettings(conf)...)
	j.option("-c", o.Class)
	j.add(j.args(o.Options)...)
	j.flag("-py", strings.HasSuffix(string(o.App), ".py"))
	j.operand(o.App)
	j.add(j.args(o.Args)...)
	return j.step()
}

func flinkSettings(conf map[string]string) (args []string) {
	for _, name := range derive.Keys(conf) {
		if name == "execution.target" { // as a flag, it also chooses the client that reads -D
			args = slices.Insert(args, 0, "-t", conf[name])
		} else {
			args = append(args, "-D"+name+"="+conf[name])
		}
	}
	return args
}

func (j *job) flinkSQL(o flinkOptions, conf map[string]string) {
	// Without dml-sync, the client would leave as soon as an INSERT is submitted.
	withDefaults(conf, map[string]string{"table.dml-sync": "true", "sql-client.execution.result-mode": "tableau"})
	var session strings.Builder
	for _, name := range derive.Keys(conf) {
		session.WriteString("SET " + sqlparse.Literal(name, sqlparse.ANSI) + " = " + sqlparse.Literal(conf[name], sqlparse.ANSI) + ";\n")
	}
	init, script := j.sql(o.Init, "", sqlparse.ANSI), j.sql(o.SQL, o.SQLFile, sqlparse.ANSI)
	j.tool.name, j.failurePattern, j.previewText = "sql-client.sh", flinkSQLFailure, session.String()+terminated(init)+terminated(script)
	j.add(j.args(o.Options)...)
	j.add("-i", j.privateFile("init.sql", session.String()+terminated(init)), "-f", j.privateFile("script.sql", terminated(script)))
	// Its tables are the job's own names for connectors. Hive's dialect reads their backticks.
	j.addSQLLineage(init+scriptSeparator+script, sqlparse.Hive, lineage.Place{Namespace: "flink://" + j.Spec.Inputs.Project})
}

// terminated ends each statement with a semicolon, without which the client passes over it.
func terminated(script string) string {
	var out strings.Builder
	for _, s := range sqlparse.Split(script, sqlparse.ANSI) {
		out.WriteString(s.Text + ";\n")
	}
	return out.String()
}

// abortFlink cancels the last job that the client logged: its earlier ones have ended.
func abortFlink(place map[string]string) func(context.Context, *activities.Attempt, []string) error {
	return func(ctx context.Context, a *activities.Attempt, ids []string) error {
		if len(ids) == 0 {
			return errors.New("the client had not given a job's id")
		}
		id := ids[len(ids)-1]
		answer, err := askTool(ctx, a, flinkTool, slices.Concat([]string{"cancel"}, flinkSettings(place), []string{id}))
		if err != nil && !flinkJobOver.MatchString(answer) {
			return fmt.Errorf("job %s: %w", id, err)
		}
		a.Logf("job %s is cancelled", id)
		return nil
	}
}
