package repairs

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// stepKey is what the repeats of one step share.
type stepKey struct {
	run   string
	stage int
}

// makeSteps gathers into a step the repeats that one run can take together, since its own needs order them. Steps are numbered from 1.
func (t *tasks) makeSteps(plan builds.Plan) []api.RepairStep {
	repeats := plan.Repeats
	inRun := map[string]map[string]bool{}
	for _, r := range repeats {
		if inRun[r.Run] == nil {
			inRun[r.Run] = map[string]bool{}
		}
		inRun[r.Run][t.taskOf(r.Build).Name] = true
	}
	skips := t.skipsOf(plan.Held)
	stages, order := make([]int, len(repeats)), make([]int, len(repeats))
	for i, r := range repeats {
		order[i] = i
		var above map[string]bool
		for _, j := range r.After {
			gap := 1
			if repeats[j].Run == r.Run {
				if above == nil {
					above = t.rerunAbove(r.Build, inRun[r.Run], skips[r.Run])
				}
				if above[t.taskOf(repeats[j].Build).Name] || nodesOfOneTask(r.Build, repeats[j].Build) {
					gap = 0
				}
			}
			stages[i] = max(stages[i], stages[j]+gap)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(stages[a], stages[b]) })

	steps := []api.RepairStep{}
	numbers, stepOf := map[stepKey]int{}, make([]int, len(repeats))
	for _, i := range order {
		r := repeats[i]
		key := stepKey{r.Run, stages[i]}
		if numbers[key] == 0 {
			job := r.Job
			steps = append(steps, api.RepairStep{
				Project: job.Project, Pipeline: job.Pipeline, Series: job.Series, Date: r.Date, Run: r.Run, Skips: skips[r.Run],
			})
			numbers[key] = len(steps)
		}
		stepOf[i] = numbers[key]
		step := &steps[stepOf[i]-1]
		step.Build = max(step.Build, r.ID)
		t.addTask(step, r)
		for _, j := range r.After {
			if stepOf[j] != stepOf[i] {
				step.After = append(step.After, stepOf[j])
			}
		}
	}
	for i := range steps {
		slices.Sort(steps[i].After)
		steps[i].After = slices.Compact(steps[i].After)
	}
	return steps
}

// rerunAbove finds the tasks that a build's run will itself put before it: those that it needs through others that are taken up again.
func (t *tasks) rerunAbove(b *builds.Build, rerun map[string]bool, skipped []string) map[string]bool {
	def := t.newest(b.Job)
	above := map[string]bool{}
	for queue := slices.Clone(t.taskOf(b).Needs); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !above[name] && (rerun[name] || slices.Contains(skipped, name)) {
			above[name] = true
			queue = append(queue, def.Task(name).Needs...)
		}
	}
	return above
}

func (t *tasks) addTask(step *api.RepairStep, r *builds.Repeat) {
	task := api.RepairTask{Name: t.taskOf(r.Build).Name, Reason: r.Reason, Restores: r.Restores}
	task.Resumes = r.Unbuilt && endedBadly(t.runOf(r.Run).state(task.Name))
	if t.s.taskTypes.HasNodes(t.taskOf(r.Build)) && task.Name == r.Job.Task {
		t.addNode(step, task, r)
		return
	}
	if r.Item == 0 || task.Name != r.Job.Task {
		step.Tasks = append(step.Tasks, task)
		return
	}
	i := slices.IndexFunc(step.Tasks, func(other api.RepairTask) bool {
		return other.Name == task.Name && other.Restores == task.Restores && len(other.Items) > 0
	})
	if i < 0 {
		i = len(step.Tasks)
		step.Tasks = append(step.Tasks, task)
	}
	step.Tasks[i].Items = append(step.Tasks[i].Items, r.Item)
}

// skipsOf gives, by run, the held tasks that never had their turn, which its steps pass over.
func (t *tasks) skipsOf(held []builds.Held) map[string][]string {
	skips := map[string][]string{}
	for _, h := range held {
		if h.Unbuilt && t.runOf(h.Run).state(h.Job.Task) == pipeline.UpstreamFailed {
			skips[h.Run] = append(skips[h.Run], h.Job.Task)
		}
	}
	return skips
}
