package workflows

import (
	"go.temporal.io/sdk/workflow"
)

// mustCancel reports whether a task must be cancelled rather than run. After a
// failure under on_failure: stop, handlers still get their turn.
func (r *run) mustCancel(n *node) bool {
	return r.cancelled || r.expired || r.failed && r.plan.StopOnFailure && !n.Handler
}

type stopRequest struct {
	jobRef
	cause Cause
}

// markForCancel marks the jobs that the next pass must cancel. Tasks that are not ready
// yet are cancelled as their needs end, so a handler still comes after all of its own.
func (r *run) markForCancel() {
	for _, j := range r.jobsInOrder() {
		atWork := (j.phase == dispatched || j.phase == onServer) && !j.node.Idle
		spared := atWork && r.plan.LetFinish && !r.cancelled && !r.expired
		if r.mustCancel(j.node) && !spared {
			r.toStop = append(r.toStop, stopRequest{jobRef{j, j.ticket}, Cancelled})
		}
	}
	r.dirty = true
}

// stopMarked ends the marked jobs. An attempt that a worker holds is only told to
// stop, and its job ends when the worker confirms that the process is gone.
func (r *run) stopMarked(ctx workflow.Context) {
	var open []jobRef
	var stops []Stop
	for len(r.toStop) > 0 {
		s := r.toStop[0]
		r.toStop = r.toStop[1:]
		switch j := s.job; {
		case j.phase == gone, s.cause == TimedOut && j.ticket != s.ticket:
		case j.offered || j.phase == onServer:
			open, stops = append(open, jobRef{j, j.ticket}), append(stops, Stop{r.attemptOf(j), s.cause})
		default:
			r.cancelJob(j)
		}
	}
	for i, status := range callBatched(ctx, r, "StopAttempts", stops) {
		switch j := open[i].job; {
		case j.ticket != open[i].ticket:
		case status.Over():
			r.attemptEnded(ctx, j, status)
		case j.phase != dispatched && j.phase != onServer: // a late claim has begun it
			r.move(j, dispatched)
			r.askAbout(j)
		}
	}
}
