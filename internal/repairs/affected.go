package repairs

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// findAffected finds the jobs that the bad data reached on any of the dates.
func (p *planner) findAffected() error {
	pipelines := p.lookup.LoadPipelines()
	source, tried := p.lookup.GraphWithTried()
	p.tried = tried
	target := p.plan.Target
	for _, edge := range p.lookup.Producers(source, target.Dataset) {
		if p.request.Rebuild || p.endedBadlyOnAnyDate(edge.Job) {
			p.rebuilders = append(p.rebuilders, edge.Job)
		}
	}
	tracker := lineage.Tracker{Source: source, Pipelines: p.lookup.Pipeline, Outputs: p.tableEdges}
	spread, err := tracker.Follow(target, p.rebuilders)
	if err != nil {
		return fmt.Errorf("follow %s downstream: %w", target, err)
	}
	p.spread = spread
	if err := p.addUntracedWaiters(pipelines); err != nil {
		return err
	}
	p.lookup.LoadRuns(p.spread.Jobs...)
	p.plan.Unknown, err = catalog.GapsAlong(p.lookup.Graph(), lineage.Downstream, p.spread.Jobs, []lineage.Dataset{target.Dataset})
	if err != nil {
		return err
	}
	for _, gap := range p.plan.Unknown {
		p.hasGaps[gap.Job] = gap.Kind != lineage.GapUpstream
	}
	return p.lookup.Err()
}

// tableEdges lists some jobs' edges between tables, with those that they tried, and notes which jobs have any.
func (p *planner) tableEdges(jobs []lineage.Job) ([]lineage.Edge, error) {
	edges, err := p.lookup.Graph().TableEdgesOf(jobs)
	if err != nil {
		return nil, err
	}
	for _, edge := range p.tried {
		if edge.Role == lineage.RoleTable && slices.Contains(jobs, edge.Job) {
			edges = append(edges, edge)
		}
	}
	for _, edge := range edges {
		p.hasEdges[edge.Job] = true
	}
	return edges, nil
}

// addUntracedWaiters adds the tasks of unknown lineage that come after a wait for a task
// that the bad data reached. Nothing shows that they consumed it, or that they did not.
func (p *planner) addUntracedWaiters(pipelines []lineage.Job) error {
	var waiters []lineage.Job
	for _, name := range pipelines {
		def := p.lookup.Pipeline(name)
		for _, wait := range def.Tasks {
			if wait.WaitFor == nil {
				continue
			}
			awaited := catalog.AwaitedJobs(name.Sibling(wait.Name), def, p.lookup.Pipeline)
			awaited = slices.DeleteFunc(awaited, func(job lineage.Job) bool { return !p.spread.Has(job) })
			if len(awaited) == 0 {
				continue
			}
			below := def.Descendants(wait.Name)
			for _, task := range def.Tasks {
				job := name.Sibling(task.Name)
				if below[task.Name] && !p.spread.Has(job) && p.isOpaque(task) {
					waiters = append(waiters, job)
					p.spread.After[job] = append(p.spread.After[job], awaited...)
				}
			}
		}
	}
	if _, err := p.tableEdges(waiters); err != nil {
		return fmt.Errorf("read the edges of the tasks that wait: %w", err)
	}
	for _, job := range waiters {
		if !p.hasEdges[job] {
			p.spread.Add(job, "waits for "+p.spread.After[job][0].Path())
		}
	}
	return nil
}

// isOpaque reports whether a task may use data in ways that its definition does not show, as a script does.
func (p *planner) isOpaque(task *pipeline.Task) bool {
	return p.s.runs.Mode(task) == workflows.OnWorker && !p.s.taskTypes.HasStaticLineage(task)
}

// endedBadlyOnAnyDate reports whether a job has failed, or lost its turn, on any of the dates.
func (p *planner) endedBadlyOnAnyDate(job lineage.Job) bool {
	for _, date := range p.lookup.RunDates(job) {
		run := p.lookup.RunOf(job, date)
		if run != nil && endedBadly(p.lookup.TaskState(run, job.Task).State) {
			return true
		}
	}
	return false
}
