package repairs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// reasonToHold says why a task should not be rerun unasked, if there is a reason.
func (p *planner) reasonToHold(job lineage.Job) (hold api.HeldTask, held bool) {
	task := p.lookup.TaskDef(job)
	effect := p.s.taskTypes.OutsideEffect(task)
	hold = api.HeldTask{Job: job, Nameable: true}
	switch {
	case !p.caller.May(job.Project, api.Operator):
		hold.Reason = fmt.Sprintf("you may not run the pipelines of project %q", job.Project)
		hold.Nameable = false
	case slices.Contains(p.spread.Writers, job) && !slices.Contains(p.rebuilders, job) && p.spread.Direct[job]:
		hold.Reason = "it also writes " + p.plan.Target.Dataset.Label() + ", and could undo the repair"
	case task.Call != nil:
		hold.Reason = "it runs the whole of pipeline " + task.Call.Name
	case effect != "":
		hold.Reason = effect
	case p.hasGaps[job], p.isOpaque(task) && !p.hasEdges[job]:
		hold.Reason = "its lineage is unknown"
	default:
		return api.HeldTask{}, false
	}
	return hold, true
}

// isIncluded reports whether the request asks for a job by name, and notes the names that matched.
func (p *planner) isIncluded(job lineage.Job) bool {
	matched := false
	for _, name := range p.request.Include {
		if name == job.Task || name == job.String() {
			p.included[name] = true
			matched = true
		}
	}
	return matched
}

// listHeld adds a held task to the plan, once.
func (p *planner) listHeld(hold api.HeldTask) {
	if !p.held[hold] {
		p.held[hold] = true
		p.plan.Held = append(p.plan.Held, hold)
	}
}

// holdDependents holds the reruns that the bad data reached only through held ones: they would meet it again.
func (p *planner) holdDependents(reruns []*rerun) {
	for changed := true; changed; {
		changed = false
		for _, r := range reruns {
			source := p.heldSource(r)
			if source == nil || !p.mayStayAsItIs(r) {
				continue
			}
			r.held = true
			changed = true
			p.listHeld(api.HeldTask{Job: r.job, Reason: "it follows only " + source.job.Phrase() + ", which is held back", Nameable: true})
		}
	}
}

// heldSource gives the first rerun of another job that a rerun follows, if all of those are held, and otherwise nil.
func (p *planner) heldSource(r *rerun) *rerun {
	var first *rerun
	for _, i := range slices.Concat(r.order.Needs, r.order.After) {
		source := p.reruns[i]
		if source.job == r.job {
			continue
		}
		if !source.held {
			return nil
		}
		first = cmp.Or(first, source)
	}
	return first
}

// mayStayAsItIs reports whether a planned rerun can be dropped: its task succeeded
// on a worker, does not use the bad data itself, and is not named by the request.
func (p *planner) mayStayAsItIs(r *rerun) bool {
	if r.held || r.run == nil || p.spread.Direct[r.job] {
		return false
	}
	succeeded := p.lookup.TaskState(r.run, r.job.Task).State == pipeline.Succeeded
	return succeeded && p.s.runs.Mode(p.lookup.TaskDef(r.job)) == workflows.OnWorker && !p.isIncluded(r.job)
}
