package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// RunEnded does what a run's end means for the graph. Lineage never fails a run.
func (s *Service) RunEnded(r runs.Run) error {
	err := r.Tx.Try(func() error { return cmp.Or(s.updateForEndedRun(r), s.endRetiredSeries(r), s.alertAfterRun(r)) })
	if api.Refused(err) {
		return nil
	}
	return err
}

func (s *Service) updateForEndedRun(r runs.Run) error {
	jobs, err := r.Tx.Rows.Lineage(r.Row.Scope()).Jobs(r.Row.Project, r.Row.Pipeline)
	if err != nil {
		return err
	}
	if len(jobs) == 0 || r.Row.Launch.DryRun {
		return nil
	}
	for _, job := range jobs {
		if job.VersionID < r.Row.VersionID && job.Series == r.Row.Series {
			if err := endJobWithoutEvidence(r, job.Job()); err != nil {
				return err
			}
		}
	}
	return nil
}

// endJobWithoutEvidence ends the edges of a task that has changed, and has now succeeded without using any dataset.
func endJobWithoutEvidence(r runs.Run, job lineage.Job) error {
	task, err := r.Tx.Rows.TaskRun(models.TaskKey{RunID: r.Row.ID, Task: job.Task})
	if err != nil {
		return err
	}
	if task.State != pipeline.Succeeded || task.Attempts == 0 || r.Row.Retried {
		return nil
	}
	attempt, err := r.Tx.Rows.Attempt(task.Key(), task.Attempts)
	if err != nil {
		return err
	}
	if attempt == nil || attempt.State != pipeline.Succeeded || attempt.Evidence != nil {
		return nil // the success was forced, or its evidence has yet to be recorded
	}
	return r.Tx.Rows.Lineage(r.Row.Scope()).EndJob(job, r.Tx.Instant())
}

// endRetiredSeries ends the edges of the series that a pipeline's calls had on earlier dates, and no longer have.
func (s *Service) endRetiredSeries(r runs.Run) error {
	calls := slices.ContainsFunc(r.Def.Tasks, func(task *pipeline.Task) bool { return task.Call != nil })
	if !calls || r.Row.State != pipeline.Succeeded || r.Row.Debug || r.Row.Partial || r.Row.ParentID != "" {
		return nil
	}
	called, err := r.Tx.Rows.CalledUnder(r.Row.ID)
	if err != nil {
		return err
	}
	current := map[lineage.Job]bool{}
	var names []lineage.Job
	for _, run := range called {
		name := lineage.Job{Project: run.Project, Pipeline: run.Pipeline, Series: run.Series}
		current[name], names = true, append(names, name.Whole())
	}
	stored, graph := s.NewRecord(r.Tx), r.Tx.Rows.Lineage(models.Production)
	ofEarlierRun := func(b *builds.Build) bool { return b.Date < r.Row.Date && b.Root().Job.Whole() == r.Job("").Whole() }
	for _, name := range lineage.Distinct(names) {
		jobs, err := graph.Jobs(name.Project, name.Pipeline)
		if err != nil {
			return err
		}
		for _, row := range jobs {
			job := row.Job()
			if current[job.Sibling("")] || !slices.ContainsFunc(stored.Decode(r.Tx.Rows.LatestBuilds(job, lastDate, 1)), ofEarlierRun) {
				continue
			}
			if err := graph.EndJob(job, r.Tx.Instant()); err != nil {
				return err
			}
		}
	}
	return stored.Err()
}

// PipelinePublished fits the graph and the triggers to a pipeline's new version: the tasks that it lacks lose their edges.
func (s *Service) PipelinePublished(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline) error {
	if err := endJobs(tx, row, func(task string) bool { return def.Task(task) == nil }); err != nil {
		return err
	}
	var triggers []models.DatasetTrigger
	for _, dataset := range def.OnUpdate {
		triggers = append(triggers, models.DatasetTrigger{LastPart: lineage.LastPart(nameOf(dataset)), PipelineID: row.ID})
	}
	return tx.Rows.SetTriggers(row.ID, triggers)
}

// PipelineDeleted ends the edges of a pipeline's tasks, and removes its triggers.
func (s *Service) PipelineDeleted(tx txn.Tx, row *models.Pipeline) error {
	if err := endJobs(tx, row, func(string) bool { return true }); err != nil {
		return err
	}
	return tx.Rows.SetTriggers(row.ID, nil)
}

// endJobs ends, in both graphs, the edges of a pipeline's removed tasks.
func endJobs(tx txn.Tx, row *models.Pipeline, removed func(task string) bool) error {
	for _, scope := range []models.Scope{models.Production, models.Debug} {
		graph := tx.Rows.Lineage(scope)
		jobs, err := graph.Jobs(row.Project, row.Name)
		if err != nil {
			return err
		}
		for _, job := range jobs {
			if !removed(job.Task) {
				continue
			}
			if err := graph.EndJob(job.Job(), tx.Instant()); err != nil {
				return fmt.Errorf("end the lineage of %s: %w", job.Job(), err)
			}
		}
	}
	return nil
}
