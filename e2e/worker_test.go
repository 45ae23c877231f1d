//go:build linux

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/workflows"
)

// applyToGroup is apply for pipelines whose worker group, GROUP, is named after the project.
func applyToGroup(t *testing.T, f files) *testbed.Project {
	t.Parallel()
	p := testbed.NewProject(t, shared(t).Client, nil)
	for name, content := range f {
		p.Write(files{name: strings.ReplaceAll(content, "GROUP", p.Name)})
	}
	p.Must("apply", p.Dir)
	return p
}

func TestRemoteWorker(t *testing.T) {
	p := applyToGroup(t, files{
		"project.yaml": "connections: {db: 'sqlite:x.db'}",
		"job.sh":       "#!/bin/sh\necho from the file; env | grep -c TIDEWAY_TOKEN\n",
		"q.sql":        "SELECT length(${secret:marker}) AS n",
		"p.pipeline.yaml": `
worker_group: GROUP
tasks:
  - name: a
    shell: ./job.sh || true; echo ${secret:marker}; echo >> SCRATCH/a; AWAIT go; echo n=7 > $TIDEWAY_OUTPUT
  - {name: query, needs: a, sql: {connection: db, file: q.sql}}
  - {name: poll, needs: a, wait_shell: "test ${a:n} = 7"}
  - {name: idle, needs: a, shell: 'echo nothing to do > $TIDEWAY_SKIP'}
  - name: long
    needs: [query, poll]
    shell: echo $$ > SCRATCH/pid; AWAIT never
`})
	id := p.Start("p")
	p.Waits(id, "a", "none is in contact")
	w := testbed.NewWorker(t, p.Client, []string{p.Name}, "--slots", "2").Start()
	written(t, p, "a")
	w.Signal(os.Kill)
	p.Open("go")
	w.Start()
	pid := pidIn(t, p, "pid")
	p.Reach(id, "idle", pipeline.Skipped)
	assert.Equal(t, "\n", p.Read("a"))
	assert.Equal(t, "from the file\n0\n***\n", p.Must("runs", "logs", id, "a"))

	workers := testbed.JSON[[]api.Worker](p, "workers", "list")
	listed := workers[slices.IndexFunc(workers, func(listed api.Worker) bool { return listed.ID == w.ID() })]
	assert.Equal(
		t,
		api.Worker{ID: w.ID(), Name: listed.Name, Groups: []string{p.Name}, Slots: 2, Running: 1, Live: true, LastContact: listed.LastContact},
		listed,
	)
	p.Must("runs", "cancel", id)
	assert.Equal(t, "cancelled: a=succeeded query=succeeded poll=succeeded idle=skipped long=cancelled", p.End(id).States())
	assert.False(t, alive(pid))
}

func TestSameWorkerAndDrain(t *testing.T) {
	p := applyToGroup(t, files{"p.pipeline.yaml": `
worker_group: GROUP
same_worker: true
tasks:
  - {name: write, shell: 'echo $NAME > note'}
  - {name: read, needs: write, foreach: {values: {n: {from: 1, to: 12}}}, shell: 'test "$(cat note)" = $NAME'}
  - {name: see, needs: write, foreach: {values: {n: {from: 1, to: 12}}}, timeout: 1m, wait_file: note}
`, "q.pipeline.yaml": "tasks: [{name: a, worker_group: GROUP, shell: 'echo name=$NAME > $TIDEWAY_OUTPUT'}]"})
	workers := map[string]*testbed.Worker{}
	for _, name := range []string{"one", "two"} {
		workers[name] = testbed.NewWorker(t, p.Client, []string{p.Name}, "--slots", "2")
		workers[name].Env = append(workers[name].Env, "NAME="+name)
		workers[name].Start()
	}
	assert.Equal(t, "succeeded: write=succeeded read=succeeded see=succeeded", p.End(p.Start("p")).States())

	for _, w := range workers {
		p.Must("workers", "drain", w.ID())
	}
	id := p.Start("q")
	p.Waits(id, "a", "none is in contact")
	p.Must("workers", "resume", workers["two"].ID())
	assert.Equal(t, "two", p.End(id).Task("a").Outputs["name"].String())
}

// The example keeps its SQLite file on a worker, so its runs must not be spread over two.
func TestSalesExampleOnTwoWorkers(t *testing.T) {
	t.Parallel()
	in := private(t, func(o *instance.Options) { o.Slots = 0 })
	for range 2 {
		testbed.NewWorker(t, in.Client, []string{api.DefaultGroup}).Start()
	}
	p := testbed.NewProject(t, in.Client, nil)
	p.Name = "sales"
	p.Must("apply", example(t, "sales"))
	id := p.Start("daily_sales")
	run := p.End(id)
	require.Equal(t, pipeline.Succeeded, run.State, run.Error)
	worker := func(task string) string {
		return testbed.JSON[[]api.Attempt](p, "runs", "attempts", id, task)[0].Worker
	}
	for _, task := range []string{"make_orders", "load", "aggregate", "report"} {
		assert.Equal(t, worker("create_tables"), worker(task), task)
	}
}

// The test plays a worker by hand, to ask for what a real one never would.
func TestWorkerGetsOnlyItsOwn(t *testing.T) {
	p := applyToGroup(t, files{"p.pipeline.yaml": `
tasks:
  - name: mine
    worker_group: GROUP
    shell: AWAIT go
  - name: theirs
    shell: echo ${secret:marker} >/dev/null; AWAIT go
`})
	w := testbed.NewWorker(t, p.Client, []string{p.Name}).Start()
	id := p.Start("p")
	p.Reach(id, "mine", pipeline.Running)
	p.Reach(id, "theirs", pipeline.Running)
	ctx, token := t.Context(), strings.TrimPrefix(w.Env[1], "TIDEWAY_TOKEN=")
	host := api.WorkerClient{Client: p.As(token).Client, Worker: w.ID()}
	mine, theirs := api.Ref{Run: id, Task: "mine", Attempt: 1}, api.Ref{Run: id, Task: "theirs", Attempt: 1}
	forbidden := func(_ any, err error) {
		t.Helper()
		assert.Equal(t, http.StatusForbidden, api.StatusOf(err), err)
	}

	_, err := host.Lookup(ctx, api.Lookup{Ref: mine, Subject: api.SubjectPrev})
	require.NoError(t, err)
	forbidden(host.Lookup(ctx, api.Lookup{Ref: mine, Subject: api.SubjectSecret, Name: "marker"}))
	forbidden(host.Lookup(ctx, api.Lookup{Ref: theirs, Subject: api.SubjectSecret, Name: "marker"}))
	forbidden(host.File(ctx, mine, strings.Repeat("0", 64)))
	forbidden(host.Claim(ctx, api.Claim{Dispatch: api.Dispatch{Ref: theirs}, Worker: w.ID()}))
	forbidden(host.Finish(ctx, api.Report{Ref: theirs, Outcome: api.Outcome{State: pipeline.Succeeded}}))
	forbidden(nil, host.WriteLog(ctx, api.LogPiece{Ref: theirs, Data: []byte("x")}))
	forbidden(host.PollCommands(ctx, api.WorkerStatus{Groups: []string{api.DefaultGroup}}))
	forbidden(api.WorkerClient{Client: host.Client, Worker: "stranger"}.Lookup(ctx, api.Lookup{Ref: mine, Subject: api.SubjectPrev}))
	builtIn := testbed.JSON[[]api.Attempt](p, "runs", "attempts", id, "theirs")[0].Worker
	forbidden(api.WorkerClient{Client: host.Client, Worker: builtIn}.KeptRuns(ctx, nil))

	conn, err := grpc.NewClient(strings.TrimPrefix(p.Client.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	engine, asWorker := workflowservice.NewWorkflowServiceClient(
		conn,
	), metadata.AppendToOutgoingContext(
		ctx,
		"authorization",
		"Bearer "+token,
	)
	_, err = engine.GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
	_, err = engine.RecordActivityTaskHeartbeat(asWorker, &workflowservice.RecordActivityTaskHeartbeatRequest{Namespace: "tideway"})
	assert.Equal(t, codes.InvalidArgument, status.Code(err), "the engine's own refusal keeps its code")
	_, err = engine.ListWorkflowExecutions(asWorker, &workflowservice.ListWorkflowExecutionsRequest{Namespace: "tideway"})
	assert.Equal(t, codes.PermissionDenied, status.Code(err))
	for _, queue := range []string{workflows.Queue, workflows.AlertQueue, workflows.GroupQueue("other"), workflows.WorkerQueue(builtIn)} {
		_, err = engine.PollActivityTaskQueue(
			asWorker,
			&workflowservice.PollActivityTaskQueueRequest{Namespace: "tideway", TaskQueue: &taskqueuepb.TaskQueue{Name: queue}},
		)
		assert.Equal(t, codes.PermissionDenied, status.Code(err), queue)
	}
	p.Open("go")
	assert.Equal(t, pipeline.Succeeded, p.End(id).State)
}

func TestWorkerAndClientOverTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // it has a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	dir := files{
		"cert.pem":          string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key.pem":           string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
		"x/p.pipeline.yaml": "tasks: [{name: a, shell: 'true'}]",
	}.Write(t, t.TempDir())
	s := testbed.NewServer(t, dir+"/x", "--slots", "0", "--tls-cert", dir+"/cert.pem", "--tls-key", dir+"/key.pem").Start()
	require.True(t, strings.HasPrefix(s.URL, "https://"))
	env := []string{"SSL_CERT_FILE=" + dir + "/cert.pem", "TIDEWAY_SERVER=" + s.URL, "TIDEWAY_TOKEN=" + testbed.Token}
	data := t.TempDir()
	testbed.NewProcess(t).Spawn(testbed.Command(t, "worker", "--data", data), env...)
	command := testbed.Command(t, "start", "x/p", "--wait")
	command.Env = env
	result := testbed.Finish(t, command)
	assert.Zero(t, result.Status, result.Err)
}

func TestAWorkerThatComesLaterFindsWork(t *testing.T) {
	t.Parallel()
	in := private(t, func(o *instance.Options) { o.Slots = 16 })
	tasks := "tasks:\n"
	for i := range 20 {
		tasks += fmt.Sprintf("- {name: t%d, shell: 'echo >> SCRATCH/begun; AWAIT go'}\n", i)
	}
	p := testbed.Apply(t, in.Client, files{"p.pipeline.yaml": tasks})
	id := p.Start("p")
	begun := func(n int) {
		testbed.Eventually(t, func() (bool, string) { return len(p.Read("begun")) == n, fmt.Sprint("not ", n, " tasks have begun") })
	}
	begun(16)
	testbed.NewWorker(t, in.Client, []string{api.DefaultGroup}).Start()
	begun(20)
	p.Open("go")
	require.Equal(t, pipeline.Succeeded, p.End(id).State)
}
