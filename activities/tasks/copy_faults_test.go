package tasks

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// gated gives a rig the connection source, whose query gatedRows stops half way until open is called.
func (r dbRig) gated() (source dbRig, open func()) {
	source = newDBRig(r.T, "postgres")
	r.Settings = ""
	r.Connect("db", r.address.String(), "source", source.address.String())
	gate, err := database.Open(r.T.Context(), source.address, database.Options{})
	require.NoError(r.T, err)
	_, err = gate.Query(r.T.Context(), "SELECT pg_advisory_lock(1)", 1)
	require.NoError(r.T, err)
	open = func() { _ = gate.Close() }
	r.T.Cleanup(open)
	return source, open
}

const gatedRows = `connection: source, query: "SELECT n AS id FROM generate_series(1, 20000) n
	WHERE n <> 18000 OR pg_advisory_lock_shared(n / 18000) IS NOT NULL"`

func halfWay(a *workertest.Attempt, source dbRig) *workertest.Attempt {
	return a.Until("it was half way", func() bool {
		return source.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()") == "1"
	})
}

func TestCopyThatIsInterrupted(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		source, open := r.gated()
		r.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (0)").Succeeds()
		a := halfWay(r.Start(copyTask(gatedRows, "connection: db, table: fresh, mode: append, create: true")), source)
		require.Equal(t, pipeline.Cancelled, a.Cancel().Wait().State)
		r.lacksTable("fresh")

		a = halfWay(r.Start(copyTask(gatedRows, "connection: db, table: t, mode: replace")), source)
		a.Until("it showed progress", func() bool { return a.Progress() != "" })
		require.Regexp(t, `^copied [\d,]+ rows, [\d.]+ k?B \([\d,]+ rows/s, [\d.]+ [kM]?B/s\)$`, a.Progress())
		r.holds("SELECT count(*) FROM t", "1")

		source.value("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()")
		halfWay(a.UntilLogged("starts again"), source)
		r.RestartWorker()
		open()
		a.Start().Wait().Succeeds(`{"rows": 20000}`)
		r.holds("SELECT count(*), min(id) FROM t", "20000|1")
	})
}

func TestCopyFromMySQLThatEndsEarly(t *testing.T) {
	t.Parallel()
	r := newDBRig(t, "mysql")
	r.sql(`CREATE TABLE n (v INT); CREATE TABLE t (v SMALLINT);
		INSERT INTO n WITH RECURSIVE s (v) AS (SELECT 0 UNION ALL SELECT v + 1 FROM s WHERE v < 199) SELECT v FROM s`).Succeeds()
	const rows = `connection: db, query: "SELECT a.v * 200 + b.v AS v FROM n a, n b ORDER BY 1"`
	r.Run(copyTask(rows, "connection: db, table: whole, mode: append, create: true")).Succeeds()
	r.holds("SELECT count(DISTINCT v), max(v) FROM whole", "40000|39999")
	r.Run(copyTask(rows, "connection: db, table: t, mode: append")).Fails("row 32769, column v")

	sleeping := func() bool {
		return r.value("SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'") == "1"
	}
	a := r.Start(copyTask(`connection: db, query: "SELECT v FROM whole WHERE v < 30000 OR sleep(600)"`, "file: a.csv"))
	a.Until("the query stalled", sleeping)
	require.Equal(t, pipeline.Cancelled, a.Cancel().Wait().State)
	require.Eventually(t, func() bool { return !sleeping() }, workertest.Timeout, 10*time.Millisecond)
}

func TestCopyWhoseTargetIsCutOff(t *testing.T) {
	t.Parallel()
	r := newDBRig(t, "postgres")
	source, open := r.gated()
	a := halfWay(r.Start(copyTask(gatedRows, "connection: db, table: raw.t, mode: append, create: true")), source)
	a.Until("its target was cut off", func() bool {
		return r.value(
			"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%' AND datname = current_database()",
		) == "true"
	})
	open()
	require.Contains(t, a.Wait().Succeeds().Logged(), "starts again")
	r.holds("SELECT count(*) FROM raw.t", "20000")
}

func TestCopiesToOneTableTakeTurns(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, r dbRig) {
		source, open := r.gated()
		task := copyTask(gatedRows, "connection: db, table: t, mode: replace, create: true")
		first, second := halfWay(r.Start(task), source), r.Start(task).UntilLogged("to db")
		open()
		first.Wait().Succeeds()
		second.Wait().Succeeds()
		r.holds("SELECT count(*) FROM t", "20000")
	})
}

func TestCopyToAFileThatIsCancelled(t *testing.T) {
	t.Parallel()
	r := newDBRig(t, "sqlite")
	source, open := r.gated()
	old := r.Write("out/rows.csv", "old")
	require.NoError(t, os.Chmod(old, 0o640))
	halfWay(r.Start(copyTask(gatedRows, "file: out/rows.csv")), source).Cancel().Wait()
	require.Equal(t, "old", r.Read("out/rows.csv"))
	open()
	r.Run(copyTask(gatedRows, "file: out/rows.csv")).Succeeds()
	files, err := os.ReadDir(filepath.Dir(old))
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := files[0].Info()
	require.NoError(t, err)
	require.EqualValues(t, 0o640, info.Mode())
}

func TestCopyThroughRemoteFiles(t *testing.T) {
	for store, connect := range map[string]func(*testing.T, *workertest.Rig) (address, dir string){
		"ssh": func(t *testing.T, r *workertest.Rig) (string, string) {
			server := testenv.SSH(t)
			listed, err := os.ReadFile(server.HostKeyFile)
			require.NoError(t, err)
			key, _, _, _, err := ssh.ParseAuthorizedKey(listed)
			require.NoError(t, err)
			return "ssh://" + server.Login + "?key_file=" + url.QueryEscape(server.KeyFile) + "&host_key=" + ssh.FingerprintSHA256(key), r.Root + "/far"
		},
		"s3": func(t *testing.T, r *workertest.Rig) (string, string) {
			r.Secrets["key"] = testenv.S3Secret
			return "s3://test:${secret:key}@tideway/under?endpoint=" + testenv.S3(t), "far"
		},
	} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			address, dir := connect(t, r)
			r.Connect("far", address)
			at := func(name string) string { return "connection: far, file: " + workertest.Quoted(dir+"/"+name) }
			wait := r.Prepare("wait_file: {connection: far, path: " + workertest.Quoted(dir+"/*/a *.parquet") + "}")
			require.Contains(t, wait.Poll(), "the file ")
			r.Write("in.csv", "id,v\n1,007\n2,\"\"\n3,\n")
			for _, name := range []string{"dt=1/a b.parquet", "dt=1/a b.parquet", "dt=2/a b.parquet", "a.csv.gz"} {
				r.Run(copyTask("file: in.csv", at(name))).Succeeds().Hides(testenv.S3Secret)
			}
			wait.PollSucceeds(`{"count": 2, "path": ` + workertest.Quoted(dir+"/dt=1/a b.parquet") + `}`)
			for _, name := range []string{"dt=1", "dt=[2-9]/*.parquet", "*.gz"} {
				r.Run(copyTask(at(name), "file: back.csv")).Succeeds()
				require.Equal(t, r.Read("in.csv"), r.Read("back.csv"))
			}
			r.Run(copyTask(at("b.csv"), "file: back.csv")).Fails("no file")
			if store == "s3" {
				r.Settings = ""
				r.Connect("far", strings.Replace(address, "@tideway", "@misspelt", 1))
				r.Prepare("wait_file: {connection: far, path: a.csv}").PollFails("misspelt", "does not exist")
			}
		})
	}
}
