package runs

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// triesBeforeAbort is how often a call from a run's workflow may fail, for any reason, while a cancel waits for it.
const triesBeforeAbort = 5

// writeRun is [Service.WriteRun] for a run's workflow, which would repeat a failing write for ever.
// So a write that can never succeed ends the run, and so does one that keeps a cancel waiting.
func (c *Control) writeRun(ctx context.Context, runID string, change func(Run) error) error {
	return c.abortIfStuck(ctx, runID, c.s.WriteRun(ctx, runID, change))
}

// abortIfStuck gives the error that a run's workflow is to get for a failure.
func (c *Control) abortIfStuck(ctx context.Context, runID string, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	if !models.Permanent(failure) && !api.Refused(failure) && !c.s.holdsUpCancel(ctx, runID) {
		return failure
	}
	if err := c.s.abort(ctx, runID, failure); err != nil {
		return err
	}
	return temporal.NewNonRetryableApplicationError("the run has been ended", workflows.RunAborted, nil)
}

func (s *Service) holdsUpCancel(ctx context.Context, runID string) bool {
	if !activity.IsActivity(ctx) || activity.GetInfo(ctx).Attempt < triesBeforeAbort {
		return false
	}
	cancel, err := s.pendingCancel(s.db.Read(ctx), runID)
	return cancel != nil && err == nil
}

// pendingCancel is the cancel that a run has been given and has yet to finish, or nil.
func (s *Service) pendingCancel(tx txn.Tx, runID string) (*api.Command, error) {
	commands, err := tx.Rows.Commands(runID)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(commands, func(c models.Command) bool { return c.Command.Action == api.Cancel }); i >= 0 {
		return &commands[i].Command, nil
	}
	run, err := tx.Rows.Run(runID)
	if err != nil || run.State != pipeline.Cancelling {
		return nil, err
	}
	return &api.Command{}, nil
}

// abort ends a run whose progress cannot be stored. What else an end entails is done if it can be.
func (s *Service) abort(ctx context.Context, runID string, cause error) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		state := pipeline.Failed
		cancel, _ := s.pendingCancel(tx, runID) // the run's row may be what cannot be read
		if cancel != nil {
			state = pipeline.Cancelled
		}
		wasLive, err := tx.Rows.AbortRun(runID, state, "the server could not store its progress: "+txn.FirstLine(cause), tx.Instant())
		if !wasLive {
			return err
		}
		s.log.Error("a run was ended, since its progress cannot be stored", "run", runID, "error", cause)
		if err := tx.Rows.Try(func() error { return s.closeAborted(tx, runID, cancel) }); err != nil {
			s.log.Error("not everything that waits for the run was told", "run", runID, "error", err)
		}
		return nil
	})
}

func (s *Service) closeAborted(tx txn.Tx, runID string, cancel *api.Command) error {
	r, err := s.FindRun(tx, runID)
	if err != nil {
		return err
	}
	r.NotifyChanged()
	if cancel != nil && cancel.Key != "" {
		if err := r.addEventOnce(*cancel); err != nil {
			return err
		}
	}
	children, err := tx.Rows.LiveChildren(runID)
	if err != nil {
		return err
	}
	tx.AfterCommit("cancel sub-pipelines", func(ctx context.Context) error { return s.Signal(ctx, api.Cancel, RunActor(runID), children) })
	if err := r.afterEnd(); err != nil {
		return err
	}
	return r.alertOfRun(Task{}, false)
}
