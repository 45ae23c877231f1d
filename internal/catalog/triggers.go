package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// announceWrites wakes the tasks that wait for the datasets that a record wrote, and starts the pipelines that they trigger.
func (s *Service) announceWrites(tx txn.Tx, rec newRecord) error {
	if rec.debug || rec.failed || rec.describesOnly {
		return nil
	}
	for _, dataset := range rec.Datasets(lineage.Written) {
		s.runs.TopicChanged(tx, datasetTopic(dataset))
		written := update{dataset: dataset, date: rec.date, job: rec.Job, ref: rec.ref, audience: rec.audience}
		if err := s.startTriggered(tx, written); err != nil {
			return err
		}
	}
	return nil
}

// announceRun looks again at the triggers of what a run wrote, now that it has no more to write.
func (s *Service) announceRun(r runs.Run) error {
	if r.Row.Debug {
		return nil
	}
	uses, err := r.Tx.Rows.RunUses(r.Row.ID)
	if err != nil {
		return err
	}
	announced := map[lineage.Dataset]bool{}
	for _, use := range uses {
		dataset := use.Use.Dataset
		if use.Use.Access != lineage.Written || announced[dataset] {
			continue
		}
		announced[dataset] = true
		ref := api.Ref{Run: use.RunID, Task: use.Task, Item: use.Item}
		if err := s.startTriggered(r.Tx, update{dataset: dataset, date: r.Row.Date, job: jobOf(r, use.Task), ref: ref}); err != nil {
			return err
		}
	}
	return nil
}

// update is a job's write of a dataset for a date, which may trigger pipelines.
type update struct {
	dataset  lineage.Dataset
	date     string
	job      lineage.Job
	ref      api.Ref
	audience models.ProjectSet // the projects whose pipelines it may start
}

// startTriggered starts the pipelines for which an update was the last that they awaited.
func (s *Service) startTriggered(tx txn.Tx, u update) error {
	rows, err := tx.Rows.TriggeredPipelines(u.dataset)
	if err != nil || len(rows) == 0 {
		return err
	}
	writes, err := tx.Rows.WritesOf(u.dataset, u.date)
	if err != nil {
		return err
	}
	// A write that did not count was not stored.
	counted := slices.ContainsFunc(writes, func(write models.DatasetWrite) bool { return write.Job().Path() == u.job.Path() })
	if !counted {
		return nil
	}
	for i := range rows {
		if !u.audience.Has(rows[i].Project) {
			continue
		}
		if err := s.startIfReady(tx, &rows[i], u); err != nil {
			return err
		}
	}
	return nil
}

// startIfReady starts a pipeline whose on_update is now wholly written, unless the pipeline itself led to the update.
func (s *Service) startIfReady(tx txn.Tx, row *models.Pipeline, u update) error {
	state, err := s.triggerStateOf(tx, row, u.date)
	if err != nil {
		return err
	}
	if len(state.missing) > 0 || !slices.Contains(state.datasets, u.dataset) {
		return nil
	}
	circle, err := s.circle(tx, row, u.job, u.ref.Run)
	if err != nil {
		return err
	}
	if circle != nil {
		const format = "its write of %s did not start %s again: the triggers make a circle, %s"
		return s.warn(tx, u.ref, fmt.Sprintf(format, u.dataset.Label(), circle[0], strings.Join(circle, " -> ")))
	}
	return s.startOnUpdate(tx, row, u.job, u.ref.Run, u.date)
}

// startOnUpdate starts a pipeline for a date, unless an update has started it for that date before.
func (s *Service) startOnUpdate(tx txn.Tx, row *models.Pipeline, by lineage.Job, byRun, date string) error {
	run := &models.Run{
		ID:       txn.RandomID(),
		StartKey: txn.DerivedID("update", strconv.FormatInt(row.ID, 10), date),
		Origin:   api.OriginUpdate,
		Actor:    by.Phrase(),
	}
	if !by.Outside() {
		run.Actor, run.StarterID = runs.RunActor(byRun), byRun
	}
	earlier, err := tx.Rows.RunByStartKey(run.StartKey)
	if err != nil || earlier != nil {
		return err
	}
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return err
	}
	run.Launch.Date, err = calendar.ParseDate(date)
	if err != nil {
		return err
	}
	name := row.Project + "/" + row.Name
	_, err = s.runs.CreateRun(tx, row, def, run)
	if api.Refused(err) {
		s.log.Error("a pipeline could not start on the update of its datasets", "pipeline", name, "date", date, "error", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("start %s on an update: %w", name, err)
	}
	s.runs.StartAfterCommit(tx, run.ID)
	return nil
}

// circle names the pipelines that led from one to a write that would start it again, or gives nil.
func (s *Service) circle(tx txn.Tx, row *models.Pipeline, by lineage.Job, runID string) ([]string, error) {
	names := []string{row.Project + "/" + row.Name}
	for started := !by.Outside(); started; {
		run, err := tx.Rows.Run(runID)
		if err != nil {
			return nil, txn.Ignore(err, models.ErrNotFound)
		}
		names = append(names, run.Project+"/"+run.Pipeline)
		if run.PipelineID == row.ID {
			slices.Reverse(names)
			return names, nil
		}
		runID, started = run.StarterID, run.StarterID != ""
	}
	return nil, nil
}

// warn adds a warning to a task whose lineage has been recorded.
func (s *Service) warn(tx txn.Tx, ref api.Ref, warning string) error {
	row, err := tx.Rows.TaskLineage(models.TaskKey{RunID: ref.Run, Task: ref.Task, Item: ref.Item})
	if err != nil {
		return err
	}
	if row == nil || slices.Contains(row.Warnings, warning) {
		return nil
	}
	s.log.Warn(warning, "run", ref.Run, "task", ref.Task)
	row.Warnings = append(row.Warnings, warning)
	return models.Put(tx.Rows, row)
}
