//go:build linux

package bench

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// modelQuery is that of a table in a tree, which names its parent through refer.
func modelQuery(i int, refer string) string {
	if i == 0 {
		return "select n as id, n * 2 as amount from generate_series(1, 100) as n"
	}
	return "select id, amount + 1 as amount from " + fmt.Sprintf(refer, (i-1)/3)
}

func sqlFolder(address string, size int) testbed.Files {
	files := testbed.Files{
		"project.yaml":    "connections: {dw: '" + address + "'}",
		"p.pipeline.yaml": "sql_tasks: {connection: dw, files: sql}",
	}
	for i := range size {
		files[fmt.Sprintf("sql/part%d/m%d.sql", i%20, i)] =
			fmt.Sprintf("drop table if exists m%d;\ncreate table m%[1]d as %s;\n", i, modelQuery(i, "m%d"))
	}
	return files
}

// BenchmarkFolderLoad reads a folder from disk, orders its files and checks their SQL.
func BenchmarkFolderLoad(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			tree := os.DirFS(sqlFolder("postgres://db/dw", size).Write(b, b.TempDir()))
			for b.Loop() {
				project, problems := pipeline.Load(tree, pipeline.LoadOptions{Kinds: tasks.Registry().Kinds(), Name: "dw"})
				require.Empty(b, problems)
				require.Equal(b, []string{"part0.m0"}, project.Pipelines[0].Task("part1.m1").Needs)
			}
		})
	}
}

// BenchmarkFolderRun builds 200 small tables, four at a time, with the whole commands `tideway run` and `dbt run`.
// It then times a run with --changed. dbt keeps its parsed project between rounds, as Tideway keeps its data folder.
func BenchmarkFolderRun(b *testing.B) {
	const size = 200
	program, theirs := testenv.Program(b, "dbt"), testenv.Postgres(b)
	parsed, err := url.Parse(theirs)
	require.NoError(b, err)
	profile, err := dbt.Profile(parsed, "default", "public")
	require.NoError(b, err)
	models := testbed.Files{
		"profiles.yml":    profile,
		"dbt_project.yml": "name: shop\nprofile: tideway\nflags: {send_anonymous_usage_stats: false}\nmodels: {shop: {+materialized: table}}",
	}
	for i := range size {
		models[fmt.Sprintf("models/m%d.sql", i)] = modelQuery(i, "{{ ref('m%d') }}")
	}
	modelDir, folder, data := models.Write(b, b.TempDir()), sqlFolder(testenv.Postgres(b), size).Write(b, b.TempDir()), b.TempDir()
	var processor time.Duration // of the last command
	timed := func(command *exec.Cmd, says string) time.Duration {
		command.Dir = modelDir
		began := time.Now()
		result := testbed.Finish(b, command)
		took := time.Since(began)
		processor = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		require.Zero(b, result.Status, result.Out, result.Err)
		require.GreaterOrEqual(b, strings.Count(result.Out, says), size)
		return took
	}
	run := func(says string, flags ...string) time.Duration {
		args := append([]string{"run", folder, "--slots", "4", "--data", data, "--date", "2027-03-01"}, flags...)
		return timed(testbed.Command(b, args...), says)
	}
	runDBT := func() time.Duration {
		return timed(exec.Command(program, "run", "--threads", "4", "--profiles-dir", "."), "OK created")
	}
	run("succeeded") // so that each finds the tables there
	runDBT()

	var full, unchanged, other, ourWork, theirWork time.Duration
	for b.Loop() {
		full += run("succeeded")
		ourWork += processor
		unchanged += run("unchanged", "--changed")
		other += runDBT()
		theirWork += processor
	}
	b.ReportMetric(full.Seconds()/float64(b.N), "s-full")
	b.ReportMetric(other.Seconds()/full.Seconds(), "x-faster-than-dbt")
	b.ReportMetric(theirWork.Seconds()/ourWork.Seconds(), "x-less-cpu-than-dbt")
	b.ReportMetric(unchanged.Seconds()/full.Seconds(), "unchanged/full")
}
