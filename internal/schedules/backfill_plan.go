package schedules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const maxBackfillRuns = 10_000

var errBackfillTooLarge = api.Invalid("the backfill exceeds the limit of 10,000 runs; split its dates")

// backfillSubject finds what a backfill runs, and completes the request with
// the schedule's options, so that each run is the one that its tick would have been.
func (s *Service) backfillSubject(tx txn.Tx, project, name string, request *api.BackfillRequest) (t Timetable, err error) {
	t.s, t.tx = s, tx
	if t.row, err = s.projects.FindPipeline(tx, project, name); err != nil {
		return t, err
	}
	if t.def, err = s.projects.Version(tx, t.row, request.Version); err != nil {
		return t, err
	}
	var settings pipeline.Settings
	if t.Clock, settings, err = s.projects.Clock(tx, project, t.def); err != nil {
		return t, err
	}
	request.Launch = withScheduledOptions(t.Clock.Spec.Launch, request.Launch)
	if !request.Date.IsZero() || !request.Time.IsZero() {
		return t, api.Invalid("a backfill takes first and last, or dates, instead of a date or a time")
	}
	if err := t.def.CheckLaunch(request.Launch, settings); err != nil {
		return t, api.Invalid("%v", err)
	}
	return t, nil
}

// withScheduledOptions fills in what a launch leaves out with a schedule's options, but for its priority and version.
func withScheduledOptions(scheduled, l pipeline.Launch) pipeline.Launch {
	scheduled = scheduled.ForBackfill()
	if len(scheduled.Params) > 0 {
		l.Params = derive.Overlay(scheduled.Params, l.Params)
	}
	if len(l.Notify) == 0 {
		l.Notify = scheduled.Notify
	}
	if len(l.Only) == 0 && l.FromTask+l.UntilTask == "" {
		l.Only, l.FromTask, l.UntilTask = scheduled.Only, scheduled.FromTask, scheduled.UntilTask
	}
	l.OnFailure, l.WorkerGroup = cmp.Or(l.OnFailure, scheduled.OnFailure), cmp.Or(l.WorkerGroup, scheduled.WorkerGroup)
	l.Environment, l.AlertGroup = cmp.Or(l.Environment, scheduled.Environment), cmp.Or(l.AlertGroup, scheduled.AlertGroup)
	l.IgnoreWaits, l.DryRun = l.IgnoreWaits || scheduled.IgnoreWaits, l.DryRun || scheduled.DryRun
	return l
}

func (t Timetable) planBackfill(request api.BackfillRequest) (plan api.BackfillPlan, err error) {
	spans, err := backfillSpans(request)
	if err != nil {
		return plan, err
	}
	settings, err := t.s.projects.Settings(t.tx, t.row.Project)
	if err != nil {
		return plan, err
	}
	plan.Ticks = []calendar.Tick{}
	for _, span := range spans {
		if t.Clock.Schedule != nil {
			for tick := range t.Clock.Schedule.Ticks(span.First, span.Last) {
				plan.Ticks = append(plan.Ticks, tick)
				if len(plan.Ticks) > maxBackfillRuns {
					return plan, errBackfillTooLarge
				}
			}
			continue
		}
		for day := span.First; day.Compare(span.Last) <= 0; day = day.AddDays(1) {
			if !settings.Calendars[t.Clock.Calendar].Contains(day) {
				continue
			}
			plan.Ticks = append(plan.Ticks, t.Clock.Moment(pipeline.Launch{Date: day}, t.tx.Now))
			if len(plan.Ticks) > maxBackfillRuns {
				return plan, errBackfillTooLarge
			}
		}
	}
	if request.SkipSucceeded && len(plan.Ticks) > 0 {
		if err := t.skipSucceeded(&plan, request.Launch); err != nil {
			return plan, err
		}
	}
	plan.Count = len(plan.Ticks)
	if !request.NewestFirst {
		return plan, nil
	}
	waiter, err := t.waiterForEarlierRuns(request.Launch)
	if waiter != "" {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the dates run oldest first, since task %q waits for earlier ones", waiter))
	} else {
		slices.Reverse(plan.Ticks)
	}
	return plan, err
}

// waiterForEarlierRuns names a task that would wait for an earlier date of the same backfill:
// of the pipeline itself, or of one that it calls.
func (t Timetable) waiterForEarlierRuns(launch pipeline.Launch) (string, error) {
	if launch.IgnoreWaits || launch.DryRun || launch.Debug {
		return "", nil
	}
	leftOut := t.def.LeftOut(launch)
	tasks := slices.DeleteFunc(slices.Clone(t.def.Tasks), func(task *pipeline.Task) bool { return leftOut[task.Name] || task.Disabled })
	runs := map[string]bool{t.row.Project + "/" + t.row.Name: true}
	waiters := map[string]string{} // by the pipeline whose earlier runs they wait for
	err := t.s.projects.EachTaskUnder(t.tx, t.row.Project, tasks, func(project string, task *pipeline.Task) {
		for _, link := range task.Links() {
			target := cmp.Or(link.Project, project) + "/" + link.Pipeline
			if link.Call {
				runs[target] = true
			} else if !link.SameDate {
				waiters[target] = task.Name
			}
		}
	})
	for _, target := range derive.Keys(waiters) {
		if runs[target] {
			return waiters[target], err
		}
	}
	return "", err
}

func backfillSpans(request api.BackfillRequest) ([]calendar.Span, error) {
	first, last := request.First, request.Last
	switch {
	case len(request.Dates) > 0 && first.IsZero() && last.IsZero():
		dates := slices.Compact(slices.SortedFunc(slices.Values(request.Dates), calendar.Date.Compare))
		return derive.Each(dates, func(date calendar.Date) calendar.Span { return calendar.Span{First: date, Last: date} }), nil
	case len(request.Dates) > 0 || first.IsZero() || last.IsZero():
		return nil, api.Invalid("give either the first and the last date, or a list of dates")
	case first.Compare(last) > 0:
		return nil, api.Invalid("the first date, %s, is after the last, %s", first, last)
	}
	return []calendar.Span{{First: first, Last: last}}, nil
}

// aloneOnItsDate reports whether any run of a tick's date stands for it, whatever that run's time.
func (t Timetable) aloneOnItsDate(tick calendar.Tick) bool {
	return t.Clock.Schedule == nil || !t.Clock.Schedule.SeveralOn(tick.Date)
}

// skipSucceeded drops from a plan the ticks, which are in order, whose latest full run succeeded.
func (t Timetable) skipSucceeded(plan *api.BackfillPlan, launch pipeline.Launch) error {
	ticks := plan.Ticks
	runs, err := t.tx.Rows.RunsOnDates(t.row.ID, ticks[0].Date.String(), ticks[len(ticks)-1].Date.String())
	if err != nil {
		return err
	}
	byDate, byTime := map[string]pipeline.State{}, map[models.Instant]pipeline.State{}
	for _, run := range runs {
		if !run.Partial {
			byDate[run.Date], byTime[run.Time] = run.State, run.State
		}
	}
	plan.Ticks = slices.DeleteFunc(ticks, func(tick calendar.Tick) bool {
		if t.aloneOnItsDate(tick) {
			return byDate[tick.Date.String()] == pipeline.Succeeded
		}
		return byTime[models.At(tick.Time)] == pipeline.Succeeded
	})
	plan.Skipped = len(ticks) - len(plan.Ticks)
	plan.Warnings, err = t.warnOfParts(plan.Ticks, runs, launch)
	return err
}
