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
	if !r.wants(event) {
		return nil
	}
	return models.Put(r.Tx.Rows, &models.Alarm{
		Key: fmt.Sprintf("%s/%s/%s", event, ref.Run, ref.FileName()), Due: models.At(due), Event: event,
		PipelineID: r.Row.PipelineID, Date: r.Row.Date, RunID: ref.Run, Task: ref.Task, Item: ref.Item, Attempt: ref.Attempt,
	})
}

// setDeadlines leaves out a backfill's, which are long past.
func (r Run) setDeadlines() error {
	if !r.wants(pipeline.EventDeadline) {
		return nil
	}
	backfilled, err := r.backfilled()
	set := func(task string, deadline calendar.Deadline) {
		if due := deadline.On(r.date(), r.zone()); err == nil && !deadline.IsZero() && (!backfilled || due.After(r.Tx.Now)) {
			err = r.setAlarm(pipeline.EventDeadline, api.Ref{Run: r.Row.ID, Task: task}, due)
		}
	}
	set("", r.Def.Deadline)
	for _, t := range r.Def.Tasks {
		set(t.Name, t.Deadline)
	}
	return err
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
		if due, err := tx.Rows.DueAlarms(tx.Instant(), 1); len(due) == 0 {
			return err
		}
		err := s.db.Write(ctx, func(tx txn.Tx) error {
			due, err := tx.Rows.DueAlarms(tx.Instant(), 50)
			for i := 0; i < len(due) && err == nil; i++ {
				err = tx.Try(func() error { return s.fireAlarm(tx, due[i]) })
				if err == nil || api.Refused(err) {
					err = tx.Rows.DeleteAlarm(due[i].Key)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

func (s *Service) fireAlarm(tx txn.Tx, alarm models.Alarm) error {
	if alarm.RunID == "" {
		return s.fireForDate(tx, alarm)
	}
	r, err := s.FindRun(tx, alarm.RunID)
	if err != nil {
		return err
	}
	happened := "missed its deadline"
	if alarm.Event == pipeline.EventTimeout {
		happened = "is running longer than its timeout"
	}
	switch run := r.Row; {
	case run.State == pipeline.Skipped && alarm.Task == "":
		return r.Alert(alarm.Event, api.Ref{}, happened, "The run never started: "+run.Error+".")
	case run.Ended > 0:
		return nil
	case alarm.Task == "" && run.Started == 0:
		return r.Alert(alarm.Event, api.Ref{}, happened, "The run has not started.")
	case alarm.Task == "":
		return r.Alert(alarm.Event, api.Ref{}, happened, fmt.Sprintf("The run is still %s.", run.State))
	}
	t, err := r.Task(alarm.Task, alarm.Item)
	if err != nil || t.Row.State.Ended() || alarm.Attempt > 0 && (!t.Row.Open || t.Row.Attempts != alarm.Attempt) {
		return err
	}
	text := fmt.Sprintf("The task is still %s", t.Row.State)
	if t.Row.WaitingFor != "" {
		text += " for " + t.Row.WaitingFor
	}
	return r.Alert(alarm.Event, t.ref(), happened, text+".")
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
	return r.Alert(alarm.Event, api.Ref{}, "missed its deadline", "The run never started.")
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
