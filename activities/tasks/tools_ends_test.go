package tasks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
)

func TestSparkIsFollowedWhereverItsPlaceIsSet(t *testing.T) {
	const master = "k8s://https://k.example"
	for name, c := range map[string]struct{ task, defaults string }{
		"conf":     {task: `conf: {spark.master: "` + master + `", spark.submit.deployMode: cluster, spark.kubernetes.namespace: etl}`},
		"options":  {task: `master: local, options: [--master, "` + master + `", --deploy-mode=cluster, -c, spark.kubernetes.namespace=etl]`},
		"defaults": {task: "name: n", defaults: "spark.master " + master + "\r\nspark.submit.deployMode=cluster \r\nspark.kubernetes.namespace: etl"},
		"own file": {task: "options: [--properties-file, own.conf]", defaults: "spark.master local"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newToolRig(t)
			t.Setenv("SPARK_CONF_DIR", r.Root)
			r.Write("spark-defaults.conf", c.defaults)
			r.Write("own.conf", "spark.master "+master+"\nspark.submit.deployMode cluster\nspark.kubernetes.namespace etl\n")
			r.acts("spark-submit", `[ "$1" != --status ] || echo "phase: Failed"`)
			r.Run("spark: {app: a.jar, "+c.task+"}").Fails("etl:tideway-", "ended as Failed")
		})
	}
}

func TestSeaTunnelSucceedsOnlyWithItsJob(t *testing.T) {
	r := newToolRig(t)
	run := func(log string) *workertest.Attempt {
		r.acts("seatunnel.sh", "echo 'Submit job finished, job id: 77'; echo '"+log+"'")
		return r.Run("seatunnel: {config: {}}")
	}
	run("Job (77) end with state FINISHED").Succeeds(`{"job_id": "77"}`)
	run("Job (77) end with state CANCELED").Fails("ended as CANCELED")
	run("").Fails("did not say how it ended")

	r.calls()
	r.acts("flink.sh", "")
	r.acts("yarn", `printf 'application_17_0002\tn\tApache Flink\tu\tq\tFINISHED\tFAILED\t100%%\tN/A\n'`)
	r.Run("seatunnel: {config: {}, launcher: flink.sh, master: yarn-application, deploy_mode: run-application}").Fails("ended as FAILED")
	require.Contains(t, r.calls()[0], "run-application -Dyarn.tags=tideway-UUID")
}

func TestSeaTunnelKeepsValuesAsValues(t *testing.T) {
	r := newToolRig(t)
	r.Write(
		"job.SQL",
		"/* config\nenv { job.name = ${day} }\n*/\nINSERT INTO t SELECT * FROM s WHERE d = '${day}' AND e = ${day} LIMIT ${n};",
	)
	r.Run(`seatunnel: {file: job.SQL, vars: {day: "${date}", n: 2}}`).Succeeds()
	require.Equal(t, []string{"seatunnel.sh --config PRIVATE/job.sql"}, r.calls())
	require.Equal(t,
		"/* config\nenv { job.name = \"2027-03-01\" }\n*/\nINSERT INTO t SELECT * FROM s WHERE d = '2027-03-01' AND e = '2027-03-01' LIMIT 2;",
		r.Read("records/job.sql"),
	)
	r.Launch = workertest.TextValues("note", workertest.Hostile)
	r.Run(`seatunnel: {file: job.SQL, vars: {day: "${note}"}}`).Fails("holds a quote")
	r.Run(`seatunnel: {config: {}, name: "${note}"}`).Fails("hands its arguments to a shell")
	r.Run(`seatunnel: {config: {}, options: [-i, "a=${note}"]}`).Fails("hands its arguments to a shell")
	require.Equal(t, []string{""}, r.calls())
}

func TestHiveServersTezSessionIsNotKilled(t *testing.T) {
	const logs = `echo 'Running (Executing on YARN cluster with App id application_17_0004)'; while sleep 0.02; do :; done`
	for task, tool := range map[string]string{"hive: {connection: hs2, script: SELECT 1}": "beeline", "hive: SELECT 1": "hive"} {
		r := newToolRig(t)
		cancel := func(onInterrupt string) string {
			r.acts(tool, "trap 'echo "+onInterrupt+"; exit 2' INT; echo "+beelineConnects+"; "+logs)
			a := r.Start(task)
			return a.Until("its id was shown", a.HasRemote).Cancel().Error
		}
		require.Equal(t, "cancelled", cancel(beelineCancels))
		require.Contains(t, cancel("nothing"), "unconfirmed")
		require.NotContains(t, strings.Join(r.calls(), "\n"), "yarn")
	}
}

func TestEachJobOfAFlinkScriptGetsAnID(t *testing.T) {
	const tag = "tideway-01234567-89ab-cdef-0123-456789abcdef"
	named, last := withJobIDs(`CREATE TABLE t (n INT); EXECUTE STATEMENT SET BEGIN INSERT INTO t VALUES (1); INSERT INTO u VALUES (2); END;
		SET 'a' = 'b'; BEGIN STATEMENT SET; INSERT INTO t VALUES (3); END; CREATE TABLE v AS SELECT 1`, tag)
	const set = "SET '$internal.pipeline.job-id' = '0123456789abcdef01234567"
	require.Equal(t, "CREATE TABLE t (n INT);\n"+
		set+"00000002';\nEXECUTE STATEMENT SET BEGIN INSERT INTO t VALUES (1);\nINSERT INTO u VALUES (2);\nEND;\nSET 'a' = 'b';\n"+
		set+"00000006';\nBEGIN STATEMENT SET;\nINSERT INTO t VALUES (3);\nEND;\n"+
		set+"00000009';\nCREATE TABLE v AS SELECT 1;\n", named)
	require.Equal(t, 9, last)
	_, last = withJobIDs("INSERT INTO t VALUES (1); DROP TABLE s", tag)
	require.Zero(t, last)
}

func TestDataXStreamLoadsDoris(t *testing.T) {
	r := newToolRig(t)
	r.Run(`datax: {from: {connection: shop, table: orders}, to: {connection: lake, table: ods.orders}}`).Succeeds().
		HasLineage([]string{"mysql://mysql.example:3306 shop.orders"}, []string{"mysql://fe.example:9030 ods.orders"})
	job := strings.Join(strings.Fields(r.Read("records/job.json")), "")
	require.Contains(t, job, `{"name":"doriswriter","parameter":{"username":"root","password":"","column":["*"],`+
		`"connection":[{"jdbcUrl":"jdbc:mysql://fe.example:9030/lake","selectedDatabase":"ods","table":["orders"]}],`+
		`"loadUrl":["fe.example:8030"],"loadProps":{"format":"json","strip_outer_array":true,"strict_mode":true}}}`)
}
