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

// findLookbacks notes them by job and, if there are any, widens the survey to the dates that they may reach.
func (p *planner) findLookbacks(producers []lineage.Job, last calendar.Date) {
	p.lookbacks = map[lineage.Job][]lookback{}
	tainted := slices.Concat(producers, p.spread.Jobs)
	for _, job := range p.spread.Jobs {
		if p.survey.Pipelines.Task(job) == nil {
			continue
		}
		for _, w := range catalog.WaitsAbove(p.survey.Pipelines(job), job.Task) {
			if w.Period.String() == "today" {
				continue
			}
			if awaited := slices.DeleteFunc(
				slices.Clone(tainted),
				func(other lineage.Job) bool { return !catalog.LooksBack(job, w, other) },
			); len(
				awaited,
			) > 0 {
				p.lookbacks[job] = append(p.lookbacks[job], lookback{w.Period, awaited})
			}
		}
	}
	if len(p.lookbacks) > 0 {
		p.survey.Last = last.AddDays(maxRepairDays).String()
		clear(p.survey.RunsByPipeline)
	}
}

// lateJobs lists the jobs that the bad data reached on a date after those asked for.
func (p *planner) lateJobs(date calendar.Date) []lineage.Job {
	reached := map[lineage.Job]bool{}
	for job, lookbacks := range p.lookbacks {
		item := p.survey.RunsOn(job, date.String())
		if len(item) == 0 {
			continue
		}
		settings, err := p.s.projects.Settings(p.survey.Tx, job.Project)
		p.survey.Check(err)
		days := pipeline.WorkingWeek()
		if clock, _ := p.survey.Pipelines(job).Clock(settings); clock.Calendar != "" { // a broken clock names none
			days = settings.Calendars[clock.Calendar]
		}
		for _, l := range lookbacks {
			span, err := l.period.Span(date, item[0].Time.Time().In(runs.ZoneOf(item[0])), days)
			within := func(bad string) bool { return err == nil && span.First.String() <= bad && bad <= span.Last.String() }
			if slices.ContainsFunc(l.awaited, func(awaited lineage.Job) bool { return slices.ContainsFunc(p.badDates[awaited], within) }) {
				reached[job] = true
			}
		}
	}
	for grown := len(reached) > 0; grown; {
		grown = false
		for _, job := range p.spread.Jobs {
			before := p.spread.After[job]
			if t := p.survey.Pipelines.Task(job); t != nil {
				before = slices.Concat(before, derive.Each(t.Needs, job.Sibling))
			}
			if !reached[job] && slices.ContainsFunc(before, func(other lineage.Job) bool { return reached[other] }) {
				reached[job], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.spread.Jobs), func(job lineage.Job) bool { return !reached[job] })
}
