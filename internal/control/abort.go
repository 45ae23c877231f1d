package control

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// triesBeforeAbort is how often a run's bookkeeping may fail, for any reason, while a cancel waits for it.
const triesBeforeAbort = 5

// writeRun is Service.writeRun for a run's workflow, which would repeat a failing write for ever.
// So a write that can never succeed ends the run, and so does one that keeps a cancel waiting.
func (b *books) writeRun(ctx context.Context, runID string, change func(ledger) error) error {
	return b.failed(ctx, runID, b.s.writeRun(ctx, runID, change))
}

// failed gives the error that a run's workflow is to get for a failure.
func (b *books) failed(ctx context.Context, runID string, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	if !models.Permanent(failure) && !api.Refused(failure) && !b.s.holdsUpCancel(ctx, runID) {
		return failure
	}
	if err := b.s.abort(ctx, runID, failure); err != nil {
		return err
	}
	return temporal.NewNonRetryableApplicationError("the run has been ended", workflows.RunAborted, nil)
}

func (s *Service) holdsUpCancel(ctx context.Context, runID string) bool {
	if !activity.IsActivity(ctx) || activity.GetInfo(ctx).Attempt < triesBeforeAbort {
		return false
	}
	cancel, err := s.read(ctx).pendingCancel(runID)
	return cancel != nil && err == nil
}

// pendingCancel is the cancel that a run has been given and has yet to finish, or nil.
func (d desk) pendingCancel(runID string) (*api.Command, error) {
	commands, err := d.tx.Commands(runID)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(commands, func(c models.Command) bool { return c.Command.Action == api.Cancel }); i >= 0 {
		return &commands[i].Command, nil
	}
	run, err := d.tx.Run(runID)
	if err != nil || run.State != pipeline.Cancelling {
		return nil, err
	}
	return &api.Command{}, nil
}

// abort ends a run whose progress cannot be stored. What else an end entails is done if it can be.
func (s *Service) abort(ctx context.Context, runID string, cause error) error {
	return s.write(ctx, func(d desk) error {
		state := pipeline.Failed
		cancel, _ := d.pendingCancel(runID) // the run's row may be what cannot be read
		if cancel != nil {
			state = pipeline.Cancelled
		}
		wasLive, err := d.tx.AbortRun(runID, state, "the server could not store its progress: "+firstLine(cause), d.instant())
		if !wasLive {
			return err
		}
		s.o.Logger.Error("a run was ended, since its progress cannot be stored", "run", runID, "error", cause)
		if err := d.tx.Try(func() error { return d.closeAborted(runID, cancel) }); err != nil {
			s.o.Logger.Error("not everything that waits for the run was told", "run", runID, "error", err)
		}
		return nil
	})
}

func (d desk) closeAborted(runID string, cancel *api.Command) error {
	l, err := d.ledger(runID)
	if err != nil {
		return err
	}
	l.announce()
	if cancel != nil && cancel.Key != "" {
		if err := l.noteOnce(*cancel); err != nil {
			return err
		}
	}
	children, err := d.tx.LiveChildren(runID)
	if err != nil {
		return err
	}
	d.afterwards("cancel sub-pipelines", func(ctx context.Context) error { return d.tell(ctx, api.Cancel, runActor(runID), children) })
	if err := l.close(); err != nil {
		return err
	}
	return l.alertOfRun(entry{}, false)
}
