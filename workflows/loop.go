package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// NextWake tells a schedule, a backfill or a repair how long to leave things be.
type NextWake struct {
	Done bool `json:"done,omitempty"`
	// For is how long to wait if nothing wakes it; zero waits until something does.
	For time.Duration `json:"for,omitempty"`
}

// KeepSchedule is the clock of an online pipeline. Which ticks are due is
// worked out afresh at each wake, so a changed schedule needs only a signal.
func KeepSchedule(ctx workflow.Context, pipelineID int64) error {
	return loop(ctx, KeepSchedule, "Tick", pipelineID)
}

// RunBackfill starts a backfill's runs as room appears: it is woken whenever
// one of them ends, and whenever the backfill is steered.
func RunBackfill(ctx workflow.Context, id string) error {
	return loop(ctx, RunBackfill, "AdvanceBackfill", id)
}

// RunRepair takes a repair's steps in order: it is woken whenever one of their
// runs ends, and whenever the repair is steered.
func RunRepair(ctx workflow.Context, id string) error {
	return loop(ctx, RunRepair, "AdvanceRepair", id)
}

// loop alternates a step, which is a method of Control, with a wait until the work
// is done. After many rounds it starts afresh as self, to keep its history short.
func loop[ID any](ctx workflow.Context, self func(workflow.Context, ID) error, step string, id ID) error {
	const rounds = 200
	wakes := workflow.GetSignalChannel(ctx, Wake)
	woken := func() bool { return wakes.Len() > 0 }
	for range rounds {
		for wakes.ReceiveAsync(nil) {
		}
		var err error
		next, _ := callControl[NextWake](ctx, step, id, callTimeout) // only a run can be aborted
		switch {
		case woken():
		case next.Done:
			return ctx.Err()
		case next.For > 0:
			_, err = workflow.AwaitWithTimeout(ctx, next.For, woken)
		default:
			err = workflow.Await(ctx, woken)
		}
		if err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, self, id)
}
