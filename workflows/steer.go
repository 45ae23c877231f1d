package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// listen turns updates, signals and Temporal's own cancellation into inbox events.
func (r *run) listen(ctx workflow.Context) error {
	listening, _ := workflow.NewDisconnectedContext(ctx)
	r.signals = workflow.GetSignalChannel(ctx, Steer)
	wakes := workflow.GetSignalChannel(ctx, Wake)
	tell := func(c api.Command) { r.post(func(ctx workflow.Context) { _ = r.applyCommand(ctx, c) }) } // nobody waits for a refusal

	workflow.Go(listening, func(ctx workflow.Context) {
		for {
			var c api.Command
			r.signals.Receive(ctx, &c)
			tell(c)
		}
	})
	workflow.Go(listening, func(ctx workflow.Context) {
		for {
			var refs []api.Ref
			wakes.Receive(ctx, &refs)
			r.post(func(workflow.Context) {
				for _, ref := range refs {
					r.wake(ref)
				}
			})
		}
	})
	workflow.Go(listening, func(waiting workflow.Context) {
		ctx.Done().Receive(waiting, nil)
		r.post(func(ctx workflow.Context) {
			_ = r.applyCommand(ctx, api.Command{Action: api.Cancel, Actor: "temporal", Key: execution(ctx), Round: r.plan.Round})
		})
	})
	return workflow.SetUpdateHandler(listening, Steer, r.handleUpdate)
}

// handleUpdate has the main coroutine apply a command, and returns its refusal if there is one.
func (r *run) handleUpdate(ctx workflow.Context, c api.Command) (*api.Error, error) {
	var refusal *api.Error
	done := false
	r.post(func(ctx workflow.Context) { refusal, done = r.applyCommand(ctx, c), true })
	if err := workflow.Await(ctx, func() bool { return done || r.over }); err != nil || done {
		return refusal, err
	}
	return TooLate(), nil
}

// TooLate is the answer to a command that finds no execution at work on its round of the run.
// The database tells whether the run has ended, or is about to.
func TooLate() *api.Error { return api.NewError(api.ErrorEnded, "the run has ended") }

func (r *run) wake(ref api.Ref) {
	switch j := r.jobs[jobKey{ref.Task, ref.Item}]; {
	case ref.Task == "":
		r.needsTurn = true
	case j == nil:
	case j.phase == pooled:
		r.toAcquire = append(r.toAcquire, j)
	case j.phase == awaitingInputs:
		r.toCheckInputs = append(r.toCheckInputs, j)
	case j.phase == onServer:
		r.toAdvance = append(r.toAdvance, j)
	case j.phase == dispatched:
		r.toAsk = append(r.toAsk, j)
	}
}

func conflict(format string, args ...any) *api.Error {
	return api.NewError(api.ErrorConflict, format, args...)
}

// applyCommand checks a command against the run's state, has the server check and store
// it, and only then acts on it.
func (r *run) applyCommand(ctx workflow.Context, c api.Command) *api.Error {
	act, refusal := r.interpret(&c)
	if refusal != nil {
		return refusal
	}
	r.flush(ctx)
	verdict := call[Verdict](ctx, r, "ApplyCommand", Instruction{Run: r.id, Execution: execution(ctx), Command: c})
	if verdict.Refusal != nil || verdict.Repeated {
		return verdict.Refusal
	}
	act()
	r.dirty = true
	r.flush(ctx)
	return nil
}

// interpret works out what a command would do. It names the task of a step that has none.
func (r *run) interpret(c *api.Command) (act func(), refusal *api.Error) {
	n := r.byName[c.Task]
	switch {
	case c.Round != r.plan.Round:
		return nil, TooLate()
	case r.cancelled:
		return nil, conflict("the run is being cancelled")
	case c.Task != "" && n == nil:
		return nil, api.NewError(api.ErrorNotFound, "the run has no task %q", c.Task)
	}
	switch c.Action {
	case api.Cancel:
		return func() {
			r.cancelled = true
			r.markForCancel()
		}, nil
	case api.Pause:
		if r.paused {
			return nil, conflict("the run is already paused")
		}
		return func() { r.paused = true }, nil
	case api.Resume:
		return r.interpretResume()
	case api.Step:
		return r.interpretStep(c, n)
	case api.Set:
		return func() {}, nil
	}
	unfit := conflict("a run that is %s cannot take %s", r.state(), c.Action)
	if n == nil {
		return nil, unfit
	}
	switch c.Action {
	case api.Break, api.Unbreak:
		return r.interpretBreak(n, c.Action == api.Break)
	case api.Skip:
		return r.interpretSkip(n)
	case api.Approve, api.Reject:
		return func() { r.wake(r.ref(n)) }, nil
	case api.Force:
		if n.Ended != pipeline.Failed {
			return nil, conflict("task %q has not failed", n.Name)
		}
		if r.plan.StopOnFailure && r.failed {
			return nil, conflict("the run is stopping after its failure; wait for it to end first")
		}
		return func() { r.reload = true }, nil
	}
	return nil, unfit
}
