package repairs

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// connect puts a rerun after its needs, its producers, what it waits for, and its own earlier ones.
func (p *planner) connect(d day, i int) {
	r := p.reruns[i]
	def := p.survey.Pipelines(r.job)
	task, seen := def.Task(r.job.Task), map[string]bool{}
	for needs := slices.Clone(task.Needs); len(needs) > 0; needs = needs[1:] {
		if seen[needs[0]] {
			continue
		}
		seen[needs[0]] = true
		if j, ok := p.find(d, r.job.Sibling(needs[0]), r.run); ok {
			r.Needs = append(r.Needs, j)
		} else {
			needs = append(needs, def.Task(needs[0]).Needs...)
		}
	}
	// Within one run, needs decide: a writer below the task left its output for the next run.
	unordered := func(name string) bool {
		return name != task.Name && !seen[name] && !def.Ancestors(task.Name)[name] && !def.Descendants(task.Name)[name]
	}
	earlier := slices.Clone(p.spread.After[r.job])
	if task.WaitFor != nil {
		earlier = append(earlier, catalog.AwaitedBy(r.job, def, p.survey.Pipelines)...)
	}
	for _, job := range lineage.Distinct(earlier) {
		for _, j := range d.byJob[job] {
			if job.Path() != r.job.Path() || p.reruns[j].run == r.run && unordered(job.Task) {
				r.After = append(r.After, j)
			}
		}
	}
	for _, l := range p.lookbacks[r.job] {
		for _, job := range l.awaited {
			if j, ok := p.latest[job]; ok {
				r.After = append(r.After, j)
			}
		}
	}
	if at := slices.Index(d.byJob[r.job], i); at > 0 {
		r.After = append(r.After, d.byJob[r.job][at-1])
	} else if j, ok := p.latest[r.job]; ok {
		r.After = append(r.After, j)
	}
}

// makeSteps gathers into a step the reruns that one run can take together.
func (p *planner) makeSteps() {
	stages, order := lineage.Stages(derive.Each(p.reruns, func(r *rerun) lineage.Rerun { return r.Rerun }))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(stages[a], stages[b]) })
	type slot struct {
		path, date string
		run        *models.Run
		stage      int
	}
	numbers := map[slot]int{}
	behind := make([][]int, len(p.reruns)) // the steps that stand for each rerun: its own, or if it is held, those before it
	for _, i := range order {
		r := p.reruns[i]
		var after []int
		for _, j := range slices.Concat(r.Needs, r.After) {
			if stages[j] < stages[i] || slices.Contains(r.Needs, j) { // or else it closes a circle
				after = append(after, behind[j]...)
			}
		}
		behind[i] = lineage.Distinct(after)
		if r.held {
			continue
		}
		at := slot{r.job.Path(), r.date, r.run, stages[i]}
		if numbers[at] == 0 {
			step := api.RepairStep{Project: r.job.Project, Pipeline: r.job.Pipeline, Date: r.date}
			if r.run != nil {
				step.Run = r.run.ID
			}
			p.plan.Steps = append(p.plan.Steps, step)
			numbers[at] = len(p.plan.Steps)
		}
		step := &p.plan.Steps[numbers[at]-1]
		step.Tasks = append(step.Tasks, api.RepairTask{Name: r.job.Task, Reason: r.reason})
		after = slices.DeleteFunc(append(after, step.After...), func(n int) bool { return n == numbers[at] })
		step.After, behind[i] = slices.Compact(slices.Sorted(slices.Values(after))), []int{numbers[at]}
	}
	p.addSkips()
}

// addSkips has each run's steps pass over the held tasks that never had their turn.
func (p *planner) addSkips() {
	skips := map[string][]string{}
	for _, r := range p.reruns {
		if r.held && r.run != nil && !r.run.Pruned && p.survey.Task(r.run, r.job.Task).State == pipeline.UpstreamFailed {
			skips[r.run.ID] = append(skips[r.run.ID], r.job.Task)
		}
	}
	for i := range p.plan.Steps {
		p.plan.Steps[i].Skips = skips[p.plan.Steps[i].Run]
	}
}
