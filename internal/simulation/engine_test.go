package simulation

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/workflows"
)

var (
	errNoWorkflow    = serviceerror.NewNotFound("there is no such workflow")
	errNoAnswer      = errors.New("the engine's answer was lost")
	errContinueAsNew = errors.New("continue as new")
)

// engine stands in for Temporal's server. Each call to it is a step, and while faults are on, some are lost.
type engine struct {
	txn.NoEngine
	*world
	open    map[string]*execution // by workflow id
	started int
}

// execution is a workflow under way.
type execution struct {
	id, workflowID string
	ctx            workflow.Context
	signals        map[string]workflow.Channel
	answer         func(workflow.Context, api.Command) (*api.Error, error)
	updates        map[string]*update // by id, since Temporal hands an execution each update once
	// lost says that the engine has forgotten it, and so that it hears nothing more.
	lost bool
}

type executionKey struct{}

func executionOf(ctx workflow.Context) *execution {
	x, _ := ctx.Value(executionKey{}).(*execution)
	return x
}

func (e *engine) start(workflowID string, function any, argument any) *execution {
	if x := e.open[workflowID]; x != nil {
		return x
	}
	e.started++
	x := &execution{id: fmt.Sprint("execution-", e.started), workflowID: workflowID, updates: map[string]*update{}}
	x.ctx = workflow.WithValue(e.root, executionKey{}, x)
	x.signals = map[string]workflow.Channel{
		workflows.Steer: workflow.NewBufferedChannel(e.root, 1000), workflows.Wake: workflow.NewBufferedChannel(e.root, 1000),
	}
	e.open[workflowID] = x
	e.logf("%s starts as %s", workflowID, x.id)
	workflow.Go(x.ctx, func(ctx workflow.Context) {
		err, _ := reflect.ValueOf(function).Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(argument)})[0].Interface().(error)
		if x.lost {
			return
		}
		delete(e.open, workflowID)
		if errors.Is(err, errContinueAsNew) {
			e.start(workflowID, function, argument)
		} else if err != nil {
			e.failf("workflow %s failed: %v", workflowID, err)
		}
	})
	return x
}

// forget loses a workflow, as an engine does that comes back empty.
func (e *engine) forget(workflowID string) {
	e.logf("the engine loses %s", workflowID)
	e.open[workflowID].lost = true
	delete(e.open, workflowID)
}

// deliver makes a call arrive some time later: once, twice or, with an error, not at all.
func (e *engine) deliver(name string, arrive func() error) error {
	e.park(name)
	if e.fault(4) {
		return errNoAnswer
	}
	if e.fault(4) {
		e.spawn(name+", again", func() { _ = arrive() })
	}
	return arrive()
}

func (e *engine) ExecuteWorkflow(_ context.Context, o client.StartWorkflowOptions, function any, args ...any) (client.WorkflowRun, error) {
	return nil, e.deliver("start "+o.ID, func() error {
		e.start(o.ID, function, args[0])
		return nil
	})
}

func (e *engine) SignalWorkflow(_ context.Context, workflowID, _, signal string, value any) error {
	return e.deliver(fmt.Sprint("signal ", workflowID, " ", signal, " ", value), func() error {
		x := e.open[workflowID]
		if x == nil {
			return errNoWorkflow
		}
		x.signals[signal].SendAsync(value)
		return nil
	})
}

func (e *engine) SignalWithStartWorkflow(
	_ context.Context, workflowID, signal string, value any, _ client.StartWorkflowOptions, function any, args ...any,
) (client.WorkflowRun, error) {
	return nil, e.deliver(fmt.Sprint("signal or start ", workflowID, " ", signal, " ", value), func() error {
		if value == nil {
			value = struct{}{}
		}
		e.start(workflowID, function, args[0]).signals[signal].SendAsync(value)
		return nil
	})
}

func (e *engine) DescribeWorkflowExecution(
	_ context.Context,
	workflowID, _ string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if e.open[workflowID] == nil {
		return nil, errNoWorkflow
	}
	running := &workflowpb.WorkflowExecutionInfo{Status: enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: running}, nil
}

// update is a command in an execution's hands.
type update struct {
	client.WorkflowUpdateHandle
	done    bool
	refusal *api.Error
}

func (u *update) Get(_ context.Context, into any) error {
	*into.(**api.Error) = u.refusal
	return nil
}

func (e *engine) UpdateWorkflow(_ context.Context, o client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	command := o.Args[0].(api.Command)
	e.park(fmt.Sprint("send ", command.Action, " ", command.Key))
	if e.fault(8) {
		return nil, errNoAnswer
	}
	x := e.open[o.WorkflowID]
	if x == nil {
		return nil, errNoWorkflow
	}
	u := x.updates[o.UpdateID]
	if u == nil {
		u = &update{}
		x.updates[o.UpdateID] = u
		workflow.Go(x.ctx, func(ctx workflow.Context) {
			_ = workflow.Await(ctx, func() bool { return x.answer != nil }) // the simulation cancels no workflow
			u.refusal, _ = x.answer(ctx, command)
			u.done = true
		})
	}
	e.until(func() bool { return u.done || x.lost })
	if !u.done || e.fault(20) { // its sender died before the answer came
		return nil, errNoAnswer
	}
	return u, nil
}
