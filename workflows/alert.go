package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// DeliveryTries is how often an alert is sent before it counts as failed: for about a day.
const DeliveryTries = 150

// DeliverAlert sends one alert to one channel, apart from the run that raised it.
func DeliverAlert(ctx workflow.Context, alertID int64) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           AlertQueue,
		StartToCloseTimeout: time.Minute,
		// The activity counts the tries, so that the last one can mark the alert as failed.
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Minute},
	})
	return workflow.ExecuteActivity(ctx, "Deliver", alertID).Get(ctx, nil)
}
