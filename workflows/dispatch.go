package workflows

import (
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const (
	// heartbeatTimeout is how long a dead worker goes unnoticed. Expiring early
	// costs only a new activity, because the attempt stays with its worker.
	heartbeatTimeout = 5 * time.Second
	// forever stands in for a timeout that Temporal requires; workers enforce the task's own.
	forever = 10 * 365 * 24 * time.Hour
)

// dispatch watches the job's attempt in a coroutine until it ends or is turned back.
func (r *run) dispatch(ctx workflow.Context, j *job, worker string) {
	ctx, j.detach = workflow.WithCancel(ctx)
	r.inFlight++
	n, ticket := j.node, j.ticket
	dispatch := api.Dispatch{Ref: r.attemptOf(j), Forced: n.stepped}
	workflow.Go(ctx, func(ctx workflow.Context) {
		status := r.watch(ctx, n, dispatch, worker)
		r.post(func(ctx workflow.Context) {
			switch {
			case j.ticket != ticket: // it was stopped or skipped meanwhile
			case status.Over():
				r.attemptEnded(ctx, j, status)
			case r.mustCancel(n):
				r.cancelJob(j)
			default:
				r.enqueue(j)
			}
		})
	})
}

// watch sends the attempt to its group and, whenever contact is lost, attaches
// again on the worker that claimed it. It returns Pending if the claim was
// turned back, because the run was paused or the pool slot was withdrawn.
func (r *run) watch(ctx workflow.Context, n *node, dispatch api.Dispatch, worker string) api.Status {
	for ctx.Err() == nil {
		var status api.Status
		err := r.send(ctx, n, dispatch, worker).Get(ctx, &status)
		switch {
		case ctx.Err() != nil:
		case err == nil && status.State == pipeline.Pending:
			return status
		case worker != "" && neverStarted(err):
			status = call[[]api.Status](ctx, r, "StopAttempts", []Stop{{dispatch.Ref, Lost}})[0]
		case err != nil:
			if !temporal.IsTimeoutError(err) {
				_ = workflow.Sleep(ctx, time.Second) // the loop notices a cancellation
			}
			status = call[[]api.Status](ctx, r, "AttemptStatuses", []api.Ref{dispatch.Ref})[0]
		}
		if status.Over() {
			return status
		}
		worker, dispatch.Bound, dispatch.Group = status.Worker, status.Bound, status.Group
	}
	return api.Status{}
}

func (r *run) send(ctx workflow.Context, n *node, dispatch api.Dispatch, worker string) workflow.Future {
	activity := AttemptActivity
	options := workflow.ActivityOptions{
		TaskQueue:           GroupQueue(n.Group),
		Summary:             dispatch.Label(),
		Priority:            temporal.Priority{PriorityKey: n.Priority},
		StartToCloseTimeout: forever,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	switch {
	case n.Mode == Polled:
		// Each poll is a retry, which adds nothing to history.
		activity = PollActivity
		options.RetryPolicy = &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1}
	case worker != "":
		options.TaskQueue = WorkerQueue(worker)
		options.ScheduleToStartTimeout = r.plan.WorkerTimeout
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, dispatch)
}

func neverStarted(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START
}
