package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// RunnerOptions describe a worker.
type RunnerOptions struct {
	Server Server
	// TaskTypes are the types of task that it can run.
	TaskTypes Registry
	// Status is who the worker is. Its id must last as long as Dir does.
	Status api.WorkerStatus
	// Dir is the worker's private folder, as an absolute path.
	Dir string
	// OwnQueue is the task queue for the attempts that only it may have.
	OwnQueue string
	// Grace is how long a process has between TERM and KILL, and how long its background work may outlast it.
	Grace time.Duration
	// MaxLog is the most that is kept of an attempt's log; 0 is the default.
	MaxLog int64
	// Reserved are the server's own files and folders, which no SQLite connection may name.
	Reserved []string
	// PruneInterval is how often it looks for folders of runs that are gone.
	PruneInterval time.Duration
	// ReserveSlots takes, or gives back, a group's slot for an attempt that outlived the activity that held one.
	ReserveSlots func(group string, slots int)
	// WatchToEnd keeps an offer open until its attempts have ended, for an engine that skips time whenever none is.
	WatchToEnd bool
	Logger     *slog.Logger
}

// Runner owns a worker's attempts. An activity only begins one and watches it briefly,
// since a long activity costs heartbeats, and Temporal cancels it alike for a real
// cancel, for continue-as-new and when the server is merely away.
type Runner struct {
	RunnerOptions
	alive      context.Context
	workspaces *workspaces
	working    sync.WaitGroup
	looks      chan struct{} // bounds the polls that look at once

	mu       sync.Mutex
	held     map[api.Ref]*heldAttempt
	draining bool
}

// heldAttempt is an attempt that the worker is working on.
type heldAttempt struct {
	stop context.CancelCauseFunc
	// These are closed once it is this worker's, once a poll has looked in vain, and once it has ended.
	granted, waiting, done chan struct{}
	status                 api.Status
	err                    error

	// Guarded by Runner.mu.
	group        string // empty until the server has said
	stopping     bool
	polled       bool // it takes no slot
	watchers     int  // activities that hold a slot for it
	slotReserved bool
}

// StartRunner takes up the attempts that the worker held when it last stopped,
// and follows the server's commands until ctx ends. Processes outlive that.
func StartRunner(ctx context.Context, o RunnerOptions) (*Runner, error) {
	r := &Runner{RunnerOptions: o, alive: ctx, held: map[api.Ref]*heldAttempt{}, workspaces: newWorkspaces(o)}
	r.looks = make(chan struct{}, max(o.Status.Slots, 1))
	if err := os.MkdirAll(r.attemptsDir(), 0o700); err != nil {
		return nil, fmt.Errorf("make the worker's folder: %w", err)
	}
	status := r.Status
	status.Returning = true
	commands, err := retryCall(ctx, r.Logger, func() ([]api.WorkerCommand, error) { return r.Server.PollCommands(ctx, status) })
	if err != nil {
		return nil, err
	}
	if err := r.clearAttempts(commands); err != nil {
		return nil, fmt.Errorf("clear the folders of ended attempts: %w", err)
	}
	r.applyCommands(commands)
	r.working.Go(r.pollCommands)
	r.working.Go(func() { r.workspaces.tidy(ctx) })
	return r, nil
}

// Wait returns once the runner's context has ended and it has let go of everything.
func (r *Runner) Wait() { r.working.Wait() }

func (r *Runner) attemptsDir() string { return filepath.Join(r.Dir, "attempts") }

func (r *Runner) attemptDir(ref api.Ref) string {
	return filepath.Join(r.attemptsDir(), ref.Run+"-"+ref.FileName())
}

// clearAttempts removes what a crash left of attempts that are over.
func (r *Runner) clearAttempts(open []api.WorkerCommand) error {
	keep := map[string]bool{}
	for _, command := range open {
		keep[r.attemptDir(command.Ref)] = true
	}
	entries, err := os.ReadDir(r.attemptsDir())
	for _, entry := range entries {
		if dir := filepath.Join(r.attemptsDir(), entry.Name()); !keep[dir] {
			r.discard(dir)
		}
	}
	return err
}

func (r *Runner) pollCommands() {
	for r.alive.Err() == nil {
		status := r.Status
		r.mu.Lock()
		status.Draining = r.draining
		for ref, h := range r.held {
			status.Holding = append(status.Holding, ref)
			if h.stopping {
				status.Stopping = append(status.Stopping, ref)
			}
		}
		r.mu.Unlock()
		commands, err := retryCall(r.alive, r.Logger, func() ([]api.WorkerCommand, error) { return r.Server.PollCommands(r.alive, status) })
		if err != nil && Sleep(r.alive, time.Second) == nil {
			r.Logger.Error("the server refuses this worker", "error", err)
		}
		r.applyCommands(commands)
		if len(commands) > 0 { // a check-in costs by what is held, so the stops of many runs are left to gather
			_ = Sleep(r.alive, time.Duration(len(status.Holding))*200*time.Microsecond) // the loop notices an end
		}
	}
}

func (r *Runner) applyCommands(commands []api.WorkerCommand) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, command := range commands {
		if command.Drain != nil {
			r.drain(*command.Drain)
			continue
		}
		h := r.hold(api.Claim{Dispatch: api.Dispatch{Ref: command.Ref}})
		h.group = cmp.Or(h.group, command.Group)
		if command.Stop {
			h.stopping = true
			h.stop(errStopped)
		}
		r.updateSlot(h, 0)
	}
}

// drain takes every slot, so that the worker stops asking for work, or gives them back.
func (r *Runner) drain(draining bool) {
	for _, group := range r.Status.Groups {
		switch {
		case draining && !r.draining:
			r.ReserveSlots(group, +r.Status.Slots)
		case !draining && r.draining:
			r.ReserveSlots(group, -r.Status.Slots)
		}
	}
	r.draining = draining
}

// hold finds a held attempt, or begins work on it. An attempt is
// held from before the claim until after the outcome is stored, so a late
// duplicate either joins it or is told that the attempt is over.
func (r *Runner) hold(claim api.Claim) *heldAttempt {
	if h := r.held[claim.Ref]; h != nil {
		return h
	}
	ctx, stop := context.WithCancelCause(r.alive)
	h := &heldAttempt{group: claim.Group, stop: stop, granted: make(chan struct{}), waiting: make(chan struct{}), done: make(chan struct{})}
	r.held[claim.Ref] = h
	r.working.Go(func() {
		defer stop(nil)
		h.status, h.err = r.work(ctx, h, claim)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.held, claim.Ref)
		close(h.done)
		r.updateSlot(h, 0)
	})
	return h
}

func (r *Runner) holding() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.held)
}

// heldOf counts the attempts of a group, and those whose group is still to be told.
func (r *Runner) heldOf(group string) (count int) {
	for _, h := range r.held {
		if !h.polled && (h.group == group || h.group == "" || group == "") {
			count++
		}
	}
	return count
}

// updateSlot keeps exactly one slot of its group taken for a live attempt, whoever watches it.
func (r *Runner) updateSlot(h *heldAttempt, watchers int) {
	h.watchers += watchers
	needsSlot := h.watchers == 0 && h.group != "" && !h.polled
	select {
	case <-h.done:
		needsSlot = false
	default:
	}
	switch {
	case needsSlot && !h.slotReserved:
		r.ReserveSlots(h.group, +1)
	case !needsSlot && h.slotReserved:
		r.ReserveSlots(h.group, -1)
	}
	h.slotReserved = needsSlot
}

// work claims an attempt, carries it out, and keeps its result until the server has it.
func (r *Runner) work(ctx context.Context, h *heldAttempt, claim api.Claim) (api.Status, error) {
	grant, err := r.claim(claim)
	if err != nil {
		return api.Status{}, err
	}
	if grant.Spec != nil {
		r.mu.Lock()
		h.group, h.polled = cmp.Or(h.group, grant.Spec.Group), grant.Spec.Polled
		r.updateSlot(h, 0)
		r.mu.Unlock()
		close(h.granted)
	}
	dir := r.attemptDir(claim.Ref)
	outcome := api.Outcome{State: pipeline.Cancelled}
	switch {
	case grant.Spec != nil && grant.Spec.Polled:
		return r.keepLooking(ctx, h, claim.Ref, grant.Spec)
	case grant.Spec != nil:
		outcome, err = r.newAttempt(claim.Ref, grant.Spec, dir).execute(ctx)
		if err != nil {
			return api.Status{}, err
		}
	case grant.Status.Over() && errors.Is(context.Cause(ctx), errStopped):
		r.endProcesses(dir) // it was given up as lost while the worker was away
	default:
		return grant.Status, nil
	}
	status, err := r.report(claim.Ref, outcome)
	if err == nil {
		r.working.Go(func() { r.remove(dir) })
	}
	return status, err
}

func (r *Runner) claim(claim api.Claim) (api.Grant, error) {
	claim.Worker = r.Status.Worker
	return retryCall(r.alive, r.Logger, func() (api.Grant, error) { return r.Server.Claim(r.alive, claim) })
}

func (r *Runner) report(ref api.Ref, outcome api.Outcome) (api.Status, error) {
	report := api.Report{Ref: ref, Worker: r.Status.Worker, Outcome: outcome}
	return retryCall(r.alive, r.Logger, func() (api.Status, error) { return r.Server.Finish(r.alive, report) })
}

// discard ends whatever still runs from an attempt's folder, and removes it.
func (r *Runner) discard(dir string) {
	r.endProcesses(dir)
	r.remove(dir)
}

func (r *Runner) remove(dir string) {
	if err := os.RemoveAll(dir); err != nil {
		r.Logger.Warn("an attempt's folder was not removed", "error", err)
	}
}
