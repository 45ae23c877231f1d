package catalog

import (
	"slices"
	"sync"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// WaitsAbove lists the single waits that a task comes after.
func WaitsAbove(def *pipeline.Pipeline, task string) (waits []pipeline.WaitFor) {
	var open []pipeline.WaitFor
	above := sync.OnceValue(func() map[string]bool { return def.Ancestors(task) }) // most pipelines have no wait
	for _, t := range def.Tasks {
		if t.WaitFor != nil && above()[t.Name] {
			open = append(open, *t.WaitFor)
		}
	}
	for ; len(open) > 0; open = open[1:] {
		open = slices.Concat(open, open[0].All, open[0].Any)
		if open[0].Pipeline != "" {
			waits = append(waits, open[0])
		}
	}
	return waits
}

// LooksBack reports whether a wait is for any date but the run's own, and for one of some job's.
func LooksBack(waiter lineage.Job, w pipeline.WaitFor, job lineage.Job) bool {
	project, name := pipeline.SplitName(w.Pipeline)
	target := lineage.Target(waiter, pipeline.Link{Project: project, Pipeline: name})
	return w.Period.String() != "today" && w.Period.String() != "this_hour" && target.Path() == job.Path()
}

// AwaitedBy lists the tasks that a task waits for or calls on its own date.
func AwaitedBy(job lineage.Job, def *pipeline.Pipeline, pipelines lineage.Pipelines) (jobs []lineage.Job) {
	for _, link := range def.Links() {
		target := lineage.Target(job, link)
		if link.Task != job.Task || !link.SameDate || pipelines(target) == nil {
			continue
		}
		for _, t := range pipelines(target).Tasks {
			if target.Task == "" || target.Task == t.Name {
				jobs = append(jobs, target.Sibling(t.Name))
			}
		}
	}
	return jobs
}
