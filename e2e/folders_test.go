//go:build unix

package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

var folderSeeds = flag.Int("folders", 1, "how many random folders of SQL to edit")

func executedIn(run api.Run) (names []string) {
	for _, task := range run.Tasks {
		if !task.Unchanged {
			names = append(names, task.Name)
		}
	}
	return names
}

func TestFolderExample(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(t), "examples", "sql-folder"))))
	changed := func() []string {
		result := testbed.Tideway(t, "run", dir, "--data", filepath.Join(dir, ".state"), "--date", day1, "--changed", "--json")
		require.Zero(t, result.Status, result.Err)
		require.NotContains(t, result.Err, "warning")
		var run api.Run
		require.NoError(t, json.Unmarshal([]byte(result.Out), &run))
		return executedIn(run)
	}
	tested := testbed.Tideway(t, "test", dir)
	require.Zero(t, tested.Status, tested.Out, tested.Err)
	require.Len(t, changed(), 7)
	const edited = "DROP TABLE customers; CREATE TABLE customers AS SELECT id, country AS region FROM raw_customers"
	testbed.Files{"sql/staging/customers.sql": edited}.Write(t, dir)
	require.Equal(t, []string{"marts.best_regions", "marts.revenue", "staging.customers"}, changed())
}

func TestInitFromAFolderWithAScriptThatRunsTheRest(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	dir := testbed.Files{
		"all.sql":      "SET search_path TO mart, raw;\n\\i schemas.sql\n\\i raw/n.sql\n\\i a.sql\n",
		"schemas.sql":  "CREATE SCHEMA raw; CREATE SCHEMA mart",
		"raw/n.sql":    "\\set ON_ERROR_STOP on\n\\echo raw\nCREATE TABLE raw.numbers AS SELECT 7 AS n",
		"a.sql":        "CREATE TABLE doubled AS SELECT n * 2 AS n FROM numbers",
		"notes/readme": "not SQL",
	}.Write(t, t.TempDir())
	made := testbed.Tideway(t, "init", "--sql", dir, "--connection", address)
	require.Contains(t, made.Err, "all.sql runs other files, so it is left out")
	ran := testbed.Tideway(t, "run", dir)
	require.Zero(t, ran.Status, ran.Err)
	require.Equal(t, "14", openPostgres(t, address).ask("SELECT n FROM mart.doubled"))
}

type postgres struct {
	t  *testing.T
	db *sql.DB
}

func openPostgres(t *testing.T, address string) postgres {
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return postgres{t, db}
}

func (p postgres) ask(query string) (answer string) {
	require.NoError(p.t, p.db.QueryRowContext(p.t.Context(), query).Scan(&answer), query)
	return answer
}

// model is a table or a view of a random folder, with the value that it adds to those of its sources.
type model struct {
	style, constant int
	sources         []int
	// patch is what a second file adds to the table, if it is not 0.
	patch int
}

const modelStyles = 7

func modelName(i int) string { return fmt.Sprintf("s%d.m%d", i%2, i) }

// files gives the model's files. Their names sort against their order.
func (m model) files(i int) (names, scripts []string) {
	name, bare, sum := modelName(i), fmt.Sprint("m", i), fmt.Sprint(m.constant)
	for _, source := range m.sources {
		sum += " + (SELECT sum(n) FROM " + modelName(source) + ")"
	}
	add := func(file, script string) {
		names, scripts = append(names, fmt.Sprintf("%d/%s%s", 99-i, bare, file)), append(scripts, script)
	}
	query, drop := "SELECT ("+sum+")::numeric AS n", "DROP TABLE IF EXISTS "+name+" CASCADE; "
	switch m.style {
	case 0:
		add("", "CREATE OR REPLACE VIEW "+name+" AS "+query)
	case 1:
		add("", "DROP MATERIALIZED VIEW IF EXISTS "+name+" CASCADE; CREATE MATERIALIZED VIEW "+name+" AS "+query)
	case 2:
		add("", drop+"CREATE TEMP TABLE work AS "+query+"; CREATE TABLE "+name+" AS SELECT * FROM work")
	case 3:
		unqualified := strings.NewReplacer("s0.", "", "s1.", "").Replace(drop + "CREATE TABLE " + name + " AS " + query)
		add("", fmt.Sprintf("SET search_path TO s%d, s%d; %s; RESET search_path", i%2, 1-i%2, unqualified))
	case 4:
		add("_table", "CREATE TABLE IF NOT EXISTS "+name+" (n numeric)")
		add("", "TRUNCATE "+name+"; INSERT INTO "+name+" "+query)
	case 5:
		add("_function", "CREATE OR REPLACE FUNCTION f"+bare+"() RETURNS numeric LANGUAGE plpgsql AS $$ BEGIN RETURN ("+query+"); END $$")
		add("", drop+"CREATE TABLE "+name+" AS SELECT f"+bare+"() AS n")
	default:
		add("", drop+"CREATE TABLE "+name+" AS "+query)
	}
	if m.patch != 0 {
		add("_patch", fmt.Sprintf("UPDATE %s SET n = n + %d WHERE n >= 0", name, m.patch))
	}
	return names, scripts
}

// After any edit, a run with --changed leaves what the files say, and one more executes nothing.
func TestChangedEqualsARebuild(t *testing.T) {
	t.Parallel()
	testenv.Postgres(t)
	client := testbed.NewServer(t).Start().Client
	for seed := range uint64(*folderSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { editFolder(t, client, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func editFolder(t *testing.T, client *api.Client, random *rand.Rand) {
	address, models := testenv.Postgres(t), make([]model, 10)
	db, p := openPostgres(t, address), testbed.NewProject(t, client, testbed.Files{"project.yaml": "connections: {dw: '" + address + "'}"})
	edit := func(i int) {
		m := &models[i]
		switch random.IntN(3) {
		case 0:
			m.sources = random.Perm(i)[:min(i, random.IntN(3))]
		case 1:
			m.patch = random.IntN(3) * min(1, m.style/2) // not of a view
		default:
			m.constant = random.IntN(1000)
		}
	}
	for i := range models {
		models[i] = model{style: random.IntN(modelStyles), constant: i, sources: random.Perm(i)[:min(i, 2)]}
		edit(i)
	}
	publish := func() {
		files, order := testbed.Files{"sql/schemas.sql": "CREATE SCHEMA IF NOT EXISTS s0; CREATE SCHEMA IF NOT EXISTS s1"}, ""
		for i, m := range models {
			names, scripts := m.files(i)
			for j, name := range names {
				files["sql/"+name+".sql"] = scripts[j]
				if task, patches := strings.CutSuffix(strings.ReplaceAll(name, "/", "."), "_patch"); patches {
					order += fmt.Sprintf("{name: %s_patch, needs: %[1]s}, ", task)
				}
			}
		}
		files["p.pipeline.yaml"] = "sql_tasks: {connection: dw, files: sql}\ntasks: [" + order + "]"
		require.NoError(t, os.RemoveAll(filepath.Join(p.Dir, "sql")))
		p.Write(files)
		p.Must("apply", p.Dir)
	}
	changed := func(date string) api.Run {
		run := p.End(p.Start("p", "--date", date, "--changed"))
		require.Equal(t, pipeline.Succeeded, run.State, run.States())
		for _, name := range executedIn(run.Run) {
			t.Logf("%s, %s: %s", date, name, run.Task(name).Why)
		}
		return run.Run
	}
	for round := range 6 {
		publish()
		if before := slices.Clone(models); round == 3 { // another date's run of other files comes between
			edit(random.IntN(len(models)))
			edit(random.IntN(len(models)))
			publish()
			changed(day2)
			copy(models, before)
			publish()
		}
		changed(day1)
		values := make([]int, len(models))
		for i, m := range models {
			values[i] = m.constant + m.patch
			for _, source := range m.sources {
				values[i] += values[source]
			}
			require.Equal(t, fmt.Sprint(values[i]), db.ask("SELECT sum(n) FROM "+modelName(i)), "round %d of %+v", round, models)
		}
		require.Empty(t, executedIn(changed(day1)), "round %d of %+v", round, models)
		edit(random.IntN(len(models)))
	}
}

func TestChangedInABackfill(t *testing.T) {
	t.Parallel()
	p := testbed.Apply(t, testbed.NewServer(t).Start().Client, testbed.Files{
		"project.yaml": "connections: {dw: 'sqlite:dw.db'}",
		"p.pipeline.yaml": "sql_tasks: {connection: dw, files: .}\n" +
			"tasks: [{name: report, needs: load, shell: 'echo n=${load:n} > $TIDEWAY_OUTPUT'}]",
		"tables.sql": "CREATE TABLE IF NOT EXISTS t (day TEXT)",
		"load.sql":   "DELETE FROM t WHERE day = ${date}; INSERT INTO t VALUES (${date}); SELECT 7 AS n",
	})
	p.End(p.Start("p", "--date", day1))
	p.Must("backfill", p.Path("p"), "--first", day1, "--last", day2, "--changed", "--wait")
	executed := map[string][]string{}
	for _, listed := range p.Runs("p")[1:] {
		run := p.Show(listed.ID)
		executed[run.Date] = executedIn(run.Run)
		require.Equal(t, "7", run.Task("report").Outputs["n"].String())
		require.NotEmpty(t, run.Task("load").Why)
	}
	require.Equal(t, map[string][]string{day1: {"report"}, day2: {"load", "tables", "report"}}, executed)
}

func TestChangedAfterOtherRuns(t *testing.T) {
	t.Parallel()
	client := testbed.NewServer(t).Start().Client
	// folder gives a way to run some files with --changed, which returns the tasks that executed.
	folder := func(t *testing.T, more string, files testbed.Files) (postgres, func(pipeline.State, string, ...string) []string) {
		address := testenv.Postgres(t)
		files["project.yaml"] = "connections: {dw: '" + address + "'}"
		files["p.pipeline.yaml"] = "sql_tasks: {connection: dw, files: .}\nparams: {n: 1}\n" + more
		p := testbed.Apply(t, client, files)
		return openPostgres(t, address), func(want pipeline.State, date string, flags ...string) []string {
			run := p.End(p.Start("p", append(flags, "--date", date, "--changed")...))
			require.Equal(t, want, run.State, run.States())
			return executedIn(run.Run)
		}
	}
	t.Run("with other parameters", func(t *testing.T) {
		db, changed := folder(t, "", testbed.Files{
			"a.sql": "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT ${n} AS x",
			"s.sql": "DROP TABLE IF EXISTS s; CREATE TABLE s AS TABLE t",
			"u.sql": "DROP TABLE IF EXISTS u; CREATE TABLE u AS TABLE s",
		})
		changed(pipeline.Succeeded, day1)
		for _, n := range []string{"2", "3", "2"} {
			changed(pipeline.Succeeded, day1, "-p", "n="+n)
			require.Equal(t, n, db.ask("TABLE u"))
		}
		require.Empty(t, changed(pipeline.Succeeded, day1, "-p", "n=2"))
	})
	t.Run("that failed part-way", func(t *testing.T) {
		db, changed := folder(t, "tasks: [{name: a, sql: {transaction: false}}]", testbed.Files{
			"a.sql": "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 6 / ${n} AS x",
		})
		changed(pipeline.Succeeded, day1)
		changed(pipeline.Failed, day2, "-p", "n=0")
		changed(pipeline.Succeeded, day1)
		require.Equal(t, "6", db.ask("TABLE t"))
	})
	t.Run("that failed and left no lineage", func(t *testing.T) {
		_, changed := folder(
			t,
			"tasks: [{name: a, shell: 'test ${n} = 1', writes: {connection: dw, table: t}}]",
			testbed.Files{"b.sql": "SELECT 1"},
		)
		changed(pipeline.Succeeded, day1)
		changed(pipeline.Failed, day1, "-p", "n=0")
		require.Contains(t, changed(pipeline.Succeeded, day1), "a")
	})
	t.Run("that dropped the schema", func(t *testing.T) {
		db, changed := folder(t, "", testbed.Files{
			"schema.sql": "DROP SCHEMA IF EXISTS m CASCADE; CREATE SCHEMA m",
			"a.sql":      "CREATE TABLE m.a AS SELECT ${n} AS x",
		})
		for _, date := range []string{day1, day2, day1} {
			changed(pipeline.Succeeded, date)
		}
		require.Empty(t, changed(pipeline.Succeeded, day1))
		changed(pipeline.Succeeded, day1, "-p", "n=2")
		require.Equal(t, "2", db.ask("TABLE m.a"))
	})
}
