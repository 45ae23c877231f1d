package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// Rest tells a schedule or a backfill how long to leave things be.
type Rest struct {
	Done bool `json:"done,omitempty"`
	// For is how long to wait if nothing wakes it; zero waits until something does.
	For time.Duration `json:"for,omitempty"`
}

// KeepSchedule is the clock of an online pipeline. Which ticks are due is
// worked out afresh at each wake, so a changed schedule needs only a signal.
func KeepSchedule(ctx workflow.Context, pipelineID int64) error {
	if keep(ctx, func() Rest { return ask[Rest](ctx, "Tick", pipelineID) }) {
		return ctx.Err()
	}
	return workflow.NewContinueAsNewError(ctx, KeepSchedule, pipelineID)
}

// RunBackfill starts a backfill's runs as room appears: it is woken whenever
// one of them ends, and whenever the backfill is steered.
func RunBackfill(ctx workflow.Context, id string) error {
	if keep(ctx, func() Rest { return ask[Rest](ctx, "AdvanceBackfill", id) }) {
		return ctx.Err()
	}
	return workflow.NewContinueAsNewError(ctx, RunBackfill, id)
}

// keep alternates step and rest. It reports whether the work is done, as
// opposed to history having grown long enough to start afresh.
func keep(ctx workflow.Context, step func() Rest) (done bool) {
	const rounds = 200
	wakes := workflow.GetSignalChannel(ctx, Wake)
	woken := func() bool { return wakes.Len() > 0 }
	for range rounds {
		for wakes.ReceiveAsync(nil) {
		}
		var err error
		switch rest := step(); {
		case woken():
		case rest.Done:
			return true
		case rest.For > 0:
			_, err = workflow.AwaitWithTimeout(ctx, rest.For, woken)
		default:
			err = workflow.Await(ctx, woken)
		}
		if err != nil {
			return true
		}
	}
	return false
}
