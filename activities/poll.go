package activities

import (
	"context"
	"os"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const (
	defaultPollInterval = 10 * time.Second
	// PollTimeout bounds one look at another machine, which may have gone silent.
	PollTimeout = time.Minute
)

// NotYet is a polled task's answer while its wait is not over.
type NotYet struct {
	// WaitingFor completes "waiting for ...".
	WaitingFor string
	// Every is the pause before the next poll; 0 is the default.
	Every pipeline.Duration
}

func (n *NotYet) Error() string { return "waiting for " + n.WaitingFor }

// KeepWaiting turns a failure to reach a service into more waiting, if an earlier poll
// has reached it. On the first, the connection is more likely wrong than down.
func (a *Attempt) KeepWaiting(ctx context.Context, err error, every pipeline.Duration) error {
	if ctx.Err() != nil || a.Spec.WaitingFor == "" {
		return err
	}
	return &NotYet{"an answer from " + phrase.Clip(a.secrets.text(err.Error()), 300), every}
}

// PollAttempt is the activity that asks once whether a wait is over. If not it
// fails, and Temporal's retry is the next poll, so no slot is held in between.
func (r *Runner) PollAttempt(ctx context.Context, dispatch api.Dispatch) (api.Status, error) {
	defer Heartbeat(ctx)()
	grant, err := r.Server.Claim(ctx, api.Claim{Dispatch: dispatch, Execution: activity.GetInfo(ctx).WorkflowExecution.RunID})
	if err != nil || grant.Spec == nil {
		return grant.Status, err
	}
	dir, err := os.MkdirTemp(r.attemptsDir(), "poll-")
	if err != nil {
		return api.Status{}, err
	}
	defer r.discard(dir)

	a := r.newAttempt(dispatch.Ref, grant.Spec, dir)
	outcome, err := a.execute(ctx)
	if err != nil {
		return api.Status{}, err
	}
	if a.notYet == nil {
		return r.report(api.Report{Ref: dispatch.Ref, Outcome: outcome})
	}
	if reason := a.secrets.text(a.notYet.WaitingFor); reason != grant.Spec.WaitingFor {
		if err := r.Server.Note(ctx, api.Note{Ref: dispatch.Ref, WaitingFor: reason}); err != nil {
			return api.Status{}, err
		}
	}
	interval := time.Duration(a.notYet.Every)
	if interval <= 0 {
		interval = defaultPollInterval
	}
	return api.Status{}, temporal.NewApplicationErrorWithOptions("still waiting", "NotYet", temporal.ApplicationErrorOptions{
		NextRetryDelay: interval, Category: temporal.ApplicationErrorCategoryBenign,
	})
}
