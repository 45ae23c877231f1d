//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// TestSparkExampleSurvivesAKill runs the toolbox's example on real Spark, and kills the worker in mid-job.
func TestSparkExampleSurvivesAKill(t *testing.T) {
	testenv.HeavyTool(t, "spark-submit")
	t.Parallel()
	example := files{
		"project.yaml": "environments: {spark: {env: {SPARK_LOCAL_IP: 127.0.0.1, JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1'}}}",
	}
	for _, name := range []string{"spark.pipeline.yaml", "jobs/generate.py", "jobs/aggregate.sql"} {
		content, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "toolbox", name))
		require.NoError(t, err)
		example[name] = string(content)
	}
	example["jobs/generate.py"] += `
import os, time
open("SCRATCH/written", "a").write("once\n")
while os.path.isdir("SCRATCH") and not os.path.exists("SCRATCH/go"):
    time.sleep(0.05)
`
	example["jobs/aggregate.sql"] += "SELECT concat('total ', sum(events)) FROM kinds WHERE day = ${date};"
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, example)
	id := p.Start("spark")

	// A JVM on a busy machine needs longer than the test bed waits.
	await := func(holds func() bool) { require.Eventually(t, holds, 5*time.Minute, 100*time.Millisecond) }
	await(func() bool { return strings.HasSuffix(p.Read("written"), "\n") })
	s.Signal(os.Kill)
	s.Start()
	p.Open("go")
	await(func() bool { return p.Show(id).State.Ended() })

	require.Equal(t, pipeline.Succeeded, p.Show(id).State, p.Show(id).States())
	require.Equal(t, "once\n", p.Read("written"))
	require.Contains(t, p.Must("runs", "logs", id, "aggregate"), "total 1000")
}
