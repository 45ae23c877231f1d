package engine

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.temporal.io/server/schema"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

const queue = "test"

// TestMain lets the test binary play an engine that is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("ENGINE_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	fmt.Println("starting")
	e, err := Start(context.Background(), Options{Dir: dir, Durable: true})
	if err != nil {
		panic(err)
	}
	c, _, err := work(e)
	if err != nil {
		panic(err)
	}
	if _, err := c.ExecuteWorkflow(
		context.Background(),
		client.StartWorkflowOptions{ID: "victim", TaskQueue: queue},
		interrupted,
	); err != nil {
		panic(err)
	}
	time.Sleep(time.Minute)
}

func chain(ctx workflow.Context, steps int) (n int, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for n < steps && err == nil {
		err = workflow.ExecuteActivity(ctx, increment, n).Get(ctx, &n)
	}
	return n, err
}

func increment(n int) (int, error) { return n + 1, nil }

// waiter ends with the text of its first update.
func waiter(ctx workflow.Context) (text string, err error) {
	if err := workflow.SetUpdateHandler(ctx, "finish", func(_ workflow.Context, s string) error { text = s; return nil }); err != nil {
		return "", err
	}
	err = workflow.Await(ctx, func() bool { return text != "" })
	return text, err
}

func interrupted(ctx workflow.Context) (attempt int32, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour, HeartbeatTimeout: 2 * time.Second})
	err = workflow.ExecuteActivity(ctx, hangOnce).Get(ctx, &attempt)
	return attempt, err
}

func hangOnce(ctx context.Context) (int32, error) {
	attempt := activity.GetInfo(ctx).Attempt
	for attempt == 1 && ctx.Err() == nil {
		activity.RecordHeartbeat(ctx)
		fmt.Println("working")
		time.Sleep(100 * time.Millisecond)
	}
	return attempt, ctx.Err()
}

func work(e *Engine) (client.Client, worker.Worker, error) {
	c, err := client.Dial(e.ClientOptions())
	if err != nil {
		return nil, nil, err
	}
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflow(chain)
	w.RegisterWorkflow(waiter)
	w.RegisterWorkflow(interrupted)
	w.RegisterActivity(increment)
	w.RegisterActivity(hangOnce)
	return c, w, w.Start()
}

// rig is an engine with a client and a worker. Any error that it logs fails the test.
type rig struct {
	*Engine
	client client.Client
	tb     testing.TB
	stop   func()
}

type failOnWrite struct{ testing.TB }

func (f failOnWrite) Write(line []byte) (int, error) {
	f.Errorf("logged: %s", line)
	return len(line), nil
}

func start(tb testing.TB, o Options) *rig {
	tb.Helper()
	o.Logger = slog.New(slog.NewTextHandler(failOnWrite{tb}, &slog.HandlerOptions{Level: slog.LevelError}))
	e, err := Start(tb.Context(), o)
	require.NoError(tb, err)
	c, w, err := work(e)
	require.NoError(tb, err)
	r := &rig{e, c, tb, sync.OnceFunc(func() {
		w.Stop()
		c.Close()
		assert.NoError(tb, e.Close())
	})}
	tb.Cleanup(r.stop)
	return r
}

func (r *rig) execute(id string, workflow any, args ...any) client.WorkflowRun {
	r.tb.Helper()
	run, err := r.client.ExecuteWorkflow(
		r.tb.Context(),
		client.StartWorkflowOptions{ID: id, TaskQueue: queue, EnableEagerStart: true},
		workflow,
		args...)
	require.NoError(r.tb, err)
	return run
}

func (r *rig) runChain(steps int) {
	r.tb.Helper()
	var n int
	require.NoError(r.tb, r.execute("", chain, steps).Get(r.tb.Context(), &n))
	require.Equal(r.tb, steps, n)
}

func (r *rig) finishWaiter(id string) {
	r.tb.Helper()
	_, err := r.client.UpdateWorkflow(r.tb.Context(), client.UpdateWorkflowOptions{
		WorkflowID: id, UpdateName: "finish", Args: []any{"done"}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	require.NoError(r.tb, err)
	var text string
	require.NoError(r.tb, r.client.GetWorkflow(r.tb.Context(), id, "").Get(r.tb.Context(), &text))
	require.Equal(r.tb, "done", text)
}

func TestEnginesInMemoryAreApart(t *testing.T) {
	a, b := start(t, Options{}), start(t, Options{})
	a.execute("only in a", waiter)
	_, err := b.client.DescribeWorkflowExecution(t.Context(), "only in a", "")
	require.ErrorContains(t, err, "not found")
	a.finishWaiter("only in a")
	a.stop()
	b.runChain(3)

	namespace, err := b.client.WorkflowService().
		DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: Namespace})
	require.NoError(t, err)
	assert.Equal(t, 30*24*time.Hour, namespace.Config.WorkflowExecutionRetentionTtl.AsDuration())
}

func TestRetention(t *testing.T) {
	dir := t.TempDir()
	brief := start(t, Options{Dir: dir, Retention: time.Second})
	require.NoError(t, brief.execute("ended", chain, 1).Get(t.Context(), nil))
	require.Eventually(t, func() bool {
		_, err := brief.client.DescribeWorkflowExecution(t.Context(), "ended", "")
		return err != nil
	}, 2*time.Minute, 100*time.Millisecond)
	brief.stop()

	namespace, err := start(t, Options{Dir: dir, Retention: time.Hour}).client.WorkflowService().
		DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: Namespace})
	require.NoError(t, err)
	assert.Equal(t, time.Hour, namespace.Config.WorkflowExecutionRetentionTtl.AsDuration())
}

func TestMemorySurvivesTheServersConnection(t *testing.T) {
	d, err := openDatabase(t.Context(), Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, d.close()) }()
	var names int
	require.NoError(t, d.own.QueryRow("SELECT count(*) FROM namespaces WHERE name = ?", Namespace).Scan(&names))
	assert.Equal(t, 1, names, "our connection holds the same database")
}

func TestOnlyTheCertificateAdmits(t *testing.T) {
	r := start(t, Options{})
	other, err := newIdentity()
	require.NoError(t, err)
	for _, certificates := range [][]tls.Certificate{nil, other.tls.Certificates} {
		config := r.identity.config()
		config.Certificates, config.NextProtos = certificates, []string{"h2"}
		for _, port := range []int{r.ports.frontend, r.ports.history, r.ports.matching} {
			conn, err := tls.Dial("tcp", address(port), config)
			require.NoError(t, err) // in TLS 1.3, the refusal follows the handshake
			_, err = conn.Read(make([]byte, 1))
			assert.ErrorContains(t, err, "remote error: tls")
			_ = conn.Close()
		}
	}
}

func TestPortInUseIsAnError(t *testing.T) {
	taken, err := net.Listen("tcp", address(0))
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	e := *start(t, Options{}).Engine
	e.ports, err = reservePorts()
	require.NoError(t, err)
	e.ports.history = taken.Addr().(*net.TCPAddr).Port
	assert.ErrorIs(t, e.serve(), syscall.EADDRINUSE)
}

func TestRestart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data #1?%20")
	first := start(t, Options{Dir: dir, Durable: true})
	first.execute("open", waiter)
	first.stop()
	start(t, Options{Dir: dir}).finishWaiter("open")
}

// victim starts an engine in another process. Kill ends that with no warning.
func victim(tb testing.TB, dir, awaited string) (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), "ENGINE_DIR="+dir), os.Stderr
	output, err := cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	tb.Cleanup(kill)
	for lines := bufio.NewScanner(output); lines.Text() != awaited; {
		require.True(tb, lines.Scan(), "the engine ended early")
	}
	return kill
}

func (r *rig) awaitVictim() {
	var attempt int32
	require.NoError(r.tb, r.client.GetWorkflow(r.tb.Context(), "victim", "").Get(r.tb.Context(), &attempt))
	require.EqualValues(r.tb, 2, attempt)
}

func TestResumesAfterKill(t *testing.T) {
	dir := t.TempDir()
	victim(t, dir, "working")()
	start(t, Options{Dir: dir}).awaitVictim()
}

func TestFirstStartKilledHalfWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 8 {
		dir := t.TempDir()
		kill := victim(t, dir, "starting")
		time.Sleep(time.Duration(random.IntN(4<<i)) * time.Millisecond)
		kill()
		r := start(t, Options{Dir: dir})
		r.runChain(1)
		r.stop()
	}
}

func TestForeignDatabasesAreRefused(t *testing.T) {
	dir := t.TempDir()
	d, err := openDatabase(t.Context(), Options{Dir: dir})
	require.NoError(t, err)
	_, err = d.own.Exec(fmt.Sprint("PRAGMA user_version = ", schemaVersion+1))
	require.NoError(t, err)
	require.NoError(t, d.close())
	_, err = Start(t.Context(), Options{Dir: dir})
	assert.ErrorContains(t, err, "a newer Tideway wrote it")

	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), []byte("some other file"), 0o600))
	_, err = Start(t.Context(), Options{Dir: dir})
	assert.ErrorContains(t, err, "engine.db: file is not a database")
}

func TestTemporalsSchemasAreTheRecordedOnes(t *testing.T) {
	recorded := map[int]string{1: "0.11 0.1 5f52b2917ee755a3"}
	hash := sha256.New()
	for _, name := range schemaFiles {
		text, err := fs.ReadFile(schema.Assets(), name)
		require.NoError(t, err)
		hash.Write(text)
	}
	assert.Equal(t, recorded[schemaVersion], fmt.Sprintf("%s %s %.8x", sqliteschema.Version, sqliteschema.VisibilityVersion, hash.Sum(nil)),
		"Temporal's schemas have changed: raise schemaVersion, and make ensureSchema upgrade older databases")
}
