package tasks

import (
	"encoding/base64"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// sparkJob appends rows, sets an output, and then waits for a file.
const sparkJob = `import os, sys, time
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.range(3).coalesce(1).write.mode("append").csv("rows")
open("jvm", "w").write(str(spark._jvm.ProcessHandle.current().pid()))
print("written", sys.argv[1], spark.conf.get("spark.key") == "marker 0=1", flush=True)
while not os.path.exists("go"):
    time.sleep(0.05)
open(os.environ["TIDEWAY_OUTPUT"], "w").write("rows=%d" % spark.read.csv("rows").count())
`

const (
	// quickJVM is for programs that end before the optimising compiler would pay.
	quickJVM   = "env: {SPARK_LOCAL_IP: 127.0.0.1, JAVA_TOOL_OPTIONS: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC}\n"
	pySparkApp = quickJVM + `spark: {app: job.py, args: ["${date}"], master: "local[1]", conf: {spark.ui.enabled: false, spark.key: "${secret:key}"}}`
)

func newSparkRig(t *testing.T) *workertest.Rig {
	testenv.HeavyTool(t, "spark-submit")
	t.Parallel()
	r := newRig(t)
	r.Secrets["key"] = "marker 0=1"
	r.Write("job.py", sparkJob)
	return r
}

func TestRealSparkOutlivesItsWorker(t *testing.T) {
	r := newSparkRig(t)
	a := r.Start(pySparkApp).UntilLogged("written 2027-03-01 True")
	r.RestartWorker()
	r.Write("go", "")
	a.Wait().Succeeds(`{"rows": "3"}`).Hides("marker")
	require.Equal(t, 1, strings.Count(a.Logged(), "written 2027"))
}

func TestRealSparkIsCancelled(t *testing.T) {
	r := newSparkRig(t)
	require.Equal(t, pipeline.Cancelled, r.Start(pySparkApp).UntilLogged("written 2027").Cancel().State)
	pid, err := strconv.Atoi(r.Read("jvm"))
	require.NoError(t, err)
	jvm, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return jvm.Signal(syscall.Signal(0)) != nil }, workertest.Timeout, 200*time.Millisecond)
}

func TestRealSparkOverwritesAPartition(t *testing.T) {
	r := newSparkRig(t)
	r.Launch = workertest.TextValues("note", workertest.Hostile)
	r.Write("load.sql", `CREATE TABLE orders (note STRING) USING parquet;
CREATE TABLE daily (note STRING, day STRING) USING parquet PARTITIONED BY (day);
INSERT INTO orders VALUES (${note});
INSERT INTO daily VALUES ('old', '${date}'), ('kept', '2027-02-28');
INSERT OVERWRITE TABLE daily PARTITION (day = '${date}') SELECT note FROM orders;
SELECT concat('row ', day, ' ', base64(note)) FROM daily`)
	a := r.Run(quickJVM + `spark: {sql_file: load.sql, master: "local[1]", conf: {spark.ui.enabled: false}}`).Succeeds()
	require.Contains(t, a.Logged(), "row 2027-03-01 "+base64.StdEncoding.EncodeToString([]byte(workertest.Hostile)))
	require.Equal(t, 2, strings.Count(a.Logged(), "row 2027-"))
	require.Contains(t, a.Outputs["application_id"].String(), "local-")
	both := []string{"hive://metastore default.orders", "hive://metastore default.daily"}
	a.HasLineage(both, both)
}
