package tasks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// newRealRig is a rig whose tasks get some variables, as NAME=value. Its test is not parallel, since it starts JVMs.
func newRealRig(t *testing.T, variables ...string) *workertest.Rig {
	for _, variable := range append(variables, "SPARK_LOCAL_IP=127.0.0.1", "JAVA_TOOL_OPTIONS="+testenv.QuickJVM) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return newRig(t)
}

// loseWorker ends an attempt as the loss of its machine would, and starts the next.
func loseWorker(r *workertest.Rig, a *workertest.Attempt) *workertest.Attempt {
	r.StopWorker()
	r.LoseAttempts()
	a.GiveUp()
	r.StartWorker()
	return a.Retry()
}

func TestRealKubernetes(t *testing.T) {
	testenv.HeavyTool(t, "spark-submit")
	cluster, conf := testenv.Kubernetes(t), t.TempDir()
	r := newRealRig(t, "KUBECONFIG="+cluster.Config, "SPARK_CONF_DIR="+conf)
	defaults := func(lines string) {
		lines += "\nspark.master k8s://" + cluster.URL + "\nspark.submit.deployMode cluster\nspark.kubernetes.container.image none\n"
		require.NoError(t, os.WriteFile(filepath.Join(conf, "spark-defaults.conf"), []byte(lines), 0o600))
	}
	start := func(namespace, options string) (*workertest.Attempt, string) {
		a := r.Start(`spark: {app: "local:///a.jar", class: a.Main, ` + options + `}`)
		a.Until("it had a pod", func() bool { return len(cluster.Pending(namespace)) > 0 })
		return a, cluster.Pending(namespace)[0]
	}

	defaults("")
	const fixed = "conf: {spark.kubernetes.driver.pod.name: nightly}"
	a, pod := start("default", fixed)
	cluster.End("default", pod, "Succeeded")
	a.Wait().Succeeds()
	r.Run(`spark: {app: "local:///a.jar", class: a.Main, ` + fixed + `}`).Fails("already exists")

	defaults("spark.kubernetes.namespace etl")
	a, pod = start("etl", "name: fails")
	cluster.End("etl", pod, "Failed")
	a.Wait().Fails("ended as Failed")

	a, _ = start("etl", "name: cancelled")
	require.Equal(t, "cancelled", a.Cancel().Error)
	require.Empty(t, cluster.Pending("etl"))
}

func isKilled(t *testing.T, cluster testenv.YARN, a *workertest.Attempt) {
	require.Equal(t, "cancelled", a.Cancel().Error)
	id, _ := a.Remote()
	require.Contains(t, cluster.Report(id), "Final-State : KILLED")
}

func TestRealSparkOnYARN(t *testing.T) {
	cluster := testenv.StartYARN(t)
	r := newRealRig(t, "HADOOP_HOME="+cluster.Home, "HADOOP_CONF_DIR="+cluster.Conf)
	r.Write("job.py", `import os, sys, time
from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate()
os.chdir(sys.argv[1])
open("starts", "a").write("x")
while os.path.exists("job.py") and not os.path.exists("status"):
    time.sleep(0.05)
sys.exit(int(open("status").read()))
`)
	spark := `spark: {app: job.py, args: ["` + r.Root + `"], master: yarn, deploy_mode: cluster, driver_memory: 512MB, conf: {
  spark.yarn.jars: "local:` + os.Getenv("SPARK_HOME") + `/jars/*", spark.executor.instances: 1, spark.executor.memory: 512m, spark.ui.enabled: false,
  spark.scheduler.minRegisteredResourcesRatio: 0, spark.yarn.populateHadoopClasspath: false}}
`
	started := func(a *workertest.Attempt, times int) *workertest.Attempt {
		return a.Until("its job ran", func() bool { return len(r.Read("starts")) == times && a.HasRemote() })
	}
	isKilled(t, cluster, started(r.Start(spark), 1))

	// Hadoop 2.7's client cannot look for a tag.
	next := loseWorker(r, started(r.Start(spark+"env: {HADOOP_HOME: "+cluster.OldHome+"}"), 2)).UntilLogged("followed instead")
	r.Write("status", "0")
	next.Wait().Succeeds()
	require.Equal(t, "xx", r.Read("starts"))

	r.Write("status", "3")
	r.Run(spark).Fails("ended as FAILED")
}

func TestRealMapReduce(t *testing.T) {
	cluster := testenv.StartYARN(t)
	r := newRealRig(t, "HADOOP_HOME="+cluster.Home)
	teragen := "mapreduce: {jar: " + cluster.Examples + ", class: teragen, conf: {mapreduce.job.maps: 1}, args: [3, " + r.Root
	require.Contains(t, r.Run(teragen + "/rows]}").Succeeds().Outputs["application_id"].String(), "application_")
	require.Len(t, r.Read("rows/part-m-00000"), 300)
	a := r.Start(teragen + "/more]}")
	isKilled(t, cluster, a.Until("its id was shown", a.HasRemote))
}

func TestRealFlink(t *testing.T) {
	cluster, home := testenv.Flink(t), t.TempDir()
	r := newRealRig(t, append(cluster.Variables, "HOME="+home)...)
	r.Secrets["key"] = "marker-0123"
	tables := func(rows string) string {
		return "CREATE TABLE s (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5', 'number-of-rows' = '" + rows + "');" +
			"CREATE TABLE t (n STRING) WITH ('connector' = 'blackhole');"
	}
	sql := func(name, script string) string {
		return "flink: {name: " + name + ", sql: " + workertest.Quoted(script) + "}"
	}
	running := func(a *workertest.Attempt, name string) *workertest.Attempt {
		return a.Until("its job ran", func() bool { return strings.Contains(strings.Join(cluster.Jobs(t, name), " "), "RUNNING") })
	}
	const insert = "INSERT INTO t SELECT CAST(n AS STRING) FROM s;"

	r.Run(sql("good", tables("1")+"INSERT INTO t VALUES (${secret:key}); EXECUTE STATEMENT SET BEGIN "+insert+insert+" END")).
		Succeeds().Hides("marker-0123")
	require.Equal(t, []string{"FINISHED", "FINISHED"}, cluster.Jobs(t, "good"))
	r.Run(`shell: '! grep -r marker-012[3] "$HOME" "$FLINK_LOG_DIR"/*.log'`).Succeeds()

	const breaks = "INSERT INTO t SELECT CAST(CAST(concat('x', CAST(n AS STRING)) AS INT) AS STRING) FROM s"
	r.Run(sql("detached", tables("1")+"SET 'table.dml-sync' = 'false';"+breaks)).Fails("ended as FAILED")

	require.Equal(t, "cancelled", running(r.Start(sql("endless", tables("9999999")+insert)), "endless").Cancel().Error)
	require.Equal(t, []string{"CANCELED"}, cluster.Jobs(t, "endless"))

	// A client that is asked to end may cancel its job, so this one is killed.
	r.Settings = "environments: {noted: {setup: '[ -s pid ] || echo $$ >pid'}}"
	start := func(name, script string) (a *workertest.Attempt, killClient func()) {
		r.Write("pid", "")
		return running(r.Start(sql(name, script)+"\nenvironment: noted"), name), func() {
			require.NoError(t, exec.Command("kill", "-9", strings.TrimSpace(r.Read("pid"))).Run())
		}
	}
	a, killClient := start("last", tables("9999999")+insert)
	r.StopWorker()
	killClient()
	require.Equal(t, "cancelled", loseWorker(r, a).UntilLogged("followed instead").Cancel().Error)
	require.Equal(t, []string{"CANCELED"}, cluster.Jobs(t, "last"))

	a, killClient = start("first", tables("9999999")+insert+insert)
	killClient()
	a.Wait().Fails("signal 9")
	require.Equal(t, []string{"CANCELED"}, cluster.Jobs(t, "first"))

	r.Write("job.py", `import sys
from pyflink.table import EnvironmentSettings, TableEnvironment
tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
for statement in filter(None, sys.argv[1].split(";")):
    tables.execute_sql(statement)
`)
	app := func(name, script string) *workertest.Attempt {
		return r.Run("flink: {app: job.py, name: " + name + ", args: [" + workertest.Quoted(script) + "]}")
	}
	app("app", tables("20")+insert).Succeeds()
	require.Equal(t, []string{"FINISHED"}, cluster.Jobs(t, "app"))
	app("broken", tables("1")+breaks).Fails("flink: exit status")
	require.Equal(t, []string{"FAILED"}, cluster.Jobs(t, "broken"))
}

func TestRealMLflowClosesACancelledRun(t *testing.T) {
	python := testenv.RealTool(t, "python")
	r := newRealRig(t, "MLFLOW_HOME="+python, "MLFLOW_ALLOW_FILE_STORE=true", "MLFLOW_DISABLE_TELEMETRY=true")
	r.Write("model/MLproject", "entry_points: {main: {parameters: {wait: string}, command: 'echo training $((1+1)); sleep {wait}'}}")
	task := `mlflow: {project: model, env_manager: local, tracking_uri: "file://` + r.Root + `/runs", params: {wait: `
	status := func(a *workertest.Attempt) string {
		id, _ := a.Remote()
		return r.Read("runs/0/" + id + "/meta.yaml")
	}
	const finished, failed = "status: 3", "status: 4"
	require.Contains(t, status(r.Run(task+"0}}").Succeeds()), finished)
	require.Contains(t, status(r.Start(task+"600}}").UntilLogged("training 2").Cancel()), failed)
}
