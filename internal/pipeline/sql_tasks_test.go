package pipeline

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sqlFolder writes a project on PostgreSQL. Each file is "name: its SQL", and more is added to the pipeline.
func sqlFolder(more string, files ...string) string {
	text := "sql_tasks: {connection: dw, files: sql}\n" + more + "\n"
	for _, file := range files {
		name, script, _ := strings.Cut(file, ": ")
		text += "-- sql/" + name + ".sql --\n" + script + "\n"
	}
	return text + "-- project.yaml --\nconnections: {dw: 'postgres://db/dw'}"
}

// orderOf lists each task that has needs, as task<need,need.
func orderOf(t *testing.T, text string) string {
	t.Helper()
	project, problems := load(text, LoadOptions{})
	require.False(t, problems.HasErrors(), problems.Error())
	var all []string
	for _, task := range project.Pipelines[0].Tasks {
		if len(task.Needs) > 0 {
			all = append(all, task.Name+"<"+strings.Join(slices.Sorted(slices.Values(task.Needs)), ","))
		}
	}
	return strings.Join(all, " ")
}

func TestInferredOrder(t *testing.T) {
	const fill = " AS SELECT 1 AS n"
	for name, c := range map[string]struct {
		files      []string
		more, want string
	}{
		"nested folders": {files: []string{"a/b/c: CREATE TABLE t" + fill, "a: SELECT * FROM T"}, want: "a<a.b.c"},
		"spellings of one table": {
			files: []string{"w: CREATE TABLE t" + fill, "a: TABLE public.t", `b: SELECT * FROM dw.public."t"`, "c: SELECT * FROM other.t"},
			want:  "a<w b<w",
		},
		"names that are no tables": {
			files: []string{"w: CREATE TABLE t" + fill, "a: WITH t AS (SELECT 1) SELECT 'FROM t' FROM t -- FROM t", "b: CREATE TEMP TABLE t (n int); TABLE t"},
		},
		"temporary tables of one name": {
			files: []string{"a: CREATE TEMP TABLE w" + fill + "; DROP TABLE w", "b: DROP TABLE IF EXISTS w; CREATE TEMP TABLE w" + fill},
		},
		"a search path": {
			files: []string{
				"raw: CREATE TABLE raw.t" + fill, "stg: SET search_path TO stg, raw; CREATE TABLE t AS SELECT * FROM t",
				`a: SET search_path = "$user", mart, stg, raw; TABLE t`, "b: SELECT pg_catalog.set_config('search_path', 'raw', false); TABLE t", "c: TABLE t",
			},
			want: "a<stg b<raw stg<raw",
		},
		"a search path that changes": {
			files: []string{
				"w: SET search_path TO x; CREATE TEMP TABLE tmp" + fill + "; CREATE TABLE t" + fill +
					"; SET SCHEMA 'y'; CREATE TABLE u AS TABLE tmp; DROP TABLE tmp; RESET search_path",
				"a: TABLE x.t", "b: TABLE y.u", "c: SELECT * FROM y.t, u, y.tmp",
			},
			want: "a<w b<w",
		},
		"definitions first": {
			files: []string{
				"a: INSERT INTO s.t SELECT f(1), 'x'::mood", "tables: DROP TABLE IF EXISTS s.t; CREATE TABLE s.t (n int, m text)", "schemas: CREATE SCHEMA s",
				"types: CREATE TYPE mood AS ENUM ('x')", "f: CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'",
			},
			want: "a<f,schemas,tables,types tables<schemas",
		},
		"tables behind a function": {
			files: []string{"a: CREATE TABLE u AS SELECT f()", "f: CREATE FUNCTION f() RETURNS int LANGUAGE sql AS $$ SELECT n FROM t $$", "w: CREATE TABLE t" + fill},
			want:  "a<f,w f<w",
		},
		"views": {
			files: []string{"a: TABLE v", "v: CREATE VIEW v AS TABLE t", "w: CREATE TABLE t" + fill}, want: "a<v v<w",
		},
		"a view that is made before its table is filled": {
			files: []string{"a: TABLE v", "v: CREATE VIEW v AS TABLE t", "w: INSERT INTO t VALUES (1)"},
			more:  "tasks: [{name: w, needs: v}]", want: "a<v,w w<v",
		},
		"a refresh": {
			files: []string{"a: TABLE m", "m: CREATE MATERIALIZED VIEW m AS TABLE t", "r: REFRESH MATERIALIZED VIEW m", "w: INSERT INTO t VALUES (1)"},
			want:  "a<m,r m<w r<m",
		},
		"foreign keys": {
			files: []string{
				"ddl: CREATE TABLE dim (id int PRIMARY KEY); CREATE TABLE fact (id int REFERENCES dim)",
				"a: INSERT INTO fact VALUES (1)", "b: INSERT INTO dim VALUES (1)",
			},
			want: "a<b,ddl b<ddl",
		},
		"partitions": {
			files: []string{
				"ddl: CREATE TABLE t (n int) PARTITION BY LIST (n)", "p: CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)",
				"w: INSERT INTO t1 VALUES (1)", "a: TABLE t",
			},
			want: "a<ddl,p,w p<ddl w<p",
		},
		"indexes and grants": {
			files: []string{"g: GRANT SELECT ON t TO analyst", "i: CREATE INDEX ON t (n)", "w: CREATE TABLE t" + fill}, want: "g<w i<w",
		},
		"a grant of a whole schema": {
			files: []string{"g: GRANT SELECT ON ALL TABLES IN SCHEMA x, s TO analyst", "w: CREATE TABLE s.t" + fill, "o: CREATE TABLE t" + fill}, want: "g<w",
		},
		"a reset": {
			files: []string{"r: DROP SCHEMA IF EXISTS x, m CASCADE", "s: CREATE SCHEMA m", "t: CREATE TABLE m.t" + fill},
			more:  "tasks: [{name: s, needs: r}]", want: "s<r t<r,s",
		},
		"a cleanup": {
			files: []string{"c: DROP SCHEMA m CASCADE", "s: CREATE SCHEMA m", "t: CREATE TABLE m.t" + fill, "a: TABLE m.t", "b: TABLE m.t"},
			more:  "tasks: [{name: c, needs: a}]", want: "a<s,t b<s,t c<a,b,s t<s",
		},
		"a swap of schemas": {
			files: []string{"a: TABLE live.t", "w: DROP SCHEMA live CASCADE; ALTER SCHEMA fresh RENAME TO live"},
			more:  "tasks: [{name: w, needs: []}]", want: "a<w",
		},
		"a trigger": {
			files: []string{
				"ddl: CREATE TABLE t (n int); CREATE TABLE audit (n int)", "a: TABLE audit", "w: INSERT INTO t VALUES (1)",
				"f: CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (NEW.n); RETURN NEW; END $$",
				"g: CREATE TRIGGER g AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()",
			},
			want: "a<ddl,w g<ddl,f w<ddl,g",
		},
		"an altered type": {
			files: []string{
				"ddl: CREATE TYPE mood AS ENUM ('a'); CREATE TABLE t (m mood)", "more: ALTER TYPE mood ADD VALUE 'b'",
				"a: SELECT 'b'::mood", "b: INSERT INTO t VALUES ('b')",
			},
			want: "a<ddl,more b<ddl,more more<ddl",
		},
		"row types": {
			files: []string{
				"z: CREATE TABLE z" + fill, "a: SELECT null::z", "b: SELECT CAST(null AS z)", "c: CREATE TABLE c (r z)", "d: SELECT 1 AS z, 2 z",
				"e: CREATE FUNCTION e() RETURNS SETOF z LANGUAGE sql AS 'SELECT 1'", "f: CREATE FUNCTION f(z) RETURNS int LANGUAGE sql AS 'SELECT 1'",
			},
			want: "a<z b<z c<z e<z f<z",
		},
		"a write through a view": {
			files: []string{"u: CREATE TABLE u (n int)", "v: CREATE VIEW v AS TABLE u", "i: INSERT INTO v VALUES (1)", "a: TABLE u"},
			want:  "a<i,u,v i<v v<u",
		},
		"its own rows":      {files: []string{"a: INSERT INTO t SELECT max(n) + 1 FROM t"}},
		"written needs win": {files: []string{"a: TABLE t", "w: CREATE TABLE t" + fill}, more: "tasks: [{name: w, needs: a}]", want: "w<a"},
		"two writers in a line": {
			files: []string{"a: TABLE t", "fix: UPDATE t SET n = 2 WHERE n = 1", "w: CREATE TABLE t" + fill},
			more:  "tasks: [{name: fix, needs: w}]", want: "a<fix,w fix<w",
		},
		"a stated write": {
			files: []string{"a: TABLE t", "w: CALL fill()"}, more: "tasks: [{name: w, writes: {connection: dw, table: t}}]", want: "a<w",
		},
		"a parameter": {files: []string{"a: TABLE s.t", "w: CREATE TABLE ${schema|raw}.t" + fill}, more: "params: {schema: s}", want: "a<w"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, orderOf(t, sqlFolder(c.more, c.files...))) })
	}
}

func TestSearchPathOfAConnection(t *testing.T) {
	text := sqlFolder("", "a: TABLE t", "w: CREATE TABLE s.t AS SELECT 1")
	for _, option := range []string{"search_path=x,s", "options=" + url.QueryEscape("-c search_path=x,s -c jit=off")} {
		assert.Equal(t, "a<w", orderOf(t, strings.Replace(text, "db/dw", "db/dw?"+option, 1)))
	}
}

func TestExcludedFilesAreNoTasks(t *testing.T) {
	text := sqlFolder("", "a: SELECT 1", `all: \i a.sql`, "old/b: SELEC", "x/c_test: SELEC")
	project := mustLoad(t, strings.Replace(text, "files: sql", "files: sql, exclude: [all.sql, old/, '*/*_test.sql']", 1))
	require.Len(t, project.Pipelines[0].Tasks, 1)
}

func TestFoldersThatAreRefused(t *testing.T) {
	for says, text := range map[string]string{
		"sql/a.sql and sql/b.sql both write t":                        sqlFolder("", "a: INSERT INTO t VALUES (1)", "b: ALTER TABLE t ADD m int"),
		"sql/a.sql needs sql/b.sql for u, and sql/b.sql needs sql/a.": sqlFolder("", "a: CREATE TABLE t AS TABLE u", "b: CREATE TABLE u AS TABLE t"),
		"sql/r.sql drops m, which sql/s.sql counts on":                sqlFolder("", "r: DROP SCHEMA m CASCADE", "s: CREATE SCHEMA m"),
		"sql/r.sql drops m, which sql/t.sql counts on":                sqlFolder("", "r: DROP SCHEMA m CASCADE", "t: CREATE TABLE m.t (n int)"),
		"as in {name: a, needs: b}":                                   sqlFolder("", "a: INSERT INTO t VALUES (1)", "b: CREATE TABLE t AS SELECT 1"),
		"the place of sql/a.sql in the order cannot be inferred":      sqlFolder("", "a: CALL fill()"),
		"sql/all.sql has its client run other files":                  sqlFolder("", "a: SELECT 1", `all: \i a.sql`),
		"sql/a.sql:1:1: its name differs from sql/A.sql only by case": sqlFolder("", "a: SELECT 1", "A: SELECT 1"),
		`it and sql/a.b.sql would both be the task "a.b"`:             sqlFolder("", "a.b: SELECT 1", "a/b: SELECT 1"),
		"sql/my report.sql:1:1: rename the file":                      sqlFolder("", "my report: SELECT 1"),
		"sql/a.sql:1:":                                                sqlFolder("", "a: SELECT 'caf\xe9'"),
		"sql/a.sql:1:1: the file is empty":                            sqlFolder("", "a: "),
		"there is no folder sql":                                      sqlFolder(""),
		"the folder sql has no .sql file":                             sqlFolder("-- sql/README.md --"),
		`no file of sql_tasks has its name; did you mean "report"?`:   sqlFolder("tasks: [{name: reprot, retries: 1}]", "report: SELECT 1"),
	} {
		_, problems := load(text, LoadOptions{})
		assert.True(t, problems.HasErrors(), says)
		assert.Contains(t, problems.Error(), says)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	files := archive(sqlFolder("", "w: \ufeffCREATE TABLE t AS\r\nSELECT 1;\r\n"))
	files["sql/R.SQL"] = &fstest.MapFile{Data: []byte("\xff\xfeT\x00A\x00B\x00L\x00E\x00 \x00t\x00")}
	files["sql/._w.sql"] = &fstest.MapFile{Data: []byte("\x00\x05\x16\x07")}
	project, problems := Load(files, LoadOptions{Kinds: testKinds, Name: "sales"})
	require.Empty(t, problems)
	assert.Equal(t, []string{"w"}, project.Pipelines[0].Task("R").Inferred)
	assert.Equal(t, map[string]string{"w": "t"}, project.Pipelines[0].Task("R").InferredFor)
}

func TestUnknownColumns(t *testing.T) {
	const ddl = "ddl: CREATE TABLE t (id int, amount int); CREATE TABLE u (id int, note text)"
	seen := func(_ *url.URL, table string) []string { return map[string][]string{"public.seen": {"total"}}[table] }
	for script, says := range map[string]string{
		"SELECT id,\n  amuont FROM t":                                                                       `sql/a.sql:2:3: warning: there is no column "amuont" in t; did you mean "amount"?`,
		"SELECT t.note FROM t JOIN u USING (id)":                                                            `"note" in t`,
		"INSERT INTO u (id, nope) SELECT 1, 2":                                                              `"nope" in u`,
		"UPDATE t SET amont = 1 WHERE id = 1":                                                               `"amont" in t`,
		"SELECT totl FROM seen":                                                                             `did you mean "total"?`,
		"SELECT count(*) FROM t ORDER BY cuont":                                                             `"cuont" in t`,
		"SELECT sum(nope) FROM t ORDER BY nope":                                                             `"nope" in t`,
		"SELECT id, count(*), sum(amount) FROM t GROUP BY id ORDER BY count DESC, sum":                      "",
		"SELECT lower(note), trim(note) FROM u GROUP BY lower, btrim":                                       "",
		"SELECT DISTINCT ON (lower) lower(note) FROM u":                                                     "",
		`SELECT 1::int, CASE WHEN true THEN 1 END, (SELECT note FROM u) FROM t ORDER BY int4, "case", note`: "",
		"SELECT normalize(note, NFC), note IS NFC NORMALIZED, note IS NOT NORMALIZED FROM u":                "",
		"\\set n 5\nSELECT 1":                                                                               `\set is a command of a command-line client`,
		"\\set ON_ERROR_STOP on\nSELECT 1":                                                                  "",
		"SELECT x.a FROM t x (a, b)":                                                                        "",
		"SELECT j.* FROM t JOIN u USING (id) AS j":                                                          "",
		"SELECT nope FROM t, elsewhere":                                                                     "",
		"SELECT amount AS a, ctid, t FROM t ORDER BY a":                                                     "",
		"SELECT g FROM t, generate_series(1, 3) g":                                                          "",
		"ALTER TABLE t ADD m int; SELECT m FROM t":                                                          "",
		"CREATE TEMP TABLE t (m int); SELECT m FROM t":                                                      "",
		"SET search_path TO s, public; SELECT m FROM t":                                                     "",
	} {
		_, problems := load(sqlFolder("", ddl, "a: "+script), LoadOptions{Columns: seen})
		if says == "" {
			assert.Empty(t, problems, script)
		} else {
			assert.Contains(t, problems.CannotRun().Error(), says, script)
		}
	}
}
