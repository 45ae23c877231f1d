//go:build linux

package bench

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// BenchmarkDBT builds 200 models as a task on a server, and then with dbt alone. Both start from a clean checkout, on four threads.
func BenchmarkDBT(b *testing.B) {
	program, address := testenv.Program(b, "dbt"), testenv.Postgres(b)
	parsed, err := url.Parse(address)
	require.NoError(b, err)
	profile, err := dbt.Profile(parsed, "default", "public")
	require.NoError(b, err)
	project := testbed.Files{
		"project.yaml":    "connections: {dw: '" + address + "'}",
		"p.pipeline.yaml": chain("dbt: {connection: dw}"),
		"dbt_project.yml": "name: shop\nprofile: tideway\nflags: {send_anonymous_usage_stats: false}\nmodels: {shop: {+materialized: table}}",
		"models/m0.sql":   "select n as id, n * 2 as amount from generate_series(1, 100) as n",
	}
	for i := 1; i < 200; i++ {
		project[fmt.Sprintf("models/m%d.sql", i)] = fmt.Sprintf("select id, amount + 1 as amount from {{ ref('m%d') }}", (i-1)/3)
	}
	p := testbed.Apply(b, testbed.NewServer(b).Start().Client, project)
	profiles := testbed.Files{"profiles.yml": profile}.Write(b, b.TempDir())
	alone := func() time.Duration {
		require.NoError(b, os.RemoveAll(filepath.Join(p.Dir, "target")))
		command := exec.Command(program, "build", "--profiles-dir", profiles)
		command.Dir = p.Dir
		began := time.Now()
		output, err := command.CombinedOutput()
		require.NoError(b, err, string(output))
		return time.Since(began)
	}
	alone() // so that both find the tables there

	var ours, bare time.Duration
	for b.Loop() {
		ours += timeOf(b, p, "p")
		p.Must("lineage", "stale") // which waits for the lineage, so that dbt has the machine to itself
		bare += alone()
	}
	b.ReportMetric(bare.Seconds()/float64(b.N), "s-alone")
	b.ReportMetric(ours.Seconds()/bare.Seconds(), "x-alone")
}

// BenchmarkPythonEnvironment runs a chain of tasks in an environment that is built already, and the same chain in none.
func BenchmarkPythonEnvironment(b *testing.B) {
	const length = 50
	testenv.Program(b, "uv")
	p := testbed.Apply(b, testbed.NewServer(b).Start().Client, testbed.Files{
		"project.yaml":          "environments: {py: {python: {requirements: [iniconfig==2.0.0]}}}",
		"with.pipeline.yaml":    chain(slices.Repeat([]string{"environment: py, shell: 'true'"}, length)...),
		"without.pipeline.yaml": chain(slices.Repeat([]string{"shell: 'true'"}, length)...),
	})
	timeOf(b, p, "with")

	var added time.Duration
	for b.Loop() {
		added += timeOf(b, p, "with") - timeOf(b, p, "without")
	}
	b.ReportMetric(added.Seconds()*1000/float64(b.N*length), "ms-added/task")
}
