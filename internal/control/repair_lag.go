package control

import (
	"slices"
	"sync"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// lookback is a wait, above some job, for earlier dates of jobs that had or made the bad data.
// It carries the bad data past the dates that were asked for.
type lookback struct {
	period  calendar.Period
	awaited []lineage.Job
}

// waitsAbove lists the single waits that a task comes after.
func waitsAbove(def *pipeline.Pipeline, task string) (waits []pipeline.WaitFor) {
	var open []pipeline.WaitFor
	above := sync.OnceValue(func() map[string]bool { return def.Ancestors(task) }) // most pipelines have no wait
	for _, t := range def.Tasks {
		if t.WaitFor != nil && above()[t.Name] {
			open = append(open, *t.WaitFor)
		}
	}
	for ; len(open) > 0; open = open[1:] {
		if open = slices.Concat(open, open[0].All, open[0].Any); open[0].Pipeline != "" {
			waits = append(waits, open[0])
		}
	}
	return waits
}

// looksBack reports whether a wait is for any date but the run's own, and for one of some job's.
func looksBack(waiter lineage.Job, w pipeline.WaitFor, job lineage.Job) bool {
	project, name := pipeline.SplitName(w.Pipeline)
	target := lineage.Target(waiter, pipeline.Link{Project: project, Pipeline: name})
	return w.Period.String() != "today" && w.Period.String() != "this_hour" && target.Path() == job.Path()
}

// findLookbacks notes them by job and, if there are any, widens the survey to the dates that they may reach.
func (p *planner) findLookbacks(producers []lineage.Job, last calendar.Date) {
	p.lookbacks = map[lineage.Job][]lookback{}
	tainted := slices.Concat(producers, p.spread.Jobs)
	for _, job := range p.spread.Jobs {
		if p.pipelines.Task(job) == nil {
			continue
		}
		for _, w := range waitsAbove(p.pipelines(job), job.Task) {
			if w.Period.String() == "today" {
				continue
			}
			if awaited := slices.DeleteFunc(slices.Clone(tainted), func(other lineage.Job) bool { return !looksBack(job, w, other) }); len(awaited) > 0 {
				p.lookbacks[job] = append(p.lookbacks[job], lookback{w.Period, awaited})
			}
		}
	}
	if len(p.lookbacks) > 0 {
		p.last = last.AddDays(maxRepairDays).String()
		clear(p.runs)
	}
}

// lateJobs lists the jobs that the bad data reached on a date after those asked for.
func (p *planner) lateJobs(date calendar.Date) []lineage.Job {
	reached := map[lineage.Job]bool{}
	for job, lookbacks := range p.lookbacks {
		runs := p.runsOn(job, date.String())
		if len(runs) == 0 {
			continue
		}
		settings, err := p.settingsOf(job.Project)
		p.note(err)
		days := pipeline.WorkingWeek()
		if clock, _ := p.pipelines(job).Clock(settings); clock.Calendar != "" { // a broken clock names none
			days = settings.Calendars[clock.Calendar]
		}
		for _, l := range lookbacks {
			span, err := l.period.Span(date, runs[0].Time.Time().In(zoneOf(runs[0])), days)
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
			if t := p.pipelines.Task(job); t != nil {
				before = slices.Concat(before, derive.Each(t.Needs, job.Sibling))
			}
			if !reached[job] && slices.ContainsFunc(before, func(other lineage.Job) bool { return reached[other] }) {
				reached[job], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(p.spread.Jobs), func(job lineage.Job) bool { return !reached[job] })
}
