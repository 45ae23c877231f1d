package bench

import (
	"database/sql"
	"fmt"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/models"
)

const stateDays = 400

var lastStateDay = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

func stateDate(daysAgo int) string { return lastStateDay.AddDate(0, 0, -daysAgo).Format(time.DateOnly) }

// publish gives each pipeline ten tasks that replace one day of their tables.
func (w layered) publish(b *testing.B) []models.Pipeline {
	tree := fstest.MapFS{"project.yaml": {Data: []byte("connections: {dw: 'postgres://db:5432/dw'}")}}
	for i := range w.layers * w.width {
		layer, n := i/w.width, i%w.width
		script := fmt.Sprintf("DELETE FROM t_%d_%d WHERE day = ${date}; INSERT INTO t_%[1]d_%[2]d ", layer, n)
		if parents := layeredParents(layer, n, w.width); layer > 0 {
			const query = "SELECT a.* FROM t_%d_%d a JOIN t_%[1]d_%[3]d b ON b.day = a.day WHERE a.day = ${date}"
			script += fmt.Sprintf(query, layer-1, parents[0], parents[1])
		} else {
			script += "VALUES (${date})"
		}
		job := layeredJob(layer, n)
		name := job.Pipeline + ".pipeline.yaml"
		if tree[name] == nil {
			tree[name] = &fstest.MapFile{Data: []byte("schedule: '0 0 * * *'\ntasks:\n")}
		}
		tree[name].Data = fmt.Appendf(tree[name].Data, "  - {name: %s, sql: {connection: dw, script: %q}}\n", job.Task, script)
	}
	_, err := w.Publish.Apply(b.Context(), "bench", "dw", tree, api.ApplyOptions{})
	require.NoError(b, err)
	require.NoError(b, w.Catalog.ReadDeclarations(b.Context()))
	rows, err := w.store.Read(b.Context()).Pipelines(models.PipelineFilter{})
	require.NoError(b, err)
	return rows
}

// live stores a build of every task for each of 400 dates, and the runs of the last 30, as retention would leave them.
func (w layered) live(b *testing.B, pipelines []models.Pipeline) {
	versions := map[string]int64{}
	var runs []models.Run
	var tasks []models.TaskRun
	for _, row := range pipelines {
		versions[row.Name] = row.VersionID
		for ago := range 30 {
			id := row.Name + "-" + stateDate(ago)
			runs = append(runs, models.Run{
				ID: id, PipelineID: row.ID, Project: "dw", Pipeline: row.Name, VersionID: row.VersionID,
				State: pipeline.Succeeded, Date: stateDate(ago), Time: models.At(lastStateDay.AddDate(0, 0, -ago)), Ended: 1,
			})
			for n := range 10 {
				tasks = append(tasks, models.TaskRun{RunID: id, Name: fmt.Sprint("t", n), State: pipeline.Succeeded, Ended: 1})
			}
		}
	}
	putRows(b, w.store, runs)
	putRows(b, w.store, tasks)

	first := lastStateDay.AddDate(0, 0, 1-stateDays)
	rows := dates.Of("day", dates.Day(first))
	require.NoError(b, w.store.Write(b.Context(), func(tx *models.Tx) error {
		for i := range w.layers * w.width {
			layer, n := i/w.width, i%w.width
			job, tick := layeredJob(layer, n), builds.Instant(models.At(first))
			began, ended := tick+builds.Instant(2*layer+1), tick+builds.Instant(2*layer+2)
			build := &builds.Build{
				Job:        job,
				Date:       stateDate(stateDays - 1),
				Tick:       tick,
				Run:        job.Pipeline + "-" + stateDate(stateDays-1),
				Version:    versions[job.Pipeline],
				Began:      began,
				FirstBegan: began,
				Looked:     began,
				Ended:      ended,
				FirstEnded: ended,
				Changed:    ended,
			}
			build.Outputs = []lineage.Output{{Dataset: layeredTable(layer, n), Range: rows, Kind: lineage.Replace}}
			for _, parent := range layeredParents(layer, n, w.width)[:min(layer, 1)*2] {
				build.Inputs = append(build.Inputs, lineage.Input{Dataset: layeredTable(layer-1, parent), Range: rows})
			}
			if err := tx.PutBuild(build, nil); err != nil {
				return err
			}
		}
		return nil
	}))
	w.copyFirstDay(b, first)
}

// copyFirstDay makes the later dates' builds in SQL, since storing millions one by one would take an hour.
// In a build's text, every instant of a day begins with the seconds of that day's start.
func (w layered) copyFirstDay(b *testing.B, first time.Time) {
	db, err := sql.Open("sqlite", w.file+"?_pragma=synchronous(OFF)&_pragma=cache_size(-2000000)&_pragma=busy_timeout(60000)")
	require.NoError(b, err)
	defer func() { require.NoError(b, db.Close()) }()
	const days = "WITH RECURSIVE days (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM days WHERE n < :days - 1) "
	const date, shift = "date(:start + n * 86400, 'unixepoch')", "n * 86400"
	for _, statement := range []string{
		`INSERT INTO builds SELECT id + n * :tables, project, pipeline, task, series, ` + date + `, part, replace(root_id, date, ` + date + `),
			ended + ` + shift + ` * 1000000, changed + ` + shift + ` * 1000000, FALSE, FALSE,
			replace(replace(replace(replace(body, date, ` + date + `), '"to":' || (:start + 86400), '"to":END'), :start, :start + ` + shift + `),
				'END', :start + 86400 + ` + shift + `)
		FROM days CROSS JOIN builds WHERE id <= :tables`,
		`INSERT INTO build_uses SELECT side, date_column, until + ` + shift + `, since + ` + shift + `, day + ` + shift + `, build_id + n * :tables
		FROM build_uses CROSS JOIN days ORDER BY 1, 2, 3`,
	} {
		_, err := db.ExecContext(b.Context(), days+statement,
			sql.Named("days", stateDays), sql.Named("start", first.Unix()), sql.Named("tables", w.layers*w.width))
		require.NoError(b, err)
	}
	_, err = db.ExecContext(b.Context(), "PRAGMA wal_checkpoint(TRUNCATE)")
	require.NoError(b, err)
}

// BenchmarkScaleStateOfData asks of 1,000 pipelines, 10,000 tables and 400 dates, and of a tenth as many. About half of the tables bear on each answer.
func BenchmarkScaleStateOfData(b *testing.B) {
	for _, width := range []int{50, 500} {
		b.Run(strconv.Itoa(20*width), func(b *testing.B) {
			w := newLayered(b, 20, width, 0)
			w.live(b, w.publish(b))
			w.ask(b)
		})
	}
}

func (w layered) ask(b *testing.B) {
	bad := api.RepairRequest{Dataset: "t_0_7", Dates: api.Dates{Date: stateDate(3)}}
	measure := func(name string, answer func() (tables int)) {
		b.Run(name, func(b *testing.B) {
			var tables int
			for b.Loop() {
				tables = answer()
			}
			b.ReportMetric(float64(tables), "tables")
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*tables), "µs/table")
		})
	}
	why := func(wantCause bool) func() int {
		return func() int {
			x, err := w.Catalog.Why(b.Context(), "t_19_7", bad.Date)
			require.NoError(b, err)
			require.Equal(b, wantCause, x.Cause != nil, x.Sentence)
			return len(x.Jobs)
		}
	}
	plan := func(request api.RepairRequest) func() int {
		return func() (tasks int) {
			plan, err := w.Repairs.PlanRepair(b.Context(), request)
			require.NoError(b, err)
			require.Empty(b, plan.Held)
			for _, step := range plan.Steps {
				tasks += len(step.Tasks)
			}
			require.Greater(b, tasks, w.layers*w.width/4)
			return tasks
		}
	}
	measure("why_sound", why(false))
	measure("plan", plan(bad))

	_, err := w.Catalog.Accept(b.Context(), api.Acceptance{Dataset: bad.Dataset, Dates: bad.Dates, Mended: true})
	require.NoError(b, err)
	require.NoError(b, w.Catalog.Settle(b.Context()))
	measure("why_stale", why(true))
	measure("stale", func() int {
		stale, err := w.Catalog.Stale(b.Context(), "")
		require.NoError(b, err)
		return len(stale)
	})
	measure("grid", func() int {
		grid, err := w.Catalog.Grid(b.Context(), api.GridQuery{Days: 60, Paging: api.Paging{Limit: 500}})
		require.NoError(b, err)
		require.Equal(b, api.DataReady, grid.Items[0].States[0])
		return len(grid.Items)
	})
	measure("plan_stale", plan(api.RepairRequest{Stale: true}))
}

// BenchmarkReaderStartsWhenReady measures from the end of a producer's task to the start of the task that waited for its rows.
func BenchmarkReaderStartsWhenReady(b *testing.B) {
	p := testbed.Apply(b, testbed.NewServer(b).Start().Client, testbed.Files{
		"load.pipeline.yaml": "tasks: [{name: t, writes: 's3://lake/a', shell: 'true'}]",
		"read.pipeline.yaml": "tasks: [{name: t, wait_for_inputs: true, reads: 's3://lake/a', shell: 'true'}]",
	})
	var longest, total time.Duration
	for day := 0; b.Loop(); day++ {
		waiting := p.Start("read", "--date", stateDate(-day))
		p.Waits(waiting, "t", "its inputs")
		ready := p.End(p.Start("load", "--date", stateDate(-day))).Task("t").EndedAt
		delay := p.End(waiting).Task("t").StartedAt.Sub(*ready)
		longest, total = max(longest, delay), total+delay
	}
	b.ReportMetric(float64(total.Milliseconds())/float64(b.N), "ms/start")
	b.ReportMetric(float64(longest.Milliseconds()), "longest-ms")
}
