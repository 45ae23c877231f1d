package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
)

// maxLookBack is how many days of earlier ticks a reader may wait for.
const maxLookBack = 400

// datasetTopic is the topic on which a task waits for a change of a dataset's state.
func datasetTopic(dataset lineage.Dataset) string { return "dataset/" + dataset.String() }

// recordedTopic changes when lineage that was holding up a reader has been recorded.
const recordedTopic = "recorded"

// readiness works out what one reader's inputs still lack.
type readiness struct {
	s      *Service
	stored *Record
	reader *builds.Build
	// by is the time as of which producers count as ended.
	by models.Instant
	// ownPeriod leaves out the earlier ticks.
	ownPeriod bool

	// missing describes what is lacking, and topics will tell when that changes.
	missing, topics []string
}

func (s *Service) newReadiness(stored *Record, reader *builds.Build) *readiness {
	return &readiness{s: s, stored: stored, reader: reader, by: stored.tx.Instant()}
}

// check notes what keeps an input from being ready.
func (r *readiness) check(in lineage.Input) error {
	label, before := in.Dataset.Label(), len(r.missing)
	groups, done, err := r.lacking(in)
	if err != nil {
		return err
	}
	for _, ticks := range groups {
		r.missing = append(r.missing, label+" from "+describeTicks(ticks, r.reader.Date))
		for _, tick := range ticks {
			r.waitOn(tick.Blocker)
		}
	}
	if len(groups) == 0 {
		r.checkRows(in, done)
	}
	if len(r.missing) > before {
		r.topics = append(r.topics, datasetTopic(in.Dataset))
	}
	return r.stored.Err()
}

func (r *readiness) waitOn(task lineage.Job) {
	if row := r.stored.PipelineRow(task); row != nil {
		r.topics = append(r.topics, runs.PipelineTopic(row.ID), runs.TaskTopic(row.ID, task.Task), runs.ProjectTopic(task.Project))
	}
}

// checkRows notes the stale and rejected rows of an input whose producers have passed in some runs.
func (r *readiness) checkRows(in lineage.Input, producerRuns []string) {
	rows, label := r.stored.tx.Rows, in.Dataset.Label()
	unrecorded, err := rows.HasEvidenceUnder(producerRuns)
	r.stored.keepError(err)
	unspread := r.stored.Decode(rows.UnspreadBuilds(1))
	if unrecorded || len(unspread) > 0 && unspread[0].Date <= r.reader.Date {
		r.missing = append(r.missing, label+" (its state is being worked out)")
		r.topics = append(r.topics, recordedTopic, spreadTopic)
		return
	}
	flagged, err := rows.FlaggedOn(models.SideOf(in.Dataset, lineage.Written), builds.WithDate(in.Range, r.reader))
	r.stored.keepError(err)
	if len(flagged) == 0 {
		return
	}
	if spoilt := r.stored.State.Spoilt(r.reader, in); len(spoilt) > 0 {
		first := spoilt[len(spoilt)-1]
		cause, mend := DescribeStale(first)
		r.missing = append(r.missing, fmt.Sprintf("%s for %s (%s; %s)", label, first.Date, cause, mend))
		r.waitOn(r.reader.Job) // so that its run lends its turn to the earlier ones that a repair takes up
	}
}

// lacking lists, for each producer of an input, the ticks that the reader waits for. It also gives the runs of those that have passed.
func (r *readiness) lacking(in lineage.Input) (groups [][]builds.Tick, passedRuns []string, err error) {
	producers, err := r.s.producersOf(r.stored, in.Dataset, r.reader.Job)
	if err != nil {
		return nil, nil, err
	}
	anyScheduled := slices.ContainsFunc(producers, func(p *producer) bool { return r.stored.Schedule(p.task) != nil })
	for _, p := range producers {
		due := r.reader.Date
		if anyScheduled && r.stored.Schedule(p.task) == nil {
			due = ""
		}
		source := r.s.newTickReader(r.stored, p, r.reader.Job.Project, r.firstDate(p, in), r.reader.Date, r.by)
		ticks := r.withOwnRun(source, in, source.ticks(due))
		for _, tick := range ticks {
			if tick.Progress == builds.Built && tick.Run != "" && tick.Run != r.reader.RootRun() {
				passedRuns = append(passedRuns, tick.Run)
			}
		}
		if len(builds.Lacking(r.reader, in, ticks)) == 0 {
			continue
		}
		lacking, err := r.withoutCircles(p, in, builds.Lacking(r.reader, in, append(ticks, r.laterTicks(p, in)...)))
		if err != nil {
			return nil, nil, err
		}
		if len(lacking) > 0 {
			groups = append(groups, lacking)
		}
	}
	return groups, passedRuns, nil
}

// firstDate is the earliest date on which a producer may write what an input reads. Where the input has no first date,
// it goes back only to the reader's last build: what that did without is not waited for again.
func (r *readiness) firstDate(p *producer, in lineage.Input) string {
	if r.ownPeriod {
		return r.reader.Date
	}
	first, open := r.reader.Date, false
	for _, out := range p.sample.Outputs {
		from, to := in.Range.Bounds().From, out.Range.Bounds().To
		if from == dates.Earliest || to == dates.Latest || out.Range.Column != "" && out.Range.Column != in.Range.Column {
			open = true
		} else {
			first = min(first, (from + p.sample.Day().To - to).Date())
		}
	}
	day := dayOf(r.reader.Date)
	if open {
		first = firstDate
		if last := r.stored.Decode(r.stored.tx.Rows.LatestBuilds(r.reader.Job, day.AddDays(-1).String(), 1)); len(last) > 0 {
			first = dayOf(last[0].Date).AddDays(1).String()
		}
	}
	if first == r.reader.Date {
		return first
	}
	return min(r.reader.Date, max(first, day.AddDays(-maxLookBack).String(), cmp.Or(p.dates(r.stored).First, r.reader.Date)))
}

// withOwnRun deals with a producer in the reader's own pipeline, or in one that called it. In the reader's
// own run, only the tasks that no needs order are waited for. Other ticks of its date count if they write what it reads.
func (r *readiness) withOwnRun(source *tickReader, in lineage.Input, ticks []builds.Tick) []builds.Tick {
	chain := r.reader.Chain()
	i := slices.IndexFunc(chain, func(link builds.Caller) bool { return link.Job.Whole() == source.task.Whole() })
	if i < 0 {
		return ticks
	}
	ticks = slices.DeleteFunc(ticks, func(tick builds.Tick) bool {
		earlierHour := tick.SubDaily && tick.Tick < r.reader.Tick && builds.Feeds(tick.Build, r.reader, in)
		return tick.Date == r.reader.Date && !earlierHour
	})
	own, err := r.s.runs.FindRun(r.stored.tx, chain[i].Run)
	if err != nil { // it has yet to be made, or has been pruned
		return ticks
	}
	source.runs.pinRun(own.Row)
	for _, task := range slices.Concat([]lineage.Job{source.task}, source.guards) {
		if !runsBeside(own, chain[i].Job.Task, task.Task) {
			continue
		}
		if progress, note := source.progressIn(own.Row, task); progress < builds.Skipped {
			tick := source.sample.Shifted(r.reader.Date, r.reader.Tick)
			return append(ticks, builds.Tick{Build: tick, Progress: progress, Note: note, Blocker: task, Run: own.Row.ID})
		}
	}
	return ticks
}

// runsBeside reports whether a run has another task that no needs order before or after a task.
// A task above it has finished. What the task itself and those below it write is from an earlier run.
func runsBeside(r runs.Run, task, other string) bool {
	if other == task || r.Def.Task(other) == nil {
		return false
	}
	return !r.Def.Ancestors(task)[other] && !r.Def.Descendants(task)[other] && !r.Def.LeftOut(r.Row.Launch)[other]
}

// laterTicks gives the sound builds that a producer has for dates after the reader's.
func (r *readiness) laterTicks(p *producer, in lineage.Input) (ticks []builds.Tick) {
	next := dayOf(r.reader.Date).AddDays(1).String()
	for _, b := range r.stored.Writers(in.Dataset, in.Range, next) {
		if b.Date >= next && b.Root().Job.Bare() == p.task && b.Trouble() == nil && b.Ended <= builds.Instant(r.by) {
			ticks = append(ticks, builds.Tick{Build: b, Progress: builds.Built})
		}
	}
	return ticks
}

// withoutCircles leaves out the ticks of the reader's own period where the reader means to read an earlier one:
// it waits for the producer's earlier dates, or the producer waits for it.
func (r *readiness) withoutCircles(p *producer, in lineage.Input, lacking []builds.Tick) ([]builds.Tick, error) {
	root := r.reader.Root().Job
	inPeriod := func(tick builds.Tick) bool { return tick.Date == r.reader.Date }
	if !slices.ContainsFunc(lacking, inPeriod) || root.Whole() == p.task.Whole() {
		return lacking, nil
	}
	if def := r.stored.Pipeline(root); def != nil {
		looksBack := func(wait pipeline.WaitFor) bool { return LooksBack(root, wait, p.task) }
		if slices.ContainsFunc(waitsAbove(def, root.Task), looksBack) {
			return slices.DeleteFunc(lacking, inPeriod), nil
		}
	}
	lacking = slices.DeleteFunc(lacking, func(tick builds.Tick) bool { return inPeriod(tick) && r.stored.Ordered(root, tick.Blocker) })
	// In a circle of readers, the one that takes its producer's rows of the same date by their range does wait.
	unsure := func(tick builds.Tick) bool {
		return inPeriod(tick) && (in.Range.Whole() || !builds.Feeds(tick.Build, r.reader, in))
	}
	if !slices.ContainsFunc(lacking, unsure) {
		return lacking, nil
	}
	circular, err := r.stored.awaitsData(p, r.reader)
	if circular {
		lacking = slices.DeleteFunc(lacking, unsure)
	}
	return lacking, err
}

// awaitsData reports whether a producer waits for inputs that are made from what a reader writes.
func (r *Record) awaitsData(p *producer, reader *builds.Build) (bool, error) {
	task := r.taskDef(p.task)
	if task == nil || !task.WaitForInputs && len(r.Pipeline(p.task).OnUpdate) == 0 {
		return false, nil
	}
	graph := r.tx.Rows.Lineage(models.Production)
	for _, in := range p.sample.Inputs {
		// Through a table that the producer updates, every job that also updates it would seem to be upstream.
		if p.sample.Writes(in.Dataset) {
			continue
		}
		if reader.Writes(in.Dataset) {
			return true, nil
		}
		upstream, err := lineage.Walk(graph.Edges, lineage.Node{Dataset: in.Dataset}, lineage.Upstream, 0)
		if err != nil {
			return false, fmt.Errorf("walk upstream from %s: %w", in.Dataset, err)
		}
		isReader := func(job lineage.Job) bool {
			return job == reader.Job || reader.Job.Task == "" && job.Whole() == reader.Job
		}
		if slices.ContainsFunc(upstream.Jobs(), isReader) {
			return true, nil
		}
	}
	return false, nil
}

// describeTicks names the first of a producer's lacking ticks, and the command that supplies them.
func describeTicks(ticks []builds.Tick, ownDate string) string {
	first, last := ticks[0], ticks[len(ticks)-1]
	text := fmt.Sprintf("%s (%s)", first.Blocker.Phrase(), first.Note)
	if when := describeTick(first); when != ownDate {
		text += " for " + when
	}
	if len(ticks) > 1 {
		text += fmt.Sprintf(" and %d more", len(ticks)-1)
	}
	switch {
	case first.Progress == builds.Underway || first.Blocker.Outside():
		return text
	case first.Progress == builds.Failed:
		return fmt.Sprintf("%s, which `tideway runs retry %s` takes up again", text, first.Run)
	case len(ticks) == 1 && !first.SubDaily:
		return fmt.Sprintf("%s, which `tideway start %s --date %s` supplies", text, first.Blocker.Path(), first.Date)
	}
	const backfill = "%s, which `tideway backfill %s --first %s --last %s --skip-succeeded` supplies"
	return fmt.Sprintf(backfill, text, first.Blocker.Path(), first.Date, last.Date)
}

func describeTick(tick builds.Tick) string {
	if tick.SubDaily {
		return models.Instant(tick.Tick).Time().Format(time.RFC3339)
	}
	return tick.Date
}

// lackingOn lists the ticks on some dates at which a dataset's producers have not passed.
func (s *Service) lackingOn(stored *Record, dataset lineage.Dataset, first, last calendar.Date) ([]builds.Tick, error) {
	owner := stored.ownerOf(dataset)
	producers, err := s.producersOf(stored, dataset, lineage.Job{Project: owner})
	if err != nil {
		return nil, err
	}
	return s.lackingOf(stored, producers, owner, first.String(), last.String()), stored.Err()
}

func (s *Service) lackingOf(stored *Record, producers []*producer, owner, first, last string) (lacking []builds.Tick) {
	anyScheduled := slices.ContainsFunc(producers, func(p *producer) bool { return stored.Schedule(p.task) != nil })
	for _, p := range producers {
		due := first
		if anyScheduled && stored.Schedule(p.task) == nil {
			due = ""
		}
		reader := s.newTickReader(stored, p, owner, first, last, stored.tx.Instant())
		reader.lackingOnly = true
		for _, tick := range reader.ticks(due) {
			if tick.Progress < builds.Skipped {
				lacking = append(lacking, tick)
			}
		}
	}
	return lacking
}

// ownerOf gives the project that owns a dataset or, before its first write, the first whose tasks would write it.
func (r *Record) ownerOf(dataset lineage.Dataset) string {
	row, err := r.tx.Rows.Lineage(models.Production).Dataset(dataset)
	r.keepError(err)
	return r.ownerOfRow(row)
}

func (r *Record) ownerOfRow(row *models.Dataset) string {
	if row.Owner != "" {
		return row.Owner
	}
	declared, err := r.tx.Rows.DeclaredUses(row.Key(), lineage.Written)
	r.keepError(err)
	if len(declared) == 0 {
		return ""
	}
	return declared[0].Project
}
