package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// historyFull reports whether a fresh execution should take over. The length of
// history lags behind local activities, so those are counted too.
func (r *run) historyFull(ctx workflow.Context) bool {
	return r.reload || max(workflow.GetInfo(ctx).GetCurrentHistoryLength(), r.calls) > r.plan.HistoryLimit
}

// awaitLull lets a burst of short attempts pass, and starts no more meanwhile.
// Temporal refuses to continue as new if an activity ends at that instant, and
// each refusal costs a replay. Long attempts cause no more delay than one lull.
func (r *run) awaitLull(ctx workflow.Context) bool {
	const lull, timeout = 100 * time.Millisecond, 3 * time.Second
	if r.leaving.IsZero() {
		r.leaving = workflow.Now(ctx)
	}
	if r.reload || r.inFlight == 0 || workflow.Now(ctx).Sub(r.leaving) > timeout {
		return true
	}
	r.flush(ctx)
	woken, _ := workflow.AwaitWithTimeout(ctx, lull, func() bool { return len(r.inbox) > 0 }) // a disconnected context is never cancelled
	return !woken
}

// drainCommands stores what is decided, and reports whether no command would be lost by
// leaving now. Open attempts are no obstacle: the next execution attaches to them.
func (r *run) drainCommands(ctx workflow.Context) bool {
	r.flush(ctx)
	_ = workflow.Await(ctx, func() bool { // a disconnected context is never cancelled
		return len(r.inbox) > 0 || workflow.AllHandlersFinished(ctx) && r.signals.Len() == 0
	})
	return len(r.inbox) == 0
}
