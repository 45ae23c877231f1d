package txn

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/workflows"
)

// Engine is the part of Temporal's client that the service uses.
type Engine interface {
	ExecuteWorkflow(ctx context.Context, options client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error)
	SignalWorkflow(ctx context.Context, workflowID, runID, signal string, arg any) error
	SignalWithStartWorkflow(
		ctx context.Context,
		workflowID, signal string,
		arg any,
		options client.StartWorkflowOptions,
		workflow any,
		args ...any,
	) (client.WorkflowRun, error)
	UpdateWorkflow(context.Context, client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error)
	DescribeWorkflowExecution(ctx context.Context, workflowID, runID string) (*workflowservice.DescribeWorkflowExecutionResponse, error)
	TerminateWorkflow(ctx context.Context, workflowID, runID, reason string, details ...any) error
}

// NoEngine is for a caller that runs a workflow itself, with time skipped.
// It lets starts and signals fall, and answers no question.
type NoEngine struct{}

// ExecuteWorkflow starts nothing.
func (NoEngine) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return nil, nil
}

// SignalWorkflow signals nothing.
func (NoEngine) SignalWorkflow(context.Context, string, string, string, any) error { return nil }

// SignalWithStartWorkflow starts and signals nothing.
func (NoEngine) SignalWithStartWorkflow(
	context.Context,
	string,
	string,
	any,
	client.StartWorkflowOptions,
	any,
	...any,
) (client.WorkflowRun, error) {
	return nil, nil
}

// UpdateWorkflow is not supported.
func (NoEngine) UpdateWorkflow(context.Context, client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	return nil, errors.ErrUnsupported
}

// DescribeWorkflowExecution is not supported.
func (NoEngine) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return nil, errors.ErrUnsupported
}

// TerminateWorkflow ends nothing.
func (NoEngine) TerminateWorkflow(context.Context, string, string, string, ...any) error { return nil }

// WorkflowOptions start a workflow unless one with the id is open.
func WorkflowOptions(id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID: id, TaskQueue: workflows.Queue,
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		// After a crash, this is how long a run waits for the step that was under way.
		WorkflowTaskTimeout: 6 * time.Second,
	}
}

// WakeLoop wakes the workflow of a schedule, a backfill or a repair, and starts it if need be.
func WakeLoop[ID any](ctx context.Context, engine Engine, workflowID string, loop func(workflow.Context, ID) error, id ID) error {
	_, err := engine.SignalWithStartWorkflow(ctx, workflowID, workflows.Wake, nil, WorkflowOptions(workflowID), loop, id)
	return err
}

// IsGone reports whether the engine has no open workflow of the id that it was given.
func IsGone(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	return gone
}
