package tasks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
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
	written := map[string]string{"execution.target": o.Target}
	for name, value := range o.Conf {
		written[name] = string(value)
	}
	options := asWritten(o.Options)
	switch written = derive.Overlay(written, flinkOptionSettings(options)); {
	case leavesEarly(written, options):
		c.Errorf("", "%v", errLeavesEarly)
	case written["execution.target"] == "kubernetes-application":
		c.Errorf("", "%v", errKubernetesApplication)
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
	// flinkPlaceSetting matches the settings that say where the cluster is.
	flinkPlaceSetting = regexp.MustCompile(
		`^(execution\.target|yarn\.application\.id|(rest|jobmanager\.rpc|kubernetes|high-availability|security)\b.*)$`,
	)
)

// flinkOptionSettings gives the settings that a client's further arguments make.
func flinkOptionSettings(options []string) map[string]string {
	settings := map[string]string{}
	for i, option := range options {
		pair, isSetting := strings.CutPrefix(option, "-D")
		if isSetting && pair == "" && i+1 < len(options) {
			pair = options[i+1]
		}
		if name, value, _ := strings.Cut(pair, "="); isSetting {
			settings[name] = value
		}
	}
	if target := optionValue(options, "-t", "--target"); target != "" {
		settings["execution.target"] = target
	}
	return settings
}

// leavesEarly reports whether a client would end before its job, on a target whose job cannot then be followed.
func leavesEarly(settings map[string]string, options []string) bool {
	detached := hasOption(options, "-d", "--detached", "-yd", "--yarndetached") ||
		settings["execution.attached"] == "false" || settings["table.dml-sync"] == "false"
	target := settings["execution.target"]
	return detached && (target == "local" || target == "yarn-per-job" || optionValue(options, "-m") == "yarn-cluster")
}

var errLeavesEarly = errors.New("on this target, only a client that waits learns how the job ended; " +
	"leave out -d, and do not set table.dml-sync or execution.attached to false")

func planFlink(t *activities.Task, o flinkOptions) (activities.Step, error) {
	j := newJob(t, flinkTool)
	host, port, _ := strings.Cut(j.text(o.JobManager), ":")
	conf := withDefaults(j.texts(o.Conf), map[string]string{"execution.target": o.Target, "rest.address": host, "rest.port": port})
	withDefaults(conf, j.texts(map[string]pipeline.Text{
		"pipeline.name":                   o.Name,
		"yarn.application.queue":          o.Queue,
		"parallelism.default":             o.Parallelism,
		"taskmanager.numberOfTaskSlots":   o.Slots,
		"jobmanager.memory.process.size":  o.JobManagerMemory,
		"taskmanager.memory.process.size": o.TaskManagerMemory,
	}))
	options, init, script := j.args(o.Options), j.sql(o.Init, "", sqlparse.ANSI), j.sql(o.SQL, o.SQLFile, sqlparse.ANSI)
	all := derive.Overlay(derive.Overlay(conf, flinkOptionSettings(options)), flinkSettingsIn(init+scriptSeparator+script))
	if leavesEarly(all, options) {
		j.fail(errLeavesEarly)
	}
	target := all["execution.target"]
	if target != "yarn-application" { // without it, the client leaves as soon as an INSERT is submitted
		withDefaults(conf, map[string]string{"table.dml-sync": "true"})
	}
	j.idPattern, j.linkPattern, j.idOutput = flinkID, flinkLink, "job_id"
	if target == "yarn-per-job" || target == "yarn-application" {
		withDefaults(conf, map[string]string{"yarn.application.name": j.text(o.Name)})
		conf["yarn.tags"] = j.tagOnYARN(conf["yarn.tags"])
	}
	session := j.flinkSessionOf(all, options)
	if o.App == "" {
		session.last = j.flinkSQL(conf, options, init, script)
		session.waits = false // it logs an id only if it does not wait
	} else {
		j.flinkApp(o, conf, target)
	}
	switch target {
	case "yarn-application": // whose client exits once the job is submitted
		j.detach(yarn{})
	case "local", "yarn-per-job":
	case "kubernetes-application":
		j.fail(errKubernetesApplication)
	default:
		j.onFlinkSession(session)
	}
	return j.step()
}

var errKubernetesApplication = errors.New("a kubernetes-application cluster is gone when its job ends, " +
	"so nothing tells whether that succeeded; use kubernetes-session")

// flinkSessionOf finds the cluster that a client's settings and further arguments name.
func (j *job) flinkSessionOf(settings map[string]string, options []string) flinkSession {
	place := maps.Clone(settings)
	maps.DeleteFunc(place, func(name, value string) bool { return !flinkPlaceSetting.MatchString(name) || j.HasSecret(value) })
	session := flinkSession{place: flinkSettings(place)}
	session.waits = !hasOption(options, "-d", "--detached") && settings["table.dml-sync"] != "false" &&
		settings["execution.attached"] != "false"
	for _, flags := range [][]string{{"-m", "--jobmanager"}, {"-yid", "--yarnapplicationId"}} {
		if value := optionValue(options, flags...); value != "" {
			session.place = append(session.place, flags[0], value)
		}
	}
	return session
}

func (j *job) flinkApp(o flinkOptions, conf map[string]string, target string) {
	for _, name := range derive.Keys(o.Conf) {
		if j.holdsSecret(o.Conf[name]) {
			j.fail(flinkSecret(name))
		}
	}
	if target == "yarn-application" && o.Version != "2" {
		j.add("run-application")
	} else {
		j.add("run")
	}
	j.add(flinkSettings(conf)...)
	j.option("-c", o.Class)
	j.add(j.args(o.Options)...)
	j.flag("-py", strings.HasSuffix(string(o.App), ".py"))
	j.operand(o.App)
	j.add(j.args(o.Args)...)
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
