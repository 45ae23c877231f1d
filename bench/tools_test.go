//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// timeOf runs a pipeline, and gives the time from its first task's start to its last one's end.
func timeOf(b *testing.B, p *testbed.Project, name string) time.Duration {
	run := p.End(p.Start(name))
	require.Equal(b, pipeline.Succeeded, run.State, run.States())
	return run.Tasks[len(run.Tasks)-1].EndedAt.Sub(*run.Tasks[0].StartedAt)
}

// BenchmarkToolOverhead runs a chain of spark tasks on a server, with a stand-in
// for spark-submit that logs 1,000 lines, and then that program as often by itself.
// What a task adds includes its scheduling.
func BenchmarkToolOverhead(b *testing.B) {
	const length = 50
	home := b.TempDir()
	program := filepath.Join(home, "bin", "spark-submit")
	require.NoError(b, os.Mkdir(filepath.Dir(program), 0o755))
	require.NoError(
		b,
		os.WriteFile(
			program,
			[]byte("#!/bin/sh\nseq -f 'INFO TaskSetManager: Finished task %g in stage 0' 1000\necho Application Id: local-1\n"),
			0o755,
		),
	)
	task := fmt.Sprintf(`env: {SPARK_HOME: %q}, spark: {app: job.jar, args: ["${date}"], master: local, conf: {a: b}}`, home)
	p := testbed.Apply(
		b,
		testbed.NewServer(b).Start().Client,
		testbed.Files{"p.pipeline.yaml": chain(slices.Repeat([]string{task}, length)...)},
	)

	var ours, bare time.Duration
	for b.Loop() {
		ours += timeOf(b, p, "p")
		began := time.Now()
		for range length {
			require.NoError(b, exec.Command(program).Run())
		}
		bare += time.Since(began)
	}
	b.ReportMetric((ours-bare).Seconds()*1000/float64(b.N*length), "ms-added/task")
}

// BenchmarkCheckScan compares six rules in one check with a check for each, on a million rows in SQLite.
func BenchmarkCheckScan(b *testing.B) {
	rules := []string{
		"{not_null: id}", "{not_null: note}", "{range: {column: amount, min: 0}}", "{allowed: {column: state, values: [open, paid]}}",
		"{freshness: {column: at, within: 36500d}}", "{row_count: {min: 1}}",
	}
	check := func(rules ...string) string {
		return "check: {connection: db, table: orders, where: \"note LIKE '%z%'\", rules: [" + strings.Join(rules, ", ") + "]}"
	}
	var apart []string
	for _, rule := range rules {
		apart = append(apart, check(rule))
	}
	p := testbed.Apply(b, testbed.NewServer(b).Start().Client, testbed.Files{
		"project.yaml": "connections: {db: 'sqlite:orders.db'}",
		"load.pipeline.yaml": chain(
			`sql: {connection: db, script: "CREATE TABLE orders AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT 1000000) ` +
				`SELECT id, id % 97 AS amount, 'paid' AS state, '2027-03-01' AS at, hex(randomblob(20)) || 'z' AS note FROM n"}`,
		),
		"together.pipeline.yaml": chain(check(rules...)),
		"apart.pipeline.yaml":    chain(apart...),
	})
	timeOf(b, p, "load")

	var together, separately time.Duration
	for b.Loop() {
		together += timeOf(b, p, "together")
		separately += timeOf(b, p, "apart")
	}
	b.ReportMetric(together.Seconds()/float64(b.N), "s-together")
	b.ReportMetric(together.Seconds()/separately.Seconds(), "x-apart")
}
