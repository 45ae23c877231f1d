package dolphin

import (
	"cmp"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

func (k *taskWriter) mainJar() string {
	jar := k.resource(k.params.nested("mainJar"))
	if jar == "" {
		k.Failf(k.out, "it has no main package")
	}
	return jar
}

// firstResource returns the script that a task keeps in the resource centre.
func (k *taskWriter) firstResource() string {
	if resources := k.params.nested("resourceList").Elements(); len(resources) > 0 {
		return k.resource(resources[0])
	}
	k.Failf(k.out, "it names no file to run")
	return ""
}

// sqlFile returns the option for a script in a file. One that is at hand is
// written in, so that its parameters are pasted as they were.
func (k *taskWriter) sqlFile(inlineKey, fileKey string, dialect sqlparse.Dialect) (string, draft.Text) {
	name := k.firstResource()
	if data, ok := k.files[name]; ok && pipeline.Escape(string(data)) != pipeline.Text(data) {
		k.Notef(draft.Approximated, k.at, "the script %s is written into the task, with its parameters translated", name)
		return inlineKey, k.pastedSQL(lineEnds.Replace(string(data)), dialect)
	} else if !ok {
		k.Notef(draft.Approximated, k.at, "values now go into %s as SQL values; add |raw where one is code", name)
	}
	return fileKey, draft.Text(name)
}

func (k *taskWriter) writeSpark() {
	isSQL, mode := k.params.is("programType", "SQL"), cmp.Or(k.params.text("deployMode"), "cluster")
	master := k.params.text("master")
	if master == "" && mode == "local" {
		master = "local"
	} else if master == "" && k.params.text("namespace") != "" {
		k.Failf(k.out, "it runs on a Kubernetes cluster whose address is not in the export")
	}
	c := k.command("spark-submit")
	c.set("master", "--master", cmp.Or(master, "yarn"))
	if mode != "local" && !isSQL {
		c.set("deploy_mode", "--deploy-mode", mode)
	}
	if class := k.params.text("mainClass"); !isSQL && !k.params.is("programType", "PYTHON") {
		c.set("class", "--class", class)
	}
	c.pass("name", "--name", "appName")
	if queue := k.params.text("yarnQueue", "queue"); mode != "local" && !strings.Contains(k.params.text("others"), "--queue") {
		c.set("queue", "--queue", queue)
	}
	c.pass("driver_cores", "--driver-cores", "driverCores")
	c.pass("driver_memory", "--driver-memory", "driverMemory")
	c.pass("executors", "--num-executors", "numExecutors")
	c.pass("executor_cores", "--executor-cores", "executorCores")
	c.pass("executor_memory", "--executor-memory", "executorMemory")
	c.words("options", k.params.text("others"))
	k.params.skip("sqlExecutionType", "rawScript")
	if k.params.is("sparkVersion", "SPARK1") {
		k.Notef(draft.Approximated, k.at, "it runs with the Spark in SPARK_HOME, not SPARK_HOME1")
	}
	switch {
	case !isSQL:
		c.set("app", "", k.mainJar())
		c.words("args", k.params.text("mainArgs"))
		c.finish("spark", "app", "class", "args")
		return
	case k.params.is("sqlExecutionType", "FILE"):
		c.options.Set(k.sqlFile("sql", "sql_file", sqlparse.SparkSQL))
	default:
		c.options.Set("sql", k.pastedSQL(k.params.script("rawScript"), sqlparse.SparkSQL))
	}
	c.finishScript("spark")
}

func (k *taskWriter) writeFlink() {
	isSQL, mode := k.params.is("programType", "SQL"), cmp.Or(k.params.text("deployMode"), "cluster")
	c := k.command("flink run")
	if mode == "application" && !isSQL {
		c.line[0] += "-application"
		c.set("target", "-t", "yarn-application")
	} else if mode == "cluster" || mode == "application" {
		c.set("target", "-t", "yarn-per-job")
	}
	if c.options.Has("target") {
		c.pass("name", "-Dyarn.application.name=", "appName")
		c.set("queue", "-Dyarn.application.queue=", k.params.text("yarnQueue", "queue"))
		c.pass("slots", "-Dtaskmanager.numberOfTaskSlots=", "slot")
		c.pass("jobmanager_memory", "-Djobmanager.memory.process.size=", "jobManagerMemory")
		c.pass("taskmanager_memory", "-Dtaskmanager.memory.process.size=", "taskManagerMemory")
		if k.params.is("flinkVersion", "<1.10") {
			k.Notef(draft.Approximated, k.at, "it is now submitted with -t, which needs Flink 1.11 or later")
		}
	}
	k.params.skip("flinkVersion", "taskManager", "appName", "yarnQueue", "queue", "slot", "jobManagerMemory", "taskManagerMemory")
	c.pass("parallelism", "-p", "parallelism")
	c.words("options", k.params.text("others"))
	if isSQL {
		c.options.Add("init", k.pastedSQL(k.params.script("initScript"), sqlparse.Hive)).
			Set("sql", k.pastedSQL(k.params.script("rawScript"), sqlparse.Hive))
		c.finishScript("flink")
		return
	}
	if k.params.is("programType", "PYTHON") {
		c.set("app", "-py", k.mainJar())
	} else {
		c.pass("class", "-c", "mainClass")
		c.set("app", "", k.mainJar())
	}
	c.words("args", k.params.text("mainArgs"))
	c.finish("flink", "app", "class", "args")
}

func (k *taskWriter) writeMapReduce() {
	c := k.command("hadoop jar")
	c.set("jar", "", k.mainJar())
	if !k.params.is("programType", "PYTHON") {
		c.pass("class", "", "mainClass")
	}
	c.pass("name", "-Dmapreduce.job.name=", "appName")
	c.set("queue", "-Dmapreduce.job.queuename=", k.params.text("yarnQueue", "queue"))
	c.words("options", k.params.text("others"))
	c.words("args", k.params.text("mainArgs"))
	c.finish("mapreduce")
}

func (k *taskWriter) writeHive() {
	c := k.command("hive")
	c.words("options", k.params.text("hiveCliOptions"))
	if script := k.params.script("hiveSqlScript"); k.params.is("hiveCliTaskExecutionType", "FILE") {
		c.options.Set(k.sqlFile("script", "file", sqlparse.Hive))
	} else {
		c.options.Set("script", k.pastedSQL(script, sqlparse.Hive))
	}
	c.finishScript("hive")
}

const mlflowPresets = "https://github.com/apache/dolphinscheduler-mlflow#Project-"

func (k *taskWriter) writeMLflow() {
	k.out.Fields.Add("env", draft.Fields("MLFLOW_TRACKING_URI", k.scope.plain(k.params.text("mlflowTrackingUri"))))
	if k.params.is("mlflowTaskType", "MLflow Models") {
		k.serveModel()
		return
	}
	k.params.skip("deployType", "deployPort", "registerModel", "algorithm", "automlTool")
	if kind := k.params.text("mlflowJobType"); kind == "BasicAlgorithm" || kind == "AutoML" {
		value := func(key string) string { return k.scope.plain(k.params.text(key)) }
		params := draft.Fields("data_path", value("dataPath"), "params", value("params"), "model_name", value("modelName"))
		if kind == "AutoML" {
			params.Add("tool", draft.Text(value("automlTool")))
		} else {
			params.Add("algorithm", draft.Text(value("algorithm"))).Add("search_params", draft.Text(value("searchParams")))
		}
		k.out.Do("mlflow", draft.Fields("project", mlflowPresets+kind, "experiment", value("experimentName")).Add("params", params))
		return
	}
	c := k.command("mlflow run")
	c.pass("project", "", "mlflowProjectRepository")
	c.pass("experiment", "--experiment-name=", "experimentName")
	c.pass("version", "--version=", "mlflowProjectVersion")
	c.words("options", k.params.text("params"))
	c.finish("mlflow")
}

func (k *taskWriter) serveModel() {
	k.params.skip("mlflowJobType", "algorithm", "automlTool", "registerModel")
	key := k.params.text("deployModelKey")
	model, port := k.scope.template(key, asText), k.scope.template(k.params.text("deployPort"), asText)
	switch how := k.params.text("deployType"); how {
	case "MLFLOW", "":
		k.out.Do("command", draft.Texts("mlflow", "models", "serve", "-m", model.String(), "--port", port.String(), "-h", "0.0.0.0"))
	case "DOCKER":
		name := "mlflow-" + strings.ToLower(draft.Name(path.Base(path.Dir(key))+"-"+path.Base(key), "model"))
		k.Notef(draft.Approximated, k.at, "the image and the container are now named %s", name)
		k.out.Do("shell", draft.Text("mlflow models build-docker -m "+model.ShellWord()+" -n "+name+" --enable-mlserver\n"+
			"docker rm -f "+name+" || true\ndocker run -d --name "+name+" -p "+port.ShellWord()+":8080 "+name+"\n"))
	default:
		k.Failf(k.out, "the deployment type %s has no counterpart", how)
	}
}
