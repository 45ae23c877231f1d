package repairs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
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
	tx := s.db.Read(ctx)
	first, last, err := repairDates(request)
	if err != nil {
		return api.RepairPlan{}, err
	}
	target, err := s.catalog.Resolve(tx, api.DatasetQuery{Dataset: request.Dataset, Column: request.Column})
	if err != nil {
		return api.RepairPlan{}, err
	}
	p := &planner{
		s: s, survey: s.catalog.NewSurvey(tx, first.String(), last.String()), request: request, caller: auth.CallerOf(ctx),
		plan:  api.RepairPlan{Target: target, First: first.String(), Last: last.String(), Steps: []api.RepairStep{}},
		named: map[string]bool{}, listed: map[api.HeldTask]bool{}, latest: map[lineage.Job]int{}, badDates: map[lineage.Job][]string{},
	}
	p.findAffected()
	p.findLookbacks(p.spread.Writers, last)
	for day := first; day.String() <= p.survey.Last && p.survey.Err == nil; day = day.AddDays(1) {
		jobs := p.spread.Jobs
		if day.Compare(last) > 0 {
			jobs = p.lateJobs(day)
		} else {
			for _, writer := range p.spread.Writers {
				p.badDates[writer] = append(p.badDates[writer], day.String())
			}
		}
		p.planDay(day.String(), jobs)
		if len(p.reruns) > maxRepairTasks {
			return p.plan, api.Invalid("the repair exceeds the limit of 100,000 tasks; take fewer dates")
		}
	}
	for _, name := range request.Include {
		if !p.named[name] {
			p.survey.Check(api.Invalid("%q is not a task that the bad data reached; name one as TASK or PROJECT/PIPELINE:TASK", name))
		}
	}
	p.makeSteps()
	catalog.ScreenGaps(ctx, p.plan.Unknown)
	steps, err := json.Marshal(p.plan.Steps)
	p.plan.Digest = txn.DerivedID(string(steps))
	return p.plan, cmp.Or(p.survey.Err, err)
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
	s       *Service
	survey  *catalog.Survey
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

// findAffected finds the jobs that the bad data reached on any of the dates.
func (p *planner) findAffected() {
	names := p.survey.EveryPipeline()
	source, tried := p.survey.Source()
	target := p.plan.Target
	for _, e := range p.survey.Producers(source, target.Dataset) {
		p.survey.Load(e.Job)
		if p.request.Rebuild || p.endedBadly(e.Job) {
			p.makers = append(p.makers, e.Job)
		}
	}
	p.traced, p.gaps = map[lineage.Job]bool{}, map[lineage.Job]bool{}
	outputs := func(jobs []lineage.Job) ([]lineage.Edge, error) {
		edges, err := p.survey.Lineage().TableEdgesOf(jobs)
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
	p.spread, err = lineage.Tracker{Source: source, Pipelines: p.survey.Pipelines, Outputs: outputs}.Follow(target, p.makers)
	p.survey.Check(err)
	if err == nil {
		p.suspectWaiters(names, outputs)
	}
	p.survey.Load(p.spread.Jobs...)
	p.plan.Unknown, err = catalog.GapsAlong(p.survey.Lineage(), lineage.Downstream, p.spread.Jobs, []lineage.Dataset{target.Dataset})
	p.survey.Check(err)
	for _, gap := range p.plan.Unknown {
		p.gaps[gap.Job] = slices.ContainsFunc(gap.Reasons, func(reason string) bool { return !strings.HasSuffix(reason, catalog.OutsideView) })
	}
}

// suspectWaiters adds the tasks of unknown lineage that come after a wait for one
// that the bad data reached. Nothing shows that they consumed it, or that they did not.
func (p *planner) suspectWaiters(pipelines []lineage.Job, trace func([]lineage.Job) ([]lineage.Edge, error)) {
	var suspects []lineage.Job
	for _, whole := range pipelines {
		def := p.survey.Pipelines(whole)
		for _, wait := range def.Tasks {
			if wait.WaitFor == nil {
				continue
			}
			awaited := slices.DeleteFunc(
				catalog.AwaitedBy(whole.Sibling(wait.Name), def, p.survey.Pipelines),
				func(job lineage.Job) bool { return p.spread.Reasons[job] == "" },
			)
			if len(awaited) == 0 {
				continue
			}
			below := def.Descendants(wait.Name)
			for _, t := range def.Tasks {
				if job := whole.Sibling(
					t.Name,
				); below[t.Name] && p.spread.Reasons[job] == "" && p.s.runs.Mode(t) == workflows.OnWorker &&
					!p.s.taskTypes.HasStaticLineage(t) {
					suspects, p.spread.After[job] = append(suspects, job), append(p.spread.After[job], awaited...)
				}
			}
		}
	}
	_, err := trace(suspects)
	p.survey.Check(err)
	for _, job := range lineage.Distinct(suspects) {
		if !p.traced[job] {
			p.spread.Jobs, p.spread.Reasons[job] = append(p.spread.Jobs, job), "waits for "+p.spread.After[job][0].Path()
		}
	}
}

func endedBadly(state pipeline.State) bool { return state.Ended() && !catalog.Passed(state) }

// endedBadly reports whether a job has failed, or lost its turn, on any of the dates.
func (p *planner) endedBadly(job lineage.Job) bool {
	if row := p.survey.Row(job); row != nil {
		for date := range p.survey.RunsByPipeline[row.ID] {
			if run := p.survey.RunOf(job, date); run != nil && endedBadly(p.survey.Task(run, job.Task).State) {
				return true
			}
		}
	}
	return false
}

// runsToRepair are a job's latest run on a date or, where it has several ticks a day, the latest of each.
func (p *planner) runsToRepair(job lineage.Job, date string) []*models.Run {
	all := p.survey.RunsOn(job, date)
	if len(all) == 0 {
		if p.survey.Wrote(job, date) != nil {
			return []*models.Run{nil}
		}
		return nil
	}
	if ticks, _ := p.survey.Ticks(job, date); len(all) == 1 || len(ticks) < 2 {
		if run := p.survey.RunOf(job, date); run != nil {
			return []*models.Run{run}
		}
		// The task is new in its pipeline.
		return slices.DeleteFunc([]*models.Run{all[len(all)-1]}, func(run *models.Run) bool { return run.Partial })
	}
	runs := slices.DeleteFunc(slices.Clone(all), func(run *models.Run) bool { return p.survey.LeftOut[run.ID][job.Task] })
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
		if p.survey.Pipelines.Task(job) == nil {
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
			spared := run != nil && !p.request.Rebuild && slices.Contains(p.makers, job) && !endedBadly(p.survey.Task(run, job.Task).State)
			if !spared && !p.survey.Pipelines.Task(job).Disabled {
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
			if r.held || len(sources) == 0 || p.spread.Direct[r.job] || r.run == nil || p.survey.Task(r.run, r.job.Task).State != pipeline.Succeeded ||
				p.s.runs.Mode(p.survey.Pipelines.Task(r.job)) != workflows.OnWorker ||
				p.names(r.job) ||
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
	r.held = why != ""
	if r.held {
		p.hold(job, why, nameable)
	}
	d.byJob[job], p.reruns = append(d.byJob[job], len(p.reruns)), append(p.reruns, r)
}

// objection says why a task should not be rerun unasked, if there is a reason.
func (p *planner) objection(job lineage.Job) (why string, nameable bool) {
	t := p.survey.Pipelines.Task(job)
	switch {
	case !p.caller.May(job.Project, api.Operator):
		return fmt.Sprintf("you may not run the pipelines of project %q", job.Project), false
	case slices.Contains(p.spread.Writers, job) && !slices.Contains(p.makers, job) && p.spread.Direct[job]:
		return "it also writes " + p.plan.Target.Dataset.Label() + ", and could undo its mending", true
	case t.Call != nil:
		return "it runs the whole of pipeline " + t.Call.Name, true
	case p.s.taskTypes.OutsideEffect(t) != "":
		return p.s.taskTypes.OutsideEffect(t), true
	case p.gaps[job], p.s.runs.Mode(t) == workflows.OnWorker && !p.traced[job] && !p.s.taskTypes.HasStaticLineage(t):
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
	def := p.survey.Pipelines(r.job)
	if r.run.State == pipeline.Succeeded && r.run.VersionID == p.survey.Row(r.job).VersionID {
		return
	}
	for _, need := range def.Task(r.job.Task).Needs {
		if state := p.survey.Task(r.run, need).State; !catalog.Passed(state) && (state != pipeline.Failed || !def.Task(need).AllowFailure) {
			p.add(d, r.job.Sibling(need), r.run, r.job.Task+" needs it, and it has not succeeded")
		}
	}
	for _, t := range def.Tasks {
		if slices.Contains(t.Needs, r.job.Task) && p.survey.Task(r.run, t.Name).State == pipeline.UpstreamFailed {
			p.add(d, r.job.Sibling(t.Name), r.run, "needs "+r.job.Task)
		}
	}
}
