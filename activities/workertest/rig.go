// Package workertest runs tasks for tests: on a real worker, with a server that keeps all in memory.
package workertest

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Timeout is far longer than anything should take, so that only a hang reaches it.
const Timeout = 5 * time.Minute

// Rig is a real worker and a project on disk, with a Server that keeps all in memory.
type Rig struct {
	T *testing.T
	// Root is the project's folder, and Dir the worker's.
	Root, Dir string
	Project   *pipeline.Project
	// StopWorker stops the worker, and leaves its processes running.
	StopWorker func()

	types    activities.Registry
	runner   *activities.Runner
	commands chan api.WorkerCommand

	// These are set before the worker is restarted.
	Grace  time.Duration
	MaxLog int64

	// These are set before a task starts.
	Settings string // project.yaml
	Secrets  map[string]string
	Launch   pipeline.Values
	Uploads  map[string]string
	History  []pipeline.Values
	// Overwritten is what a retry is told that others have written.
	Overwritten []string
	DryRun      bool
	Outages     int // how many downloads break off

	mu       sync.Mutex
	attempts map[api.Ref]*Attempt
	Commits  map[string]string
	results  map[string]pipeline.Result
}

// NewRig starts a worker for some task types, until the test ends.
func NewRig(t *testing.T, types activities.Registry) *Rig {
	t.Helper()
	r := &Rig{
		T: t, types: types, Root: t.TempDir(), Dir: t.TempDir(), commands: make(chan api.WorkerCommand, 64), Secrets: map[string]string{},
		attempts: map[api.Ref]*Attempt{}, Commits: map[string]string{}, results: map[string]pipeline.Result{},
	}
	r.StartWorker()
	t.Cleanup(func() {
		r.StopWorker()
		r.LoseAttempts() // which ends any process that a failed test has left
	})
	return r
}

// LoseAttempts ends the processes of a stopped worker, and removes its attempts' folders.
func (r *Rig) LoseAttempts() {
	r.startWorkerFor(forgetfulServer{r})
	r.StopWorker()
}

func (r *Rig) StartWorker() { r.startWorkerFor(r) }

func (r *Rig) startWorkerFor(server activities.Server) {
	ctx, cancel := context.WithCancel(context.Background())
	runner, err := activities.StartRunner(ctx, activities.RunnerOptions{
		Server: server, TaskTypes: r.types, Status: api.WorkerStatus{Worker: "w"}, Dir: r.Dir,
		Grace: cmp.Or(r.Grace, 10*time.Second), MaxLog: r.MaxLog, PruneInterval: time.Hour,
		ReserveSlots: func(string, int) {}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(r.T, err)
	r.runner, r.StopWorker = runner, func() { cancel(); runner.Wait() }
}

func (r *Rig) RestartWorker() {
	r.StopWorker()
	r.StartWorker()
}

func (r *Rig) Write(name, content string) string {
	r.T.Helper()
	name = filepath.Join(r.Root, name)
	require.NoError(r.T, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(r.T, os.WriteFile(name, []byte(content), 0o755))
	return name
}

func (r *Rig) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Root, name)) // a missing file is empty
	return string(data)
}

// Connect gives the project connections, from pairs of a name and a URL.
func (r *Rig) Connect(pairs ...string) {
	r.Settings += "connections:\n"
	for i := 0; i < len(pairs); i += 2 {
		r.Settings += "  " + pairs[i] + ": " + Quoted(pairs[i+1]) + "\n"
	}
}

// Validate loads a pipeline of one task, whose fields are given as YAML.
func (r *Rig) Validate(fields string) pipeline.Diagnostics {
	r.Write("project.yaml", "name: shop\n"+r.Settings)
	source := "params:\n  region: eu\n"
	for name := range r.Launch {
		source += "  " + name + ": null\n"
	}
	r.Write("p.pipeline.yaml", source+"tasks:\n  - name: a\n    "+strings.ReplaceAll(strings.TrimSpace(fields), "\n", "\n    ")+"\n")
	return r.Load()
}

func (r *Rig) Load() (diagnostics pipeline.Diagnostics) {
	project, diagnostics := pipeline.Load(os.DirFS(r.Root), pipeline.LoadOptions{Kinds: r.types.Kinds(), Name: "shop", Now: time.Now()})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Project = project
	return diagnostics
}

var RunTime = time.Date(2027, 3, 1, 2, 0, 0, 0, time.UTC)

// Prepare makes the first attempt at a new task, which nothing has started.
func (r *Rig) Prepare(fields string) *Attempt {
	r.T.Helper()
	diagnostics := r.Validate(fields)
	require.False(r.T, diagnostics.HasErrors(), diagnostics.Error())
	return r.PrepareTask(r.Project.Pipelines[0], r.Project.Pipelines[0].Tasks[0])
}

func (r *Rig) PrepareTask(p *pipeline.Pipeline, task *pipeline.Task) *Attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	params := pipeline.Values{}
	maps.Copy(params, p.Params)
	maps.Copy(params, task.Params)
	ref := api.Ref{Run: "run", Task: task.Name, Item: len(r.attempts), Attempt: 1}
	return r.admit(ref, api.Spec{
		Task: task, Root: r.Root, Folder: path.Dir(p.File), Memo: map[string]string{}, SealKeys: [][]byte{make([]byte, 32)},
		Environment: r.Project.Settings.Environments[cmp.Or(task.Environment, p.Environment)],
		Inputs: pipeline.Inputs{
			Types: derive.Overlay(p.ParamTypes, task.ParamTypes),
			RunID: ref.Run, Project: r.Project.Name, Pipeline: p.Name, Task: task.Name, Date: calendar.DateOf(RunTime), Time: RunTime,
			Params: params, Launch: r.Launch, DryRun: r.DryRun,
		},
	})
}

func (r *Rig) admit(ref api.Ref, spec api.Spec) *Attempt {
	spec.Inputs.Attempt, spec.Started = ref.Attempt, time.Now()
	r.attempts[ref] = &Attempt{rig: r, Ref: ref, Spec: spec, done: make(chan struct{})}
	return r.attempts[ref]
}

func (r *Rig) Start(fields string) *Attempt { r.T.Helper(); return r.Prepare(fields).Start() }
func (r *Rig) Run(fields string) *Attempt   { r.T.Helper(); return r.Start(fields).Wait() }
