package pipetest

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	sdk "go.temporal.io/sdk/worker"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const actor = "test"

// Result is how a test went.
type Result struct {
	File string `json:"file"`
	Name string `json:"name"`
	// Differences between what was expected and what happened. With none, the test has passed.
	Differences []string `json:"differences"`
	Seconds     float64  `json:"seconds"`
}

// Run runs a test on a database of its own. An error means that it could not be run.
func (c Case) Run(ctx context.Context) (result Result, err error) {
	began := time.Now()
	dir, err := os.MkdirTemp("", "tideway-test-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := models.OpenSQLite(ctx, filepath.Join(dir, "tideway.db"), false)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	quiet := slog.New(slog.DiscardHandler)
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(quiet))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(24 * time.Hour).SetWorkerOptions(sdk.Options{DeadlockDetectionTimeout: time.Minute})
	service, err := control.New(control.Options{
		TaskTypes: tasks.Registry(),
		Store:     store, Temporal: engine{env: env}, Logs: files.Logs{Dir: filepath.Join(dir, "logs")}, Keys: []string{actor},
		Secret: projects.SecretFromEnvironment, Now: env.Now, HistoryLimit: math.MaxInt32, Logger: quiet,
	})
	if err != nil {
		return result, err
	}
	defer service.Close()
	h := &harness{
		Control:  service.ForWorkflows(),
		c:        c,
		service:  service,
		env:      env,
		running:  map[api.Ref]plannedAttempt{},
		rendered: map[string]string{},
		matched:  map[string]bool{},
	}

	id, err := h.start(ctx, store)
	if err != nil {
		return result, err
	}
	if c.test.hasTables() {
		h.tables = &tableStore{c: &c, scratch: dir, address: func(name string) (*url.URL, error) { return h.address(ctx, id, name) }}
	}
	result.Differences, err = h.play(ctx, id, filepath.Join(dir, "worker"), quiet)
	result.File, result.Name, result.Seconds = c.File, c.Name, time.Since(began).Seconds()
	return result, err
}

// engine passes wakes on to the test's workflow.
type engine struct {
	txn.NoEngine
	env *testsuite.TestWorkflowEnvironment
}

func (e engine) SignalWorkflow(_ context.Context, _, _, signal string, value any) error {
	e.env.SignalWorkflow(signal, value)
	return nil
}

// play takes the run to its end, and lists the differences.
func (h *harness) play(ctx context.Context, id, workerDir string, logger *slog.Logger) (found []string, err error) {
	if h.tables != nil {
		if err := h.tables.reset(ctx); err != nil {
			return []string{"before the test: " + err.Error()}, nil
		}
		defer func() { err = errors.Join(err, h.tables.finish(context.WithoutCancel(ctx))) }()
	}
	if err := h.runWorkflow(ctx, id, workerDir, logger); err != nil {
		return nil, err
	}
	if h.tables != nil && h.tables.failure != nil {
		return []string{"given: " + h.tables.failure.Error()}, nil
	}
	return h.compare(ctx, id)
}

// address renders a connection as the run's tasks would.
func (h *harness) address(ctx context.Context, id, connection string) (*url.URL, error) {
	tx := h.service.DB.Read(ctx)
	task, err := h.service.Runs.FindTask(tx, api.Ref{Run: id, Task: h.c.pipeline.Tasks[0].Name})
	if err != nil {
		return nil, err
	}
	source := activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		return h.service.Projects.Lookup(tx, h.c.project.Name, subject, name)
	})
	scope := pipeline.NewScope(task.Inputs(h.c.project.Settings), source, func(string) {})
	return scope.Connection(pipeline.ConnectionName(connection))
}

// start sets the clock to the run's time, and accepts the run.
func (h *harness) start(ctx context.Context, store *models.Store) (id string, err error) {
	c := h.c
	clock, err := c.pipeline.Clock(c.project.Settings)
	if err != nil {
		return "", err
	}
	moment := clock.Moment(c.test.launch(), time.Now())
	h.env.SetStartTime(moment.Time)
	project := &pipeline.Project{Name: c.project.Name, Settings: c.project.Settings, Pipelines: []*pipeline.Pipeline{c.pipeline}}
	for _, t := range c.pipeline.Tasks {
		t.Pool = "" // a limit across runs, of which there is only one
	}
	if err := h.service.Publish.ApplyInPlace(ctx, actor, c.root, project); err != nil {
		return "", err
	}
	run, err := h.service.Runs.Start(ctx, actor, project.Name, c.pipeline.Name, "", api.Start{Launch: c.test.launch()})
	if err != nil {
		return "", err
	} else if c.test.Prev == nil {
		return run.ID, nil
	}
	return run.ID, store.Write(ctx, func(tx *models.Tx) error {
		prev, err := tx.Run(run.ID)
		if err != nil {
			return err
		}
		prev.Seq, prev.ID, prev.State, prev.Outputs, prev.Partial = 0, "prev", pipeline.Succeeded, typed(c.test.Prev), false
		prev.Date, prev.Time = moment.Date.AddDays(-1).String(), models.At(moment.Time.AddDate(0, 0, -1))
		prev.Ended = prev.Time
		return models.Put(tx, prev)
	})
}

// runWorkflow runs the interpreter to its end, with a worker if any task is to be executed.
func (h *harness) runWorkflow(ctx context.Context, id, workerDir string, logger *slog.Logger) error {
	h.env.RegisterActivity(h)
	if slices.ContainsFunc(h.c.pipeline.Tasks, func(t *pipeline.Task) bool { return h.c.test.executes(t.Name) }) {
		working, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		runner, err := activities.StartRunner(working, activities.RunnerOptions{
			TaskTypes: h.service.TaskTypes,
			Server:    testServer{h.service.Runs.Server(), h.c.project.ProfileConnections[testProfile], h.tables},
			Status:    api.WorkerStatus{Worker: actor, Groups: []string{api.DefaultGroup}}, Dir: workerDir,
			Grace: 10 * time.Second, PruneInterval: time.Hour, ReserveSlots: func(string, int) {}, Logger: logger, WatchToEnd: true,
		})
		if err != nil {
			return err
		}
		defer func() { stop(); runner.Wait() }()
		h.runner = runner
		h.env.RegisterActivityWithOptions(runner.RunAttempts, activity.RegisterOptions{Name: workflows.OfferActivity})
	}
	defer context.AfterFunc(ctx, func() {
		h.env.SignalWorkflow(workflows.Steer, api.Command{Action: api.Cancel, Actor: actor, Key: actor})
	})()
	h.env.ExecuteWorkflow(workflows.RunPipeline, id)
	return errors.Join(h.env.GetWorkflowError(), ctx.Err())
}
