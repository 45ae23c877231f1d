package tasks

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func newDBTRig(t *testing.T) *workertest.Rig {
	testenv.Program(t, "dbt")
	r := newRig(t)
	r.Write("shop/dbt_project.yml", "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
	return r
}

// writesOf traces an attempt's nodes, and gives the kind of each one's write, with "of itself" if that reads its own table.
func writesOf(t *testing.T, a *workertest.Attempt) map[string]string {
	nodes, kinds := a.Evidence.Nodes, map[string]string{}
	for i, record := range lineage.TraceNodes(lineage.Job{}, nodes, func(lineage.Dataset) lineage.Known { return lineage.Known{} }) {
		require.Empty(t, record.Gaps, nodes[i].ID)
		for _, out := range record.Ranges.Outputs {
			name := lineage.LastPart(out.Dataset.Name)
			kinds[name] = string(out.Kind)
			for _, in := range record.Ranges.Inputs {
				if in.Dataset == out.Dataset {
					kinds[name] = string(out.Kind) + " of itself"
				}
			}
		}
	}
	return kinds
}

func TestDBTWithItsOwnProfileAndPackages(t *testing.T) {
	t.Parallel()
	r := newDBTRig(t)
	r.Write("shop/profiles.yml", `shop: {target: dev, outputs: {dev: {type: duckdb, path: "{{ env_var('FILE', 'shop.duckdb') }}"}}}`)
	r.Write("shop/packages.yml", "packages: [{local: ../shared}]")
	r.Write("shared/dbt_project.yml", "name: shared")
	r.Write("shared/macros/one.sql", "{% macro one() %}1{% endmacro %}")
	r.Write("shop/seeds/days.csv", "id,day\n1,2027-03-01\n")
	const incremental, all = "{{ config(materialized='incremental', post_hook='select 1 from {{ this }}'", "select * from {{ ref('days') }} "
	r.Write("shop/models/viewed.sql", "select {{ shared.one() }} as n, {{ var('n') }} + 1 as m")
	r.Write("shop/models/appended.sql", incremental+") }}"+all)
	r.Write(
		"shop/models/keyed.sql",
		incremental+", unique_key='id') }}"+all+"{% if is_incremental() %} where day = '{{ var('day') }}' {% endif %}",
	)
	r.Write(
		"shop/models/newer.sql",
		incremental+") }}"+all+"{% if is_incremental() %} where id > (from {{ this }} select max(id)) {% endif %}",
	)
	r.Write(
		"shop/models/history.yml",
		`snapshots: [{name: history, relation: "ref('days')", config: {unique_key: id, strategy: check, check_cols: all}}]`,
	)

	const task = `dbt: {project: shop, vars: {day: "${date}", n: 1}`
	first := r.Run(task + "}").Succeeds(`{"nodes": 6}`)
	require.Contains(t, first.Logged(), "+ dbt deps")
	require.Equal(t, "duckdb:"+filepath.Join(r.Root, "shop", "shop.duckdb"), first.Evidence.Nodes[0].Evidence.Scripts[0].Place.Namespace)
	require.FileExists(t, filepath.Join(r.Root, "shop", "target", "run_results.json"))
	kinds := map[string]string{
		"days": "replace", "appended": "append", "keyed": "patch of itself", "newer": "patch of itself", "history": "patch of itself",
	}
	require.Equal(t, kinds, writesOf(t, first))

	second := r.Run(task + ", select: [keyed, 'newer appended']}").Succeeds(`{"nodes": 3}`)
	require.NotContains(t, second.Logged(), "+ dbt deps")
	require.Equal(t, map[string]string{"appended": "append", "keyed": "patch", "newer": "patch of itself"}, writesOf(t, second))
	refreshed := r.Run(task + ", select: newer, full_refresh: true}").Succeeds()
	require.Equal(t, map[string]string{"newer": "replace"}, writesOf(t, refreshed))
	r.Run(task + ", select: 'tag:nigthly'}").Fails("matches no node")
}

func TestDBTOutlivesItsWorkerAndRetriesWhatIsLeft(t *testing.T) {
	t.Parallel()
	r := newDBTRig(t)
	r.Secrets["url"] = testenv.Postgres(t)
	r.Connect("dw", "${secret:url}")
	const table = "{{ config(materialized='table') }} "
	r.Run("sql: {connection: dw, script: 'CREATE TABLE gate (n int)'}").Succeeds()
	r.Write("shop/models/early.sql", table+"select 1 as n")
	r.Write("shop/models/edited.sql", table+"select 1 as n")
	r.Write("shop/models/below.sql", table+"select * from {{ ref('edited') }}")
	r.Write(
		"shop/models/odd, folder/late.sql",
		table+`{% if execute %}{% for _ in range(3000) if not run_query("select count(*) from gate")[0][0] %}
		{% do run_query("select pg_sleep(0.1)") %}{% endfor %}{% endif %} select 1 / min(n) as n from gate -- {{ ref('early') }}`,
	)

	a := r.Start("dbt: {project: shop, connection: dw}")
	a.Until("a model was running", func() bool { return a.Nodes()["late"].State == pipeline.Running })
	require.Equal(t, pipeline.Succeeded, a.Nodes()["early"].State)
	r.RestartWorker()
	r.Run("sql: {connection: dw, script: 'INSERT INTO gate VALUES (0)'}").Succeeds()
	a.Wait().Fails("model late failed: Database Error: division by zero").Hides("tideway-test")
	require.Equal(t, 1, strings.Count(a.Logged(), "Running with dbt"))
	require.Equal(t, int64(1), *a.Nodes()["early"].Rows)
	require.Equal(t, []string{a.Nodes()["early"].ID}, a.Nodes()["late"].Needs)
	require.Contains(t, a.Nodes()["late"].Log, "division by zero")
	require.NotContains(t, a.Nodes()["early"].Log, "late")
	require.Equal(t, map[string]string{"early": "replace", "edited": "replace", "below": "replace"}, writesOf(t, a))

	r.Run("sql: {connection: dw, script: 'UPDATE gate SET n = 1'}").Succeeds()
	r.Write("shop/models/edited.sql", table+"select 2 as n")
	retry := a.Retry().Wait().Succeeds()
	require.Equal(t, map[string]string{"late": "replace", "edited": "replace", "below": "replace"}, writesOf(t, retry))
}

func TestADBTRetryNeitherLosesNorDoublesRows(t *testing.T) {
	t.Parallel()
	r := newDBTRig(t)
	r.Connect("dw", testenv.Postgres(t))
	query := func(script string) *workertest.Attempt {
		return r.Run("sql: {connection: dw, script: \"" + script + "\"}").Succeeds()
	}
	today := "(now() AT TIME ZONE 'UTC')::date"
	query("CREATE TABLE events AS SELECT n AS id, " + today + " - n AS day, abs(n - 3) AS d FROM generate_series(1, 4) n;" +
		"CREATE TABLE gate AS SELECT 0 AS n")
	r.Write("shop/dbt_project.yml", r.Read("shop/dbt_project.yml")+"on-run-end: [select 1 / n from gate]\n")
	r.Write("shop/models/sources.yml", "sources: [{name: app, schema: public, tables: [{name: events, config: {event_time: day}}]}]")
	r.Write("shop/models/appended.sql", "{{ config(materialized='incremental') }} select 1 as n")
	r.Write("shop/models/work.sql", "{{ config(materialized='table') }} "+
		"select {{ run_query('select min(id) from ' ~ source('app', 'events'))[0][0] if execute }} as n")
	r.Write("shop/models/batched.sql", "{{ config(materialized='incremental', incremental_strategy='microbatch', unique_key='id', "+
		"event_time='day', batch_size='day', begin='"+time.Now().UTC().AddDate(0, 0, -4).Format(time.DateOnly)+"') }} "+
		"select id, day, 1 / d as x from {{ source('app', 'events') }}")

	a := r.Run("dbt: {project: shop, connection: dw}").Fails("model batched failed: PARTIAL SUCCESS", "division by zero")
	work := slices.IndexFunc(a.Evidence.Nodes, func(n lineage.NodeEvidence) bool { return n.ID == "model.shop.work" })
	require.Len(t, a.Evidence.Nodes[work].Parents, 1, "the source that only its Jinja reads")
	require.Len(t, a.Evidence.Unbuilt, 1)
	query("UPDATE events SET d = 1")
	r.Overwritten = []string{a.Evidence.Nodes[0].Evidence.Outputs[0].Dataset.Name, a.Evidence.Nodes[1].Evidence.Outputs[0].Dataset.Name}
	query("UPDATE work SET n = 2; UPDATE gate SET n = 1")
	a.Retry().Wait().Succeeds()
	query("SELECT (SELECT count(*) FROM batched) AS batched, (SELECT count(*) FROM appended) AS appended, (SELECT n FROM work) AS work").
		Succeeds(`{"batched": 4, "appended": 1, "work": 1}`)

	query("UPDATE gate SET n = 0")
	r.Overwritten = nil
	a = r.Run("dbt: {project: shop, connection: dw, select: appended}").Fails("on-run-end")
	a.Retry().Wait().Fails("only a hook failed")
	query("SELECT count(*) AS appended FROM appended").Succeeds(`{"appended": 2}`)
}

func TestACancelEndsDBTsQuery(t *testing.T) {
	t.Parallel()
	r := newDBTRig(t)
	address := testenv.Postgres(t)
	r.Connect("dw", address)
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	sleeps := func() (found bool) {
		const query = "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&found))
		return found
	}
	r.Write("shop/models/slow.sql", "{{ config(materialized='table') }} select 1 as n from pg_sleep(3600)")
	a := r.Start("dbt: {project: shop, connection: dw}").Until("the query began", sleeps)
	require.Equal(t, pipeline.Cancelled, a.Cancel().State)
	require.Eventually(t, func() bool { return !sleeps() }, time.Minute, 20*time.Millisecond)
}

func TestDBTVarsHaveTypes(t *testing.T) {
	r := newRig(t)
	r.Write("dbt_project.yml", "name: shop")
	r.Write("bin/dbt", "#!/bin/sh\nprintf %s \"${2#--vars=}\" >vars")
	r.Write("typed.pipeline.yaml", `
params: {flag: false, none: 0, rate: 0.25, code: "007", exact: 1.10, word: "false", country: 49, many: [1, a, true]}
param_types: {word: text, country: text}
tasks:
  - name: a
    env: {DBT_HOME: `+r.Root+`}
    dbt:
      vars: {flag: "${flag}", none: "${none}", rate: "${rate}", code: "${code}", exact: "${exact}", word: "${word}", country: "${country}",
        many: "${many}", quoted: "false", day: "${date|format=yyyyMMdd}"}`)
	require.Empty(t, r.Load())
	typed := r.Project.Pipeline("typed")
	r.PrepareTask(typed, typed.Tasks[0]).Start().Wait().Succeeds()
	require.JSONEq(t, `{"flag": false, "none": 0, "rate": 0.25, "code": "007", "exact": "1.10", "word": "false", "country": "49",
		"many": [1, "a", true], "quoted": "false", "day": "20270301"}`, r.Read("vars"))
}

func TestDBTSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	r := newDBTRig(t)
	r.Run("dbt: build").Fails("has no dbt_project.yml")
	r.Run("env: {PATH: /nowhere}\ndbt: {project: shop}").Fails("dbt was not found", "pip install")
	r.Write("shop/profiles.yml", "shop: {target: dev, outputs: {dev: {type: snowflake}}}")
	r.Run("dbt: {project: shop}").Fails("install dbt-snowflake")
	r.Secrets["token"] = "marker-0123"
	r.Run("dbt: {project: shop, vars: {token: '${secret:token}'}}").Fails("DBT_ENV_SECRET_").Hides("marker-0123")

	r.Connect("dw", "postgres://db.example/dw", "my", "mysql://db.example/dw")
	for task, says := range map[string]string{
		"{options: [--select, a]}": "use the key select", "{connection: my}": "only for PostgreSQL", "{schema: a}": "needs a connection",
		"{connection: dw, profiles_dir: .}": "either", "{full_refresh: maybe}": "true or false",
	} {
		require.Contains(t, r.Validate("dbt: "+task).Error(), says)
	}
}

func TestAManifestOfAnotherVersionIsAGap(t *testing.T) {
	r := newRig(t)
	r.Write("dbt_project.yml", "name: shop")
	r.Write("bin/dbt", `#!/bin/sh
echo '{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v20.json"}, "nodes": []}' >"$DBT_TARGET_PATH/manifest.json"`)
	a := r.Run("env: {DBT_HOME: " + r.Root + "}\ndbt: build").Succeeds()
	require.Contains(t, a.Evidence.Gaps[0], "v20")
	_, err := os.Stat(filepath.Join(r.Root, "target", "manifest.json"))
	require.NoError(t, err)
}
