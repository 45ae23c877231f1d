package workflows

import (
	"go.temporal.io/sdk/workflow"
)

// doomed reports whether a task must be cancelled rather than run. After a
// failure under on_failure: stop, handlers still get their turn.
func (r *run) doomed(n *node) bool {
	return r.cancelled || r.expired || r.failed && r.plan.StopOnFailure && !n.Handler
}

type settling struct {
	waiting
	cause Cause
}

// halt marks the doomed jobs for the next pass to end. Tasks that are not ready
// yet are cancelled as their needs end, so a handler still comes after all of its own.
func (r *run) halt() {
	for _, j := range r.jobsInOrder() {
		atWork := (j.phase == dispatched || j.phase == attended) && !j.node.Idle
		if spared := atWork && r.plan.LetFinish && !r.cancelled && !r.expired; r.doomed(j.node) && !spared {
			r.toSettle = append(r.toSettle, settling{waiting{j, j.ticket}, Cancelled})
		}
	}
	r.dirty = true
}

// settle ends the marked jobs. An attempt that a worker holds is only told to
// stop, and its job ends when the worker confirms that the process is gone.
func (r *run) settle(ctx workflow.Context) {
	var open []waiting
	var settlements []Settlement
	for len(r.toSettle) > 0 {
		s := r.toSettle[0]
		r.toSettle = r.toSettle[1:]
		switch j := s.job; {
		case j.phase == gone, s.cause == TimedOut && j.ticket != s.ticket:
		case j.phase == dispatched || j.phase == attended:
			open, settlements = append(open, waiting{j, j.ticket}), append(settlements, Settlement{r.attemptOf(j), s.cause})
		default:
			r.abandon(j)
		}
	}
	for i, status := range askEach(ctx, r, "StopAttempts", settlements) {
		if w := open[i]; status.Over() && w.job.ticket == w.ticket {
			r.attemptEnded(ctx, w.job, status)
		}
	}
}
