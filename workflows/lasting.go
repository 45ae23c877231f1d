package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// An attempt that outlasts its offer has no activity, and so costs the engine nothing while it runs.
// Its worker's check-in shows that it is alive, and the server wakes the run when it has ended.

// actOnReport moves a job on from what a worker has said of its attempt, which may be nothing.
func (r *run) actOnReport(ctx workflow.Context, j *job, status api.Status) {
	switch {
	case status.Bound:
		r.offerJob(j, status)
	case status.Over(), status.State == pipeline.Pending:
		r.actOnStatus(ctx, j, status)
	default:
		r.askAbout(j)
	}
}

// askAbout has the server asked where a job's attempt stands, and to wake the run once it has ended.
func (r *run) askAbout(j *job) {
	r.leaveToWorker(j)
	r.toAsk = append(r.toAsk, j)
}

func (r *run) leaveToWorker(j *job) {
	if j.place == nil || j.place.kind == unclaimed {
		r.vacate(j)
		j.place = r.occupy(j, claimed)
	}
}

func (r *run) askAboutAttempts(ctx workflow.Context) {
	jobs, refs := r.take(&r.toAsk, dispatched)
	for i, status := range callBatched(ctx, r, "AwaitAttempts", refs) {
		if jobs[i].offer == nil || status.Over() {
			r.actOnStatus(ctx, jobs[i], status)
		}
	}
}

// actOnStatus moves a job on. Only the server may say that its attempt is running, since that promises a wake.
func (r *run) actOnStatus(ctx workflow.Context, j *job, status api.Status) {
	switch {
	case status.Over():
		r.attemptEnded(ctx, j, status)
	case status.State == pipeline.Running && status.Worker != "":
		r.mark(ctx, j)
	case r.mustCancel(j.node):
		r.toStop = append(r.toStop, stopRequest{jobRef{j, j.ticket}, Cancelled})
		r.dirty = true
	case status.State == pipeline.Running: // a poll whose worker has gone
		r.offerJob(j, api.Status{})
	default: // its claim was turned back, or never made
		r.enqueue(j)
	}
}

// mark shows a running attempt in Temporal's UI, as a timer with its name that is cancelled at its end.
// Marks are bounded, since a new execution sets them all again and must have history to spare.
func (r *run) mark(ctx workflow.Context, j *job) {
	if j.unmark != nil || r.marks >= r.plan.HistoryLimit/4 {
		return
	}
	ctx, j.unmark = workflow.WithCancel(ctx)
	r.marks++
	workflow.NewTimerWithOptions(ctx, forever, workflow.TimerOptions{Summary: r.attemptOf(j).Label()})
}
