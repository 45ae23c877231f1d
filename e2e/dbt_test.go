//go:build unix

package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func nodeStates(p *testbed.Project, run, task string) map[string]string {
	states := map[string]string{}
	for _, node := range testbed.JSON[[]api.Task](p, "runs", "items", run, task) {
		states[node.Name] = string(node.State) + strings.Repeat("+", node.Attempts-1)
	}
	return states
}

func TestDBTInTheStateOfData(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dbt")
	address := testenv.Postgres(t)
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	do := func(statement string) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	ask := func(query string) (answer string) {
		require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&answer))
		return answer
	}
	const table = "{{ config(materialized='table') }} "
	p := testbed.Apply(t, testbed.NewServer(t).Start().Client, testbed.Files{
		"project.yaml":        "connections: {dw: '" + address + "'}",
		"build.pipeline.yaml": "tasks: [{name: dbt, dbt: {connection: dw}}]",
		"read.pipeline.yaml": "tasks: [{name: keep, wait_for_inputs: true, sql: {connection: dw, script: " +
			"'DELETE FROM kept; INSERT INTO kept SELECT total FROM shown'}}]",
		"peek.pipeline.yaml": "tasks: [{name: peek, sql: {connection: dw, script: 'DELETE FROM peeked; INSERT INTO peeked SELECT id FROM staged'}}]",
		"dbt_project.yml":    "name: shop\nprofile: shop\n",
		"models/schema.yml": "sources: [{name: app, schema: public, tables: [{name: raw}]}]\n" +
			"models: [{name: staged, columns: [{name: id, data_tests: [unique, not_null]}]}]",
		"seeds/rates.csv":    "name,rate\ntax,2\n",
		"models/cleaned.sql": "{{ config(materialized='ephemeral') }} select * from {{ source('app', 'raw') }}",
		"models/staged.sql":  table + "select * from {{ ref('cleaned') }}",
		"models/priced.sql":  "select id, cents * rate as cents from {{ ref('staged') }}, {{ ref('rates') }}",
		"models/total.sql":   table + "select sum(cents) as total from {{ ref('priced') }}",
		"models/shown.sql":   "select * from {{ ref('total') }}",
		// A selector for the model total would also match this folder.
		"models/total/apart.sql": table + "select clock_timestamp() as built",
		"models/log.sql": "{{ config(materialized='incremental') }} select * from {{ ref('staged') }} " +
			"{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
	})
	do(
		"CREATE TABLE raw (id int, cents int); INSERT INTO raw VALUES (1, 10), (1, 20); CREATE TABLE kept (total int); CREATE TABLE peeked (id int)",
	)

	// A failed test rejects its model, which is a build all the same.
	run := p.End(p.Start("build", "--date", day1))
	require.Contains(t, run.Task("dbt").Error, "test unique_staged_id failed: Got 1 result")
	require.Equal(t, map[string]string{
		"rates": "succeeded", "staged": "succeeded", "apart": "succeeded", "not_null_staged_id": "succeeded", "unique_staged_id": "failed",
		"priced": "skipped", "total": "skipped", "shown": "skipped", "log": "skipped",
	}, nodeStates(p, run.ID, "dbt"))
	peek := p.End(p.Start("peek", "--date", day1))
	require.Regexp(t, `peeked .*\n.*staged .* rejected`, p.Must("lineage", "stale"))
	apart := ask("SELECT built::text FROM apart")

	// A retry builds only the rest, and lifts the rejection.
	do("UPDATE raw SET id = 2 WHERE cents = 20; UPDATE staged SET id = 2 WHERE cents = 20")
	p.Must("runs", "retry", run.ID)
	require.Equal(t, pipeline.Succeeded, p.End(run.ID).State)
	require.Equal(t, map[string]string{
		"rates": "succeeded", "staged": "succeeded", "apart": "succeeded", "not_null_staged_id": "succeeded", "unique_staged_id": "succeeded+",
		"priced": "succeeded+", "total": "succeeded+", "shown": "succeeded+", "log": "succeeded+",
	}, nodeStates(p, run.ID, "dbt"))
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("read", "--date", day1)).State)
	require.Equal(t, "60", ask("SELECT total FROM kept"))
	p.Must("runs", "rerun", peek.ID)
	p.End(peek.ID)
	p.Must("lineage", "stale", "--strict")
	upstream := p.Must("lineage", "upstream", "kept.total")
	require.Contains(t, upstream, "raw.cents")
	require.Contains(t, upstream, "rates.rate")
	require.NotContains(t, upstream, "raw.id")

	// A repair rebuilds what the bad rows reached, and says what it cannot.
	do("UPDATE raw SET cents = 5 WHERE id = 1")
	plan := testbed.JSON[api.RepairPlan](p, "repair", "raw", "--date", day1, "--preview")
	require.Len(t, plan.Steps, 3)
	require.Len(t, plan.Steps[0].Tasks, 1)
	require.Subset(t, plan.Steps[0].Tasks[0].Nodes, []string{"model.shop.staged", "model.shop.total"})
	require.Len(t, plan.Steps[0].Tasks[0].Nodes, 4, "with the two tests")
	require.Len(t, plan.Held, 1)
	require.Contains(t, plan.Held[0].Reason, "model.shop.log")
	require.Contains(t, plan.Held[0].Mend, "full refresh")
	repair := p.Try("repair", "raw", "--date", day1, "--yes", "--wait")
	require.Equal(t, "50", ask("SELECT total FROM kept"), repair.Out+repair.Err)
	require.Equal(t, "50", ask("SELECT total FROM shown"))
	require.Equal(t, apart, ask("SELECT built::text FROM apart"))
	stale := testbed.JSON[[]struct{ Name string }](p, "lineage", "stale")
	require.Len(t, stale, 1)
	require.True(t, strings.HasSuffix(stale[0].Name, ".log"), stale)
}

func TestTheDBTExample(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dbt")
	testenv.Program(t, "uv")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(t), "examples", "dbt"))))
	command := testbed.Command(t, "run", dir, "daily", "--date", day1)
	command.Env = append(os.Environ(), "TIDEWAY_SECRET_DW_URL="+testenv.Postgres(t), "XDG_CACHE_HOME="+t.TempDir())
	result := testbed.Finish(t, command)
	require.Zero(t, result.Status, result.Out+result.Err)
	report, err := os.ReadFile(filepath.Join(dir, "reports", "revenue-"+day1+".md"))
	require.NoError(t, err)
	require.Regexp(t, `Europe +\| +3 \| +30.00 \|\n\| America +\| +1 \| +24.00`, string(report))
}
