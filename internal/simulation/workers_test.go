package simulation

import (
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// workers stand in for the task workers. They follow the claim protocol, and their processes end as the seed says.
type workers struct {
	*world
	alive, lost []string
	processes   map[api.Ref]*process
	watching    []*activity
}

// activity is an attempt that a workflow has sent.
type activity struct {
	execution *execution
	dispatch  api.Dispatch
	options   workflow.ActivityOptions

	ended  bool
	status api.Status
	err    error
}

func (a *activity) end(status api.Status, err error) {
	if !a.ended {
		a.ended, a.status, a.err = true, status, err
	}
}

// process is an attempt that has started.
type process struct {
	worker string
	item   string         // the values that it was started with
	state  pipeline.State // as it ended; empty while it runs
	status api.Status
}

func (ws *workers) add() {
	ws.alive = append(ws.alive, fmt.Sprint("worker-", len(ws.alive)+len(ws.lost)))
	ws.checkIn()
}

// lose ends a worker for good, with its processes, and starts another.
func (ws *workers) lose() {
	gone := pick(ws.scheduler, ws.alive)
	ws.logf("%s is lost", gone)
	ws.alive = slices.DeleteFunc(ws.alive, func(id string) bool { return id == gone })
	ws.lost = append(ws.lost, gone)
	ws.add()
}

func (ws *workers) checkIn() {
	for _, id := range ws.alive {
		ws.commandsFor(id)
	}
}

func (ws *workers) commandsFor(id string) []api.WorkerCommand {
	status := api.WorkerStatus{Worker: id, Groups: []string{api.DefaultGroup}, Slots: 4, Returning: true}
	commands, err := ws.server.Runs.Server().PollCommands(ws.t.Context(), status)
	ws.must(err)
	return commands
}

// missHeartbeat times an activity out, while its process carries on.
func (ws *workers) missHeartbeat() {
	ws.watching = slices.DeleteFunc(ws.watching, func(a *activity) bool { return a.ended })
	if len(ws.watching) > 0 {
		a := pick(ws.scheduler, ws.watching)
		ws.logf("a heartbeat of %v is missed", a.dispatch.Ref)
		a.end(api.Status{}, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_HEARTBEAT, nil))
	}
}

func (ws *workers) receive(a *activity) {
	ws.spawn(fmt.Sprint("a worker gets ", a.dispatch.Ref, " from ", a.execution.id), func() {
		onQueue := func(id string) bool { return workflows.WorkerQueue(id) == a.options.TaskQueue }
		if slices.ContainsFunc(ws.lost, onQueue) {
			ws.until(ws.after(a.options.ScheduleToStartTimeout))
			a.end(api.Status{}, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START, nil))
			return
		}
		worker := pick(ws.scheduler, ws.alive)
		if own := slices.IndexFunc(ws.alive, onQueue); own >= 0 {
			worker = ws.alive[own]
		}
		if ws.fault(5) {
			again := *a
			ws.receive(&again)
		}
		ws.watch(a, worker)
	})
}

// watch claims an attempt, starts it if it is new, and ends the activity when it has ended.
func (ws *workers) watch(a *activity, worker string) {
	ref := a.dispatch.Ref
	grant, err := ws.server.Runs.Server().Claim(ws.t.Context(), api.Claim{Dispatch: a.dispatch, Worker: worker, Execution: a.execution.id})
	ws.must(err)
	status := grant.Status
	if grant.Spec != nil {
		if !grant.Spec.Resumed {
			ws.checkStart(ref, grant.Spec)
			ws.start(ref, worker, grant.Spec)
		}
		p := ws.processes[ref]
		ws.watching = append(ws.watching, a)
		ws.until(func() bool { return p.state != "" || slices.Contains(ws.lost, worker) })
		if p.state == "" {
			a.end(api.Status{}, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_HEARTBEAT, nil))
		}
		status = p.status
	}
	ws.park(fmt.Sprint(a.execution.id, " hears that ", ref, " is ", status.State))
	a.end(status, nil)
}

func (ws *workers) start(ref api.Ref, worker string, spec *api.Spec) {
	p := &process{worker: worker, item: pipeline.MapValue(spec.Inputs.Item).String()}
	ws.processes[ref] = p
	ws.spawn(fmt.Sprint("the process of ", ref, " may end"), func() {
		for ws.chance(40) {
			ws.park(fmt.Sprint("the process of ", ref, " may end"))
		}
		if slices.Contains(ws.lost, worker) {
			return
		}
		state := pipeline.Succeeded
		if slices.ContainsFunc(ws.commandsFor(worker), func(c api.WorkerCommand) bool { return c.Stop && c.Ref == ref }) && ws.chance(80) {
			state = pipeline.Cancelled
		} else if ws.chance(30) {
			state = pipeline.Failed
		}
		ws.logf("%v ends as %s", ref, state)
		finish := func() api.Status {
			status, err := ws.server.Runs.Server().
				Finish(ws.t.Context(), api.Report{Ref: ref, Worker: worker, Outcome: api.Outcome{State: state}})
			ws.must(err)
			return status
		}
		p.status = finish()
		p.state = state
		if ws.fault(50) { // a command that races an end finds more than one at any other time
			ws.randomCommandFor(ref.Run)
		}
		if ws.fault(10) {
			ws.park(fmt.Sprint("the end of ", ref, " is reported again"))
			finish()
		}
	})
}
