package catalog

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// maxTicks bounds the ticks of one producer that are looked at, which are the latest.
const maxTicks = 10_000

// tickReader tells how a producer stands at its ticks on some dates.
type tickReader struct {
	*producer
	stored      *Record
	first, last string
	// runs has the runs of the producer's pipeline on those dates.
	runs *JobLookup
	// project, if set, is the one for which another tool's builds must count.
	project string
	// by is the time as of which tasks count as ended.
	by models.Instant
	// lackingOnly leaves a tick that has passed without its Build, which is most of the work of a grid's cell.
	lackingOnly bool
	// built are its builds on the dates, once a tick has been found without a passed run.
	built []*builds.Build
	asked bool
	// sound are the dates on which it has a build with nothing wrong, once one has been found without any run.
	sound map[string]bool
}

func (s *Service) newTickReader(stored *Record, p *producer, project, first, last string, by models.Instant) *tickReader {
	runs := stored.sharedRuns
	if runs == nil {
		runs = s.NewJobLookup(stored.tx, first, last)
		if def := stored.Pipeline(p.task); def != nil {
			const manyTasks = 20
			runs.singly = len(def.Tasks) > manyTasks
		}
		runs.pipelines, runs.schedules = stored.pipelines, stored.schedules
	}
	return &tickReader{producer: p, stored: stored, first: first, last: last, runs: runs, project: project, by: by}
}

// ticks lists the producer's ticks in order. One with no schedule has a tick on each date for which it has a run,
// and on the dates from due on. If due is empty, it has one only while a run is live.
func (t *tickReader) ticks(due string) []builds.Tick {
	defer func() { t.stored.keepError(t.runs.Err()) }()
	schedule := t.stored.Schedule(t.task)
	if schedule != nil && t.stored.Pipeline(t.task).BusinessDate == "" {
		return t.scheduledTicks(schedule)
	}
	var ticks []builds.Tick
	for day := dayOf(t.first); day.String() <= t.last; day = day.AddDays(1) {
		date := day.String()
		dayRuns := t.runs.RunsOn(t.task, date)
		live := slices.ContainsFunc(dayRuns, func(run *models.Run) bool { return run.Ended == 0 })
		if live || due != "" && (date >= due || len(dayRuns) > 0) {
			ticks = append(ticks, t.tick(date, t.sample.Tick+dayShift(t.sample.Date, day), dayRuns, false))
		}
	}
	return ticks
}

func dayShift(from string, to calendar.Date) builds.Instant {
	const day = 24 * 60 * 60 * 1_000_000
	return builds.Instant(to.Sub(dayOf(from))) * day
}

// timetable is a schedule on some dates.
type timetable struct {
	schedule    *calendar.Schedule
	first, last string
}

// dueTicks lists a timetable's ticks in order. The tables of one pipeline all ask for the same.
func (r *Record) dueTicks(t timetable) []calendar.Tick {
	due, known := r.due[t]
	if known {
		return due
	}
	for day := dayOf(t.last); day.String() >= t.first && len(due) < maxTicks; day = day.AddDays(-1) {
		due = append(slices.Collect(t.schedule.Ticks(day, day)), due...)
	}
	r.due[t] = due
	return due
}

func (t *tickReader) scheduledTicks(schedule *calendar.Schedule) []builds.Tick {
	due := t.stored.dueTicks(timetable{schedule, t.first, t.last})
	ticks := make([]builds.Tick, len(due))
	for i, tick := range due {
		date, at := tick.Date.String(), models.At(tick.Time)
		tickRuns := t.runs.RunsOn(t.task, date)
		subDaily := i > 0 && due[i-1].Date == tick.Date || i+1 < len(due) && due[i+1].Date == tick.Date
		if subDaily { // otherwise any run of the date stands for its tick
			tickRuns = slices.DeleteFunc(slices.Clone(tickRuns), func(run *models.Run) bool { return run.Time != at })
		}
		ticks[i] = t.tick(date, builds.Instant(at), tickRuns, subDaily)
	}
	return ticks
}

// tick tells how the producer and its checks stand in the runs of one tick.
func (t *tickReader) tick(date string, at builds.Instant, tickRuns []*models.Run, subDaily bool) builds.Tick {
	tick := builds.Tick{Progress: builds.Built, Blocker: t.task}
	tickRuns = t.withoutNarrowed(tickRuns)
	var lastEnd models.Instant
	for i, task := range slices.Concat([]lineage.Job{t.task}, t.guards) {
		run := t.runs.latestWith(tickRuns, task.Task)
		if run == nil && i > 0 { // a partial run left the check out, as if it were disabled
			continue
		}
		progress, note := builds.Missed, "no run"
		if run != nil {
			progress, note = t.progressIn(run, task)
			tick.Run, lastEnd = run.ID, run.Ended
		}
		if progress < builds.Skipped {
			tick.Progress, tick.Note, tick.Blocker = progress, note, task
			break
		}
		if i == 0 && progress == builds.Skipped {
			tick.Progress = progress
			break
		}
	}
	if tick.Progress < builds.Underway && t.hasBuild(date, at, subDaily, tick.Progress == builds.Missed, lastEnd) {
		tick.Progress = builds.Built
	}
	if !t.lackingOnly || tick.Progress < builds.Skipped {
		tick.Build = t.sample.Shifted(date, at)
		tick.SubDaily = subDaily
	}
	return tick
}

func (t *tickReader) progressIn(run *models.Run, task lineage.Job) (builds.Progress, string) {
	row := t.runs.TaskState(run, task.Task)
	switch {
	case run.Ended == 0 && !row.State.Ended() || row.Ended > t.by:
		return builds.Underway, "under way"
	case row.State == pipeline.Succeeded:
		return builds.Built, ""
	case Passed(row.State):
		return builds.Skipped, ""
	case !row.State.Ended():
		return builds.Failed, string(run.State)
	}
	return builds.Failed, string(row.State)
}

// hasBuild reports whether the record stands for a tick's run: retention has taken that, or someone has accepted how it ended.
func (t *tickReader) hasBuild(date string, at builds.Instant, subDaily, missed bool, runEnded models.Instant) bool {
	plain := !subDaily && t.ofNode == lineage.Dataset{} && t.jobs[0].Project == t.project && !t.jobs[0].Outside()
	if plain && missed && t.isSoundOn(date) {
		return true
	}
	if !t.asked {
		t.asked = true
		for _, job := range t.jobs {
			t.built = append(t.built, t.stored.Decode(t.stored.tx.Rows.BuildsOfJob(job, t.first, t.last))...)
		}
	}
	return slices.ContainsFunc(t.built, func(b *builds.Build) bool {
		if b.Date != date || subDaily && b.Tick != at || b.Ended > builds.Instant(t.by) {
			return false
		}
		if t.project != "" && !b.CountsFor(t.project) {
			return false
		}
		if missed {
			return b.Rejected == nil && (t.ofNode == lineage.Dataset{} || b.Writes(t.ofNode))
		}
		return b.Accepted > builds.Instant(runEnded)
	})
}

// isSoundOn spares hasBuild the decoding of a build for each date whose run retention has taken.
// It looks only up to the first run that is kept, since few later dates lack theirs.
func (t *tickReader) isSoundOn(date string) bool {
	if t.sound == nil {
		last := t.last
		if row := t.stored.PipelineRow(t.task); row != nil {
			last = min(last, cmp.Or(t.stored.runDates(row.ID).First, last))
		}
		found, err := t.stored.tx.Rows.SoundDates(t.jobs[0], t.first, last, t.by)
		t.stored.keepError(err)
		t.sound = map[string]bool{}
		for _, date := range found {
			t.sound[date] = true
		}
	}
	return t.sound[date]
}

// dates spans those for which the producer has run. No tick before them was missed.
func (p *producer) dates(stored *Record) models.DateSpan {
	span, err := stored.tx.Rows.BuildDates(p.jobs[0])
	stored.keepError(err)
	if row := stored.PipelineRow(p.task); row != nil {
		span = span.With(stored.runDates(row.ID))
	}
	return span
}
