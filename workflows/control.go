// Package workflows holds Tideway's Temporal workflows: the interpreter that
// runs any pipeline, and the small ones behind schedules, backfills, repairs
// and alerts. They decide, and do no I/O. It is exported for the binary's own use
// and is not an API.
package workflows

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Control is what the workflows ask of the server. Each method is an activity of
// the same name, and may be called again with the same arguments.
type Control interface {
	RunControl
	// Tick starts a pipeline's runs that are due.
	Tick(ctx context.Context, pipelineID int64) (NextWake, error)
	// AdvanceBackfill starts as many of a backfill's runs as it has room for.
	AdvanceBackfill(ctx context.Context, id string) (NextWake, error)
	// AdvanceRepair takes each of a repair's steps as far as it can go now.
	AdvanceRepair(ctx context.Context, id string) (NextWake, error)
	// RecordEvidence reads some of the evidence that a run's attempts have left, and reports whether there is more.
	RecordEvidence(ctx context.Context, run string) (more bool, err error)
	// Deliver tries once to send an alert.
	Deliver(ctx context.Context, alertID int64) error
}

// RunControl is the part that the interpreter calls. A method that takes a list answers with one status for each element.
type RunControl interface {
	// AcquireRun puts an execution in charge of a run, and gives a page of its plan.
	// A run that takes no turns begins here, which spares it the call of TakeTurn.
	AcquireRun(context.Context, PlanRequest) (Plan, error)
	// TakeTurn asks for a run's turn: Running if it has it, Pending to wait, or Skipped.
	TakeTurn(ctx context.Context, run string) (pipeline.State, error)
	// Record stores what the interpreter has decided.
	Record(context.Context, Record) error
	// EvaluateConditions gives Running for each task that may go ahead. A failure is already stored.
	EvaluateConditions(context.Context, []api.Ref) ([]api.Status, error)
	// CheckInputs asks whether the producers of tasks' inputs have finished: Running if so, or Pending to wait.
	CheckInputs(context.Context, []api.Ref) ([]api.Status, error)
	// AcquireSlots asks for pool slots: Running if granted, or Pending to wait.
	AcquireSlots(context.Context, []api.Ref) ([]api.Status, error)
	// AdvanceServerTasks begins, or looks again at, attempts that need no worker.
	AdvanceServerTasks(context.Context, []api.Ref) ([]api.Status, error)
	// AwaitAttempts tells where attempts stand. The run is woken when one that is Running ends, or loses its worker.
	AwaitAttempts(context.Context, []api.Ref) ([]api.Status, error)
	// StopAttempts ends attempts from outside. One that a worker holds stays Running until the worker has ended it.
	StopAttempts(context.Context, []Stop) ([]api.Status, error)
	// ListItems expands a fan-out if need be, and lists its unended items after the position in ref.Item.
	ListItems(context.Context, api.Ref) (ItemPage, error)
	// EndFanOut ends a fan-out whose items are done, or will not run.
	EndFanOut(context.Context, api.Ref) (api.Status, error)
	// ApplyCommand stores a command and its effect, or says why it is refused.
	ApplyCommand(context.Context, Instruction) (Verdict, error)
	// End stores a run's result.
	End(context.Context, Ending) error
}

// Record is a batch of decisions about one run.
type Record struct {
	Run    string
	State  pipeline.State // empty if it has not changed
	Paused bool
	Tasks  []Change
}

// Change is a step in a task's life that no attempt reports.
type Change struct {
	Ref        api.Ref
	State      pipeline.State
	Effect     pipeline.State // what later tasks see, if not State
	WaitKind   api.WaitKind
	WaitingFor string
	Delay      time.Duration // how long it now waits
	Released   bool          // it is past its breakpoint
}

// Cause is why an attempt is ended from outside.
type Cause string

// The causes.
const (
	Cancelled Cause = "cancelled"
	TimedOut  Cause = "timed_out"
)

// Stop ends an attempt from outside.
type Stop struct {
	Ref   api.Ref
	Cause Cause
}

// Instruction is a command for one run, as an execution of its workflow has received it.
type Instruction struct {
	Run, Execution string
	Command        api.Command
}

// Verdict says whether a workflow is to act on a command.
type Verdict struct {
	Refusal *api.Error `json:"refusal,omitempty"`
	// Repeated says that an earlier execution has acted on it.
	Repeated bool `json:"repeated,omitempty"`
}

// RunAborted is the type of the error with which a method of Control says that it
// has ended the run, whose progress could not be stored.
const RunAborted = "RunAborted"

// Ending is a run's result.
type Ending struct {
	Run, Execution string
	State          pipeline.State
	TimedOut       bool
}

// callControl calls a method of Control as a local activity until it answers. Nothing can
// go on without the database, so an outage or a full disk only delays the run.
// It gives false if the run was aborted.
func callControl[Answer, Question any](ctx workflow.Context, method string, question Question, timeout time.Duration) (Answer, bool) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: timeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 3 * time.Second},
	})
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for {
		var answer Answer
		err := workflow.ExecuteLocalActivity(ctx, method, question).Get(ctx, &answer)
		if err == nil {
			return answer, true
		}
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == RunAborted {
			return answer, false
		}
		workflow.GetLogger(ctx).Error("a call of the server failed, and will be tried again", "method", method, "error", err)
		_ = workflow.Sleep(ctx, 5*time.Second) // a disconnected context is never cancelled
	}
}

const callTimeout = 2 * time.Minute
