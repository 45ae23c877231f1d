package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// WakeOverdue wakes the schedules whose workflows have not acted when they were due.
func (s *Service) WakeOverdue(ctx context.Context) error {
	overdue, err := s.db.Store.Read(ctx).PipelinesDue(0, models.At(s.db.Now().Add(-20*time.Second)), 200)
	if err != nil {
		return fmt.Errorf("list the overdue schedules: %w", err)
	}
	for i := range overdue {
		if err := s.wakeSchedule(ctx, &overdue[i]); err != nil {
			return fmt.Errorf("wake the schedule of %s: %w", overdue[i].Name, err)
		}
	}
	return nil
}

const (
	// maxCatchUp is how many of the ticks missed in one outage catch_up: all will run.
	maxCatchUp = 1000
	// lateTick is how late a tick may be served before it counts as missed.
	lateTick = time.Minute
	// atOnce is a next tick that is always overdue, so that the reconciler wakes
	// the schedule if the signal that announces a change is lost.
	atOnce models.Instant = 1
)

// Timetable is a pipeline's newest version and its clock.
type Timetable struct {
	s     *Service
	tx    txn.Tx
	row   *models.Pipeline
	def   *projects.Definition
	Clock pipeline.Clock
}

// Timetable reads a pipeline's newest version and its clock.
func (s *Service) Timetable(tx txn.Tx, row *models.Pipeline) (Timetable, error) {
	def, err := s.projects.Version(tx, row, 0)
	if err != nil {
		return Timetable{}, err
	}
	clock, _, err := s.projects.Clock(tx, row.Project, def)
	return Timetable{s: s, tx: tx, row: row, def: def, Clock: clock}, err
}

// Tick starts a pipeline's runs that are due, and tells its workflow when the next one is.
func (s *Service) Tick(ctx context.Context, pipelineID int64) (workflows.NextWake, error) {
	var next models.Instant
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		row, err := tx.Rows.PipelineByID(pipelineID)
		if err != nil {
			return txn.Ignore(err, models.ErrNotFound)
		}
		if err := s.FireDueTicks(tx, row); err != nil {
			return err
		}
		next = row.NextTick
		return models.Put(tx.Rows, row)
	})
	s.db.Background.Try("serve the other ticks that are due", s.tickOthers)
	if next == 0 {
		return workflows.NextWake{Done: true}, err
	}
	return workflows.NextWake{For: max(next.Time().Sub(s.db.Now()), time.Millisecond)}, err
}

// tickOthers serves a batch of the ticks that are due. When many fall together,
// their workflows queue behind the runs that the first have started, and would be late.
// One that has an outage to catch up on is left to its own workflow.
func (s *Service) tickOthers(ctx context.Context) error {
	const batch = 100
	due := func(tx txn.Tx, limit int) ([]models.Pipeline, error) {
		return tx.Rows.PipelinesDue(models.At(tx.Now.Add(-lateTick)), tx.Instant(), limit)
	}
	if rows, err := due(s.db.Read(ctx), 1); len(rows) == 0 {
		return err
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		rows, err := due(tx, batch)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if err := s.FireDueTicks(tx, &row); err != nil {
				return fmt.Errorf("fire the ticks of %s: %w", row.Name, err)
			}
			if err := models.Put(tx.Rows, &row); err != nil {
				return err
			}
		}
		return nil
	})
}

// FireDueTicks starts the runs that are due, and moves the pipeline's cursor in the
// same transaction, so that each tick is served once. The caller saves the row.
func (s *Service) FireDueTicks(tx txn.Tx, row *models.Pipeline) error {
	row.NextTick = 0
	if !row.Online {
		return nil
	}
	t, err := s.Timetable(tx, row)
	if api.Refused(err) || err == nil && t.Clock.Schedule == nil {
		return nil
	} else if err != nil {
		return err
	}
	keep := map[string]int{pipeline.CatchUpAll: maxCatchUp, pipeline.CatchUpLatest: 1, "": 1}[t.Clock.Spec.CatchUp]
	outage := tx.Now.Add(-lateTick)
	if s.db.Started.After(outage) {
		outage = s.db.Started
	}
	due, err := t.SkipTicks(outage, keep, "no server was running", true)
	if err != nil {
		return err
	}
	tick, ok := t.Clock.Schedule.Next(row.Ticked.Time())
	for ; ok && !tick.Time.After(tx.Now); tick, ok = t.Clock.Schedule.Next(tick.Time) {
		due, row.Ticked = append(due, tick), models.At(tick.Time)
	}
	if ok {
		row.NextTick = models.At(tick.Time)
	}
	for _, tick := range due {
		if err := t.fire(tick); err != nil {
			return err
		}
	}
	return nil
}

// SkipTicks moves the cursor over the ticks before a time. It returns the last few,
// and records the others as missed.
func (t Timetable) SkipTicks(before time.Time, keep int, reason string, expected bool) (kept []calendar.Tick, err error) {
	missed := models.MissedTick{PipelineID: t.row.ID, Reason: reason}
	var lastDate calendar.Date
	schedule := t.Clock.Schedule
	for tick, ok := schedule.Next(t.row.Ticked.Time()); ok && tick.Time.Before(before); tick, ok = schedule.Next(tick.Time) {
		kept, t.row.Ticked = append(kept, tick), models.At(tick.Time)
		if len(kept) <= keep {
			continue
		}
		lost := kept[0]
		kept = kept[1:]
		if missed.Count == 0 {
			missed.First = models.At(lost.Time)
		}
		missed.Last, missed.Count = models.At(lost.Time), missed.Count+1
		if expected && lost.Date != lastDate {
			if err := t.s.runs.SetMissedDeadline(t.tx, t.row, t.def, t.Clock, lost.Date); err != nil {
				return nil, err
			}
		}
		lastDate = lost.Date
	}
	if missed.Count > 0 {
		err = models.Put(t.tx.Rows, &missed)
	}
	return kept, err
}

// fire makes the run of a tick. If it cannot be made, that is recorded and alerted.
func (t Timetable) fire(tick calendar.Tick) error {
	run := &models.Run{
		ID:     tickID(fmt.Sprintf("s%d", t.row.ID), tick.Time),
		Launch: t.Clock.Spec.Launch,
		Origin: api.OriginSchedule,
		Actor:  "schedule",
	}
	if _, err := t.tx.Rows.Run(run.ID); !errors.Is(err, models.ErrNotFound) {
		return err
	}
	run.Launch.Time = tick.Time
	if t.def.BusinessDate == "" {
		run.Launch.Date = tick.Date
	}
	def, err := t.s.projects.Version(t.tx, t.row, run.Launch.Version)
	if err == nil {
		err = t.tx.Try(func() error {
			_, err := t.s.runs.CreateRun(t.tx, t.row, def, run)
			return err
		})
	}
	if !api.Refused(err) {
		t.s.runs.StartAfterCommit(t.tx, run.ID)
		return err
	}
	at, reason := models.At(tick.Time), err.Error()
	if err := models.Put(t.tx.Rows, &models.MissedTick{PipelineID: t.row.ID, First: at, Last: at, Count: 1, Reason: reason}); err != nil {
		return err
	}
	r, err := t.s.runs.MissedRun(t.tx, t.row.ID, tick.Date.String())
	if err != nil {
		return err
	}
	if err := r.Alert(pipeline.EventFailure, api.Ref{}, "could not start", reason); err != nil {
		return err
	}
	return t.s.runs.SetMissedDeadline(t.tx, t.row, t.def, t.Clock, tick.Date)
}

// UpdateClock follows a change of what decides a pipeline's fire times. The new
// times count from now, so no backlog is released. The caller saves the row.
func (s *Service) UpdateClock(tx txn.Tx, row *models.Pipeline, p *pipeline.Pipeline, settings pipeline.Settings) (changed bool, err error) {
	clock, err := p.Clock(settings)
	if err != nil {
		return false, api.Invalid("pipeline %q: %v", row.Name, err)
	}
	spec := clock.Spec
	fireTimes := pipeline.Schedule{Cron: spec.Cron, Timezone: spec.Timezone, DayStart: spec.DayStart, From: spec.From, Until: spec.Until}
	facts, err := json.Marshal(struct {
		Zone     string
		Schedule pipeline.Schedule
		Days     calendar.Calendar
	}{clock.Zone.String(), fireTimes, settings.Calendars[spec.Calendar]})
	if err != nil || files.Digest(facts) == row.Clock {
		return false, err
	}
	row.Clock = files.Digest(facts)
	if row.Online || row.Ticked > 0 {
		row.Ticked = max(row.Ticked, tx.Instant())
	}
	if row.Online {
		s.WakeAfterCommit(tx, row)
	}
	return true, nil
}

// WakeAfterCommit has a pipeline's schedule look at it afresh. The caller saves the row.
func (s *Service) WakeAfterCommit(tx txn.Tx, row *models.Pipeline) {
	row.NextTick = atOnce
	tx.AfterCommit("wake a schedule", func(ctx context.Context) error { return s.wakeSchedule(ctx, row) })
}

func (s *Service) wakeSchedule(ctx context.Context, row *models.Pipeline) error {
	return txn.WakeLoop(ctx, s.engine, workflows.ScheduleID(row.Project, row.Name), workflows.KeepSchedule, row.ID)
}

// Ticks previews a pipeline's next fire times.
func (s *Service) Ticks(ctx context.Context, project, name string, after time.Time, count int) (api.Ticks, error) {
	tx := s.db.Read(ctx)
	row, err := s.projects.FindPipeline(tx, project, name)
	if err != nil {
		return api.Ticks{}, err
	}
	t, err := s.Timetable(tx, row)
	if err != nil {
		return api.Ticks{}, err
	} else if t.Clock.Schedule == nil {
		return api.Ticks{}, api.Conflict("pipeline %q has no schedule", name)
	}
	if after.IsZero() {
		after = tx.Now
	}
	return api.Ticks{Items: t.Clock.Schedule.Preview(after, count), Notes: t.Clock.Spec.Cron.Notes()}, nil
}

// MissedTicks lists the ticks of a pipeline that started no run, newest first.
func (s *Service) MissedTicks(ctx context.Context, project, name string, paging api.Paging) (api.List[api.MissedTicks], error) {
	tx := s.db.Read(ctx)
	return txn.List(paging, func(page models.Page) ([]models.MissedTick, error) {
		row, err := s.projects.FindPipeline(tx, project, name)
		if err != nil {
			return nil, err
		}
		return tx.Rows.MissedTicks(row.ID, page)
	}, func(m *models.MissedTick) (api.MissedTicks, int64) {
		return api.MissedTicks{First: m.First.Time(), Last: m.Last.Time(), Count: m.Count, Reason: m.Reason}, m.ID
	})
}

// FollowSettings lets a published pipeline follow new schedules and calendars. One that has lost its own stops firing.
func (s *Service) FollowSettings(tx txn.Tx, row *models.Pipeline, settings pipeline.Settings) error {
	if row.Version == 0 {
		return nil
	}
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return err
	}
	changed, err := s.UpdateClock(tx, row, def.Pipeline, settings)
	if api.Refused(err) {
		row.Clock, changed, err = "", true, nil
	}
	if !changed || err != nil {
		return err
	}
	return models.Put(tx.Rows, row)
}
