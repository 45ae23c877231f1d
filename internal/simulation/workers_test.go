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
	listed      map[bool]int // attempts that followed another in an offer, by whether it was a chain
}

// activity is an offer that a workflow has sent.
type activity struct {
	execution *execution
	offer     api.Offer
	options   workflow.ActivityOptions

	ended    bool
	statuses []api.Status
	err      error
}

func (a *activity) end(statuses []api.Status, err error) {
	if !a.ended {
		a.ended, a.statuses, a.err = true, statuses, err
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
		ws.logf("a heartbeat of %v is missed", a.offer.Ref)
		a.end(nil, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_HEARTBEAT, nil))
	}
}

func (ws *workers) receive(a *activity) {
	ws.spawn(fmt.Sprint("a worker gets ", a.offer.Ref, " from ", a.execution.id), func() {
		onQueue := func(id string) bool { return workflows.WorkerQueue(id) == a.options.TaskQueue }
		if slices.ContainsFunc(ws.lost, onQueue) {
			ws.until(ws.after(a.options.ScheduleToStartTimeout))
			a.end(nil, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START, nil))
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
		ws.take(a, worker)
	})
}

// take goes through an offer for as long as the seed says, even after its activity has timed out.
func (ws *workers) take(a *activity, worker string) {
	ws.watching = append(ws.watching, a)
	statuses := slices.Repeat([]api.Status{{State: pipeline.Pending}}, 1+len(a.offer.Then))
	for i, dispatch := 0, a.offer.Dispatch; ; i++ {
		statuses[i] = ws.watch(dispatch, a.execution, worker)
		ws.park(fmt.Sprint(worker, " has seen that ", dispatch.Ref, " is ", statuses[i].State))
		if slices.Contains(ws.lost, worker) {
			a.end(nil, temporal.NewTimeoutError(enumspb.TIMEOUT_TYPE_HEARTBEAT, nil))
			return
		}
		if i == len(a.offer.Then) || !statuses[i].Over() || a.offer.Chained && statuses[i].State != pipeline.Succeeded || ws.chance(10) {
			break
		}
		dispatch = a.offer.Then[i]
		ws.listed[a.offer.Chained]++
	}
	a.end(statuses, nil)
}

// watch claims an attempt, starts it if it is new, and may wait for its end.
func (ws *workers) watch(dispatch api.Dispatch, x *execution, worker string) api.Status {
	grant, err := ws.server.Runs.Server().Claim(ws.t.Context(), api.Claim{Dispatch: dispatch, Worker: worker, Execution: x.id})
	ws.must(err)
	if grant.Spec == nil {
		return grant.Status
	}
	p := ws.processes[dispatch.Ref]
	if !grant.Spec.Resumed && (p == nil || !grant.Spec.Polled) {
		ws.checkStart(dispatch.Ref, grant.Spec)
		p = ws.start(dispatch.Ref, worker, grant.Spec)
	} else if p.worker != worker { // it takes a poll over
		p = ws.start(dispatch.Ref, worker, grant.Spec)
	}
	if ws.chance(70) {
		ws.until(func() bool { return p.state != "" || slices.Contains(ws.lost, worker) })
	}
	if p.state == "" {
		return grant.Status
	}
	return p.status
}

func (ws *workers) start(ref api.Ref, worker string, spec *api.Spec) *process {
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
	return p
}
