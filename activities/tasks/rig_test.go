package tasks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// patience is far longer than anything should take, so that only a hang reaches it.
const patience = 5 * time.Minute

// rig is a real worker and a project on disk, with a Server that keeps all in memory.
type rig struct {
	t        *testing.T
	root     string
	dir      string
	runner   *activities.Runner
	halt     func()
	commands chan api.WorkerCommand
	project  *pipeline.Project

	// These are set before the worker is restarted.
	grace  time.Duration
	maxLog int64

	// These are set before a task starts.
	settings string // project.yaml
	secrets  map[string]string
	launch   pipeline.Values
	uploads  map[string]string
	history  []pipeline.Values
	dryRun   bool
	outages  int // how many downloads break off

	mu       sync.Mutex
	attempts map[api.Ref]*trial
	commits  map[string]string
	results  map[string]pipeline.Result
}

// trial is one attempt, as the server would know it.
type trial struct {
	api.Outcome
	rig  *rig
	ref  api.Ref
	spec api.Spec
	done chan struct{}

	// Guarded by rig.mu.
	log          []byte
	remote, link string
	claimed      bool
	ended        bool
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{
		t: t, root: t.TempDir(), dir: t.TempDir(), commands: make(chan api.WorkerCommand, 64), secrets: map[string]string{},
		attempts: map[api.Ref]*trial{}, commits: map[string]string{}, results: map[string]pipeline.Result{},
	}
	r.startWorker()
	t.Cleanup(func() {
		r.halt()
		r.loseAttempts() // which ends any process that a failed test has left
	})
	return r
}

// forgetfulServer knows of no open attempt, and has no commands.
type forgetfulServer struct{ *rig }

func (forgetfulServer) PollCommands(ctx context.Context, status api.WorkerStatus) ([]api.WorkerCommand, error) {
	if !status.Returning {
		<-ctx.Done()
	}
	return nil, ctx.Err()
}

// loseAttempts ends the processes of a stopped worker, and removes its attempts' folders.
func (r *rig) loseAttempts() {
	r.startWorkerFor(forgetfulServer{r})
	r.halt()
}

func (r *rig) startWorker() { r.startWorkerFor(r) }

func (r *rig) startWorkerFor(server activities.Server) {
	ctx, cancel := context.WithCancel(context.Background())
	runner, err := activities.StartRunner(ctx, activities.RunnerOptions{
		Server: server, TaskTypes: Registry(), Status: api.WorkerStatus{Worker: "w"}, Dir: r.dir,
		Grace: cmp.Or(r.grace, 10*time.Second), MaxLog: r.maxLog, PruneInterval: time.Hour,
		ReserveSlots: func(string, int) {}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(r.t, err)
	r.runner, r.halt = runner, func() { cancel(); runner.Wait() }
}

func (r *rig) restartWorker() {
	r.halt()
	r.startWorker()
}

func (r *rig) write(name, content string) string {
	r.t.Helper()
	name = filepath.Join(r.root, name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(r.t, os.WriteFile(name, []byte(content), 0o755))
	return name
}

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.root, name)) // a missing file is empty
	return string(data)
}

// connect gives the project connections, from pairs of a name and a URL.
func (r *rig) connect(pairs ...string) {
	r.settings += "connections:\n"
	for i := 0; i < len(pairs); i += 2 {
		r.settings += "  " + pairs[i] + ": " + quoted(pairs[i+1]) + "\n"
	}
}

func quoted(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return string(data)
}

// validate loads a pipeline of one task, whose fields are given as YAML.
func (r *rig) validate(fields string) pipeline.Diagnostics {
	r.write("project.yaml", "name: shop\n"+r.settings)
	source := "params:\n  region: eu\n"
	for name := range r.launch {
		source += "  " + name + ": null\n"
	}
	r.write("p.pipeline.yaml", source+"tasks:\n  - name: a\n    "+strings.ReplaceAll(strings.TrimSpace(fields), "\n", "\n    ")+"\n")
	return r.load()
}

func (r *rig) load() (diagnostics pipeline.Diagnostics) {
	project, diagnostics := pipeline.Load(os.DirFS(r.root), pipeline.LoadOptions{Kinds: Registry().Kinds(), Name: "shop", Now: time.Now()})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.project = project
	return diagnostics
}

var runTime = time.Date(2027, 3, 1, 2, 0, 0, 0, time.UTC)

// prepare makes the first attempt at a new task, which nothing has started.
func (r *rig) prepare(fields string) *trial {
	r.t.Helper()
	diagnostics := r.validate(fields)
	require.False(r.t, diagnostics.HasErrors(), diagnostics.Error())
	return r.prepareTask(r.project.Pipelines[0], r.project.Pipelines[0].Tasks[0])
}

func (r *rig) prepareTask(p *pipeline.Pipeline, task *pipeline.Task) *trial {
	r.mu.Lock()
	defer r.mu.Unlock()
	params := pipeline.Values{}
	maps.Copy(params, p.Params)
	maps.Copy(params, task.Params)
	ref := api.Ref{Run: "run", Task: task.Name, Item: len(r.attempts), Attempt: 1}
	return r.admit(ref, api.Spec{
		Task: task, Root: r.root, Folder: path.Dir(p.File), Memo: map[string]string{}, SealKeys: [][]byte{make([]byte, 32)},
		Environment: r.project.Settings.Environments[cmp.Or(task.Environment, p.Environment)],
		Inputs: pipeline.Inputs{
			RunID: ref.Run, Project: r.project.Name, Pipeline: p.Name, Task: task.Name, Date: calendar.DateOf(runTime), Time: runTime,
			Params: params, Launch: r.launch, DryRun: r.dryRun,
		},
	})
}

func (r *rig) admit(ref api.Ref, spec api.Spec) *trial {
	spec.Inputs.Attempt, spec.Started = ref.Attempt, time.Now()
	r.attempts[ref] = &trial{rig: r, ref: ref, spec: spec, done: make(chan struct{})}
	return r.attempts[ref]
}

func (r *rig) start(fields string) *trial { r.t.Helper(); return r.prepare(fields).start() }
func (r *rig) run(fields string) *trial   { r.t.Helper(); return r.start(fields).wait() }

func (a *trial) start() *trial {
	a.rig.commands <- api.WorkerCommand{Ref: a.ref}
	return a
}

func (a *trial) wait() *trial {
	a.rig.t.Helper()
	select {
	case <-a.done:
	case <-time.After(patience):
		a.rig.t.Fatalf("the attempt did not end; its log is:\n%s", a.logged())
	}
	return a
}

// retry runs the task's next attempt.
func (a *trial) retry() *trial {
	a.rig.mu.Lock()
	ref := a.ref
	ref.Attempt++
	next := a.rig.admit(ref, a.spec)
	a.rig.mu.Unlock()
	return next.start()
}

func (a *trial) cancel() *trial {
	a.rig.t.Helper()
	a.rig.commands <- api.WorkerCommand{Ref: a.ref, Stop: true}
	return a.wait()
}

// poll asks once whether a wait is over, and gives what it waits for if not.
func (a *trial) poll() string {
	a.rig.t.Helper()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(a.rig.runner.Logger))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivity(a.rig.runner.PollAttempt)
	if _, err := env.ExecuteActivity(a.rig.runner.PollAttempt, api.Dispatch{Ref: a.ref}); err != nil {
		var waiting *temporal.ApplicationError
		require.ErrorAs(a.rig.t, err, &waiting)
		require.Equal(a.rig.t, "NotYet", waiting.Type(), err)
		return a.spec.WaitingFor
	}
	return ""
}

func (a *trial) logged() string {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	return string(a.log)
}

// until waits for something that the attempt should bring about before it ends.
func (a *trial) until(what string, holds func() bool) *trial {
	a.rig.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		select {
		case <-a.done:
			require.True(a.rig.t, holds(), "it ended before %s: %s\n%s", what, a.Error, a.logged())
		default:
			require.True(a.rig.t, time.Now().Before(deadline), "gave up waiting for %s\n%s", what, a.logged())
		}
	}
	return a
}

func (a *trial) untilLogged(text string) *trial {
	a.rig.t.Helper()
	return a.until("it logged "+text, func() bool { return strings.Contains(a.logged(), text) })
}

// succeeds checks the outcome and, given as JSON, some of the outputs.
func (a *trial) succeeds(outputs ...string) *trial {
	t := a.rig.t
	t.Helper()
	require.Equal(t, pipeline.Succeeded, a.State, "%s\n%s", a.Error, a.logged())
	for _, want := range outputs {
		var wanted pipeline.Values
		require.NoError(t, json.Unmarshal([]byte(want), &wanted))
		for key, value := range wanted {
			require.Contains(t, a.Outputs, key)
			require.Equal(t, value, a.Outputs[key].Plain(), key)
		}
	}
	return a
}

func (a *trial) fails(says ...string) *trial {
	a.rig.t.Helper()
	require.Equal(a.rig.t, pipeline.Failed, a.State, "%s\n%s", a.Error, a.logged())
	for _, text := range says {
		require.Contains(a.rig.t, a.Error, text)
	}
	return a
}

// hides checks that text is in nothing that left the worker.
func (a *trial) hides(text string) *trial {
	a.rig.t.Helper()
	outcome := a.Outcome
	outcome.Secrets = nil
	data, err := json.Marshal(outcome)
	require.NoError(a.rig.t, err)
	require.NotContains(a.rig.t, string(data)+a.logged()+a.spec.WaitingFor, text)
	return a
}

// flows checks the datasets in the evidence, each given as its namespace, a space and its name.
func (a *trial) flows(reads, writes []string) *trial {
	a.rig.t.Helper()
	require.NotNil(a.rig.t, a.Evidence)
	inputs, outputs := a.Evidence.Reads, a.Evidence.Writes
	for _, script := range a.Evidence.Scripts {
		read := sqlparse.Analyze(script.SQL, script.Dialect, nil)
		for _, name := range read.Inputs {
			inputs = append(inputs, script.Place.Table(name))
		}
		for _, name := range read.Outputs {
			outputs = append(outputs, script.Place.Table(name))
		}
	}
	names := func(datasets []lineage.Dataset) (all []string) {
		for _, d := range datasets {
			all = append(all, d.Namespace+" "+d.Name)
		}
		return all
	}
	require.ElementsMatch(a.rig.t, reads, names(inputs), "reads")
	require.ElementsMatch(a.rig.t, writes, names(outputs), "writes")
	return a
}

func (r *rig) PollCommands(ctx context.Context, status api.WorkerStatus) (commands []api.WorkerCommand, err error) {
	if !status.Returning {
		select {
		case command := <-r.commands:
			return []api.WorkerCommand{command}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref, a := range r.attempts {
		if a.claimed && !a.ended {
			commands = append(commands, api.WorkerCommand{Ref: ref})
		}
	}
	return commands, nil
}

func (r *rig) Claim(_ context.Context, claim api.Claim) (api.Grant, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[claim.Ref]
	if a.ended {
		return api.Grant{Status: api.Status{State: a.State}}, nil
	}
	spec := a.spec
	spec.Memo, spec.Resumed = maps.Clone(spec.Memo), a.claimed
	a.claimed = claim.Worker != "" // a poll belongs to no worker
	return api.Grant{Spec: &spec}, nil
}

func (r *rig) Lookup(_ context.Context, ask api.Lookup) (found api.Found, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ok := true
	switch settings := r.project.Settings; ask.Subject {
	case api.SubjectSecret:
		found.Secret, ok = r.secrets[ask.Name]
	case api.SubjectConnection:
		found.Connection, ok = settings.Connections[ask.Name]
	case api.SubjectRepository:
		found.Repository, found.Pin = settings.Repositories[ask.Name], r.commits[ask.Name]
	case api.SubjectUpload:
		_, ok = r.uploads[ask.Name]
		found.Pin = files.Digest([]byte(r.uploads[ask.Name]))
	case api.SubjectHistory:
		found.History = r.history
	case api.SubjectTask:
		if result, ok := r.results[ask.Name]; ok {
			found.Task = &result
		}
	}
	if !ok {
		return api.Found{}, api.NotFound("there is no %s %q", ask.Subject, ask.Name)
	}
	return found, nil
}

func (r *rig) File(_ context.Context, _ api.Ref, digest string) (io.ReadCloser, error) {
	for _, content := range r.uploads {
		if files.Digest([]byte(content)) != digest {
			continue
		} else if r.outages--; r.outages >= 0 {
			return io.NopCloser(io.MultiReader(strings.NewReader(content[:1]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
		}
		return io.NopCloser(strings.NewReader(content)), nil
	}
	return nil, api.NotFound("there is no file %s", digest)
}

func (r *rig) WriteLog(_ context.Context, piece api.LogPiece) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[piece.Ref]
	a.log = append(bytes.Clone(a.log[:piece.Offset]), piece.Data...)
	return nil
}

func (r *rig) Note(_ context.Context, note api.Note) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[note.Ref]
	a.remote, a.link, a.spec.WaitingFor = cmp.Or(note.Remote, a.remote), cmp.Or(note.Link, a.link), cmp.Or(note.WaitingFor, a.spec.WaitingFor)
	maps.Copy(a.spec.Memo, note.Memo)
	for name, commit := range note.Commits {
		r.commits[name] = cmp.Or(r.commits[name], commit)
	}
	return nil
}

func (r *rig) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	if ctx.Err() != nil {
		return api.Status{}, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[report.Ref]
	if !a.ended {
		a.Outcome, a.ended = report.Outcome, true
		r.results[a.ref.Task] = pipeline.Result{State: a.State, Outputs: a.Outputs, Secrets: a.Secrets}
		close(a.done)
	}
	return api.Status{State: a.State}, nil
}

func (*rig) KeptRuns(_ context.Context, runs []string) ([]string, error) { return runs, nil }

func (*rig) LiveRuns(_ context.Context, runs []string) ([]string, error) { return runs, nil }
