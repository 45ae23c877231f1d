//go:build unix

package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

const day1, day2, day3 = "2027-03-01", "2027-03-02", "2027-03-03"

// recorded waits until a run has ended and its lineage is in the graph.
func recorded(t *testing.T, in *instance.Instance, p *testbed.Project, id string) testbed.Run {
	t.Helper()
	p.End(id)
	require.NoError(t, in.Control.Runs.Drain(t.Context(), id))
	return p.Show(id)
}

// runFor waits for a pipeline to have a run for a date.
func runFor(t *testing.T, p *testbed.Project, name, date string) (id string) {
	t.Helper()
	testbed.Eventually(t, func() (bool, string) {
		for _, run := range p.Runs(name) {
			if run.Date == date {
				id = run.ID
			}
		}
		return id != "", name + " has no run for " + date
	})
	return id
}

func planned(plan api.RepairPlan) (steps []string) {
	for _, step := range plan.Steps {
		text := step.Date[len("2027-03-"):] + " " + step.Pipeline + ":"
		for _, task := range step.Tasks {
			text += " " + task.Name
		}
		steps = append(steps, text)
	}
	return steps
}

// warehouse is an empty PostgreSQL database, and the means to change it behind Tideway's back.
func warehouse(t *testing.T) (address string, db *sql.DB, change func(statement string)) {
	address = testenv.Postgres(t)
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return address, db, func(statement string) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}

func TestLineageExplainsAndRepairsTheWarehouse(t *testing.T) {
	t.Parallel()
	address, db, change := warehouse(t)
	revenue := func(date string) (text string) {
		const query = "SELECT coalesce(string_agg(region || '=' || revenue, ' ' ORDER BY region), '') FROM mart_revenue WHERE day = $1"
		require.NoError(t, db.QueryRowContext(t.Context(), query, date).Scan(&text))
		return text
	}
	in := private(t, func(o *instance.Options) {
		o.Database = testenv.Postgres(t) // so that the graph's queries are tried on it too
		o.Settings.Secret = func(name string) (string, bool) { return address, name == "warehouse_url" }
	})
	p := testbed.NewProject(t, in.Client, nil)
	p.Name, p.Dir = "warehouse", example(t, "warehouse")
	p.Must("apply", p.Dir, "--profile", "postgres")
	p.Must("online", p.Path("staging"))
	finish := func(id string) testbed.Run { return recorded(t, in, p, id) }

	finish(p.Start("shop", "--date", day1))
	firstStaging := finish(runFor(t, p, "staging", day1))
	finish(p.Start("core", "--date", day1))
	firstMarts := finish(p.Start("marts", "--date", day1))
	require.Equal(t, "north=100 south=65", revenue(day1))
	require.Contains(t, p.Must("lineage", "upstream", "mart_revenue.revenue"), "public.raw_orders.amount")
	require.Contains(t, p.Must("lineage", "why", "mart_revenue"), "Nothing is wrong upstream")
	require.Equal(t, "No dependency is missing.\n", p.Must("lineage", "missing"))

	renamed := time.Now()
	change("ALTER TABLE raw_orders RENAME COLUMN amount TO total")
	finish(p.Start("shop", "--date", day2))
	staging := finish(runFor(t, p, "staging", day2))
	require.Equal(t, "failed: orders=failed customers=succeeded", staging.States())
	core, marts := p.Start("core", "--date", day2), p.Start("marts", "--date", day2)
	p.Waits(core, "staged", "staging")
	p.Waits(marts, "revenue", "core_sales from task sales of warehouse/core")
	p.Until(marts, func(r testbed.Run) bool { return len(r.Task("audience").Writes) > 0 })

	why := testbed.JSON[lineage.Explanation](p, "lineage", "why", "mart_revenue")
	require.Regexp(
		t,
		`^Column amount of \S+raw_orders was renamed to total from outside, between run \w+ \(.+ UTC\) and run \w+ \(.+ UTC\), `+
			`and task orders of warehouse/staging, which uses it, failed on 2027-03-02: .*column "amount" does not exist.*$`,
		why.Sentence,
	)
	require.WithinRange(t, renamed, why.Cause.Change.Before.At, why.Cause.Change.After.At)
	require.Contains(t, p.Must("runs", "why", staging.ID), why.Sentence)
	require.Contains(t, p.Must("lineage", "why", "mart_audience", "--date", day2), "Nothing is wrong upstream")

	query, err := os.ReadFile(filepath.Join(p.Dir, "sql", "stg_orders.sql"))
	require.NoError(t, err)
	p.Write(files{"sql/stg_orders.sql": strings.Replace(string(query), "amount\nFROM", "total\nFROM", 1)})
	p.Must("apply", p.Dir, "--profile", "postgres", "--strict")
	repair := testbed.JSON[api.Repair](p, "repair", "raw_orders.amount", "--date", day2, "--yes", "--wait")
	require.Equal(
		t,
		[]string{"02 staging: orders", "02 core: staged sales check_sales", "02 marts: revenue running"},
		planned(repair.RepairPlan),
	)
	require.Equal(t, "north=100 south=65", revenue(day2))
	require.Equal(t, "succeeded: orders=succeeded customers=succeeded", p.Show(staging.ID).States())
	require.Equal(t, staging.Task("customers"), p.Show(staging.ID).Task("customers"))
	require.Equal(t, 1, finish(marts).Task("audience").Attempts)
	require.Equal(t, firstMarts, p.Show(firstMarts.ID))

	// Bad values fail nothing, so here every layer has to be run again.
	change("UPDATE raw_orders SET total = 70 WHERE customer_id = 1")
	finish(staging.ID)
	repair = testbed.JSON[api.Repair](p, "repair", "raw_orders", "--first", day1, "--last", day2, "--yes", "--wait")
	require.Len(t, repair.Steps, 7)
	require.Equal(t, []string{"north=70 south=65", "north=70 south=65"}, []string{revenue(day1), revenue(day2)})
	require.Equal(t, firstStaging.Task("customers"), p.Show(firstStaging.ID).Task("customers"))
	require.Equal(t, firstMarts.Task("audience"), p.Show(firstMarts.ID).Task("audience"))
	require.Len(t, p.Runs("staging"), 2)
}

// This is the first story in the example's README.
func TestTheWarehouseMendsADayThatWasFoundLate(t *testing.T) {
	t.Parallel()
	p := testbed.NewProject(t, private(t, func(*instance.Options) {}).Client, nil)
	p.Name, p.Dir = "warehouse", example(t, "warehouse")
	p.Must("apply", p.Dir)
	p.Must("backfill", "warehouse/shop", "--first", day1, "--last", "2027-03-07", "--downstream", "-p", "slip=2027-03-04", "--wait")
	p.Write(
		files{
			"look.pipeline.yaml": `tasks: [{name: t, sql: {connection: dw, script: "SELECT max(total) || ' ' || max(revenue) AS north FROM mart_running, mart_weekly"}}]`,
		},
	)
	p.Must("apply", p.Dir)
	north := func() string { return p.End(p.Start("look", "--debug")).Task("t").Outputs["north"].String() }
	require.Equal(t, "10600 10600", north())

	p.Must("start", "warehouse/shop", "--date", "2027-03-04", "--wait")
	require.Regexp(t, `mart_running +2027-03-04 to 2027-03-07\n`, p.Must("lineage", "stale"))
	require.Contains(t, p.Must("lineage", "why", "mart_weekly", "--date", "2027-03-07"), "it was made from raw_orders before task deliver")
	p.Must("repair", "--stale", "--yes", "--wait")
	require.Equal(t, "700 700", north())
	p.Must("lineage", "stale", "--strict")
}

func TestLineageOfAProcedure(t *testing.T) {
	for name, database := range map[string]struct {
		address func(testing.TB) string
		body    string
	}{
		"postgres": {testenv.Postgres, "LANGUAGE plpgsql AS $body$ BEGIN INSERT INTO b SELECT x + 1 FROM a; END $body$"},
		"mysql":    {testenv.MySQL, "BEGIN INSERT INTO b SELECT x + 1 FROM a; END"},
	} {
		t.Run(name, func(t *testing.T) {
			p := apply(t, files{
				"project.yaml": "connections: {db: {url: '" + database.address(t) + "'}}",
				"p.pipeline.yaml": `
tasks:
  - {name: make, sql: {connection: db, script: "CREATE TABLE a (x INT); CREATE TABLE b (y INT); CREATE PROCEDURE fill() ` + database.body + `"}}
  - {name: call, needs: make, procedure: {connection: db, call: fill}}`,
			})
			call := recorded(t, shared(t), p, p.Start("p")).Task("call")
			require.False(t, call.LineageUnknown)
			require.Len(t, call.Writes, 1, call.Error)
			require.Contains(t, p.Must("lineage", "upstream", call.Writes[0].String(), "--column", "y"), ".a.x  ("+p.Path("p")+":call: x + 1)")
		})
	}
}
