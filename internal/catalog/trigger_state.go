package catalog

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// triggerState is how a pipeline's on_update stands on a date.
type triggerState struct {
	// missing are the entries that are not written yet, and awaited are their datasets.
	missing []string
	awaited []lineage.Dataset
	// datasets are those of every entry.
	datasets []lineage.Dataset
}

func (s *Service) triggerStateOf(tx txn.Tx, row *models.Pipeline, date string) (triggerState, error) {
	lookup := s.NewJobLookup(tx, date, date)
	lookup.readingProject = row.Project
	written := func(dataset lineage.Dataset) bool { return lookup.fullyWritten(dataset, date) }
	var state triggerState
	for _, wanted := range lookup.version(row.VersionID).OnUpdate {
		datasets, err := s.triggerDatasets(tx, row, wanted)
		if err != nil {
			return triggerState{}, err
		}
		state.datasets = append(state.datasets, datasets...)
		if !slices.ContainsFunc(datasets, written) {
			state.missing = append(state.missing, nameOf(wanted))
			state.awaited = append(state.awaited, datasets...)
		}
	}
	return state, lookup.Err()
}

// fullyWritten reports whether a dataset has been written for a date, by a run that has no more to write to it.
func (l *JobLookup) fullyWritten(dataset lineage.Dataset, date string) bool {
	writes, err := l.tx.Rows.WritesOf(dataset, date)
	l.keepError(err)
	producers := derive.Each(l.presentProducers(dataset), func(edge lineage.Edge) lineage.Job { return edge.Job })
	return slices.ContainsFunc(writes, func(write models.DatasetWrite) bool {
		return l.countsAsWrite(write) && !l.hasMoreToWrite(write, producers)
	})
}

// hasMoreToWrite reports whether the run that made a write has a producer that has not passed:
// the writing task itself, such as a fan-out with items left, or another of the run's tasks.
func (l *JobLookup) hasMoreToWrite(write models.DatasetWrite, producers []lineage.Job) bool {
	writer := write.Job()
	dayRuns := l.RunsOn(writer, write.Date)
	i := slices.IndexFunc(dayRuns, func(run *models.Run) bool { return run.ID == write.RunID })
	if i < 0 {
		return false
	}
	run := dayRuns[i]
	unfinished := func(job lineage.Job) bool {
		inRun := job.Path() == writer.Path() && l.version(run.VersionID).Task(job.Task) != nil
		return inRun && !Passed(l.TaskState(run, job.Task).State)
	}
	return unfinished(writer) || slices.ContainsFunc(producers, unfinished)
}
