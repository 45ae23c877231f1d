package tasks

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func copyTask(from, to string, options ...string) string {
	return "copy: {" + strings.Join(append(options, "from: {"+from+"}", "to: {"+to+"}"), ", ") + "}"
}

// load copies some CSV to the table t.
func (r dbRig) load(csv, to string, options ...string) *workertest.Attempt {
	r.T.Helper()
	r.Write("in.csv", csv)
	return r.Run(copyTask("file: in.csv", "connection: db, table: t, "+to, options...))
}

// holds checks a query's rows, given as "1|a 2|b".
func (r dbRig) holds(query, want string) {
	r.T.Helper()
	conn, err := database.Open(r.T.Context(), r.address, database.Options{})
	require.NoError(r.T, err)
	defer func() { require.NoError(r.T, conn.Close()) }()
	result, err := conn.Query(r.T.Context(), query, 100)
	require.NoError(r.T, err)
	rows := derive.Each(result.Rows, func(row []pipeline.Value) string { return strings.Join(derive.Each(row, pipeline.Value.String), "|") })
	require.Equal(r.T, want, strings.Join(rows, " "))
}

const allOfT = "SELECT * FROM t ORDER BY 1"

func (r dbRig) lacksTable(name string) {
	r.T.Helper()
	r.sql("SELECT 1 FROM " + name).Fails(name)
}

func TestCopyModes(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.load("id\n1\n", "mode: append").Fails("no table t", "create: true")
		r.sql("CREATE TABLE t (id INT, day DATE, v VARCHAR(9) DEFAULT 'new')").Succeeds()
		r.load("V,Day,ID\na,2027-03-01,1\nb,2027-03-02,2\n", "mode: append").Succeeds(`{"rows": 2}`)
		r.load("id,day\n3,2027-03-01\n", `mode: replace, where: "day = ${date}"`).Succeeds(`{"rows": 1}`)
		r.holds(allOfT, "2|2027-03-02|b 3|2027-03-01|new")
		r.load("id,day\n4,2027-03-01\n5,2027-03-05\n", `mode: replace, where: "day = ${date}"`).Fails("leaves out 1 of the source's 2 rows")

		r.load("id,day\n2,\n0,2027-03-09\n", "mode: merge, key: ID").Succeeds(`{"rows": 2}`)
		r.load("id,day\n7,\n7,2027-03-09\n", "mode: merge, key: id").Fails("several rows with the key (id) = (7)")
		r.load("id,day\n7,\n,2027-03-09\n", "mode: merge, key: id").Fails("line 3, column id", "part of the key")
		r.load("id,day\n", "mode: replace").Fails("allow_empty")
		r.load("", "mode: append").Fails("in.csv", "empty")
		r.load("id,day,extra\n1,,x\n", "mode: replace").Fails("no column extra")
		r.load("id,v\n1,x\n", "mode: replace").Fails("lacks the column day")
		r.holds(allOfT, "0|2027-03-09|new 2||b 3|2027-03-01|new")

		r.Write("in.csv", "Key,extra\n8,x\n")
		r.Run(copyTask("file: in.csv, columns: key, rename: {key: id}", "connection: db, table: t, mode: replace")).Succeeds()
		r.holds(allOfT, "8||new")
		r.load("", "mode: replace, allow_empty: true").Succeeds(`{"rows": 0}`)
		r.holds(allOfT, "")
	})
}

func TestCopyCreatesTypesThatChangeNothing(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		const csv = "Key,zip,amount,big,gene,day,none\na,007,1.25,12345678901234567890123,1e5,2027-03-01,\nA,8,-20.75,9,2,2027-03-02,\n"
		r.load(csv+"b,1\n", "mode: merge, key: key, create: true").Fails("line 4")
		r.load(csv, "mode: merge, key: key, create: true", "check: {rules: [{row_count: {max: 1}}]}").Fails("row_count")
		r.lacksTable("t")
		for range 2 {
			r.load(csv, "mode: merge, key: key, create: true").Succeeds(`{"rows": 2}`)
		}
		r.holds(
			"SELECT zip, amount, big, gene, day FROM t ORDER BY amount",
			"8|-20.75|9|2|2027-03-02 007|1.25|12345678901234567890123|1e5|2027-03-01",
		)
	})
}

func TestCopyRefusesWhatATableWouldChange(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		for _, c := range []struct{ engines, column, value string }{
			{"all", "INT", "1.5"}, {"all", "INT", "007"}, {"all", "BIGINT", "9223372036854775808"}, {"all", "INT NOT NULL", ""},
			{"all", "DOUBLE PRECISION", "9007199254740993"}, {"all", "DECIMAL(30, 2)", "0.12345678901234567891"}, {"all", "DATE", "01/02/2027"},
			{"postgres mysql", "DECIMAL(5, 2)", "1.005"}, {"postgres mysql", "VARCHAR(3)", "abc "}, {"postgres mysql", "TIMESTAMP(0)", "2027-03-01 01:02:03.5"},
			{"postgres mysql", "DATE", "2027-03-01 10:00"}, {"postgres mysql", "SMALLINT", "32768"}, {"postgres mysql", "JSON", "{"},
			{"postgres", "timestamp", "2027-03-01T10:00:00+02:00"}, {"postgres", "timestamptz", "2027-03-01 10:00:00.0000001"},
			{"postgres", "real", "16777217"}, {"postgres", "money", "1.005"}, {"postgres", "numeric(5, 1)[]", "{1.25}"}, {"postgres", "text", "a\x00"},
			{"postgres", "inet", "nowhere"}, {"postgres", "interval(0)", "1.5 seconds"}, {"postgres", "timetz(0)", "10:00:00.5+02"},
			{"mysql", "CHAR(5)", "a "}, {"mysql", "ENUM('paid')", "PAID"}, {"mysql", "BINARY(4)", "ab"}, {"mysql", "FLOAT(5, 1)", "1.25"},
			{"mysql", "JSON", "[0.12345678901234567891]"}, {"mysql", "TEXT CHARACTER SET latin1", "上海"}, {"mysql", "YEAR", "27"},
			{"mysql", "TIMESTAMP NULL", "2040-01-01 00:00:00"}, {"mysql", "TINYTEXT", strings.Repeat("a", 255) + " "},
			{"sqlite", "STRING", "007"}, {"sqlite", "REAL", "NaN"},
		} {
			if c.engines == "all" || strings.Contains(c.engines, r.engine) {
				r.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (note TEXT, v " + c.column + ")").Succeeds()
				a := r.load("note,v\n\n\"two\nlines\","+c.value+"\n", "mode: append")
				assert.Contains(t, a.Error, "in.csv, line 3, column v: ", c.column)
			}
		}
	})
}

func TestCopyNamesTheLineThatADatabaseRefuses(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (0, 'old')").Succeeds()
		csv := "id,v\n"
		for id := range 3000 {
			csv += fmt.Sprintf("%d,\"a\nb\"\n", id)
		}
		r.load(csv+"7,again\n", "mode: replace").Fails("in.csv, line 6002")
		r.holds(allOfT, "0|old")
	})
}

func TestCopyKeepsOtherTablesWhole(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql(`CREATE TABLE t (id INT PRIMARY KEY, twice INT GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t (id) VALUES (1);
			CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO child VALUES (1)`).Succeeds()
		if r.engine == "sqlite" {
			r.Settings = ""
			r.Connect("db", r.address.String()+"?_pragma=foreign_keys(1)")
		}
		r.load("id\n1\n", "mode: replace").Fails("child", "mode: merge")
		r.load("id,twice\n1,2\n2,4\n", "mode: merge, key: id").Succeeds()
		r.holds("SELECT count(*), max(twice) FROM child, t", "2|4")
		if r.engine == "mysql" {
			r.sql("DROP TABLE child, t; CREATE TABLE t (id INT) ENGINE = MyISAM").Succeeds()
			r.load("id\n1\n", "mode: append").Fails("MyISAM")
			r.sql("INSERT INTO t VALUES (1)", "check: {table: t, rules: [{not_null: id}]}").Fails("MyISAM")
		}
	})
}

func TestCopyIncrementally(t *testing.T) {
	for _, target := range []string{"sqlite", "postgres", "mysql"} {
		t.Run("to "+target, func(t *testing.T) {
			t.Parallel()
			onEachDatabase(t, func(t *testing.T, from dbRig) {
				to := newDBRig(t, target)
				to.Settings = ""
				to.Connect("db", to.address.String(), "source", from.address.String())
				kind := map[string]string{"sqlite": "DATETIME", "postgres": "timestamptz", "mysql": "TIMESTAMP(6)"}[from.engine]
				from.sql("CREATE TABLE t (id INT, v TEXT, at " + kind + `);
					INSERT INTO t VALUES (1, 'a', '2027-03-01 09:00:00'), (2, 'b', '2027-03-01 10:00:00.000001')`).Succeeds()
				task := copyTask("connection: source, table: t, incremental: AT", "connection: db, table: t, mode: merge, key: id, create: true")
				to.Run(task).Succeeds(`{"rows": 2}`)
				from.sql(`INSERT INTO t VALUES (3, 'c', '2027-03-01 10:00:00.000001'), (4, 'late', '2027-03-01 10:00:00');
					UPDATE t SET v = 'z', at = '2027-03-02 00:00:00' WHERE id = 1`).Succeeds()
				to.Run(task).Succeeds(`{"rows": 3}`)
				to.holds("SELECT id, v FROM t ORDER BY id", "1|z 2|b 3|c")
			})
		})
	}
}

func TestCopyIncrementallyFromAFile(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 9)").Succeeds()
		r.Write("in.jsonl", `{"id": 2, "n": 8} {"id": 3, "n": 9} {"id": 1, "n": 10}`)
		r.Run(copyTask("file: in.jsonl, incremental: n", "connection: db, table: t, mode: merge, key: id")).Succeeds(`{"rows": 2}`)
		r.holds(allOfT, "1|10 3|9")
	})
}

func TestChecksBeforeTheCommit(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (id INT, amount INT); INSERT INTO t VALUES (1, 1)").Succeeds()
		const checks = `check: [{table: t, rules: [{not_null: id}, {range: {column: amount, min: 0}, on_violation: alert}]},
			{table: t, where: id > 5, on_violation: alert, rules: [{not_null: id}, {row_count: {max: 1}, on_violation: fail}]}]`
		for _, write := range []func(rows ...string) *workertest.Attempt{
			func(rows ...string) *workertest.Attempt {
				return r.load("id,amount\n"+strings.ReplaceAll(strings.Join(rows, "\n"), "NULL", ""), "mode: replace", checks)
			},
			func(rows ...string) *workertest.Attempt {
				return r.sql("DELETE FROM t WHERE 1 = 1; INSERT INTO t VALUES ("+strings.Join(rows, "), (")+")", checks)
			},
		} {
			a := write("2,-5").Succeeds(`{"passed": false, "failed_rules": ["range_amount"], "not_null_id": 0, "not_null_id_2": 0}`)
			require.Len(t, a.Notices, 1)
			require.Empty(t, write("NULL,-1").Fails("not_null_id: 1 of 1 row", "rolled back").Notices)
			write("6,1", "7,1").Fails("row_count")
			r.holds(allOfT, "2|-5")
		}
		require.NotEmpty(t, r.Validate(sqlTask("INSERT INTO t VALUES (3, 3); COMMIT", checks)))
		require.NotEmpty(t, r.Validate(sqlTask("INSERT INTO t VALUES (3, 3)", checks, "transaction: false")))
		r.Write("load.sql", "INSERT INTO t VALUES (3, 3); COMMIT")
		r.Run("sql: {connection: db, file: load.sql, " + checks + "}").Fails("one transaction cannot hold")
		switch r.engine {
		case "postgres":
			r.sql("CREATE SCHEMA mart; CREATE TABLE mart.t (LIKE t)").Succeeds()
			r.sql("SET search_path TO mart; INSERT INTO t VALUES (NULL, 1); RESET search_path", checks).Fails("the script wrote mart.t")
			r.sql("INSERT INTO t VALUES (NULL, 1); CREATE TEMP TABLE t (LIKE t)", checks).Fails("the script wrote public.t")
			r.sql("SET search_path TO mart; INSERT INTO t VALUES (1, 1)", checks).Succeeds()
			r.holds("SELECT * FROM mart.t", "1|1")
		case "mysql":
			r.sql("CREATE PROCEDURE keeps() INSERT INTO t VALUES (NULL, 1); CREATE PROCEDURE commits() BEGIN CALL keeps(); COMMIT; END").
				Succeeds()
			r.sql("CALL keeps()", checks).Fails("not_null_id", "rolled back")
			r.sql("CALL commits()", checks).Fails("may commit")
			r.sql("INSERT INTO t VALUES (NULL, 1); PREPARE s FROM 'CREATE TABLE u (n INT)'; EXECUTE s", checks).Fails("may commit")
		}
		r.holds(allOfT, "2|-5")
	})
}

func TestCopyOfSeveralFiles(t *testing.T) {
	r := newDBRig(t, "sqlite")
	r.Write("in/a.csv", "id,v\n1,a\n")
	r.Write("in/b.csv", "V;ID\nb;2\n")
	r.Write("in/.c.csv", "half")
	r.Write("in/_SUCCESS", "")
	for _, from := range []string{"in", "'in/*.csv'"} {
		r.Run(copyTask("file: "+from, "file: out.csv")).Succeeds()
		require.Equal(t, "id,v\n1,a\n2,b\n", r.Read("out.csv"))
	}
	r.Write("in/c.csv", "id\n3\n")
	r.Run(copyTask("file: in", "file: out.csv")).Fails("in/c.csv lacks the column v")
	r.Write("in/c.csv", "id,v,w\n3,c,x\n")
	r.Run(copyTask("file: in", "file: out.csv")).Fails("in/c.csv has a column w")
	r.Run(copyTask("file: 'none/*.csv'", "file: out.csv")).Fails("no file none/*.csv")
	require.Equal(t, "id,v\n1,a\n2,b\n", r.Read("out.csv"))

	r.Write("j/a.jsonl", `{"id": 1}`+"\n"+`{"v": [1], "id": 2}`)
	r.Write("j/b.jsonl", `{"w": "x", "id": 3}`)
	r.Run(copyTask("file: j", "file: out.csv")).Succeeds()
	require.Equal(t, "id,v,w\n1,,\n2,[1],\n3,,x\n", r.Read("out.csv"))
}

func TestCopyDryRunShowsTheColumns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.DryRun = true
		require.Contains(t, r.load("ID\n1\n", "mode: append, create: true").Succeeds().Logged(), "the table t is new")
		require.NoFileExists(t, filepath.Join(r.Root, "my data.db"))
		r.DryRun = false
		r.sql("CREATE TABLE t (id INT, v TEXT)").Succeeds()
		r.DryRun = true
		require.Regexp(
			t,
			`(?i)Order V +text +-> +v +text`,
			r.Run(copyTask("file: "+r.Write("a.csv", "id,Order V\n1,a")+", rename: {order_v: v}",
				"connection: db, table: t, mode: replace")).Succeeds().Logged(),
		)
		require.Regexp(t, `id +(?i:int\w*) +-> +id`, r.Run(copyTask("connection: db, table: t", "file: t.parquet")).Succeeds().Logged())
		require.Contains(t, r.load("id,w\n1,a\n", "mode: append").Succeeds().Logged(), "it would fail: the table t has no column w")
		require.NoFileExists(t, filepath.Join(r.Root, "t.parquet"))
		r.holds(allOfT, "")
	})
}

func TestCopyKeepsSecretsOut(t *testing.T) {
	r, mux := newHTTPRig(t)
	mux.HandleFunc("/items", func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, "bad key "+request.Header.Get("X-Key")+request.URL.RawQuery, http.StatusUnauthorized)
	})
	r.Secrets["key"] = "marker 0=1"
	task := copyTask(`url: "${base}/items?key=${secret:key}", headers: {X-Key: "${secret:key}"}`, "file: out.csv")
	r.Run(task).Fails("401").Hides("marker")
	r.DryRun = true
	r.Run(task).Succeeds().Hides("marker")
}

func TestCopyOptionsThatContradict(t *testing.T) {
	r := newRig(t)
	r.Connect("db", "postgres://db.example/dw", "lake", "s3://lake", "events", "clickhouse://events.example")
	const table, file = "connection: db, table: t, mode: append", "file: a.csv"
	for _, c := range [][3]string{
		{file, "connection: db, table: t", "needs a mode"},
		{file, "connection: db, table: t, mode: merge", "needs the key"},
		{file, table + ", where: x", "only for a table in mode: replace"},
		{file, "connection: events, table: t, mode: append", "only in PostgreSQL"},
		{file, "file: a.txt", "set format"},
		{file, "file: a.parquet, delimiter: ';'", "only for a file of CSV"},
		{file + ", incremental: at", table, "needs mode: merge"},
		{file + ", null: NULL", table, "in quotes"},
		{file + ", encoding: klingon", table, "not an encoding"},
		{file + ", connection: db", table, "needs one of ssh"},
		{file + ", table: t", table, "exactly one"},
		{"file: 's3://lake/a.csv'", table, "give a connection"},
		{"connection: lake, table: t", table, "not a database"},
		{"connection: db, query: SELECT 1, where: x", table, "only for a table"},
	} {
		assert.Contains(t, fmt.Sprint(r.Validate(copyTask(c[0], c[1]))), c[2])
	}
	require.Empty(t, r.Validate(copyTask(file+`, null: "NULL", delimiter: tab`, "connection: lake, file: a.jsonl.gz")))
	r.Settings += "defaults: {connection: db}\n"
	require.Empty(t, r.Validate(copyTask("query: SELECT 1", file)))
	require.Empty(t, r.Validate(copyTask(file, "table: t, mode: append")))
	r.Run(copyTask("connection: db, query: DELETE FROM t RETURNING id", file)).Fails("must only select")
	_, err := os.Stat(filepath.Join(r.Root, "a.csv"))
	require.ErrorIs(t, err, os.ErrNotExist)
}
