package repairs

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
)

// lookback is a wait, above some job, for earlier dates of jobs that had or made the bad data.
// It carries the bad data past the dates that were asked for.
type lookback struct {
	period  calendar.Period
	awaited []lineage.Job
}

// findLookbacks fills lookbacks for the jobs that the bad data reached.
func (p *planner) findLookbacks() {
	withBadData := slices.Concat(p.spread.Writers, p.spread.Jobs)
	for _, job := range p.spread.Jobs {
		if p.lookup.TaskDef(job) == nil {
			continue
		}
		for _, wait := range catalog.WaitsAbove(p.lookup.Pipeline(job), job.Task) {
			if wait.Period.IsCurrent() {
				continue
			}
			var awaited []lineage.Job
			for _, other := range withBadData {
				if catalog.LooksBack(job, wait, other) {
					awaited = append(awaited, other)
				}
			}
			if len(awaited) > 0 {
				p.lookbacks[job] = append(p.lookbacks[job], lookback{period: wait.Period, awaited: awaited})
			}
		}
	}
}

// jobsLookingBack lists the jobs whose lookbacks from a date cover bad data, and the jobs that follow those.
func (p *planner) jobsLookingBack(date calendar.Date) ([]lineage.Job, error) {
	reached := map[lineage.Job]bool{}
	for job := range p.lookbacks {
		covers, err := p.coversBadDate(job, date)
		if err != nil {
			return nil, err
		}
		if covers {
			reached[job] = true
		}
	}
	isReached := func(job lineage.Job) bool { return reached[job] }
	for changed := len(reached) > 0; changed; {
		changed = false
		for _, job := range p.spread.Jobs {
			earlier := p.spread.After[job]
			if task := p.lookup.TaskDef(job); task != nil {
				earlier = slices.Concat(earlier, derive.Each(task.Needs, job.Sibling))
			}
			if !reached[job] && slices.ContainsFunc(earlier, isReached) {
				reached[job] = true
				changed = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.spread.Jobs), func(job lineage.Job) bool { return !reached[job] }), nil
}

// coversBadDate reports whether a job's run on a date waited for a period in which an awaited job wrote bad data.
func (p *planner) coversBadDate(job lineage.Job, date calendar.Date) (bool, error) {
	dayRuns := p.lookup.RunsOn(job, date.String())
	if len(dayRuns) == 0 {
		return false, nil
	}
	runTime := dayRuns[0].Time.Time().In(runs.ZoneOf(dayRuns[0]))
	settings, err := p.s.projects.Settings(p.tx, job.Project)
	if err != nil {
		return false, err
	}
	businessDays := pipeline.WorkingWeek()
	clock, _ := p.lookup.Pipeline(job).Clock(settings) // a broken clock names no calendar
	if clock.Calendar != "" {
		businessDays = settings.Calendars[clock.Calendar]
	}
	for _, l := range p.lookbacks[job] {
		span, err := l.period.Span(date, runTime, businessDays)
		if err != nil { // such a wait failed, and so let no data through
			continue
		}
		first, last := span.First.String(), span.Last.String()
		for _, awaited := range l.awaited {
			if slices.ContainsFunc(p.badDates[awaited], func(bad string) bool { return first <= bad && bad <= last }) {
				return true, nil
			}
		}
	}
	return false, nil
}
