package runs

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// StartWorkflow starts a run's workflow, unless it has one.
func (s *Service) StartWorkflow(ctx context.Context, runID string) error {
	options := txn.WorkflowOptions(workflows.RunID(runID))
	options.EnableEagerStart = true
	_, err := s.engine.ExecuteWorkflow(ctx, options, workflows.RunPipeline, runID)
	return err
}

// startRound starts the workflow of a run that was taken up again. The one that ended it may
// still be open for an instant, so it starts again until an execution has taken the run.
func (s *Service) startRound(ctx context.Context, runID string) error {
	const tries = 5
	for wait := range tries {
		if err := s.StartWorkflow(ctx, runID); err != nil {
			return err
		}
		s.db.Background.Sleep(time.Duration(wait+1) * 20 * time.Millisecond)
		run, err := s.db.Store.Read(ctx).Run(runID)
		if err != nil || run.Execution != "" || run.Ended > 0 {
			return txn.Ignore(err, models.ErrNotFound)
		}
	}
	return nil // the reconciler goes on trying
}

// startSoon starts an accepted run's workflow, or leaves that to the reconciler.
func (s *Service) startSoon(ctx context.Context, runID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := s.StartWorkflow(ctx, runID); err != nil {
		s.log.Warn("a run is accepted, and will start when the engine answers", "run", runID, "error", err)
	}
}

// StartAfterCommit starts a run's workflow once the write has committed.
func (s *Service) StartAfterCommit(tx txn.Tx, runID string) {
	tx.AfterCommit("start a run", func(ctx context.Context) error {
		return s.StartWorkflow(ctx, runID)
	})
}

// StartAccepted starts the workflows of the runs that should have one.
func (s *Service) StartAccepted(ctx context.Context) error {
	accepted, err := s.db.Store.Read(ctx).RunsWithoutWorkflow(s.db.AbandonedBefore(20*time.Second), 200)
	if err != nil {
		return fmt.Errorf("list the runs that have no workflow: %w", err)
	}
	for _, run := range accepted {
		if err := s.StartWorkflow(ctx, run.ID); err != nil {
			return fmt.Errorf("start run %s: %w", run.ID, err)
		}
	}
	return nil
}

// LostWorkflowCheck returns a chore that goes round the live runs, a few at a time, to
// find those whose workflow was ended from outside.
func (s *Service) LostWorkflowCheck() func(context.Context) error {
	page := models.Page{Limit: 20}
	return func(ctx context.Context) error {
		runs, err := s.db.Store.Read(ctx).LiveRuns(page)
		if err != nil {
			return fmt.Errorf("list the live runs: %w", err)
		}
		page.Before = 0
		if len(runs) == page.Limit {
			page.Before = runs[len(runs)-1].Seq
		}
		for _, run := range runs {
			if run.Execution == "" {
				continue
			}
			if err := s.RestartIfLost(ctx, &run); err != nil {
				return fmt.Errorf("look for the workflow of run %s: %w", run.ID, err)
			}
		}
		return nil
	}
}

// RestartIfLost gives a run whose workflow is gone a new one. If the old one was
// terminated, the new one cancels the run, and so ends its processes and leases.
func (s *Service) RestartIfLost(ctx context.Context, run *models.Run) error {
	description, err := s.engine.DescribeWorkflowExecution(ctx, workflows.RunID(run.ID), "")
	status := description.GetWorkflowExecutionInfo().GetStatus()
	if err != nil && !txn.IsGone(err) || status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return err
	}
	return s.WriteRun(ctx, run.ID, func(r Run) error {
		if r.Row.Ended > 0 || r.Row.Execution != run.Execution {
			return nil
		}
		r.Row.Execution = ""
		s.StartAfterCommit(r.Tx, run.ID)
		if status == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
			r.Row.State = pipeline.Cancelling
			terminated := api.Command{
				Action:   api.Cancel,
				Actor:    "temporal",
				Key:      txn.RandomID(),
				Steering: api.Steering{Comment: "its workflow was terminated"},
			}
			if err := r.AddEvent(terminated); err != nil {
				return err
			}
		}
		return r.Save()
	})
}
