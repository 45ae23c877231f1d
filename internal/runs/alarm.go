package runs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Deadlines, and timeouts that only alert, are rows rather than timers in a
// run's workflow, since they must also go off for a run that never started.

// setAlarm arranges to look, at a time, whether a run, task or attempt is late.
func (r Run) setAlarm(event pipeline.Event, ref api.Ref, due time.Time) error {
	if !r.wants(event) && event != pipeline.EventDeadline {
		return nil
	}
	return models.Put(r.Tx.Rows, &models.Alarm{
		Key: fmt.Sprintf("%s/%s/%s", event, ref.Run, ref.FileName()), Due: models.At(due), Event: event,
		PipelineID: r.Row.PipelineID, Date: r.Row.Date, RunID: ref.Run, Task: ref.Task, Item: ref.Item, Attempt: ref.Attempt,
	})
}

// setDeadlines leaves out a backfill's, which are long past. One that alerts nobody is still a concern.
func (r Run) setDeadlines() error {
	hasDeadline := func(t *pipeline.Task) bool { return !t.Deadline.IsZero() }
	if r.Row.Debug || r.Def.Deadline.IsZero() && !slices.ContainsFunc(r.Def.Tasks, hasDeadline) {
		return nil
	}
	backfilled, err := r.backfilled()
	if err != nil {
		return err
	}
	set := func(task string, deadline calendar.Deadline) error {
		due := deadline.On(r.date(), r.zone())
		if deadline.IsZero() || backfilled && !due.After(r.Tx.Now) {
			return nil
		}
		return r.setAlarm(pipeline.EventDeadline, api.Ref{Run: r.Row.ID, Task: task}, due)
	}
	for _, t := range r.Def.Tasks {
		if err := set(t.Name, t.Deadline); err != nil {
			return err
		}
	}
	return set("", r.Def.Deadline)
}

// SetMissedDeadline sets the deadline of a date whose tick started no run.
func (s *Service) SetMissedDeadline(
	tx txn.Tx,
	row *models.Pipeline,
	def *projects.Definition,
	clock pipeline.Clock,
	date calendar.Date,
) error {
	if def.Deadline.IsZero() {
		return nil
	}
	return models.Put(tx.Rows, &models.Alarm{
		Key: fmt.Sprintf("missed/%d/%s", row.ID, date), Due: models.At(def.Deadline.On(date, clock.Zone)),
		Event: pipeline.EventDeadline, PipelineID: row.ID, Date: date.String(),
	})
}

// FireAlarms raises the alerts whose time has come.
func (s *Service) FireAlarms(ctx context.Context) error {
	for {
		tx := s.db.Read(ctx)
		due, err := tx.Rows.DueAlarms(tx.Instant(), 1)
		if err != nil || len(due) == 0 {
			return err
		}
		if err := s.db.Write(ctx, s.fireSomeAlarms); err != nil {
			return err
		}
	}
}

func (s *Service) fireSomeAlarms(tx txn.Tx) error {
	due, err := tx.Rows.DueAlarms(tx.Instant(), 50)
	if err != nil {
		return err
	}
	for _, alarm := range due {
		err := tx.Try(func() error { return s.fireAlarm(tx, alarm) })
		if err != nil && !api.Refused(err) {
			return fmt.Errorf("raise alarm %s: %w", alarm.Key, err)
		}
		if err := tx.Rows.DeleteAlarm(alarm.Key); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) fireAlarm(tx txn.Tx, alarm models.Alarm) error {
	if alarm.RunID == "" {
		return s.fireForDate(tx, alarm)
	}
	r, err := s.FindRun(tx, alarm.RunID)
	if err != nil {
		return err
	}
	switch run := r.Row; {
	case run.State == pipeline.Skipped && alarm.Task == "":
		return r.raise(alarm, api.Ref{}, "The run never started: "+run.Error+".")
	case run.Ended > 0:
		return nil
	case alarm.Task == "" && run.Started == 0:
		return r.raise(alarm, api.Ref{}, "The run has not started.")
	case alarm.Task == "":
		return r.raise(alarm, api.Ref{}, fmt.Sprintf("The run is still %s.", run.State))
	}
	t, err := r.Task(alarm.Task, alarm.Item)
	if err != nil || t.Row.State.Ended() || alarm.Attempt > 0 && (!t.Row.Open || t.Row.Attempts != alarm.Attempt) {
		return err
	}
	text := fmt.Sprintf("The task is still %s", t.Row.State)
	if t.Row.WaitingFor != "" {
		text += " for " + t.Row.WaitingFor
	}
	return r.raise(alarm, t.attemptRef(), text+".")
}

// raise tells that the run, or the task that ref names, is late.
func (r Run) raise(alarm models.Alarm, ref api.Ref, text string) error {
	if alarm.Event == pipeline.EventTimeout {
		return r.Alert(alarm.Event, ref, "is running longer than its timeout", text)
	}
	if r.Row.Debug {
		return nil
	}
	missed := &models.MissedDeadline{
		Project: r.Row.Project, Pipeline: r.Row.Pipeline, Date: r.Row.Date, RunID: r.Row.ID, Task: ref.Task, Reason: text, Due: alarm.Due,
	}
	if err := models.Put(r.Tx.Rows, missed); err != nil {
		return err
	}
	return r.Alert(alarm.Event, ref, "missed its deadline", text)
}

// fireForDate alerts unless some run has made up for the missed tick.
func (s *Service) fireForDate(tx txn.Tx, alarm models.Alarm) error {
	runs, err := tx.Rows.RunsOnDates(alarm.PipelineID, alarm.Date, alarm.Date)
	if err != nil || slices.ContainsFunc(runs, func(run models.Run) bool { return !run.Partial }) {
		return err
	}
	r, err := s.MissedRun(tx, alarm.PipelineID, alarm.Date)
	if err != nil {
		return err
	}
	return r.raise(alarm, api.Ref{}, "The run never started.")
}

// MissedRun stands for the scheduled run that a date did not get, to alert about it.
func (s *Service) MissedRun(tx txn.Tx, pipelineID int64, date string) (Run, error) {
	row, err := tx.Rows.PipelineByID(pipelineID)
	if err != nil {
		return Run{}, err
	}
	def, err := s.projects.Version(tx, row, 0)
	if err != nil {
		return Run{}, err
	}
	clock, _, err := s.projects.Clock(tx, row.Project, def)
	launch := clock.Spec.Launch
	run := &models.Run{Project: row.Project, Pipeline: row.Name, Date: date, Launch: launch, Debug: launch.Debug || launch.DryRun}
	return s.NewRun(tx, run, def), err
}
