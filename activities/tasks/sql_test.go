package tasks

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// dbRig is a rig whose connection db is an empty database.
type dbRig struct {
	*workertest.Rig
	engine  string
	address *url.URL
}

func newDBRig(t *testing.T, engine string) dbRig {
	t.Helper()
	r := newRig(t)
	address := "sqlite:" + filepath.Join(r.Root, "my data.db")
	switch engine {
	case "postgres":
		address = testenv.Postgres(t)
	case "mysql":
		address = testenv.MySQL(t)
	}
	r.Connect("db", address)
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return dbRig{r, engine, parsed}
}

func onEachDatabase(t *testing.T, test func(*testing.T, dbRig), engines ...string) {
	if engines == nil {
		engines = []string{"sqlite", "postgres", "mysql"}
	}
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, newDBRig(t, engine))
		})
	}
}

func sqlTask(script string, options ...string) string {
	return "sql: {" + strings.Join(append(options, "connection: db", "script: "+workertest.Quoted(script)), ", ") + "}"
}

func (r dbRig) sql(script string, options ...string) *workertest.Attempt {
	r.T.Helper()
	return r.Run(sqlTask(script, options...))
}

// value asks the database directly.
func (r dbRig) value(query string) string {
	r.T.Helper()
	conn, err := database.Open(r.T.Context(), r.address, database.Options{})
	require.NoError(r.T, err)
	result, err := conn.Query(r.T.Context(), query, 1)
	require.NoError(r.T, cmp.Or(err, conn.Close()))
	return result.First().String()
}

func TestSQLOutputs(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql("-- it's; a comment\r\nCREATE TABLE t (id INT, code VARCHAR(9), price DECIMAL(9, 2), day DATE);\r\n" +
			"INSERT INTO t VALUES (1, '08', 1.25, '2027-03-01'), (2, 'a;b', NULL, NULL);\r\n").Succeeds(`{"row_count": 2}`)
		r.sql("SELECT * FROM t ORDER BY id").Succeeds(`{"id": 1, "code": "08", "price": 1.25, "day": "2027-03-01", "row_count": 2}`)
		r.sql("SELECT * FROM t ORDER BY id DESC", "collect: true").Succeeds(`{"code": ["a;b", "08"], "price": [null, 1.25]}`)
		r.sql("SELECT id FROM t WHERE id > 5").Succeeds(`{"id": null, "row_count": 0}`)
		r.sql("SELECT id FROM t WHERE id > 5", "collect: true").Succeeds(`{"id": []}`)
		r.sql("SELECT 9007199254740993 AS big; UPDATE t SET id = id", "after: SELECT 1 AS big").
			Succeeds(`{"big": 9007199254740993, "row_count": 2}`)
		r.sql("DELETE FROM t; CREATE TABLE u (id INT)").Succeeds(`{"row_count": 0}`)
	})
}

func TestSQLValuesStayData(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.Launch = workertest.TextValues("note", workertest.Hostile+`\`)
		r.sql("SELECT ${note} AS bare, '<${note}>' AS inside").
			Succeeds(`{"bare": ` + workertest.Quoted(workertest.Hostile+`\`) + `, "inside": ` + workertest.Quoted("<"+workertest.Hostile+`\>`) + `}`)
	})
}

func TestSQLFileAsWindowsSavesIt(t *testing.T) {
	r := newDBRig(t, "sqlite")
	r.Write("sql/q.sql", "\uFEFFSELECT 1;\r\nSELECT ${region} AS r,\r\n  absent")
	r.Run("sql: {connection: db, file: sql/q.sql}").
		Fails(`connection "db", sql/q.sql, line 2: `, "no such column: absent", "SELECT 'eu' AS r")
}

func TestOddSQLFiles(t *testing.T) {
	r := newDBRig(t, "sqlite")
	run := func(content string) *workertest.Attempt {
		r.Write("eu.sql", content)
		return r.Run("sql: {connection: db, file: '${region}.sql'}")
	}
	run("-- saved on a classic Mac\rSELECT 1 AS n\r").Fails("end in CR alone")
	run("\xff\xfeS\x00E\x00L\x00E\x00C\x00T\x00 \x001\x00").Succeeds(`{"1": 1}`)
	run("\n").Fails("is empty")
	run("SELECT 1;\n\x00SELECT 2").Fails("NUL")
}

func TestSQLiteKeepsTimesAsStored(t *testing.T) {
	newDBRig(t, "sqlite").sql("CREATE TABLE t (at TIMESTAMP); INSERT INTO t VALUES ('2027-03-01T02:00:00Z'), ('2027-03-01 02:00');"+
		"WITH w AS (SELECT at FROM t) SELECT at FROM w ORDER BY at -- last", "collect: true").Succeeds(`{"at": ["2027-03-01 02:00", "2027-03-01T02:00:00Z"]}`)
}

func TestSQLTransactions(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT)").Succeeds()
		leaves := func(rows string) {
			t.Helper()
			require.Equal(t, rows, r.value("SELECT count(*) FROM t"))
			r.value("DELETE FROM t")
		}
		const insert = "INSERT INTO t VALUES (1);\n"
		r.sql(insert+"SELECT 1,\n  FROM WHERE").Fails(`connection "db", line `, "in the statement: SELECT 1, FROM WHERE")
		leaves("0")
		r.sql(insert, "after: SELECT * FROM absent").Fails("after, line 1")
		leaves("0")
		r.sql(insert+"SELECT * FROM absent", "transaction: false").Fails("line 2")
		leaves("1")
		r.sql("BEGIN;" + insert + "COMMIT; BEGIN;" + insert + "ROLLBACK").Succeeds()
		leaves("1")
		r.sql("BEGIN;" + insert).Fails("never commits")
		leaves("0")

		alone := map[string]string{"sqlite": "VACUUM", "postgres": "VACUUM t", "mysql": "OPTIMIZE TABLE t"}[r.engine]
		r.sql(insert + alone + ";" + insert + "SELECT * FROM absent").Fails("absent")
		leaves("1")
		r.sql(insert+alone, "transaction: true").Fails("line 2", "transaction: true")
		leaves("0")
		if r.engine == "mysql" {
			r.sql("SET autocommit = 0;" + insert).Fails("never commits")
			r.sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; LOCK TABLES t WRITE;" + insert + "UNLOCK TABLES").Succeeds()
			leaves("1")
		}
	})
}

// MySQL stands in for Doris, which speaks its protocol and gets no transaction.
func TestTransactionIsRefusedWhereThereIsNone(t *testing.T) {
	r := newDBRig(t, "mysql")
	r.Settings = ""
	r.Connect("db", strings.Replace(r.address.String(), "mysql", "doris", 1))
	r.sql("CREATE TABLE t (n INT)").Succeeds()
	r.sql("SELECT 1", "transaction: true").Succeeds()
	r.sql("INSERT INTO t VALUES (1); SELECT * FROM absent", "transaction: true").Fails("transaction: true")
	require.Equal(t, "0", r.value("SELECT count(*) FROM t"))
}

func TestSQLErrorsPointAtTheLine(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql("SELECT 1;\nSELECT '数据',\n  2,\n  FROM FROM").Fails("line 4: ")
	}, "postgres", "mysql")
}

func TestBeforeIsNotRepeatedButItsSessionIs(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE prepared (n INT); CREATE TABLE loaded (n INT CHECK (n > 1))").Succeeds()
		first := r.sql(
			"INSERT INTO loaded SELECT n FROM scratch; INSERT INTO loaded VALUES (${task.attempt})",
			`before: ["INSERT INTO prepared VALUES (1)", "CREATE TEMPORARY TABLE scratch (n INT);\nINSERT INTO scratch VALUES (9)"]`,
		).Fails("line 1")
		first.Retry().Wait().Succeeds()
		require.Equal(t, "1", r.value("SELECT count(*) FROM prepared"))
		require.Equal(t, "11", r.value("SELECT sum(n) FROM loaded"))
	})
}

func TestPostgresBodiesNoticesAndClientCommands(t *testing.T) {
	r := newDBRig(t, "postgres")
	a := r.sql(`DO $$ BEGIN RAISE NOTICE 'one;'; RAISE NOTICE 'two'; END $$; SELECT '{"a": [1]}'::jsonb AS doc, true AS ok, 1.10 AS exact`)
	require.Contains(t, a.Succeeds(`{"doc": {"a": [1]}, "ok": true, "exact": 1.10}`).Logged(), "NOTICE: one;\nNOTICE: two")
	r.sql("CREATE TABLE t (n INT); COPY t FROM STDIN").Fails("psql")
	r.sql("SELECT 1;\n\\copy t from x.csv").Fails(`line 2: \copy is a command of a command-line client`)
}

func TestUnsplitScript(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (4); SELECT n FROM t", "split: false").Succeeds(`{"n": 4}`)
	})
}

// many selects a hundred thousand rows.
const many = `WITH d AS (SELECT 0 AS n UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL SELECT 5
	UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9) SELECT 'some text' AS v FROM d a, d b, d c, d e, d f`

func TestHugeResults(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT);" + many).Succeeds(`{"v": "some text", "row_count": 100000}`)
		// Ten million rows are refused at the limit, and before the commit.
		r.sql("INSERT INTO t VALUES (1);"+many+", d g, d h", "collect: true").Fails("limit of 256 KiB")
		require.Equal(t, "0", r.value("SELECT count(*) FROM t"))

		table := r.sql(many, "mail_to: a@example.com").Succeeds().Notices[0].Table
		require.True(t, table.Truncated)
		require.Len(t, table.Rows, mailRows)
	})
}

func TestMailTo(t *testing.T) {
	r := newDBRig(t, "sqlite")
	notice := r.sql("SELECT '=1+1' AS a, NULL AS b", `mail_to: "Ann <a@example.com>, b@example.com"`, `mail_subject: "Sales in ${region}"`).Succeeds().Notices[0]
	require.Equal(t, []string{"a@example.com", "b@example.com"}, notice.To)
	require.Equal(t, "Sales in eu", notice.Title)
	require.Equal(t, &alert.Table{Columns: []string{"a", "b"}, Rows: [][]string{{"=1+1", ""}}}, notice.Table)
}

func TestLockedSQLiteFileIsWaitedFor(t *testing.T) {
	r := newDBRig(t, "sqlite")
	r.sql("CREATE TABLE t (n INT)").Succeeds()
	other, err := sql.Open("sqlite", r.address.Path)
	require.NoError(t, err)
	other.SetMaxOpenConns(1)
	_, err = other.Exec("BEGIN EXCLUSIVE")
	require.NoError(t, err)

	const waiting = "waiting for another connection"
	writer, reader := r.Start(sqlTask("BEGIN; SELECT * FROM t; INSERT INTO t VALUES (1); COMMIT")), r.Start(sqlTask("SELECT 1 FROM t"))
	require.Equal(t, pipeline.Cancelled, r.Start(sqlTask("DELETE FROM t")).UntilLogged(waiting).Cancel().State)
	writer.UntilLogged(waiting)
	require.NoError(t, other.Close())
	writer.Wait().Succeeds()
	reader.Wait().Succeeds()
}

// slow is a statement that lasts, and a query for how many like it the server is running.
func (r dbRig) slow() (statement string, running func() string) {
	switch r.engine {
	case "postgres":
		return "SELECT pg_sleep(600)", func() string {
			return r.value(
				"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE 'SELECT pg_sleep%'",
			)
		}
	case "mysql":
		return "SELECT BENCHMARK(100000000000, SHA2('x', 256))", func() string {
			return r.value("SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE 'SELECT BENCHMARK%'")
		}
	}
	return "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT count(*) FROM c", nil
}

func TestCancelEndsTheStatementOnTheServer(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT)").Succeeds()
		statement, running := r.slow()
		a := r.Start(sqlTask("INSERT INTO t VALUES (1);\n" + statement)).UntilLogged("line 2")
		if running != nil {
			a.Until("the statement ran", func() bool { return running() == "1" })
		}
		require.Equal(t, pipeline.Cancelled, a.Cancel().State, a.Error)
		if running != nil {
			require.Eventually(t, func() bool { return running() == "0" }, workertest.Timeout, 200*time.Millisecond/10)
		}
		require.Equal(t, "0", r.value("SELECT count(*) FROM t"))
	})
}

func TestWorkerLeavesInMidScript(t *testing.T) {
	r := newDBRig(t, "postgres")
	r.sql("CREATE TABLE t (n INT); CREATE TABLE gate (n INT)").Succeeds()
	const script = "INSERT INTO t VALUES (1);\nDO $$ BEGIN WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$"
	atomic := r.Start(sqlTask(script, "before: INSERT INTO t VALUES (10)")).UntilLogged("line 2")
	piecemeal := r.Start(sqlTask(strings.Replace(script, "(1)", "(100)", 1), "transaction: false")).UntilLogged("line 2")
	r.RestartWorker()
	r.value("INSERT INTO gate VALUES (1)")
	atomic.Wait().Succeeds()
	piecemeal.Wait().Fails("its effect is unknown")
	require.Equal(t, "111", r.value("SELECT sum(n) FROM t"))
}

func TestConnectionLostAtCommitIsUnknown(t *testing.T) {
	r := newDBRig(t, "postgres")
	r.sql(`CREATE TABLE t (n INT UNIQUE DEFERRABLE INITIALLY DEFERRED);
		CREATE FUNCTION quit() RETURNS trigger AS $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END $$ LANGUAGE plpgsql;
		CREATE CONSTRAINT TRIGGER q AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.n = 0) EXECUTE FUNCTION quit()`).Succeeds()
	r.sql("INSERT INTO t VALUES (0)").Fails("commit", "its effect is unknown")
	require.NotContains(t, r.sql("INSERT INTO t VALUES (1), (1)").Fails("commit: duplicate key").Error, "unknown")
}

// closedPort is an address on which the test has listened, and no longer does.
func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestRefusedConnectionsHoldNoPassword(t *testing.T) {
	for _, scheme := range []string{"postgres", "mysql", "doris", "clickhouse", "trino", "hive", "sqlserver", "oracle"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Connect("db", scheme+"://etl:s3cr%2Ft-pw@"+closedPort(t)+"/dw")
			r.Run(sqlTask("SELECT 1")).Fails(`connection "db": `, "refused").Hides("s3cr")
		})
	}
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		r.Settings, r.address.User = "", url.UserPassword("tideway", "wrong-pw")
		r.Connect("db", r.address.String())
		r.sql("SELECT 1").Fails(`connection "db": `, "password").Hides("wrong-pw")
	}, "postgres", "mysql")
}

func TestSQLEvidence(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.Secrets["pw"] = "marker-0123"
		r.sql("CREATE TABLE src (id INTEGER, note TEXT); CREATE TABLE dst (id INTEGER, note TEXT); INSERT INTO src VALUES (1, 'a'), (2, 'b')").
			Succeeds()
		a := r.sql("\nINSERT INTO dst SELECT * FROM src WHERE note <> ${secret:pw}", `before: "DELETE FROM dst -- all"`).
			Succeeds().
			Hides("marker-0123")
		script := a.Evidence.Scripts[0]
		require.Equal(t, map[int]int64{1: 0, 4: 2}, script.Rows)
		id := map[bool]string{true: "int", false: "integer"}[r.engine == "mysql"]
		for _, table := range []string{"src", "dst"} {
			want := lineage.Described{
				Dataset:  lineage.PlaceOf(r.address).Table(table),
				Columns:  []lineage.Field{{Name: "id", Type: id}, {Name: "note", Type: "text"}},
				Complete: true,
			}
			if table == "dst" {
				want.Keys = [][]string{}
			}
			require.Equal(t, want, script.Tables[table])
		}
	})
	r := newDBRig(t, "postgres")
	a := r.sql("CREATE SCHEMA mart; SET search_path = mart, public; CREATE TABLE public.src (n INT); INSERT INTO src VALUES (1)").Succeeds()
	for _, table := range a.Evidence.Scripts[0].Tables {
		require.Equal(t, r.address.Path[1:]+".public.src", table.Dataset.Name)
	}
}

func TestEvidenceGoesByTheSearchPathOfEachStatement(t *testing.T) {
	r := newDBRig(t, "postgres")
	r.sql("CREATE SCHEMA x; CREATE SCHEMA y").Succeeds()
	for script, want := range map[string]string{
		"SET search_path TO x; CREATE TABLE a (n INT); RESET search_path":                      "x.a",
		"SET LOCAL search_path TO x; CREATE TABLE b (n INT)":                                   "x.b",
		"CREATE TABLE c (n INT); SET search_path TO y; CREATE TABLE d (n INT); SET SCHEMA 'x'": "public.c y.d",
	} {
		evidence, names := r.sql(script).Succeeds().Evidence, []string{}
		for _, name := range derive.Keys(evidence.Scripts[0].Tables) {
			names = append(names, strings.TrimPrefix(evidence.Scripts[0].Tables[name].Dataset.Name, r.address.Path[1:]+"."))
		}
		require.Equal(t, want, strings.Join(names, " "))
		require.Empty(t, evidence.Gaps)
	}
	twice := r.sql("SET search_path TO x; CREATE TABLE e (n INT); SET search_path TO y; CREATE TABLE e (n INT)").Succeeds()
	require.Equal(t, []string{"under its search paths, e names more than one table"}, twice.Evidence.Gaps)
}

func TestEvidenceTellsViewsAndMissingTables(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE src (id INTEGER); CREATE VIEW recent AS SELECT id FROM src").Succeeds()
		tables := r.sql("SELECT id FROM src UNION SELECT id FROM recent").Succeeds().Evidence.Scripts[0].Tables
		require.Equal(t, []bool{false, true}, []bool{tables["src"].View, tables["recent"].View})
		tables = r.sql("SELECT id FROM absent").Fails("absent").Evidence.Tried[0].Tables
		require.Equal(t, map[string]lineage.Described{"absent": {Dataset: lineage.PlaceOf(r.address).Table("absent")}}, tables)
	})
}

func TestProcedures(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.Launch = workertest.TextValues("note", workertest.Hostile)
		r.sql("CREATE TABLE calls (note TEXT);" + map[string]string{
			"postgres": `CREATE PROCEDURE tally(day DATE, note TEXT, INOUT n INT, OUT echo TEXT) AS $$
				BEGIN INSERT INTO calls VALUES (note); COMMIT; n := n + extract(month FROM day); echo := note; END $$ LANGUAGE plpgsql;
				CREATE FUNCTION twice(n INT) RETURNS INT AS 'SELECT 2 * n' LANGUAGE sql`,
			"mysql": `CREATE PROCEDURE tally(day DATE, note TEXT, INOUT n INT, OUT echo TEXT)
				BEGIN INSERT INTO calls VALUES (note); SET n = n + month(day), echo = note; SELECT 5 AS five; END`,
		}[r.engine]).Succeeds()
		a := r.Run(`procedure: {connection: db, call: tally, args: ["${date}", "${note}", {in: 4, out: n}, {out: said}]}`).
			Succeeds(`{"said": ` + workertest.Quoted(workertest.Hostile) + `}`)
		require.Equal(t, "7", a.Outputs["n"].String())
		require.Equal(t, workertest.Hostile, r.value("SELECT note FROM calls"))
		if r.engine == "postgres" {
			r.Run(`procedure: {connection: db, call: twice, args: [21, {out: n}]}`).Succeeds(`{"n": 42}`)
		} else {
			a.Succeeds(`{"five": 5}`)
		}
		r.Run(`procedure: {connection: db, call: absent}`).Fails(`connection "db"`, "absent")
		r.Run(`procedure: {connection: db, call: "${note}"}`).Fails("is not a name")
	}, "postgres", "mysql")
}

// TestOtherDatabases runs where one of these variables holds a server's URL.
func TestOtherDatabases(t *testing.T) {
	for variable, create := range map[string]string{
		"TIDEWAY_TEST_CLICKHOUSE": "(id Int32, note Nullable(String)) ENGINE = Memory",
		"TIDEWAY_TEST_TRINO":      "(id integer, note varchar)",
		"TIDEWAY_TEST_HIVE":       "(id INT, note STRING) USING parquet",
	} {
		t.Run(variable, func(t *testing.T) {
			if os.Getenv(variable) == "" {
				testenv.Skip(t, "set "+variable+" to a server's URL")
			}
			r := dbRig{Rig: newRig(t)}
			r.Connect("db", os.Getenv(variable))
			r.Launch = workertest.TextValues("note", workertest.Hostile+"\t")
			r.sql("DROP TABLE IF EXISTS notes; CREATE TABLE notes " + create + "; INSERT INTO notes VALUES (1, ${note}), (2, NULL), (2, 'b')").
				Succeeds()
			a := r.sql("SELECT id, note FROM notes WHERE id = 1 OR note IS NULL ORDER BY id", "collect: true")
			a.Succeeds(`{"id": [1, 2], "note": [` + workertest.Quoted(workertest.Hostile+"\t") + `, null], "row_count": 2}`)
			require.Len(t, a.Evidence.Scripts[0].Tables["notes"].Columns, 2)
			r.sql("SELECT 1;\nSELECT absent FROM notes").Fails("line 2", "absent")
			r.Run(`check: {connection: db, table: notes, on_violation: alert, rules: [{not_null: note}, {unique: id}, {pattern: {column: note, regex: "^b$"}},
  {length: {column: note, max: 1}}, {allowed: {column: id, values: [1]}}, {exists_in: {columns: id, table: notes, where: id = 1}}]}`,
			).
				Succeeds(`{"not_null_note": 1, "unique_id": 1, "pattern_note": 1, "length_note": 1, "allowed_id": 2, "exists_in_id": 2}`)
			slow := map[string]string{
				"TIDEWAY_TEST_CLICKHOUSE": "SELECT count() FROM system.numbers",
				"TIDEWAY_TEST_TRINO":      "SELECT sum(quantity) FROM tpch.sf100000.lineitem",
				"TIDEWAY_TEST_HIVE":       "SELECT max(hash(id)) FROM range(1000000000000)",
			}[variable]
			r.Run("timeout: 5s\n" + sqlTask(slow)).Fails("timed out").Hides("may still be running")
		})
	}
}

// passOn makes an attempt's outputs the next tasks' parameters, through JSON as a server would.
func (r dbRig) passOn(a *workertest.Attempt) {
	data, err := json.Marshal(a.Succeeds().Outputs)
	require.NoError(r.T, err)
	r.Launch = nil
	require.NoError(r.T, json.Unmarshal(data, &r.Launch))
}

func TestSQLValuesKeepTheirTypes(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql(`CREATE TABLE t (n INT, code VARCHAR(20), x DOUBLE PRECISION, big BIGINT, ok BOOLEAN);
			INSERT INTO t VALUES (1, '123', 2, 9007199254740993, true), (2, '0123', 1e300, 9007199254740992, false), (4, '123.0', -1.5e-200, 1, false)`).Succeeds()
		r.passOn(
			r.sql(
				`SELECT code, x AS whole, big, ok, (SELECT avg(n) FROM t) AS mean, (SELECT max(x) FROM t) AS huge, (SELECT min(x) FROM t) AS tiny FROM t WHERE n = 1`,
			),
		)
		for _, test := range []string{
			"code = ${code}", "coalesce(code, '') = ${code}", "n + 0 > ${mean}", "big + 0 = ${big}", "ok = ${ok}",
			"n = 1 AND 7 / ${whole} = 3.5", "x + 0 = ${huge}", "0 - x = -${tiny}",
		} {
			r.sql("SELECT count(*) AS n FROM t WHERE " + test).Succeeds(`{"n": 1}`)
		}

		random := rand.New(rand.NewPCG(7, 7))
		var rows []string
		for range 200 {
			rows = append(rows, fmt.Sprintf("(%e)", random.NormFloat64()*math.Pow10(random.IntN(60)-30)))
		}
		r.sql("CREATE TABLE f (x DOUBLE PRECISION); INSERT INTO f VALUES " + strings.Join(rows, ", ") + "; UPDATE f SET x = x / 3").Succeeds()
		r.passOn(r.sql("SELECT x FROM f", "collect: true"))
		r.sql("SELECT count(*) AS n FROM f WHERE x + 0 IN (${x})").Succeeds(`{"n": 200}`)
	})
}

func TestAWholeDecimalIsNotDividedAsAnInteger(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (a NUMERIC(10, 0)); INSERT INTO t VALUES (3), (4)").Succeeds()
		r.passOn(r.sql("SELECT sum(a) AS total, -sum(a) AS debt, count(*) AS n FROM t").Succeeds(`{"total": 7, "debt": -7, "n": 2}`))
		r.sql("SELECT count(*) AS n FROM t WHERE ${total}/${n} = 3.5 AND 1-${debt}/${n} = 4.5 AND concat('x', ${total}) = 'x7' LIMIT ${total}").
			Succeeds(`{"n": 2}`)
		require.Equal(t, "7\n", r.Run("shell: echo ${total}").Succeeds().Logged())
	}, "postgres", "mysql")
}

func TestFloatsAreNotRoundedAsDecimals(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (a DOUBLE PRECISION, b DOUBLE PRECISION); INSERT INTO t VALUES (1, 1.5)").Succeeds()
		r.passOn(r.sql("SELECT a, b FROM t").Succeeds(`{"a": 1, "b": 1.5}`))
		r.sql("CREATE TABLE q (x DOUBLE PRECISION); INSERT INTO q SELECT ${a} / ${b}; INSERT INTO q SELECT ${b} / 7 * 7 / ${b} / ${b}").
			Succeeds()
		r.sql("SELECT count(*) AS n FROM q, t WHERE abs(x - a / b) < 1e-15").Succeeds(`{"n": 2}`)
	})
}

func TestBinaryContentEqualsItsOwnColumn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		column, rows := "BLOB", `(X'00ff10'), (X'4142'), (X'3132'), (X'247b787d'), (X'')`
		if r.engine == "postgres" {
			column, rows = "BYTEA", strings.ReplaceAll(rows, "X'", `'\x`)
		}
		r.sql("CREATE TABLE t (id " + column + "); INSERT INTO t VALUES " + rows).Succeeds()
		r.passOn(r.sql("SELECT id FROM t WHERE length(id) <> 4", "collect: true"))
		r.sql("SELECT count(*) AS n FROM t WHERE id IN (${id})").Succeeds(`{"n": 4}`)
		r.passOn(r.sql("SELECT id FROM t WHERE length(id) = 3"))
		r.sql("SELECT count(*) AS n FROM t WHERE id > ${id}").Succeeds(`{"n": 3}`)
	})
}

func TestAQuerysRowsDoNotCountAsWritten(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT)").Succeeds()
		loaded := r.sql("INSERT INTO t VALUES (1), (2), (3); SELECT count(*) AS n FROM t").Succeeds(`{"n": 3}`)
		require.Equal(t, map[int]int64{1: 3}, loaded.Evidence.Scripts[0].Rows)
	})
}

func TestTwoColumnsOfOneNameAreWithheld(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		outputs := r.sql("SELECT 'x' AS name, 'y' AS name, 1 AS n").Succeeds(`{"n": 1}`).Outputs
		require.Contains(t, outputs, "name")
		require.NotContains(t, outputs.Shown(), "name")
	})
}

func TestFourByteFloatEqualsItsOwnColumn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		random := rand.New(rand.NewPCG(8, 8))
		rows := []string{"(0.1)", "(2)", "(-19.99)"}
		for len(rows) < 200 {
			// MySQL sends six digits of a FLOAT, and PostgreSQL all that it takes.
			digits := map[string]int{"mysql": 6, "postgres": 9}[r.engine]
			rows = append(rows, fmt.Sprintf("(%.*e)", digits-1, random.NormFloat64()*math.Pow10(random.IntN(60)-30)))
		}
		r.sql("CREATE TABLE f (x FLOAT(24)); INSERT INTO f VALUES " + strings.Join(rows, ", ")).Succeeds()

		r.passOn(r.sql("SELECT x FROM f WHERE x BETWEEN 0.0999 AND 0.1001").Succeeds(`{"x": 0.1}`))
		r.sql("SELECT count(*) AS n FROM f WHERE x = ${x}").Succeeds(`{"n": 1}`)
		r.sql("SELECT count(*) AS n FROM f WHERE x > ${x} AND x < 0.1001").Succeeds(`{"n": 0}`)
		require.Equal(t, "0.1\n", r.Run("shell: echo ${x}").Succeeds().Logged())

		r.passOn(r.sql("SELECT x FROM f", "collect: true"))
		r.sql("SELECT count(*) AS n FROM f WHERE x * 1 IN (${x})").Succeeds(`{"n": 200}`)
	}, "postgres", "mysql")
}
