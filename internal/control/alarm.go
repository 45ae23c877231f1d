package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Deadlines, and timeouts that only alert, are rows rather than timers in a
// run's workflow, since they must also go off for a run that never started.

// setAlarm arranges to look, at a time, whether a run, task or attempt is late.
func (l ledger) setAlarm(event pipeline.Event, ref api.Ref, due time.Time) error {
	if !l.wants(event) {
		return nil
	}
	return models.Put(l.tx, &models.Alarm{
		Key: fmt.Sprintf("%s/%s/%s", event, ref.Run, ref.FileName()), Due: models.At(due), Event: event,
		PipelineID: l.run.PipelineID, Date: l.run.Date, RunID: ref.Run, Task: ref.Task, Item: ref.Item, Attempt: ref.Attempt,
	})
}

// setDeadlines leaves out a backfill's, which are long past.
func (l ledger) setDeadlines() error {
	if !l.wants(pipeline.EventDeadline) {
		return nil
	}
	backfilled, err := l.backfilled()
	set := func(task string, deadline calendar.Deadline) {
		if due := deadline.On(l.date(), l.zone()); err == nil && !deadline.IsZero() && (!backfilled || due.After(l.now)) {
			err = l.setAlarm(pipeline.EventDeadline, api.Ref{Run: l.run.ID, Task: task}, due)
		}
	}
	set("", l.def.Deadline)
	for _, t := range l.def.Tasks {
		set(t.Name, t.Deadline)
	}
	return err
}

// expect sets the deadline of a date whose tick started no run.
func (d desk) expect(row *models.Pipeline, def *definition, clock pipeline.Clock, date calendar.Date) error {
	if def.Deadline.IsZero() {
		return nil
	}
	return models.Put(d.tx, &models.Alarm{
		Key: fmt.Sprintf("missed/%d/%s", row.ID, date), Due: models.At(def.Deadline.On(date, clock.Zone)),
		Event: pipeline.EventDeadline, PipelineID: row.ID, Date: date.String(),
	})
}

// RingAlarms raises the alerts whose time has come.
func (s *Service) RingAlarms(ctx context.Context) error {
	for {
		d := s.read(ctx)
		if due, err := d.tx.DueAlarms(d.instant(), 1); len(due) == 0 {
			return err
		}
		err := s.write(ctx, func(d desk) error {
			due, err := d.tx.DueAlarms(d.instant(), 50)
			for i := 0; i < len(due) && err == nil; i++ {
				if err = d.try(func() error { return d.ringAlarm(due[i]) }); err == nil || api.Refused(err) {
					err = d.tx.DeleteAlarm(due[i].Key)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

func (d desk) ringAlarm(alarm models.Alarm) error {
	if alarm.RunID == "" {
		return d.ringForDate(alarm)
	}
	l, err := d.ledger(alarm.RunID)
	if err != nil {
		return err
	}
	happened := "missed its deadline"
	if alarm.Event == pipeline.EventTimeout {
		happened = "is running longer than its timeout"
	}
	switch run := l.run; {
	case run.State == pipeline.Skipped && alarm.Task == "":
		return l.raise(alarm.Event, api.Ref{}, happened, "The run never started: "+run.Error+".")
	case run.Ended > 0:
		return nil
	case alarm.Task == "" && run.Started == 0:
		return l.raise(alarm.Event, api.Ref{}, happened, "The run has not started.")
	case alarm.Task == "":
		return l.raise(alarm.Event, api.Ref{}, happened, fmt.Sprintf("The run is still %s.", run.State))
	}
	e, err := l.entry(alarm.Task, alarm.Item)
	if err != nil || e.row.State.Ended() || alarm.Attempt > 0 && (!e.row.Open || e.row.Attempts != alarm.Attempt) {
		return err
	}
	text := fmt.Sprintf("The task is still %s", e.row.State)
	if e.row.WaitingFor != "" {
		text += " for " + e.row.WaitingFor
	}
	return l.raise(alarm.Event, e.ref(), happened, text+".")
}

// ringForDate alerts unless some run has made up for the missed tick.
func (d desk) ringForDate(alarm models.Alarm) error {
	runs, err := d.tx.RunsOnDates(alarm.PipelineID, alarm.Date, alarm.Date)
	if err != nil || slices.ContainsFunc(runs, func(run models.Run) bool { return !run.Partial }) {
		return err
	}
	l, err := d.unborn(alarm.PipelineID, alarm.Date)
	if err != nil {
		return err
	}
	return l.raise(alarm.Event, api.Ref{}, "missed its deadline", "The run never started.")
}

// unborn stands for the scheduled run that a date did not get, to alert about it.
func (d desk) unborn(pipelineID int64, date string) (ledger, error) {
	row, err := d.tx.PipelineByID(pipelineID)
	if err != nil {
		return ledger{}, err
	}
	def, err := d.numbered(row, 0)
	if err != nil {
		return ledger{}, err
	}
	clock, _, err := d.clockOf(row.Project, def)
	launch := clock.Spec.Launch
	run := &models.Run{Project: row.Project, Pipeline: row.Name, Date: date, Launch: launch, Trial: launch.Debug || launch.DryRun}
	return ledger{d, run, def}, err
}
