package control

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
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const (
	// maxCatchUp is how many of the ticks missed in one outage catch_up: all will run.
	maxCatchUp = 1000
	// lateTick is how late a tick may be served before it counts as missed.
	lateTick = time.Minute
	// atOnce is a next tick that is always overdue, so that the reconciler wakes
	// the schedule if the signal that announces a change is lost.
	atOnce models.Instant = 1
)

// timetable is a pipeline's newest version and its clock.
type timetable struct {
	desk
	row   *models.Pipeline
	def   *definition
	clock pipeline.Clock
}

func (d desk) timetable(row *models.Pipeline) (t timetable, err error) {
	t = timetable{desk: d, row: row}
	if t.def, err = d.numbered(row, 0); err == nil {
		t.clock, _, err = d.clockOf(row.Project, t.def)
	}
	return t, err
}

func (b *books) Tick(ctx context.Context, pipelineID int64) (rest workflows.Rest, err error) {
	var next models.Instant
	err = b.s.write(ctx, func(d desk) error {
		row, err := d.tx.PipelineByID(pipelineID)
		if err != nil {
			return ignore(err, models.ErrNotFound)
		}
		if err := d.tick(row); err != nil {
			return err
		}
		next = row.NextTick
		return models.Put(d.tx, row)
	})
	b.s.errands.try("serve the other ticks that are due", b.s.tickOthers)
	if next == 0 {
		return workflows.Rest{Done: true}, err
	}
	return workflows.Rest{For: max(next.Time().Sub(b.s.o.Now()), time.Millisecond)}, err
}

// tickOthers serves a batch of the ticks that are due. When many fall together,
// their workflows queue behind the runs that the first have started, and would be late.
// One that has an outage to catch up on is left to its own workflow.
func (s *Service) tickOthers(ctx context.Context) error {
	const batch = 100
	due := func(d desk, limit int) ([]models.Pipeline, error) {
		return d.tx.PipelinesDue(models.At(d.now.Add(-lateTick)), d.instant(), limit)
	}
	if rows, err := due(s.read(ctx), 1); len(rows) == 0 {
		return err
	}
	return s.write(ctx, func(d desk) error {
		rows, err := due(d, batch)
		for i := 0; i < len(rows) && err == nil; i++ {
			if err = d.tick(&rows[i]); err == nil {
				err = models.Put(d.tx, &rows[i])
			}
		}
		return err
	})
}

// tick starts the runs that are due, and moves the pipeline's cursor in the
// same transaction, so that each tick is served once. The caller saves the row.
func (d desk) tick(row *models.Pipeline) error {
	if row.NextTick = 0; !row.Online {
		return nil
	}
	t, err := d.timetable(row)
	if api.Refused(err) || err == nil && t.clock.Schedule == nil {
		return nil
	} else if err != nil {
		return err
	}
	keep := map[string]int{pipeline.CatchUpAll: maxCatchUp, pipeline.CatchUpLatest: 1, "": 1}[t.clock.Spec.CatchUp]
	outage := d.now.Add(-lateTick)
	if d.started.After(outage) {
		outage = d.started
	}
	due, err := t.pass(outage, keep, "no server was running", true)
	if err != nil {
		return err
	}
	tick, ok := t.clock.Schedule.Next(row.Ticked.Time())
	for ; ok && !tick.Time.After(d.now); tick, ok = t.clock.Schedule.Next(tick.Time) {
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

// pass moves the cursor over the ticks before a time. It returns the last few,
// and records the others as missed.
func (t timetable) pass(before time.Time, keep int, reason string, expected bool) (kept []calendar.Tick, err error) {
	missed := models.MissedTick{PipelineID: t.row.ID, Reason: reason}
	var lastDate calendar.Date
	schedule := t.clock.Schedule
	for tick, ok := schedule.Next(t.row.Ticked.Time()); ok && tick.Time.Before(before); tick, ok = schedule.Next(tick.Time) {
		if kept, t.row.Ticked = append(kept, tick), models.At(tick.Time); len(kept) <= keep {
			continue
		}
		lost := kept[0]
		if kept = kept[1:]; missed.Count == 0 {
			missed.First = models.At(lost.Time)
		}
		missed.Last, missed.Count = models.At(lost.Time), missed.Count+1
		if expected && lost.Date != lastDate {
			if err := t.expect(t.row, t.def, t.clock, lost.Date); err != nil {
				return nil, err
			}
		}
		lastDate = lost.Date
	}
	if missed.Count > 0 {
		err = models.Put(t.tx, &missed)
	}
	return kept, err
}

// fire makes the run of a tick. If it cannot be made, that is recorded and alerted.
func (t timetable) fire(tick calendar.Tick) error {
	run := &models.Run{ID: tickID(fmt.Sprintf("s%d", t.row.ID), tick.Time), Launch: t.clock.Spec.Launch, Origin: api.OriginSchedule, Actor: "schedule"}
	if _, err := t.tx.Run(run.ID); !errors.Is(err, models.ErrNotFound) {
		return err
	}
	if run.Launch.Time = tick.Time; t.def.BusinessDate == "" {
		run.Launch.Date = tick.Date
	}
	def, err := t.numbered(t.row, run.Launch.Version)
	if err == nil {
		err = t.try(func() error {
			_, err := t.createRun(t.row, def, run)
			return err
		})
	}
	if !api.Refused(err) {
		t.startAfterwards(run.ID)
		return err
	}
	at, reason := models.At(tick.Time), err.Error()
	if err := models.Put(t.tx, &models.MissedTick{PipelineID: t.row.ID, First: at, Last: at, Count: 1, Reason: reason}); err != nil {
		return err
	}
	l, err := t.unborn(t.row.ID, tick.Date.String())
	if err != nil {
		return err
	}
	if err := l.raise(pipeline.EventFailure, api.Ref{}, "could not start", reason); err != nil {
		return err
	}
	return t.expect(t.row, t.def, t.clock, tick.Date)
}

// retime follows a change of what decides a pipeline's fire times. The new
// times count from now, so no backlog is released. The caller saves the row.
func (d desk) retime(row *models.Pipeline, p *pipeline.Pipeline, settings pipeline.Settings) (changed bool, err error) {
	clock, err := p.Clock(settings)
	if err != nil {
		return false, api.Invalid("pipeline %q: %v", row.Name, err)
	}
	spec := clock.Spec
	facts, err := json.Marshal(struct {
		Zone     string
		Schedule pipeline.Schedule
		Days     calendar.Calendar
	}{clock.Zone.String(), pipeline.Schedule{Cron: spec.Cron, Timezone: spec.Timezone, DayStart: spec.DayStart, From: spec.From, Until: spec.Until}, settings.Calendars[spec.Calendar]})
	if err != nil || files.Digest(facts) == row.Clock {
		return false, err
	}
	if row.Clock = files.Digest(facts); row.Online || row.Ticked > 0 {
		row.Ticked = max(row.Ticked, d.instant())
	}
	if row.Online {
		d.rewind(row)
	}
	return true, nil
}

// rewind has a pipeline's schedule look at it afresh. The caller saves the row.
func (d desk) rewind(row *models.Pipeline) {
	row.NextTick = atOnce
	d.afterwards("wake a schedule", func(ctx context.Context) error { return d.wakeSchedule(ctx, row) })
}

func (s *Service) wakeSchedule(ctx context.Context, row *models.Pipeline) error {
	return wakeKeeper(ctx, s.o.Temporal, workflows.ScheduleID(row.Project, row.Name), workflows.KeepSchedule, row.ID)
}

// SetOnline lets a pipeline's schedule fire, or stops it. The ticks that pass
// while it is offline are recorded, and never run by themselves.
func (s *Service) SetOnline(ctx context.Context, project, name, ifMatch string, online bool) (*api.Pipeline, error) {
	return s.changePipeline(ctx, project, name, ifMatch, func(d desk, row *models.Pipeline) error {
		if row.Online == online {
			return nil
		}
		if online {
			t, err := d.timetable(row)
			if err != nil {
				return err
			}
			if row.Ticked > 0 && t.clock.Schedule != nil {
				if _, err := t.pass(d.now, 0, "the pipeline was offline", false); err != nil {
					return err
				}
			}
			row.Ticked = max(row.Ticked, d.instant())
		}
		row.Online = online
		row.Revision++
		d.rewind(row)
		return nil
	})
}

// Ticks previews a pipeline's next fire times.
func (s *Service) Ticks(ctx context.Context, project, name string, after time.Time, count int) ([]calendar.Tick, error) {
	d := s.read(ctx)
	row, err := d.pipeline(project, name)
	if err != nil {
		return nil, err
	}
	t, err := d.timetable(row)
	if err != nil {
		return nil, err
	} else if t.clock.Schedule == nil {
		return nil, api.Conflict("pipeline %q has no schedule", name)
	}
	if after.IsZero() {
		after = d.now
	}
	return t.clock.Schedule.Preview(after, count), nil
}

// MissedTicks lists the ticks of a pipeline that started no run, newest first.
func (s *Service) MissedTicks(ctx context.Context, project, name string, paging api.Paging) (api.List[api.MissedTicks], error) {
	d := s.read(ctx)
	return list(paging, func(page models.Page) ([]models.MissedTick, error) {
		row, err := d.pipeline(project, name)
		if err != nil {
			return nil, err
		}
		return d.tx.MissedTicks(row.ID, page)
	}, func(m *models.MissedTick) (api.MissedTicks, int64) {
		return api.MissedTicks{First: m.First.Time(), Last: m.Last.Time(), Count: m.Count, Reason: m.Reason}, m.ID
	})
}

// follow lets a published pipeline follow new schedules and calendars. One that has lost its own stops firing.
func (d desk) follow(row *models.Pipeline, settings pipeline.Settings) error {
	if row.Version == 0 {
		return nil
	}
	def, err := d.definition(row.VersionID)
	if err != nil {
		return err
	}
	changed, err := d.retime(row, def.Pipeline, settings)
	if api.Refused(err) {
		row.Clock, changed, err = "", true, nil
	}
	if !changed || err != nil {
		return err
	}
	return models.Put(d.tx, row)
}
