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

// orderRerun puts a rerun after its needs, its producers, what it waits for, and its job's earlier reruns.
func (p *planner) orderRerun(d day, index int) {
	r := p.reruns[index]
	def := p.lookup.Pipeline(r.job)
	task := def.Task(r.job.Task)
	needed := p.orderAfterNeeds(d, r, def)

	// Within one run, needs decide: a writer below the task left its output for the next run.
	unordered := func(name string) bool {
		return name != task.Name && !needed[name] && !def.Ancestors(task.Name)[name] && !def.Descendants(task.Name)[name]
	}
	producers := slices.Clone(p.spread.After[r.job])
	if task.WaitFor != nil {
		producers = append(producers, catalog.AwaitedJobs(r.job, def, p.lookup.Pipeline)...)
	}
	for _, job := range lineage.Distinct(producers) {
		for _, i := range d.byJob[job] {
			if job.Path() != r.job.Path() || p.reruns[i].run == r.run && unordered(job.Task) {
				r.order.After = append(r.order.After, i)
			}
		}
	}
	for _, l := range p.lookbacks[r.job] {
		for _, job := range l.awaited {
			if i, ok := p.lastRerun[job]; ok {
				r.order.After = append(r.order.After, i)
			}
		}
	}
	sameJob := d.byJob[r.job]
	position := slices.Index(sameJob, index)
	if position > 0 {
		r.order.After = append(r.order.After, sameJob[position-1])
	} else if i, ok := p.lastRerun[r.job]; ok {
		r.order.After = append(r.order.After, i)
	}
}

// orderAfterNeeds puts a rerun after the nearest tasks above it that are rerun in the same run. It gives the tasks that it visited.
func (p *planner) orderAfterNeeds(d day, r *rerun, def *pipeline.Pipeline) map[string]bool {
	visited := map[string]bool{}
	queue := slices.Clone(def.Task(r.job.Task).Needs)
	for len(queue) > 0 {
		need := queue[0]
		queue = queue[1:]
		if visited[need] {
			continue
		}
		visited[need] = true
		if i, ok := p.findRerun(d, r.job.Sibling(need), r.run); ok {
			r.order.Needs = append(r.order.Needs, i)
		} else {
			queue = append(queue, def.Task(need).Needs...)
		}
	}
	return visited
}

// stepKey is what the reruns of one step share.
type stepKey struct {
	pipeline, date string
	run            *models.Run
	stage          int
}

// makeSteps gathers into a step the reruns that one run can take together. Steps are numbered from 1.
func (p *planner) makeSteps() {
	stages, sorted := lineage.Stages(derive.Each(p.reruns, func(r *rerun) lineage.Rerun { return r.order }))
	slices.SortStableFunc(sorted, func(a, b int) int { return cmp.Compare(stages[a], stages[b]) })
	numbers := map[stepKey]int{}
	// stepsOf gives the steps that stand for each rerun: its own or, if it is held, those before it.
	stepsOf := make([][]int, len(p.reruns))
	for _, i := range sorted {
		r := p.reruns[i]
		var after []int
		for _, j := range slices.Concat(r.order.Needs, r.order.After) {
			if stages[j] < stages[i] || slices.Contains(r.order.Needs, j) { // any other would close a circle
				after = append(after, stepsOf[j]...)
			}
		}
		if r.held {
			stepsOf[i] = lineage.Distinct(after)
			continue
		}
		key := stepKey{pipeline: r.job.Path(), date: r.date, run: r.run, stage: stages[i]}
		if numbers[key] == 0 {
			numbers[key] = p.addStep(r)
		}
		number := numbers[key]
		step := &p.plan.Steps[number-1]
		step.Tasks = append(step.Tasks, api.RepairTask{Name: r.job.Task, Reason: r.reason})
		after = slices.DeleteFunc(append(after, step.After...), func(other int) bool { return other == number })
		step.After = slices.Compact(slices.Sorted(slices.Values(after)))
		stepsOf[i] = []int{number}
	}
	p.addSkips()
}

// addStep adds an empty step for a rerun's run, and gives its number.
func (p *planner) addStep(r *rerun) int {
	step := api.RepairStep{Project: r.job.Project, Pipeline: r.job.Pipeline, Date: r.date}
	if r.run != nil {
		step.Run = r.run.ID
	}
	p.plan.Steps = append(p.plan.Steps, step)
	return len(p.plan.Steps)
}

// addSkips has each run's steps pass over the held tasks that never had their turn.
func (p *planner) addSkips() {
	skips := map[string][]string{}
	for _, r := range p.reruns {
		if !r.held || r.run == nil || r.run.Pruned {
			continue
		}
		if p.lookup.TaskState(r.run, r.job.Task).State == pipeline.UpstreamFailed {
			skips[r.run.ID] = append(skips[r.run.ID], r.job.Task)
		}
	}
	for i := range p.plan.Steps {
		p.plan.Steps[i].Skips = skips[p.plan.Steps[i].Run]
	}
}
