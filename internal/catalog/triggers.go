package catalog

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// announceWrites wakes the tasks that wait for the datasets that a record wrote, and starts the pipelines that they trigger.
func (s *Service) announceWrites(tx txn.Tx, rec newRecord) error {
	if rec.build == nil || rec.failed {
		return nil
	}
	for _, dataset := range lineage.Distinct(derive.Each(rec.build.Outputs, func(out lineage.Output) lineage.Dataset { return out.Dataset })) {
		if slices.Contains(rec.uncounted, dataset) {
			continue
		}
		s.runs.TopicChanged(tx, datasetTopic(dataset))
		rows, err := tx.Rows.TriggeredPipelines(dataset)
		if err != nil {
			return err
		}
		update := models.Update{Dataset: dataset, Job: rec.Job, Run: rec.ref.Run, Item: rec.ref.Item}
		for i := range rows {
			if !rec.audience.Has(rows[i].Project) || rec.repeat == models.RepeatToRestore {
				continue
			}
			if err := s.startIfReady(tx, &rows[i], rec.date, update); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReviewTriggers looks again at the pipelines that have had an update, and whose start waits on some topics.
func (s *Service) ReviewTriggers(ctx context.Context, topics []string) error {
	pending, err := s.db.Store.Read(ctx).PendingTriggers(topics)
	if err != nil || len(pending) == 0 {
		return err
	}
	if err := s.ReadDeclarations(ctx); err != nil {
		return err
	}
	reviewed := map[string]bool{}
	for _, trigger := range pending {
		key := updateKey(trigger.PipelineID, trigger.Date)
		if reviewed[key] {
			continue
		}
		reviewed[key] = true
		if err := s.db.Write(ctx, func(tx txn.Tx) error { return s.reviewTrigger(tx, trigger) }); err != nil {
			return fmt.Errorf("look at the update of %s for %s: %w", trigger.Cause.Dataset, trigger.Date, err)
		}
	}
	return nil
}

func (s *Service) reviewTrigger(tx txn.Tx, trigger models.PendingTrigger) error {
	if err := tx.Rows.SetPendingTrigger(trigger.PipelineID, trigger.Date, nil); err != nil {
		return err
	}
	row, err := tx.Rows.PipelineByID(trigger.PipelineID)
	if err != nil || !row.Online {
		return txn.Ignore(err, models.ErrNotFound)
	}
	return s.startIfReady(tx, row, trigger.Date, trigger.Cause)
}

// updateKey is the start key of the one run that updates start for a pipeline and a date.
func updateKey(pipelineID int64, date string) string {
	return txn.DerivedID("update", strconv.FormatInt(pipelineID, 10), date)
}

// startIfReady starts a pipeline whose on_update is now wholly ready, unless the pipeline itself led to the update.
// If all is written and some is not ready, it notes what to wait on.
func (s *Service) startIfReady(tx txn.Tx, row *models.Pipeline, date string, u models.Update) error {
	state, err := s.triggerStateOf(tx, row, date)
	if err != nil || len(state.unwritten) > 0 || !slices.Contains(state.datasets, u.Dataset) {
		return err
	}
	circle, err := s.circle(tx, row, u.Job, u.Run)
	if err != nil {
		return err
	}
	if circle != nil {
		const format = "its write of %s did not start %s again: the triggers make a circle, %s"
		ref := api.Ref{Run: u.Run, Task: u.Job.Task, Item: u.Item}
		return s.warn(tx, ref, fmt.Sprintf(format, u.Dataset.Label(), circle[0], strings.Join(circle, " -> ")))
	}
	earlier, err := tx.Rows.RunByStartKey(updateKey(row.ID, date))
	if err != nil {
		return err
	}
	backfilled, err := tx.Rows.InDownstreamBackfill(row.ID, date)
	if err != nil {
		return err
	}
	var waits []models.PendingTrigger
	if earlier == nil && !backfilled {
		for _, topic := range lineage.Distinct(state.topics) {
			waits = append(waits, models.PendingTrigger{PipelineID: row.ID, Date: date, Topic: topic, Cause: u, Created: tx.Instant()})
		}
	}
	if err := tx.Rows.SetPendingTrigger(row.ID, date, waits); err != nil || earlier != nil || backfilled || len(state.unready) > 0 {
		return err
	}
	return s.startOnUpdate(tx, row, u.Job, u.Run, date)
}

// startOnUpdate starts a pipeline for a date.
func (s *Service) startOnUpdate(tx txn.Tx, row *models.Pipeline, by lineage.Job, byRun, date string) error {
	run := &models.Run{
		ID:       txn.RandomID(),
		StartKey: updateKey(row.ID, date),
		Origin:   api.OriginUpdate,
		Actor:    by.Phrase(),
	}
	if !by.Outside() {
		run.Actor, run.StarterID = runs.RunActor(byRun), byRun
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
