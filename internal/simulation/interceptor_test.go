package simulation

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
)

// interception hands the simulation whatever a workflow would ask of Temporal.
type interception struct {
	interceptor.WorkerInterceptorBase
	w *world
}

func (i *interception) InterceptWorkflow(
	_ workflow.Context,
	next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, i.w}
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	w *world
}

func (i *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&outbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.w})
}

type outbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	w *world
}

func (o *outbound) GetInfo(ctx workflow.Context) *workflow.Info {
	info := *o.Next.GetInfo(ctx)
	if x := executionOf(ctx); x != nil {
		info.WorkflowExecution = workflow.Execution{ID: x.workflowID, RunID: x.id}
	}
	return &info
}

func (o *outbound) Now(workflow.Context) time.Time { return o.w.now }

func (o *outbound) Sleep(ctx workflow.Context, d time.Duration) error {
	return workflow.Await(ctx, o.w.after(d))
}

// NewTimerWithOptions serves only the marks of running attempts, which never go off.
func (o *outbound) NewTimerWithOptions(ctx workflow.Context, _ time.Duration, _ workflow.TimerOptions) workflow.Future {
	future, _ := workflow.NewFuture(ctx)
	return future
}

func (o *outbound) AwaitWithTimeout(ctx workflow.Context, timeout time.Duration, holds func() bool) (bool, error) {
	late := o.w.after(timeout)
	err := workflow.Await(ctx, func() bool { return holds() || late() })
	return holds(), err
}

func (o *outbound) GetSignalChannel(ctx workflow.Context, name string) workflow.ReceiveChannel {
	return executionOf(ctx).signals[name]
}

func (o *outbound) SetUpdateHandler(ctx workflow.Context, _ string, handler any, _ workflow.UpdateHandlerOptions) error {
	executionOf(ctx).answer = handler.(func(workflow.Context, api.Command) (*api.Error, error))
	return nil
}

func (o *outbound) NewContinueAsNewError(workflow.Context, any, ...any) error {
	return errContinueAsNew
}

// ExecuteLocalActivity calls the server, again if that fails, and now and then twice, as after a lost workflow task.
func (o *outbound) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	w, x := o.w, executionOf(ctx)
	future, result := workflow.NewFuture(ctx)
	call := func() (answer []reflect.Value, err error) {
		results := reflect.ValueOf(w.server.ForWorkflows()).MethodByName(name).
			Call([]reflect.Value{reflect.ValueOf(w.t.Context()), reflect.ValueOf(args[0])})
		err, _ = results[len(results)-1].Interface().(error)
		return results[:len(results)-1], err
	}
	label := fmt.Sprintf("%s calls %s %+v", x.id, name, args[0])
	w.spawn(label, func() {
		for ; !x.lost; w.park(label + ", again") {
			answer, err := call()
			if errors.Is(err, errNoAnswer) || err == nil && w.fault(5) {
				continue
			}
			if err != nil {
				w.failf("%s failed: %v", name, err)
				return
			}
			w.park(x.id + " hears from " + name)
			if x.lost {
				return
			}
			if len(answer) == 0 {
				result.SetValue(nil)
			} else {
				result.Set(converter.GetDefaultDataConverter().ToPayloads(answer[0].Interface()))
			}
			return
		}
	})
	return future
}

func (o *outbound) ExecuteActivity(ctx workflow.Context, _ string, args ...any) workflow.Future {
	a := &activity{execution: executionOf(ctx), offer: args[0].(api.Offer), options: workflow.GetActivityOptions(ctx)}
	future, result := workflow.NewFuture(ctx)
	o.w.workers.receive(a)
	workflow.Go(ctx, func(ctx workflow.Context) {
		switch err := workflow.Await(ctx, func() bool { return a.ended && !a.execution.lost }); {
		case err != nil:
			result.SetError(temporal.NewCanceledError())
		case a.err != nil:
			result.SetError(a.err)
		default:
			result.Set(converter.GetDefaultDataConverter().ToPayloads(a.statuses))
		}
	})
	return future
}
