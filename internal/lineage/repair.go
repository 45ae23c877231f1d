package lineage

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Spread is the jobs that bad data has reached.
type Spread struct {
	// Jobs are in the order in which they were found.
	Jobs []Job
	// Reasons says of each how it was reached.
	Reasons map[Job]string
	// After gives, for each, the jobs whose output it reads.
	After map[Job][]Job
	// Direct are those that make or read the bad data itself.
	Direct map[Job]bool
	// Writers are those that write it, whatever else they do.
	Writers []Job
}

// Has reports whether the bad data has reached a job.
func (s Spread) Has(job Job) bool {
	_, reached := s.Reasons[job]
	return reached
}

// Add notes that the bad data has reached a job. The first reason stays.
func (s *Spread) Add(job Job, reason string) {
	if !s.Has(job) {
		s.Reasons[job] = reason
		s.Jobs = append(s.Jobs, job)
	}
}

// Tracker follows bad data through the graph.
type Tracker struct {
	Source    Source
	Pipelines Pipelines
	// Outputs gives the edges between tables that some jobs have.
	Outputs func([]Job) ([]Edge, error)
}

type follower struct {
	Spread
	walker
	pipelines Pipelines
	expanded  int // how many of Jobs have had their dependents looked for
	children  map[*pipeline.Pipeline]map[string][]string
}

// Follow finds the jobs that consume a table or a column, the tasks that depend on
// those, and so on. The rebuilders are jobs that are to write it anew first.
func (t Tracker) Follow(root Node, rebuilders []Job) (Spread, error) {
	own, err := t.Source(Upstream, []Dataset{root.Dataset}, false)
	if err != nil {
		return Spread{}, err
	}
	// A job that reads the dataset only to update it has consumed nothing, and would undo the repair.
	writers := jobsOf(own)
	source := t.Source.With(nil, func(e Edge) bool {
		return e.From.Dataset == root.Dataset && (e.To.Dataset == root.Dataset || !e.Writes()) && slices.Contains(writers, e.Job)
	})
	f := follower{
		Spread: Spread{Reasons: map[Job]string{}, After: map[Job][]Job{}, Direct: map[Job]bool{}, Writers: writers}, pipelines: t.Pipelines,
		walker:   walker{source: source, direction: Downstream, columns: root.Column != ""},
		children: map[*pipeline.Pipeline]map[string][]string{},
	}
	f.reach(root)
	for _, job := range rebuilders {
		f.Add(job, "writes "+root.Dataset.Label())
		f.Direct[job] = true
	}
	for len(f.frontier) > 0 {
		for len(f.frontier) > 0 {
			edges, err := f.stepWithRows()
			if err != nil {
				return Spread{}, err
			}
			for _, e := range edges {
				f.Direct[e.Job] = f.Direct[e.Job] || e.From.Dataset == root.Dataset
				f.Add(e.Job, "reads "+e.From.Label())
			}
		}
		// What a dependent task takes from its needs is not known, so all that it writes is suspect.
		edges, err := t.Outputs(f.dependents())
		if err != nil {
			return Spread{}, err
		}
		for _, e := range edges {
			f.reach(e.To)
		}
	}
	edges, err := t.Outputs(f.Jobs)
	f.connect(edges)
	return f.Spread, err
}

// stepWithRows also leaves, by whole tables, those whose very rows are suspect: count(*) uses no column.
func (f *follower) stepWithRows() ([]Edge, error) {
	var whole []Dataset
	for _, n := range f.frontier {
		if f.columns && n.Column == AnyColumn {
			whole = append(whole, n.Dataset)
		}
	}
	edges, err := f.step()
	if len(whole) == 0 || err != nil {
		return edges, err
	}
	more, err := f.source(Downstream, whole, false)
	slices.SortFunc(more, Edge.Compare)
	for _, e := range more {
		f.reach(e.To)
	}
	return append(edges, more...), err
}

// dependents includes the tasks below those found so far, and lists the new ones.
func (f *follower) dependents() []Job {
	known := len(f.Jobs)
	for ; f.expanded < len(f.Jobs); f.expanded++ {
		job := f.Jobs[f.expanded]
		p := f.pipelines(job)
		if p != nil && f.children[p] == nil {
			f.children[p] = map[string][]string{}
			for _, t := range p.Tasks {
				for _, need := range t.Needs {
					f.children[p][need] = append(f.children[p][need], t.Name)
				}
			}
		}
		for _, child := range f.children[p][job.Task] {
			f.Add(job.Sibling(child), "needs "+job.Task)
		}
	}
	return f.Jobs[known:]
}

// connect puts each job after those that write what it reads.
func (f *follower) connect(edges []Edge) {
	slices.SortFunc(edges, Edge.Compare)
	writers := map[Dataset][]Job{}
	for _, e := range edges {
		if e.Writes() && !slices.Contains(writers[e.To.Dataset], e.Job) {
			writers[e.To.Dataset] = append(writers[e.To.Dataset], e.Job)
		}
	}
	for _, e := range edges {
		f.After[e.Job] = append(f.After[e.Job], writers[e.From.Dataset]...)
	}
}
