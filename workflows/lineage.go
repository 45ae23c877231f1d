package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// RecordLineage reads the evidence that a run's attempts have left, apart from the run.
func RecordLineage(ctx workflow.Context, run string) error {
	const rounds = 200
	for range rounds {
		more, _ := callControl[bool](ctx, "RecordEvidence", run, time.Hour) // only a run can be aborted
		if !more {
			return nil
		}
	}
	return workflow.NewContinueAsNewError(ctx, RecordLineage, run)
}
