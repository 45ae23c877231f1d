// Package worker registers Tideway's workflows and activities with Temporal,
// and polls for them. It is exported for the binary's own use and is not an API.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/workflows"
)

// Options configure the workers of a server.
type Options struct {
	Client client.Client
	Books  workflows.Books
	Host   activities.Host
	// Dir is the task worker's private folder, as an absolute path.
	Dir string
	// Slots is how many tasks run at once. With none, only workflows run here.
	Slots int
	// Grace is how long a process has between TERM and KILL.
	Grace time.Duration
	// PruneInterval is how often the folders of pruned runs are removed.
	PruneInterval time.Duration
	Logger        *slog.Logger
}

// Worker runs workflows, their bookkeeping, and the tasks of the default group.
type Worker struct {
	pollers []sdk.Worker
	runner  *activities.Runner
	leave   context.CancelFunc
}

// Start begins polling.
func Start(o Options) (*Worker, error) {
	ctx, leave := context.WithCancel(context.Background())
	w := &Worker{leave: leave}
	if err := w.start(ctx, o); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

func (w *Worker) start(ctx context.Context, o Options) error {
	slots := newSlots(o.Slots)
	tuner, err := slots.tuner()
	if err != nil {
		return err
	}
	eager := max(o.Slots, 1)
	main := sdk.New(o.Client, workflows.Queue, sdk.Options{
		Tuner:                   tuner,
		LocalActivityWorkerOnly: o.Slots == 0,
		DisableEagerActivities:  o.Slots == 0,
		// After a crash, this is how long a run waits for the worker that had it cached.
		StickyScheduleToStartTimeout:                time.Second,
		MaxHeartbeatThrottleInterval:                time.Second,
		MaxEagerActivityReservationsPerWorkflowTask: &eager,
		// The default of one second takes a busy machine for a deadlock.
		DeadlockDetectionTimeout: 30 * time.Second,
	})
	RegisterWorkflows(main)
	main.RegisterActivity(o.Books)
	books := sdk.New(o.Client, workflows.BooksQueue, activitiesOnly(16))
	books.RegisterActivity(o.Books)
	pollers := []sdk.Worker{main, books}

	if o.Slots > 0 {
		id, err := identity(o.Dir)
		if err != nil {
			return err
		}
		name, _ := os.Hostname() // only a label
		w.runner, err = activities.StartRunner(ctx, activities.RunnerOptions{
			Host: o.Host, Dir: o.Dir, Grace: o.Grace, PruneInterval: o.PruneInterval, Logger: o.Logger,
			Hello:    api.Hello{Worker: id, Name: name, Groups: []string{api.DefaultGroup}, Slots: o.Slots},
			OwnQueue: workflows.WorkerQueue(id), Overdraw: slots.add,
		})
		if err != nil {
			return err
		}
		// What comes on its own queue is already running, so it needs no slot.
		own := sdk.New(o.Client, workflows.WorkerQueue(id), activitiesOnly(100_000))
		for _, poller := range []sdk.Worker{main, own} {
			poller.RegisterActivityWithOptions(w.runner.RunAttempt, activity.RegisterOptions{Name: workflows.AttemptActivity})
			poller.RegisterActivityWithOptions(w.runner.PollAttempt, activity.RegisterOptions{Name: workflows.PollActivity})
		}
		pollers = append(pollers, own)
	}
	for _, poller := range pollers {
		if err := poller.Start(); err != nil {
			return err
		}
		w.pollers = append(w.pollers, poller)
	}
	return nil
}

// RegisterWorkflows adds every workflow.
func RegisterWorkflows(registry sdk.WorkflowRegistry) {
	registry.RegisterWorkflow(workflows.RunPipeline)
	registry.RegisterWorkflow(workflows.KeepSchedule)
	registry.RegisterWorkflow(workflows.RunBackfill)
	registry.RegisterWorkflow(workflows.DeliverAlert)
}

func activitiesOnly(slots int) sdk.Options {
	return sdk.Options{
		DisableWorkflowWorker:              true,
		MaxConcurrentActivityExecutionSize: slots,
		MaxHeartbeatThrottleInterval:       time.Second,
	}
}

// Stop ends polling. Processes carry on, and the next start attaches to them.
func (w *Worker) Stop() {
	for _, poller := range w.pollers {
		poller.Stop()
	}
	w.leave()
	if w.runner != nil {
		w.runner.Wait()
	}
}

// identity is the id under which the worker claims attempts. It is kept with
// their folders, so that whoever has those can take the attempts up again.
func identity(dir string) (string, error) {
	path := filepath.Join(dir, "id")
	id, err := os.ReadFile(path)
	if len(id) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	fresh := strings.ToLower(rand.Text()[:12])
	return fresh, os.WriteFile(path, []byte(fresh), 0o600)
}
