package tasks

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type sparkOptions struct {
	App     pipeline.Text      `json:"app,omitempty" doc:"A JAR, Python or R file, relative to the working folder or as a URI."`
	Class   pipeline.Text      `json:"class,omitempty" doc:"The JAR's main class."`
	Args    []pipeline.Text    `json:"args,omitempty" doc:"The application's arguments."`
	SQL     pipeline.SQLScript `json:"sql,omitempty" doc:"Statements for spark-sql."`
	SQLFile pipeline.Text      `json:"sql_file,omitempty" doc:"A file of statements, relative to the pipeline's folder."`

	Master     pipeline.Text `json:"master,omitempty" doc:"local[*], yarn, spark://host:7077 or k8s://https://host. Default: Spark's own setting."`
	DeployMode string        `json:"deploy_mode,omitempty" enum:"client,cluster" doc:"Where the driver runs."`
	Name       pipeline.Text `json:"name,omitempty" doc:"The application's name."`
	Queue      pipeline.Text `json:"queue,omitempty" doc:"The YARN queue."`
	Namespace  pipeline.Text `json:"namespace,omitempty" doc:"The Kubernetes namespace."`

	DriverCores    pipeline.Text `json:"driver_cores,omitempty" doc:"Cores for the driver."`
	DriverMemory   pipeline.Text `json:"driver_memory,omitempty" doc:"Memory for the driver, such as 2g."`
	Executors      pipeline.Text `json:"executors,omitempty" doc:"How many executors."`
	ExecutorCores  pipeline.Text `json:"executor_cores,omitempty" doc:"Cores for each executor."`
	ExecutorMemory pipeline.Text `json:"executor_memory,omitempty" doc:"Memory for each executor, such as 4g."`

	Conf        map[string]pipeline.Text `json:"conf,omitempty" doc:"Spark settings. Those that hold a secret go in a private file."`
	Jars        []pipeline.Text          `json:"jars,omitempty" doc:"Further JARs."`
	Packages    []pipeline.Text          `json:"packages,omitempty" doc:"Maven coordinates of further JARs."`
	PyFiles     []pipeline.Text          `json:"py_files,omitempty" doc:"Python files and archives to import from."`
	Files       []pipeline.Text          `json:"files,omitempty" doc:"Files for each executor's working folder."`
	OpenLineage bool                     `json:"openlineage,omitempty" doc:"Names the task as the parent run, where the listener is set outside conf."`
	Options     []pipeline.Text          `json:"options,omitempty" doc:"Further arguments for spark-submit itself."`
}

var sparkMaster = textFormat{
	regexp.MustCompile(`^(local(\[.+\])?|local-cluster\[.+\]|yarn|(spark|k8s|mesos)://.+)$`),
	"local, local[N], yarn, spark://host:port or k8s://address",
}

func (o sparkOptions) Check(c *pipeline.Checker) {
	master, python := string(o.Master), strings.HasSuffix(string(o.App), ".py")
	switch {
	case count(o.App != "", o.SQL != "", o.SQLFile != "") != 1:
		c.Errorf("", "spark needs exactly one of app, sql and sql_file")
	case o.App == "" && (o.Class != "" || len(o.Args) > 0):
		c.Errorf("", "class and args are for an app, not for SQL")
	case python && o.Class != "":
		c.Errorf("class", "a Python app has no class")
	case o.DeployMode != "cluster":
	case o.App == "":
		c.Errorf("deploy_mode", "spark-sql cannot run in cluster mode")
	case strings.HasPrefix(master, "local"):
		c.Errorf("deploy_mode", "cluster mode needs a master of yarn, spark:// or k8s://")
	case python && strings.HasPrefix(master, "spark://"):
		c.Errorf("deploy_mode", "a standalone cluster cannot run a Python app in cluster mode")
	}
	if isLiteral(o.Master) && o.Queue != "" && master != "yarn" {
		c.Errorf("queue", "a queue needs the master yarn")
	}
	if isLiteral(o.Master) && o.Namespace != "" && !strings.HasPrefix(master, "k8s://") {
		c.Errorf("namespace", "a namespace needs a k8s:// master")
	}
	for name, value := range o.settings() {
		if _, both := o.Conf[name]; both && value != "" {
			c.Errorf("conf."+name, "%s is also set by an option of its own", name)
		}
	}
	sparkMaster.check(c, "master", o.Master)
	wholeNumber.check(c, "driver_cores", o.DriverCores)
	wholeNumber.check(c, "executors", o.Executors)
	wholeNumber.check(c, "executor_cores", o.ExecutorCores)
	memorySize.check(c, "driver_memory", o.DriverMemory)
	memorySize.check(c, "executor_memory", o.ExecutorMemory)
	checkPath(c, "app", o.App)
	c.SQL("sql", o.SQL, "")
	c.SQLFile("sql_file", o.SQLFile, "")
}

func (o sparkOptions) HasStaticLineage() bool { return o.SQL != "" || o.SQLFile != "" }

func (o sparkOptions) StaticLineage(t *activities.StaticTask) error {
	return staticSQL{dialect: sqlparse.SparkSQL, script: o.SQL, file: o.SQLFile}.addTo(t)
}

// settings are the options that are names for Spark settings.
func (o sparkOptions) settings() map[string]pipeline.Text {
	return map[string]pipeline.Text{
		"spark.driver.cores": o.DriverCores, "spark.driver.memory": o.DriverMemory, "spark.executor.instances": o.Executors,
		"spark.executor.cores": o.ExecutorCores, "spark.executor.memory": o.ExecutorMemory,
		"spark.yarn.queue": o.Queue, "spark.kubernetes.namespace": o.Namespace,
	}
}

var (
	sparkSubmit = tool{name: "spark-submit", home: "SPARK_HOME"}
	sparkSQL    = tool{name: "spark-sql", home: "SPARK_HOME"}
	sparkID     = regexp.MustCompile(
		`(?:Submitted application |Application report for )(application_[0-9_]+)|Application Id: (\S+)|with app ID (app-[0-9-]+)|submitted as (driver-[0-9-]+)`,
	)
	sparkLink = regexp.MustCompile(`(?:tracking URL: |Web UI available at |SparkUI to \S+ and started at )(https?://\S+)`)
)

// planSpark shows the task as it is written. Where it runs also depends on Spark's own settings, which only the worker can read.
func planSpark(t *activities.Task, o sparkOptions) (activities.Step, error) {
	written := sparkJobOf(t, o, sparkSite{})
	step, err := written.step()
	step.Run = func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		site, err := readSparkSite(ctx, a, optionValue(written.args(o.Options), "--properties-file"))
		if err != nil {
			return nil, err
		}
		j := sparkJobOf(t, o, site)
		if j.err != nil {
			return nil, j.err
		}
		return j.run(ctx, a)
	}
	return step, err
}

func sparkJobOf(t *activities.Task, o sparkOptions, site sparkSite) *job {
	j := newJob(t, sparkSubmit)
	j.option("--master", o.Master)
	j.set("--deploy-mode", o.DeployMode)
	j.option("--name", o.Name)
	j.option("--class", o.Class)
	j.list("--jars", o.Jars)
	j.list("--packages", o.Packages)
	j.list("--py-files", o.PyFiles)
	j.list("--files", o.Files)

	conf := withDefaults(j.texts(o.Conf), j.texts(o.settings()))
	if size, given := conf["spark.driver.memory"]; given { // which Spark hands to the JVM as it is
		conf["spark.driver.memory"] = jvmSize(size)
	}
	if o.OpenLineage || strings.Contains(cmp.Or(conf["spark.extraListeners"], site.settings["spark.extraListeners"]), "OpenLineage") {
		withDefaults(conf, map[string]string{
			"spark.openlineage.parentJobNamespace": t.Spec.Inputs.Project,
			"spark.openlineage.parentJobName":      t.Spec.Inputs.Pipeline + "." + t.Ref.Task,
			"spark.openlineage.parentRunId":        t.Ref.UUID(),
		})
	}
	j.idPattern, j.linkPattern, j.idOutput = sparkID, sparkLink, "application_id"
	secrets := j.configureSpark(conf)
	j.add(j.args(o.Options)...)
	if secrets != "" { // only the last such file counts, and it takes the place of Spark's own
		j.add("--properties-file", j.privateFile("spark.properties", site.properties+"\n"+secrets))
	}
	j.pairs("--conf", j.placeSpark(site.launch(conf, j.arguments)))

	if o.App != "" {
		j.operand(o.App)
		j.add(j.args(o.Args)...)
		return j
	}
	j.tool, j.previewText = sparkSQL, j.sql(o.SQL, o.SQLFile, sqlparse.SparkSQL)
	j.add("-f", j.privateFile("script.sql", j.previewText))
	j.addSQLLineage(j.previewText, sqlparse.SparkSQL, j.metastore())
	return j
}

// configureSpark passes settings on the command line, and gives those that hold a secret as the text of a properties file.
func (j *job) configureSpark(conf map[string]string) (secrets string) {
	for _, name := range derive.Keys(conf) {
		if value := conf[name]; j.HasSecret(value) {
			secrets += property(name, value)
		} else {
			j.add("--conf", name+"="+value)
		}
	}
	return secrets
}

// placeSpark adds the means with which an application is found on its cluster, and gives the settings that those need.
func (j *job) placeSpark(l sparkLaunch) (settings map[string]string) {
	switch {
	case l.master == "yarn":
		settings = map[string]string{"spark.yarn.tags": j.tagOnYARN(l.setting("spark.yarn.tags"))}
		if l.detached {
			settings["spark.yarn.submit.waitAppCompletion"] = "true"
			j.failurePattern = yarnFailure
			j.detach(yarn{})
		}
	case l.detached && strings.HasPrefix(l.master, "k8s://"):
		return j.onKubernetes(l)
	case l.detached && strings.HasPrefix(l.master, "spark://"):
		return j.onStandalone(l.master)
	default: // the program itself may choose YARN
		j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
			return killApplications(ctx, a, seen.ids)
		}
	}
	return settings
}
