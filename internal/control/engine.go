package control

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Engine is the part of Temporal's client that the service uses.
type Engine interface {
	ExecuteWorkflow(ctx context.Context, options client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error)
	SignalWorkflow(ctx context.Context, workflowID, runID, signal string, arg any) error
	SignalWithStartWorkflow(ctx context.Context, workflowID, signal string, arg any, options client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error)
	UpdateWorkflow(context.Context, client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error)
	DescribeWorkflowExecution(ctx context.Context, workflowID, runID string) (*workflowservice.DescribeWorkflowExecutionResponse, error)
	TerminateWorkflow(ctx context.Context, workflowID, runID, reason string, details ...any) error
}

// NoEngine is for a caller that runs a workflow itself, with time skipped.
// It lets starts and signals fall, and answers no question.
type NoEngine struct{}

func (NoEngine) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

func (NoEngine) SignalWorkflow(context.Context, string, string, string, any) error { return nil }

func (NoEngine) SignalWithStartWorkflow(context.Context, string, string, any, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

func (NoEngine) UpdateWorkflow(context.Context, client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	return nil, errors.ErrUnsupported
}

func (NoEngine) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return nil, errors.ErrUnsupported
}

func (NoEngine) TerminateWorkflow(context.Context, string, string, string, ...any) error { return nil }

// workflowOptions start a workflow unless one with the id is open.
func workflowOptions(id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: workflows.Queue,
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		// After a crash, this is how long a run waits for the step that was under way.
		WorkflowTaskTimeout: 6 * time.Second,
	}
}

// startWorkflow starts a run's workflow, unless it has one.
func (s *Service) startWorkflow(ctx context.Context, runID string) error {
	options := workflowOptions(workflows.RunID(runID))
	options.EnableEagerStart = true
	_, err := s.o.Temporal.ExecuteWorkflow(ctx, options, workflows.RunPipeline, runID)
	return err
}

// startRound starts the workflow of a run that was taken up again. The one that ended it may
// still be open for an instant, so it starts again until an execution has taken the run.
func (s *Service) startRound(ctx context.Context, runID string) error {
	const tries = 5
	for wait := range tries {
		if err := s.startWorkflow(ctx, runID); err != nil {
			return err
		}
		s.errands.rest(time.Duration(wait+1) * 20 * time.Millisecond)
		run, err := s.o.Store.Read(ctx).Run(runID)
		if err != nil || run.Execution != "" || run.Ended > 0 {
			return ignore(err, models.ErrNotFound)
		}
	}
	return nil // the reconciler goes on trying
}

// startSoon starts an accepted run's workflow, or leaves that to the reconciler.
func (s *Service) startSoon(ctx context.Context, runID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := s.startWorkflow(ctx, runID); err != nil {
		s.o.Logger.Warn("a run is accepted, and will start when the engine answers", "run", runID, "error", err)
	}
}

func (d desk) startAfterwards(runID string) {
	d.afterwards("start a run", func(ctx context.Context) error {
		return d.startWorkflow(ctx, runID)
	})
}

// wakeKeeper wakes the workflow of a schedule, a backfill or a repair, and starts it if need be.
func wakeKeeper[ID any](ctx context.Context, engine Engine, workflowID string, keeper func(workflow.Context, ID) error, id ID) error {
	_, err := engine.SignalWithStartWorkflow(ctx, workflowID, workflows.Wake, nil, workflowOptions(workflowID), keeper, id)
	return err
}

func isGone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone
}
