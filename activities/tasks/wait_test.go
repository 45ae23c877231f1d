package tasks

import (
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestWaitFile(t *testing.T) {
	r := newRig(t)
	a := r.Prepare("dir: '[in]'\nwait_file: {path: '${region}/*.csv', count: 2}")
	r.Write("[in]/eu/.upload.csv", "")
	require.Equal(t, "the file eu/*.csv", a.Poll())
	r.Write("[in]/eu/b.csv", "")
	require.Contains(t, a.Poll(), "there are 1")
	r.Write("[in]/eu/a.csv", "")
	a.PollSucceeds(`{"path": "eu/a.csv", "paths": ["eu/a.csv", "eu/b.csv"], "count": 2}`)
	r.Prepare("wait_file: '[in]/eu/a.csv'").PollSucceeds()
}

func TestWaitFileSettles(t *testing.T) {
	r := newRig(t)
	a := r.Prepare("wait_file: {path: a.csv, settle: 1h}")
	anHourPasses := func() {
		state, _, _ := strings.Cut(a.Spec.Memo[settling], " ")
		a.Spec.Memo[settling] = state + " " + time.Now().Add(-time.Hour).Format(time.RFC3339Nano)
	}
	r.Write("a.csv", "1")
	require.Equal(t, "a.csv to stay unchanged for 1h", a.Poll())
	anHourPasses()
	r.Write("a.csv", "12")
	require.NotEmpty(t, a.Poll())
	require.NotEmpty(t, a.Poll())
	anHourPasses()
	a.PollSucceeds()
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
	r.Secrets["key"] = string(key)
	login := "ssh://" + server.Login + "?key_file=" + url.QueryEscape(server.KeyFile)
	r.Connect(
		"pinned", "ssh://"+server.Login+"?key=${secret:key}&host_key="+ssh.FingerprintSHA256(hostKey),
		"listed", login+"&known_hosts="+r.Write("hosts", knownhosts.Line([]string{host}, hostKey)),
		"changed", login+"&host_key=SHA256:another", "stranger", login,
	)
	wait := func(connection string) *workertest.Attempt {
		return r.Prepare("wait_file: {connection: " + connection + ", path: " + workertest.Quoted(r.Root+"/in/*.csv") + "}")
	}
	a := wait("pinned")
	require.Contains(t, a.Poll(), "the file ")
	a.PollSucceeds(`{"path": ` + workertest.Quoted(r.Write("in/a.csv", "")) + `}`)
	wait("listed").PollSucceeds()
	wait("changed").PollFails("not trusted")
	wait("stranger").PollFails("not trusted", ssh.FingerprintSHA256(hostKey))
}

func TestWaitSQL(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql("CREATE TABLE t (n INT)").Succeeds()
		wait := func(query string) *workertest.Attempt {
			return r.Prepare("wait_sql: {connection: db, script: " + workertest.Quoted(query) + "}")
		}
		var waits []*workertest.Attempt
		for _, query := range []string{"SELECT count(*) > 0 FROM t", "SELECT n FROM t", "SELECT max(n) FROM t", "SELECT count(*) * 1.0 FROM t"} {
			waits = append(waits, wait(query))
			require.Equal(t, "a true result from: "+query, waits[len(waits)-1].Poll())
		}
		r.value("INSERT INTO t VALUES (7), (8)")
		for _, a := range waits {
			a.PollSucceeds()
		}
		waits[1].Succeeds(`{"n": 7}`)
		wait("SELECT * FROM absent").PollFails("absent")
	})
}

func TestWaitOutlastsAnOutage(t *testing.T) {
	r := newRig(t)
	r.Secrets["url"] = testenv.Postgres(t)
	r.Connect("db", "${secret:url}")
	const task = "wait_sql: {connection: db, script: SELECT false}"
	a := r.Prepare(task)
	require.NotEmpty(t, a.Poll())
	r.Secrets["url"] = "postgres://" + closedPort(t)
	require.Contains(t, a.Poll(), `an answer from connection "db"`)
	r.Prepare(task).PollFails("refused")
}

func TestWaitShell(t *testing.T) {
	r := newRig(t)
	a := r.Prepare(`wait_shell: test -e ${region}; echo seen=yes > $TIDEWAY_OUTPUT`)
	require.Contains(t, a.Poll(), "exit status 1")
	r.Write("eu", "")
	a.PollSucceeds(`{"seen": "yes"}`)
	r.Prepare(`wait_shell: no-such-program`).PollFails("not found")
}

// newBroker starts a simulated broker with the empty topic loads.
func newBroker(t *testing.T) (address string, send sendMessage) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return "kafka://" + cluster.ListenAddrs()[0], newTopic(t, cluster.ListenAddrs()[0])
}

type sendMessage func(partition int32, age time.Duration, key, value string)

func newTopic(t *testing.T, broker string) sendMessage {
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	// The tests' runs are for a day that may be far from today.
	anyTime := map[string]*string{"retention.ms": new("-1"), "message.timestamp.after.max.ms": new("9000000000000")}
	_, err = kadm.NewClient(producer).CreateTopic(t.Context(), 2, 1, anyTime, "loads")
	require.NoError(t, err)
	return func(partition int32, age time.Duration, key, value string) {
		record := &kgo.Record{
			Topic:     "loads",
			Partition: partition,
			Timestamp: workertest.RunTime.Add(-age),
			Key:       []byte(key),
			Value:     []byte(value),
		}
		require.NoError(t, producer.ProduceSync(t.Context(), record).FirstErr())
	}
}

func TestWaitKafka(t *testing.T) {
	address, send := newBroker(t)
	waitForAMessage(t, address, send)
}

func waitForAMessage(t *testing.T, address string, send sendMessage) {
	r := newRig(t)
	r.Connect("bus", address)
	const wanted = `{"load": {"day": "2027-03-01", "rows": 5}}`
	send(0, 48*time.Hour, "eu", wanted)
	a := r.Prepare(
		`wait_kafka: {connection: bus, topic: loads, filter: {key: "${region}", contains: load, json: {load.day: "${date}", load.rows: 5}}}`,
	)
	require.Contains(t, a.Poll(), `a message in loads with the key "eu"`)
	send(0, 0, "us", wanted)
	send(1, 0, "eu", `{"load": {"day": "2027-02-28", "rows": 5}}`)
	send(1, 0, "eu", "load, but not JSON")
	require.NotEmpty(t, a.Poll())

	r.StopWorker()
	send(1, 0, "eu", wanted)
	r.StartWorker()
	a.PollSucceeds(`{"key": "eu", "partition": 1, "offset": 2, "json": ` + wanted + `, "message": ` + workertest.Quoted(wanted) + `}`)

	r.Prepare(`wait_kafka: {connection: bus, topic: loads, since: earliest, filter: {key: eu, contains: 03-01}}`).PollSucceeds()
	require.Equal(t, "the topic other to exist", r.Prepare(`wait_kafka: {connection: bus, topic: other}`).Poll())
}

func TestWaitKafkaGroupGivesEachMessageOnce(t *testing.T) {
	address, send := newBroker(t)
	waitInAGroup(t, address, send)
}

func waitInAGroup(t *testing.T, address string, send sendMessage) {
	r := newRig(t)
	r.Connect("bus", address)
	send(0, 0, "", "one")
	send(1, 0, "", "two")
	send(0, 0, "", "three")
	const task = `wait_kafka: {connection: bus, topic: loads, group: g}`
	var got []string
	for range 3 {
		a := r.Prepare(task).PollSucceeds()
		// The worker dies after the group has moved on, and before the server has the outcome.
		again := r.Prepare(task)
		again.Spec.Memo = a.Spec.Memo
		require.Equal(t, a.Outputs, again.PollSucceeds().Outputs)
		got = append(got, a.Outputs["message"].String())
	}
	require.ElementsMatch(t, []string{"one", "two", "three"}, got)
	require.NotEmpty(t, r.Prepare(task).Poll())
}
