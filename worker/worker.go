// Package worker registers Tideway's workflows and activities with Temporal,
// and polls for them. It is exported for the binary's own use and is not an API.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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

// Options configure a worker.
type Options struct {
	Client client.Client
	// Control makes it a server's worker, which also runs the workflows.
	Control workflows.Control
	Server  activities.Server
	// TaskTypes are the types of task that it can run.
	TaskTypes activities.Registry
	// Dir is the task worker's private folder, as an absolute path.
	Dir    string
	Groups []string
	// Slots is how many tasks of each group run at once. With none, only workflows run here.
	Slots int
	// Grace is how long a process has between TERM and KILL, and how long its background work may outlast it.
	Grace time.Duration
	// MaxLog is the most that is kept of an attempt's log; 0 is the default.
	MaxLog int64
	// Reserved are the server's own files and folders, which no SQLite connection may name.
	Reserved []string
	// PruneInterval is how often the folders of pruned runs are removed.
	PruneInterval time.Duration
	Logger        *slog.Logger
}

// Worker runs the tasks of some groups and, in a server, the workflows and their bookkeeping.
type Worker struct {
	pollers []sdk.Worker
	runner  *activities.Runner
	cancel  context.CancelFunc
	failed  chan error
}

// Otherwise the SDK hashes the whole binary at each start, which is most of a short run's time.
func init() { sdk.SetBinaryChecksum(fmt.Sprint("tideway-workflows-", workflows.Version)) }

// Start begins polling.
func Start(o Options) (*Worker, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{cancel: cancel, failed: make(chan error, 1)}
	if err := w.start(ctx, o); err != nil {
		w.Stop()
		return nil, err
	}
	return w, nil
}

// Failed tells of an error after which the worker no longer polls.
func (w *Worker) Failed() <-chan error { return w.failed }

func (w *Worker) start(ctx context.Context, o Options) error {
	// Each group has slots of its own, since an idle poll holds one.
	var pollers []sdk.Worker
	groupSlots := map[string]*slots{}
	for _, group := range o.Groups {
		slots := newSlots(o.Slots)
		poller, err := w.groupPoller(o, group, slots)
		if err != nil {
			return err
		}
		pollers = append(pollers, poller)
		groupSlots[group] = slots
	}
	if o.Slots > 0 {
		status, err := Status(o)
		if err != nil {
			return fmt.Errorf("read the worker's id: %w", err)
		}
		w.runner, err = activities.StartRunner(ctx, activities.RunnerOptions{
			Server: o.Server, TaskTypes: o.TaskTypes, Dir: o.Dir, Grace: o.Grace, PruneInterval: o.PruneInterval, Logger: o.Logger,
			Status: status, OwnQueue: workflows.WorkerQueue(status.Worker), MaxLog: o.MaxLog, Reserved: o.Reserved,
			ReserveSlots: func(group string, count int) {
				if slots := groupSlots[group]; slots != nil { // it may have been restarted without that group
					slots.add(count)
				}
			},
		})
		if err != nil {
			return err
		}
		// What comes on its own queue waits for its slot in the runner.
		pollers = append(pollers, sdk.New(o.Client, w.runner.OwnQueue, w.activitiesOnly(100_000)))
		for _, poller := range pollers {
			poller.RegisterActivityWithOptions(w.runner.RunAttempts, activity.RegisterOptions{Name: workflows.OfferActivity})
		}
	}
	if o.Control != nil {
		alerts := sdk.New(o.Client, workflows.AlertQueue, w.activitiesOnly(16))
		alerts.RegisterActivity(o.Control)
		pollers = append(pollers, alerts)
	}
	for _, poller := range pollers {
		if err := poller.Start(); err != nil {
			return fmt.Errorf("start polling the engine: %w", err)
		}
		w.pollers = append(w.pollers, poller)
	}
	return nil
}

// groupPoller polls for a group's tasks. A server's default group shares its queue with the workflows.
func (w *Worker) groupPoller(o Options, group string, slots *slots) (_ sdk.Worker, err error) {
	options := w.activitiesOnly(0)
	options.Tuner, err = slots.tuner()
	if err != nil {
		return nil, err
	}
	if o.Control == nil || group != api.DefaultGroup {
		options.MaxConcurrentActivityTaskPollers = min(max(o.Slots/2, 2), 8) // each task costs a round trip
		return sdk.New(o.Client, workflows.GroupQueue(group), options), nil
	}
	options.DisableWorkflowWorker = false
	options.LocalActivityWorkerOnly = o.Slots == 0
	options.DisableEagerActivities = o.Slots == 0
	options.MaxEagerActivityReservationsPerWorkflowTask = new(max(o.Slots, 1))
	// After a crash, this is how long a run waits for the worker that had it cached.
	options.StickyScheduleToStartTimeout = time.Second
	// The default of one second takes a busy machine for a deadlock.
	options.DeadlockDetectionTimeout = 30 * time.Second
	poller := sdk.New(o.Client, workflows.Queue, options)
	RegisterWorkflows(poller)
	poller.RegisterActivity(o.Control)
	return poller, nil
}

// RegisterWorkflows adds every workflow.
func RegisterWorkflows(registry sdk.WorkflowRegistry) {
	registry.RegisterWorkflow(workflows.RunPipeline)
	registry.RegisterWorkflow(workflows.KeepSchedule)
	registry.RegisterWorkflow(workflows.RunBackfill)
	registry.RegisterWorkflow(workflows.RunRepair)
	registry.RegisterWorkflow(workflows.RecordLineage)
	registry.RegisterWorkflow(workflows.DeliverAlert)
}

func (w *Worker) activitiesOnly(slots int) sdk.Options {
	return sdk.Options{
		DisableWorkflowWorker:              true,
		MaxConcurrentActivityExecutionSize: slots,
		MaxHeartbeatThrottleInterval:       time.Second,
		OnFatalError: func(err error) {
			select {
			case w.failed <- err:
			default:
			}
		},
	}
}

// Stop ends polling. Processes carry on, and the next start attaches to them.
func (w *Worker) Stop() {
	for _, poller := range w.pollers {
		poller.Stop()
	}
	w.cancel()
	if w.runner != nil {
		w.runner.Wait()
	}
}

// Status is who a worker is. Its id is kept with its attempts' folders, so that
// whoever has those can take the attempts up again.
func Status(o Options) (api.WorkerStatus, error) {
	status := api.WorkerStatus{Groups: o.Groups, Slots: o.Slots}
	status.Name, _ = os.Hostname() // only a label
	path := filepath.Join(o.Dir, "id")
	id, err := os.ReadFile(path)
	status.Worker = string(id)
	if len(id) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return status, err
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return status, err
	}
	status.Worker = strings.ToLower(rand.Text()[:12])
	return status, os.WriteFile(path, []byte(status.Worker), 0o600)
}
