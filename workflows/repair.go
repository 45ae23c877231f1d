package workflows

import "go.temporal.io/sdk/workflow"

// RepairID is the workflow id of a repair.
func RepairID(repair string) string { return "repair-" + repair }

// RunRepair takes a repair's steps in order: it is woken whenever one of their
// runs ends, and whenever the repair is steered.
func RunRepair(ctx workflow.Context, id string) error {
	if keep(ctx, func() Rest { return ask[Rest](ctx, "AdvanceRepair", id) }) {
		return ctx.Err()
	}
	return workflow.NewContinueAsNewError(ctx, RunRepair, id)
}
