package repairs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// run is what the planner has read of one run.
type run struct {
	t *tasks
	// row is nil if retention has deleted it.
	row *models.Run
	// progress and built are read when they are first needed.
	progress map[string]*models.TaskRun
	built    map[string][]*builds.Build
	unbuilt  map[string]*builds.Build
}

func (t *tasks) runOf(id string) *run {
	r := t.runs[id]
	if r == nil {
		row, err := t.tx.Rows.Run(id)
		if err != nil && !errors.Is(err, models.ErrNotFound) {
			t.keepError(err)
		}
		r = &run{t: t, row: row, unbuilt: map[string]*builds.Build{}}
		t.runs[id] = r
	}
	return r
}

// whole reports whether the run still has its tasks.
func (r *run) whole() bool { return r.row != nil && !r.row.Pruned }

func (r *run) job(task string) lineage.Job {
	return lineage.Job{Project: r.row.Project, Pipeline: r.row.Pipeline, Task: task, Series: r.row.Series}
}

// state is how a task stands. One that an ended run never had counts as skipped, and one of a pruned run as succeeded.
func (r *run) state(task string) pipeline.State {
	if !r.whole() {
		return pipeline.Succeeded
	}
	if r.progress == nil {
		var err error
		r.progress, err = r.t.tx.Rows.TaskProgress(r.row.ID)
		r.t.keepError(err)
	}
	switch row := r.progress[task]; {
	case row != nil:
		return row.State
	case r.row.State == pipeline.Succeeded:
		return pipeline.Skipped
	}
	return pipeline.Pending
}

// builds lists those of a task, with those of the pipeline that it called.
func (r *run) builds(task string) []*builds.Build {
	if r.built == nil {
		r.built = r.t.stored.BuildsByTask(r.row)
	}
	return r.built[task]
}

// standIn gives an unbuilt build for a task, and adds it to the record.
func (r *run) standIn(task *pipeline.Task) *builds.Build {
	if b := r.unbuilt[task.Name]; b != nil {
		return b
	}
	def := r.t.newest(r.job(""))
	row := *r.row
	row.VersionID = def.Version.ID
	b, err := r.t.expecter.OwnWork(r.t.s.runs.NewRun(r.t.tx, &row, def).PendingTask(task))
	if err != nil {
		r.t.keepError(err)
		b = &builds.Build{Job: r.job(task.Name), Date: row.Date, Run: row.ID}
	}
	r.t.stored.AddUnbuilt(b)
	r.unbuilt[task.Name] = b
	return b
}

// unfinished gives what stands for a task that has not passed: its builds from an earlier round, or else an unbuilt one.
func (r *run) unfinished(task *pipeline.Task) []*builds.Build {
	built := r.builds(task.Name)
	if len(built) > 0 && task.Call == nil && task.Foreach == nil && !r.t.s.taskTypes.HasNodes(task) {
		return built
	}
	return []*builds.Build{r.standIn(task)}
}

// addUnfinished adds to the record the tasks on some dates that have not passed in the latest run of their tick. It lists those that ended badly.
func (t *tasks) addUnfinished(first, last string) (failed []*builds.Build, err error) {
	rows, err := t.tx.Rows.TroubledRuns(first, last)
	if err != nil {
		return nil, fmt.Errorf("list the runs that have not succeeded: %w", err)
	}
	lookup := t.s.catalog.NewJobLookup(t.tx, first, last)
	for _, row := range rows {
		r := t.runOf(row.ID)
		def := t.newest(r.job(""))
		if def == nil {
			continue
		}
		ticks, _ := lookup.Ticks(r.job(""), row.Date)
		superseded := slices.ContainsFunc(lookup.RunsOn(r.job(""), row.Date), func(other *models.Run) bool {
			return other.Seq > row.Seq && !other.Partial && other.Series == row.Series && (len(ticks) < 2 || other.Time == row.Time)
		})
		leftOut := def.LeftOut(row.Launch)
		for _, task := range def.Tasks {
			state := r.state(task.Name)
			if superseded || catalog.Passed(state) || leftOut[task.Name] || task.Disabled || task.Call != nil {
				continue
			}
			if standIns := r.unfinished(task); endedBadly(state) {
				failed = append(failed, standIns...)
			}
		}
	}
	return failed, lookup.Err()
}

// Needs implements [builds.Pipelines].
func (t *tasks) Needs(b *builds.Build) (needs []*builds.Build) {
	task := t.taskOf(b)
	if task == nil || len(task.Needs) == 0 {
		return nil
	}
	r := t.runOf(b.Run)
	if !r.whole() || r.row.Ended == 0 || r.row.State == pipeline.Succeeded {
		return nil
	}
	def := t.newest(b.Job)
	for _, name := range task.Needs {
		need := def.Task(name)
		// A held task that never had its turn is passed over, so only one that failed itself is in the way.
		state := r.state(name)
		if satisfiesNeed(state, need) || state == pipeline.UpstreamFailed && t.Hold(r.standIn(need)) != nil && !t.Included(r.standIn(need)) {
			continue
		}
		needs = append(needs, r.unfinished(need)...)
	}
	return needs
}

// Follows implements [builds.Pipelines]. It gives the tasks below a build's, and below its callers, that have no build of
// their own to show what they took, and the tasks of other pipelines that waited for it.
func (t *tasks) Follows(b *builds.Build) (followers []*builds.Build) {
	task := t.taskOf(b)
	if task == nil || t.Hold(b) != nil && !b.Unbuilt && !t.Included(b) {
		return nil
	}
	if b.Unbuilt && (task.Switch != nil || t.isOpaque(task) && t.Included(b)) {
		t.unsure[b] = true
	}
	chain := b.Chain()
	chain[len(chain)-1].Job.Task = task.Name
	for i, link := range chain {
		def := t.newest(link.Job)
		if def == nil || def.Task(link.Job.Task) == nil {
			continue
		}
		if isCaller := i < len(chain)-1; isCaller && endedBadly(t.runOf(link.Run).state(link.Job.Task)) {
			followers = append(followers, t.runOf(link.Run).standIn(def.Task(link.Job.Task)))
			continue
		}
		for _, below := range def.Dependents(link.Job.Task) {
			followers = append(followers, t.follower(b, link.Run, below)...)
		}
		followers = append(followers, t.waitersFor(link.Job, b.Date)...)
	}
	return followers
}

// follower gives what stands for a task that needs a bad one, unless its own lineage says all that it took.
func (t *tasks) follower(above *builds.Build, runID string, task *pipeline.Task) []*builds.Build {
	r := t.runOf(runID)
	if !r.whole() {
		return nil
	}
	plain := t.s.taskTypes.ShowsAllItUses(task) && task.When == "" && !above.Unbuilt
	if plain && r.row.State == pipeline.Succeeded && !task.AllowFailure {
		return nil
	}
	state := r.state(task.Name)
	if state == pipeline.Disabled || task.Disabled {
		var followers []*builds.Build
		for _, below := range t.newest(r.job("")).Dependents(task.Name) {
			followers = append(followers, t.follower(above, runID, below)...)
		}
		return followers
	}
	built := r.builds(task.Name)
	switch {
	case !catalog.Passed(state):
		return r.unfinished(task)
	case len(built) > 0 && t.unsure[above]:
		return built
	case len(built) > 0:
		// A script with no lineage may have passed the bad data on, in its outputs or its files.
		passesOn := above.Unbuilt && t.isOpaque(t.taskOf(above)) && t.s.taskTypes.OutsideEffect(t.taskOf(above)) == ""
		return slices.DeleteFunc(slices.Clone(built), func(b *builds.Build) bool { return !passesOn || len(b.After) == 0 })
	case state == pipeline.Succeeded && t.s.taskTypes.ShowsAllItUses(task) && !t.unsure[above]:
		return nil
	}
	standIn := r.standIn(task)
	t.unsure[standIn] = t.unsure[standIn] || t.unsure[above]
	return []*builds.Build{standIn}
}

// waitersFor gives the waits for a task that have not passed on a date, and the scripts with no lineage below those that have.
func (t *tasks) waitersFor(job lineage.Job, date string) (followers []*builds.Build) {
	if t.waiters == nil {
		t.findWaiters()
	}
	for _, waiter := range t.waiters[job.Whole()] {
		if !t.stored.Ordered(job, waiter) {
			continue
		}
		rows, err := t.tx.Rows.RunsOnDates(t.stored.PipelineRow(waiter).ID, date, date)
		t.keepError(err)
		if len(rows) == 0 || rows[len(rows)-1].Pruned {
			continue
		}
		r, def := t.runOf(rows[len(rows)-1].ID), t.newest(waiter)
		if !catalog.Passed(r.state(waiter.Task)) {
			followers = append(followers, r.standIn(def.Task(waiter.Task)))
			continue
		}
		below := def.Descendants(waiter.Task)
		for _, task := range def.Tasks {
			if below[task.Name] && t.isOpaque(task) && r.state(task.Name) == pipeline.Succeeded && len(r.builds(task.Name)) == 0 {
				followers = append(followers, r.standIn(task))
			}
		}
	}
	return followers
}

func (t *tasks) findWaiters() {
	t.waiters = map[lineage.Job][]lineage.Job{}
	for _, name := range t.stored.LoadPipelines() {
		for _, link := range t.stored.Pipeline(name).Links() {
			if link.SameDate && !link.Call {
				awaited := lineage.Target(name, link).Whole()
				t.waiters[awaited] = append(t.waiters[awaited], name.Sibling(link.Task))
			}
		}
	}
}
