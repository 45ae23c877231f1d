package tasks

import (
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// passes polls once, and expects the wait to be over.
func (a *trial) passes(outputs ...string) *trial {
	a.rig.t.Helper()
	require.Empty(a.rig.t, a.poll())
	return a.succeeds(outputs...)
}

func (a *trial) breaks(says ...string) *trial {
	a.rig.t.Helper()
	require.Empty(a.rig.t, a.poll())
	return a.fails(says...)
}

func TestWaitFile(t *testing.T) {
	r := newRig(t)
	a := r.prepare("dir: '[in]'\nwait_file: {path: '${region}/*.csv', count: 2}")
	r.write("[in]/eu/.upload.csv", "")
	require.Equal(t, "the file eu/*.csv", a.poll())
	r.write("[in]/eu/b.csv", "")
	require.Contains(t, a.poll(), "there are 1")
	r.write("[in]/eu/a.csv", "")
	a.passes(`{"path": "eu/a.csv", "paths": ["eu/a.csv", "eu/b.csv"], "count": 2}`)
	r.prepare("wait_file: '[in]/eu/a.csv'").passes()
}

func TestWaitFileSettles(t *testing.T) {
	r := newRig(t)
	a := r.prepare("wait_file: {path: a.csv, settle: 1h}")
	anHourPasses := func() {
		state, _, _ := strings.Cut(a.spec.Memo[settling], " ")
		a.spec.Memo[settling] = state + " " + time.Now().Add(-time.Hour).Format(time.RFC3339Nano)
	}
	r.write("a.csv", "1")
	require.Equal(t, "a.csv to stay unchanged for 1h", a.poll())
	anHourPasses()
	r.write("a.csv", "12")
	require.NotEmpty(t, a.poll())
	require.NotEmpty(t, a.poll())
	anHourPasses()
	a.passes()
}

func TestWaitFileOverSSH(t *testing.T) {
	server, r := testenv.SSH(t), newRig(t)
	t.Setenv("HOME", t.TempDir())
	listed, err := os.ReadFile(server.HostKeyFile)
	require.NoError(t, err)
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey(listed)
	require.NoError(t, err)
	key, err := os.ReadFile(server.KeyFile)
	require.NoError(t, err)
	_, host, _ := strings.Cut(server.Login, "@")
	r.secrets["key"] = string(key)
	login := "ssh://" + server.Login + "?key_file=" + url.QueryEscape(server.KeyFile)
	r.connect(
		"pinned", "ssh://"+server.Login+"?key=${secret:key}&host_key="+ssh.FingerprintSHA256(hostKey),
		"listed", login+"&known_hosts="+r.write("hosts", knownhosts.Line([]string{host}, hostKey)),
		"changed", login+"&host_key=SHA256:another", "stranger", login,
	)
	wait := func(connection string) *trial {
		return r.prepare("wait_file: {connection: " + connection + ", path: " + quoted(r.root+"/in/*.csv") + "}")
	}
	a := wait("pinned")
	require.Contains(t, a.poll(), "the file ")
	a.passes(`{"path": ` + quoted(r.write("in/a.csv", "")) + `}`)
	wait("listed").passes()
	wait("changed").breaks("not trusted")
	wait("stranger").breaks("not trusted", ssh.FingerprintSHA256(hostKey))
}

func TestWaitSQL(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT)").succeeds()
		wait := func(query string) *trial {
			return r.prepare("wait_sql: {connection: db, script: " + quoted(query) + "}")
		}
		var waits []*trial
		for _, query := range []string{"SELECT count(*) > 0 FROM t", "SELECT n FROM t", "SELECT max(n) FROM t", "SELECT count(*) * 1.0 FROM t"} {
			waits = append(waits, wait(query))
			require.Equal(t, "a true result from: "+query, waits[len(waits)-1].poll())
		}
		r.value("INSERT INTO t VALUES (7), (8)")
		for _, a := range waits {
			a.passes()
		}
		waits[1].succeeds(`{"n": 7}`)
		wait("SELECT * FROM absent").breaks("absent")
	})
}

func TestWaitOutlastsAnOutage(t *testing.T) {
	r := newRig(t)
	r.secrets["url"] = testenv.Postgres(t)
	r.connect("db", "${secret:url}")
	const task = "wait_sql: {connection: db, script: SELECT false}"
	a := r.prepare(task)
	require.NotEmpty(t, a.poll())
	r.secrets["url"] = "postgres://" + closedPort(t)
	require.Contains(t, a.poll(), `an answer from connection "db"`)
	r.prepare(task).breaks("refused")
}

func TestWaitShell(t *testing.T) {
	r := newRig(t)
	a := r.prepare(`wait_shell: test -e ${region}; echo seen=yes > $TIDEWAY_OUTPUT`)
	require.Contains(t, a.poll(), "exit status 1")
	r.write("eu", "")
	a.passes(`{"seen": "yes"}`)
	r.prepare(`wait_shell: no-such-program`).breaks("not found")
}

func newBroker(t *testing.T) (address string, send func(partition int32, age time.Duration, key, value string)) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "loads"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	return "kafka://" + cluster.ListenAddrs()[0], func(partition int32, age time.Duration, key, value string) {
		record := &kgo.Record{Topic: "loads", Partition: partition, Timestamp: runTime.Add(-age), Key: []byte(key), Value: []byte(value)}
		require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
}

func TestWaitKafka(t *testing.T) {
	r := newRig(t)
	address, send := newBroker(t)
	r.connect("bus", address)
	const wanted = `{"load": {"day": "2027-03-01", "rows": 5}}`
	send(0, 48*time.Hour, "eu", wanted)
	a := r.prepare(
		`wait_kafka: {connection: bus, topic: loads, filter: {key: "${region}", contains: load, json: {load.day: "${date}", load.rows: 5}}}`,
	)
	require.Contains(t, a.poll(), `a message in loads with the key "eu"`)
	send(0, 0, "us", wanted)
	send(1, 0, "eu", `{"load": {"day": "2027-02-28", "rows": 5}}`)
	send(1, 0, "eu", "load, but not JSON")
	require.NotEmpty(t, a.poll())

	r.halt()
	send(1, 0, "eu", wanted)
	r.startWorker()
	a.passes(`{"key": "eu", "partition": 1, "offset": 2, "json": ` + wanted + `, "message": ` + quoted(wanted) + `}`)

	r.prepare(`wait_kafka: {connection: bus, topic: loads, since: earliest, filter: {key: eu, contains: 03-01}}`).passes()
	require.Equal(t, "the topic other to exist", r.prepare(`wait_kafka: {connection: bus, topic: other}`).poll())
}

func TestWaitKafkaGroupGivesEachMessageOnce(t *testing.T) {
	r := newRig(t)
	address, send := newBroker(t)
	r.connect("bus", address)
	send(0, 0, "", "one")
	send(1, 0, "", "two")
	send(0, 0, "", "three")
	const task = `wait_kafka: {connection: bus, topic: loads, group: g}`
	var got []string
	for range 3 {
		a := r.prepare(task).passes()
		// The worker dies after the group has moved on, and before the server has the outcome.
		again := r.prepare(task)
		again.spec.Memo = a.spec.Memo
		require.Equal(t, a.Outputs, again.passes().Outputs)
		got = append(got, a.Outputs["message"].String())
	}
	require.ElementsMatch(t, []string{"one", "two", "three"}, got)
	require.NotEmpty(t, r.prepare(task).poll())
}
