package control

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// The limits of one repair.
const (
	maxRepairDays  = 366
	maxRepairTasks = 100_000
)

// PlanRepair finds the fewest tasks to rerun, and starts none.
func (s *Service) PlanRepair(ctx context.Context, request api.RepairRequest) (api.RepairPlan, error) {
	d := s.read(ctx)
	first, last, err := repairDates(request)
	if err != nil {
		return api.RepairPlan{}, err
	}
	target, err := d.resolve(api.DatasetQuery{Dataset: request.Dataset, Column: request.Column})
	if err != nil {
		return api.RepairPlan{}, err
	}
	p := &planner{
		survey: d.survey(first.String(), last.String()), request: request, caller: CallerOf(ctx),
		plan:  api.RepairPlan{Target: target, First: first.String(), Last: last.String(), Steps: []api.RepairStep{}},
		named: map[string]bool{}, listed: map[api.HeldTask]bool{}, latest: map[lineage.Job]int{}, badDates: map[lineage.Job][]string{},
	}
	p.follow()
	p.findLookbacks(p.spread.Writers, last)
	for day := first; day.String() <= p.last && p.err == nil; day = day.AddDays(1) {
		jobs := p.spread.Jobs
		if day.Compare(last) > 0 {
			jobs = p.lateJobs(day)
		} else {
			for _, writer := range p.spread.Writers {
				p.badDates[writer] = append(p.badDates[writer], day.String())
			}
		}
		if p.planDay(day.String(), jobs); len(p.reruns) > maxRepairTasks {
			return p.plan, api.Invalid("the repair exceeds the limit of 100,000 tasks; take fewer dates")
		}
	}
	for _, name := range request.Include {
		if !p.named[name] {
			p.note(api.Invalid("%q is not a task that the bad data reached; name one as TASK or PROJECT/PIPELINE:TASK", name))
		}
	}
	p.makeSteps()
	screenGaps(ctx, p.plan.Unknown)
	steps, err := json.Marshal(p.plan.Steps)
	p.plan.Digest = derivedID(string(steps))
	return p.plan, cmp.Or(p.err, err)
}

func repairDates(r api.RepairRequest) (first, last calendar.Date, err error) {
	if (r.Date == "") == (r.First == "") || (r.First == "") != (r.Last == "") {
		return first, last, api.Invalid("a repair needs either a date, or a first and a last")
	}
	first, firstErr := calendar.ParseDate(cmp.Or(r.Date, r.First))
	last, lastErr := calendar.ParseDate(cmp.Or(r.Date, r.Last))
	switch {
	case cmp.Or(firstErr, lastErr) != nil:
		err = api.Invalid("%v", cmp.Or(firstErr, lastErr))
	case last.Compare(first) < 0:
		err = api.Invalid("the last date, %s, is before the first", last)
	case last.Sub(first) >= maxRepairDays:
		err = api.Invalid("the dates exceed the limit of %d for one repair", maxRepairDays)
	}
	return first, last, err
}

// planner works out a repair.
type planner struct {
	*survey
	request api.RepairRequest
	caller  *api.Caller
	plan    api.RepairPlan

	spread lineage.Spread
	makers []lineage.Job
	traced map[lineage.Job]bool // its lineage is known, wholly or not
	gaps   map[lineage.Job]bool
	named  map[string]bool
	listed map[api.HeldTask]bool

	reruns []*rerun
	latest map[lineage.Job]int // each job's last rerun on an earlier date

	lookbacks map[lineage.Job][]lookback
	badDates  map[lineage.Job][]string // on which each job wrote bad data
}

// rerun is a task in one run. One that is held only keeps its place in the order.
type rerun struct {
	lineage.Rerun
	job    lineage.Job
	date   string
	run    *models.Run // nil if it has been deleted
	reason string
	held   bool
}

// follow finds the jobs that the bad data reached on any of the dates.
func (p *planner) follow() {
	names := p.everyPipeline()
	source, tried := p.source()
	target := p.plan.Target
	for _, e := range p.producers(source, target.Dataset) {
		if p.load(e.Job); p.request.Rebuild || p.stumbled(e.Job) {
			p.makers = append(p.makers, e.Job)
		}
	}
	p.traced, p.gaps = map[lineage.Job]bool{}, map[lineage.Job]bool{}
	outputs := func(jobs []lineage.Job) ([]lineage.Edge, error) {
		edges, err := p.atlas().TableEdgesOf(jobs)
		for _, e := range tried {
			if e.Role == lineage.RoleTable && slices.Contains(jobs, e.Job) {
				edges = append(edges, e)
			}
		}
		for _, e := range edges {
			p.traced[e.Job] = true
		}
		return edges, err
	}
	var err error
	p.spread, err = lineage.Tracker{Source: source, Pipelines: p.pipelines, Outputs: outputs}.Follow(target, p.makers)
	p.note(err)
	if err == nil {
		p.suspectWaiters(names, outputs)
	}
	p.load(p.spread.Jobs...)
	p.plan.Unknown, err = gapsAlong(p.atlas(), lineage.Downstream, p.spread.Jobs, []lineage.Dataset{target.Dataset})
	p.note(err)
	for _, gap := range p.plan.Unknown {
		p.gaps[gap.Job] = slices.ContainsFunc(gap.Reasons, func(reason string) bool { return !strings.HasSuffix(reason, outsideView) })
	}
}

// suspectWaiters adds the tasks of unknown lineage that come after a wait for one
// that the bad data reached. Nothing shows that they consumed it, or that they did not.
func (p *planner) suspectWaiters(pipelines []lineage.Job, trace func([]lineage.Job) ([]lineage.Edge, error)) {
	var suspects []lineage.Job
	for _, whole := range pipelines {
		def := p.pipelines(whole)
		for _, wait := range def.Tasks {
			if wait.WaitFor == nil {
				continue
			}
			awaited := slices.DeleteFunc(awaitedBy(whole.Sibling(wait.Name), def, p.pipelines), func(job lineage.Job) bool { return p.spread.Reasons[job] == "" })
			if len(awaited) == 0 {
				continue
			}
			below := def.Descendants(wait.Name)
			for _, t := range def.Tasks {
				if job := whole.Sibling(t.Name); below[t.Name] && p.spread.Reasons[job] == "" && p.mode(t) == workflows.OnWorker && !activities.Legible(t) {
					suspects, p.spread.After[job] = append(suspects, job), append(p.spread.After[job], awaited...)
				}
			}
		}
	}
	_, err := trace(suspects)
	p.note(err)
	for _, job := range lineage.Distinct(suspects) {
		if !p.traced[job] {
			p.spread.Jobs, p.spread.Reasons[job] = append(p.spread.Jobs, job), "waits for "+p.spread.After[job][0].Path()
		}
	}
}

func stumbled(state pipeline.State) bool { return state.Ended() && !passed(state) }

// stumbled reports whether a job has failed, or lost its turn, on any of the dates.
func (p *planner) stumbled(job lineage.Job) bool {
	if row := p.row(job); row != nil {
		for date := range p.runs[row.ID] {
			if run := p.runOf(job, date); run != nil && stumbled(p.task(run, job.Task).State) {
				return true
			}
		}
	}
	return false
}

// runsToRepair are a job's latest run on a date or, where it has several ticks a day, the latest of each.
func (p *planner) runsToRepair(job lineage.Job, date string) []*models.Run {
	all := p.runsOn(job, date)
	if len(all) == 0 {
		if p.wrote(job, date) != nil {
			return []*models.Run{nil}
		}
		return nil
	}
	if ticks, _ := p.ticks(job, date); len(all) == 1 || len(ticks) < 2 {
		if run := p.runOf(job, date); run != nil {
			return []*models.Run{run}
		}
		// The task is new in its pipeline.
		return slices.DeleteFunc([]*models.Run{all[len(all)-1]}, func(run *models.Run) bool { return run.Partial })
	}
	runs := slices.DeleteFunc(slices.Clone(all), func(run *models.Run) bool { return p.leftOut[run.ID][job.Task] })
	slices.SortFunc(runs, func(a, b *models.Run) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(b.Seq, a.Seq)) })
	return slices.CompactFunc(runs, func(a, b *models.Run) bool { return a.Time == b.Time })
}

// day is the reruns of one date.
type day struct {
	date  string
	byJob map[lineage.Job][]int
}

func (p *planner) planDay(date string, jobs []lineage.Job) {
	today, from := day{date, map[lineage.Job][]int{}}, len(p.reruns)
	for _, job := range jobs {
		if p.pipelines.Task(job) == nil {
			if job.Outside() {
				p.hold(job, "another tool runs it", false)
			}
			continue
		}
		runs := p.runsToRepair(job, date)
		if len(runs) == 0 && date == p.plan.First && date == p.plan.Last && p.lookbacks[job] == nil {
			p.hold(job, "it has no run for "+date+", so it consumed nothing", false)
		}
		for _, run := range runs {
			spared := run != nil && !p.request.Rebuild && slices.Contains(p.makers, job) && !stumbled(p.task(run, job.Task).State)
			if !spared && !p.pipelines.Task(job).Disabled {
				p.add(today, job, run, p.spread.Reasons[job])
			}
		}
	}
	for i := from; i < len(p.reruns); i++ { // which grows
		p.unblock(today, p.reruns[i])
	}
	for i := from; i < len(p.reruns); i++ {
		p.connect(today, i)
	}
	p.holdDependents(from)
	for job, reruns := range today.byJob {
		p.latest[job], p.badDates[job] = reruns[len(reruns)-1], append(p.badDates[job], date)
	}
}

// holdDependents holds the reruns of a day that the bad data reached only through held ones: they would meet it again.
func (p *planner) holdDependents(from int) {
	for grown := true; grown; {
		grown = false
		for _, r := range p.reruns[from:] {
			sources := slices.DeleteFunc(slices.Concat(r.Needs, r.After), func(i int) bool { return p.reruns[i].job == r.job })
			if r.held || len(sources) == 0 || p.spread.Direct[r.job] || r.run == nil || p.task(r.run, r.job.Task).State != pipeline.Succeeded ||
				p.mode(p.pipelines.Task(r.job)) != workflows.OnWorker || p.names(r.job) ||
				slices.ContainsFunc(sources, func(i int) bool { return !p.reruns[i].held }) {
				continue
			}
			r.held, grown = true, true
			p.hold(r.job, "it follows only "+p.reruns[sources[0]].job.Phrase()+", which is held back", true)
		}
	}
}

// names reports whether the request asks for a job by name.
func (p *planner) names(job lineage.Job) (named bool) {
	for _, name := range p.request.Include {
		if name == job.Task || name == job.String() {
			p.named[name], named = true, true
		}
	}
	return named
}

func (p *planner) find(d day, job lineage.Job, run *models.Run) (int, bool) {
	for _, i := range d.byJob[job] {
		if p.reruns[i].run == run {
			return i, true
		}
	}
	return 0, false
}

func (p *planner) add(d day, job lineage.Job, run *models.Run, reason string) {
	if _, ok := p.find(d, job, run); ok {
		return
	}
	r := &rerun{job: job, date: d.date, run: run, reason: reason}
	why, nameable := p.objection(job)
	if p.names(job) && nameable {
		why = ""
	}
	if r.held = why != ""; r.held {
		p.hold(job, why, nameable)
	}
	d.byJob[job], p.reruns = append(d.byJob[job], len(p.reruns)), append(p.reruns, r)
}

// objection says why a task should not be rerun unasked, if there is a reason.
func (p *planner) objection(job lineage.Job) (why string, nameable bool) {
	t := p.pipelines.Task(job)
	switch {
	case !p.caller.May(job.Project, api.Operator):
		return fmt.Sprintf("you may not run the pipelines of project %q", job.Project), false
	case slices.Contains(p.spread.Writers, job) && !slices.Contains(p.makers, job) && p.spread.Direct[job]:
		return "it also writes " + p.plan.Target.Dataset.Label() + ", and could undo its mending", true
	case t.Call != nil:
		return "it runs the whole of pipeline " + t.Call.Name, true
	case activities.OutsideEffect(t) != "":
		return activities.OutsideEffect(t), true
	case p.gaps[job], p.mode(t) == workflows.OnWorker && !p.traced[job] && !activities.Legible(t):
		return "its lineage is unknown", true
	}
	return "", true
}

func (p *planner) hold(job lineage.Job, reason string, nameable bool) {
	if held := (api.HeldTask{Job: job, Reason: reason, Nameable: nameable}); !p.listed[held] {
		p.listed[held], p.plan.Held = true, append(p.plan.Held, held)
	}
}

// unblock adds what a task needs and has never succeeded, and what only that kept from running.
func (p *planner) unblock(d day, r *rerun) {
	if r.run == nil || r.run.Pruned || r.run.Ended == 0 {
		return
	}
	def := p.pipelines(r.job)
	if r.run.State == pipeline.Succeeded && r.run.VersionID == p.row(r.job).VersionID {
		return
	}
	for _, need := range def.Task(r.job.Task).Needs {
		if state := p.task(r.run, need).State; !passed(state) && (state != pipeline.Failed || !def.Task(need).AllowFailure) {
			p.add(d, r.job.Sibling(need), r.run, r.job.Task+" needs it, and it has not succeeded")
		}
	}
	for _, t := range def.Tasks {
		if slices.Contains(t.Needs, r.job.Task) && p.task(r.run, t.Name).State == pipeline.UpstreamFailed {
			p.add(d, r.job.Sibling(t.Name), r.run, "needs "+r.job.Task)
		}
	}
}
