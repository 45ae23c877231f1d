package catalog

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// Graph is production's lineage, with the edges that held when tables were written for the lookup's dates.
func (l *JobLookup) Graph() models.Lineage {
	graph := l.tx.Rows.Lineage(models.Production)
	graph.First, graph.Last = l.first, l.last
	return graph
}

// GraphWithTried is Graph with the edges that the failed attempts on the dates would have added. It also lists those.
func (l *JobLookup) GraphWithTried() (source lineage.Source, tried []lineage.Edge) {
	tried, err := l.tx.Rows.TriedEdges(l.first, l.last)
	l.keepError(err)
	return lineage.Source(l.Graph().Edges).With(tried, nil), tried
}

// Producers finds the jobs that write some datasets, and gives one such edge for each job.
func (l *JobLookup) Producers(source lineage.Source, datasets ...lineage.Dataset) []lineage.Edge {
	edges, err := source(lineage.Upstream, datasets, false)
	l.keepError(err)
	return oneForEachJob(edges)
}

func oneForEachJob(edges []lineage.Edge) []lineage.Edge {
	slices.SortFunc(edges, func(a, b lineage.Edge) int { return cmp.Or(a.Job.Compare(b.Job), a.To.Compare(b.To)) })
	return slices.CompactFunc(edges, func(a, b lineage.Edge) bool { return a.Job == b.Job })
}

// presentProducers is Producers in production's graph as it is now.
func (l *JobLookup) presentProducers(datasets ...lineage.Dataset) []lineage.Edge {
	return l.Producers(l.tx.Rows.Lineage(models.Production).Edges, datasets...)
}

// hasWritten reports whether a job has a build for a date. That is known even after its run is deleted.
func (l *JobLookup) hasWritten(job lineage.Job, date string) bool {
	found, err := l.tx.Rows.BuildsOfJob(job, date, date)
	l.keepError(err)
	return len(found) > 0
}
