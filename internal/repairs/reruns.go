package repairs

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// rerun is a task in one run. A held rerun is not run, and only keeps its place in the order.
type rerun struct {
	job    lineage.Job
	date   string
	run    *models.Run // nil if it has been deleted
	reason string
	held   bool
	// order names the reruns that come before it, as indexes of the planner's reruns.
	order lineage.Rerun
}

// day is the reruns of one date.
type day struct {
	date  string
	byJob map[lineage.Job][]int // indexes of the planner's reruns
}

// planDay adds and orders the reruns of some jobs on a date.
func (p *planner) planDay(date string, jobs []lineage.Job) {
	d := day{date: date, byJob: map[lineage.Job][]int{}}
	first := len(p.reruns)
	for _, job := range jobs {
		p.addRerunsOf(d, job)
	}
	for i := first; i < len(p.reruns); i++ { // the list grows
		p.addBlockedTasks(d, p.reruns[i])
	}
	for i := first; i < len(p.reruns); i++ {
		p.orderRerun(d, i)
	}
	p.holdDependents(p.reruns[first:])
	for job, indexes := range d.byJob {
		p.lastRerun[job] = indexes[len(indexes)-1]
		p.badDates[job] = append(p.badDates[job], date)
	}
}

// addRerunsOf adds a rerun for each run in which a job met the bad data on a day.
func (p *planner) addRerunsOf(d day, job lineage.Job) {
	if job.Outside() {
		p.listHeld(api.HeldTask{Job: job, Reason: "another tool runs it"})
		return
	}
	task := p.lookup.TaskDef(job)
	if task == nil {
		return
	}
	affected := p.runsToRepair(job, d.date)
	onlyDate := d.date == p.plan.First && d.date == p.plan.Last
	if len(affected) == 0 && onlyDate && p.lookbacks[job] == nil {
		p.listHeld(api.HeldTask{Job: job, Reason: "it has no run for " + d.date + ", so it consumed nothing"})
	}
	if task.Disabled {
		return
	}
	// Unless a rebuild is asked for, a writer of the target is rerun only where it did not succeed.
	onlyFailures := !p.request.Rebuild && slices.Contains(p.rebuilders, job)
	for _, run := range affected {
		if onlyFailures && run != nil && !endedBadly(p.lookup.TaskState(run, job.Task).State) {
			continue
		}
		p.addRerun(d, job, run, p.spread.Reasons[job])
	}
}

// runsToRepair are a job's latest run on a date or, where it has several ticks a day, the latest of each tick.
// A nil run stands for one that wrote, and has since been deleted.
func (p *planner) runsToRepair(job lineage.Job, date string) []*models.Run {
	all := p.lookup.RunsOn(job, date)
	if len(all) == 0 {
		if p.lookup.HasWritten(job, date) {
			return []*models.Run{nil}
		}
		return nil
	}
	ticks, _ := p.lookup.Ticks(job, date)
	if len(all) > 1 && len(ticks) > 1 {
		withJob := slices.DeleteFunc(slices.Clone(all), func(run *models.Run) bool { return p.lookup.LeavesOut(run, job.Task) })
		slices.SortFunc(withJob, func(a, b *models.Run) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(b.Seq, a.Seq)) })
		return slices.CompactFunc(withJob, func(a, b *models.Run) bool { return a.Time == b.Time })
	}
	if run := p.lookup.RunOf(job, date); run != nil {
		return []*models.Run{run}
	}
	// The task is new in its pipeline.
	newest := all[len(all)-1]
	if newest.Partial {
		return nil
	}
	return []*models.Run{newest}
}

// findRerun gives the index of a job's rerun in a run.
func (p *planner) findRerun(d day, job lineage.Job, run *models.Run) (index int, ok bool) {
	for _, i := range d.byJob[job] {
		if p.reruns[i].run == run {
			return i, true
		}
	}
	return 0, false
}

// addRerun adds a job's rerun in a run, once. It is held if it is unsafe and the request does not name it.
func (p *planner) addRerun(d day, job lineage.Job, run *models.Run, reason string) {
	if _, exists := p.findRerun(d, job, run); exists {
		return
	}
	hold, held := p.reasonToHold(job)
	if p.isIncluded(job) && hold.Nameable {
		held = false
	}
	if held {
		p.listHeld(hold)
	}
	d.byJob[job] = append(d.byJob[job], len(p.reruns))
	p.reruns = append(p.reruns, &rerun{job: job, date: d.date, run: run, reason: reason, held: held})
}

// addBlockedTasks adds the tasks that a rerun needs and that never succeeded, and those that its failure kept from running.
func (p *planner) addBlockedTasks(d day, r *rerun) {
	if r.run == nil || r.run.Pruned || r.run.Ended == 0 {
		return
	}
	if r.run.State == pipeline.Succeeded && r.run.VersionID == p.lookup.PipelineRow(r.job).VersionID {
		return
	}
	def := p.lookup.Pipeline(r.job)
	for _, need := range def.Task(r.job.Task).Needs {
		if !satisfiesNeed(p.lookup.TaskState(r.run, need).State, def.Task(need)) {
			p.addRerun(d, r.job.Sibling(need), r.run, r.job.Task+" needs it, and it has not succeeded")
		}
	}
	for _, task := range def.Tasks {
		if slices.Contains(task.Needs, r.job.Task) && p.lookup.TaskState(r.run, task.Name).State == pipeline.UpstreamFailed {
			p.addRerun(d, r.job.Sibling(task.Name), r.run, "needs "+r.job.Task)
		}
	}
}
