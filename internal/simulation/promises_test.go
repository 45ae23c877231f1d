package simulation

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
)

// round is a run from its start, or a retry, to its next end.
type round struct {
	run    string
	number int
}

// checkStart holds as a process starts: it never has before, what it needs has ended well, and nobody has held it back.
func (w *world) checkStart(ref api.Ref, spec *api.Spec) {
	if w.workers.processes[ref] != nil {
		w.failf("attempt %v starts twice", ref)
	}
	r := w.find(ref.Run)
	if state := r.Row.State; state != pipeline.Running && state != pipeline.Paused {
		w.failf("attempt %v starts in a run that is %s", ref, state)
	}
	rows := w.tasksOf(ref.Run)
	for _, need := range spec.Task.Needs {
		if row := rows[need]; row == nil || !row.State.Ended() {
			w.failf("attempt %v starts before %s has ended", ref, need)
		} else if row.Seen() == pipeline.Cancelled || row.Seen() == pipeline.Failed && !r.Def.Task(need).AllowFailure {
			w.failf("attempt %v starts though %s is %s", ref, need, row.State)
		}
	}
	if row := rows[ref.Task]; ref.Item == 0 && (row.Skip || slices.Contains(r.Row.Launch.Break, ref.Task) && !row.Released) {
		w.failf("attempt %v starts though it was to be skipped or held", ref)
	}
}

// checkAnswer holds as a command is answered: a success has taken effect, and a refusal has not.
func (w *world) checkAnswer(given round, c api.Command, answer error) {
	w.mayRefuse(answer)
	event, err := w.rows().Event(given.run, c.Key)
	w.must(err)
	if (event != nil) != (answer == nil) {
		w.failf("%s was answered with %v, and its event is %+v", c.Key, answer, event)
	}
}

// checkAlways holds after every step.
func (w *world) checkAlways() {
	w.checkPool()
	for _, run := range w.allRuns() {
		now := round{run.ID, run.Round}
		if run.State == pipeline.Cancelling {
			w.cancelsTaken[now] = true
		}
		if run.Ended > 0 && !w.checked[now] {
			w.checked[now] = true
			w.checkEnd(w.find(run.ID))
		}
	}
}

func (w *world) checkPool() {
	holders, err := w.rows().Holders(models.PoolKey{Project: project, Pool: pool})
	w.must(err)
	if len(holders) > w.poolSize {
		w.failf("a pool of %d has %d holders", w.poolSize, len(holders))
	}
	held, err := w.rows().HeldAttempts("")
	w.must(err)
	for _, a := range held {
		holds := func(lease models.Lease) bool { return lease.Key() == a.Key() && lease.Claimed }
		if w.find(a.RunID).Def.Task(a.Task).Pool != "" && !slices.ContainsFunc(holders, holds) {
			w.failf("%v runs without its slot", a.Key())
		}
	}
}

// checkEnd holds as a run ends: its state is what its tasks and its commands come to, and it holds nothing.
func (w *world) checkEnd(r runs.Run) {
	id, ended := r.Row.ID, round{r.Row.ID, r.Row.Round}
	rows, spoilt := w.tasksOf(id), false
	for _, t := range r.Def.Tasks {
		row := rows[t.Name]
		if row == nil || !row.State.Ended() {
			w.failf("run %s is %s, and its task %s has not ended", id, r.Row.State, t.Name)
			return
		}
		spoilt = spoilt || row.State == pipeline.Cancelled || row.State == pipeline.Failed && !t.AllowFailure
		w.checkTask(r, t, row)
	}
	switch state := r.Row.State; {
	case state == pipeline.Succeeded && spoilt, state == pipeline.Failed && !spoilt:
		w.failf("run %s is %s, which its tasks do not come to", id, state)
	case state == pipeline.Cancelled && r.Row.ParentID == "" && !w.cancelsGiven[ended]:
		w.failf("run %s is cancelled in round %d, in which nobody asked for that", id, ended.number)
	case state != pipeline.Cancelled && w.cancelsTaken[ended]:
		w.failf("run %s took a cancel, and is %s", id, state)
	}
	leases, err := w.rows().Leases(models.PoolKey{Project: project, Pool: pool})
	w.must(err)
	if slices.ContainsFunc(leases, func(lease models.Lease) bool { return lease.RunID == id }) {
		w.failf("run %s has ended, and keeps a place in its pool", id)
	}
}

// checkTask holds of a task in an ended run: it succeeded only if its work did, or someone said so.
func (w *world) checkTask(r runs.Run, t *pipeline.Task, row *models.TaskRun) {
	events, err := w.rows().Events(r.Row.ID)
	w.must(err)
	forced := slices.ContainsFunc(events, func(e models.Event) bool { return e.Action == api.Force && e.Task == t.Name })
	work := []models.TaskRun{*row}
	if t.Foreach != nil {
		work, err = w.rows().Items(r.Row.ID, t.Name, 0, pipeline.MaxItems)
		w.must(err)
	}
	for _, item := range work {
		done := w.checkAttempts(t, item)
		if row.State == pipeline.Succeeded && !done && !forced {
			w.failf("%v counts as succeeded, and its last attempt did not", item.Key())
		}
	}
}

// checkAttempts holds of a task's or an item's attempts: each is its own, and failed only if its
// process did or its worker was lost. It reports whether the last one succeeded.
func (w *world) checkAttempts(t *pipeline.Task, row models.TaskRun) bool {
	attempts, err := w.rows().Attempts(row.Key())
	w.must(err)
	for _, a := range attempts {
		p := w.workers.processes[runs.RefOf(&a)]
		switch {
		case a.Ended == 0:
			w.failf("attempt %d of %v is open, and its run has ended", a.Number, a.Key())
		case t.Kind != "shell":
		case p == nil && a.State != pipeline.Cancelled:
			w.failf("attempt %d of %v never started, and is %s", a.Number, a.Key(), a.State)
		case p != nil && p.item != pipeline.MapValue(row.ItemValues).String():
			w.failf("item %v of %v shows an attempt of item %s", row.ItemValues, a.Key(), p.item)
		case p != nil && p.state != a.State && !slices.Contains(w.workers.lost, p.worker):
			w.failf("attempt %d of %v is %s, and its process %s", a.Number, a.Key(), a.State, p.state)
		}
	}
	return len(attempts) > 0 && attempts[len(attempts)-1].State == pipeline.Succeeded
}

// atRest reports whether everything that was accepted has been carried out.
func (w *world) atRest() bool {
	commands, err := w.rows().UnansweredCommands(models.At(w.now) + 1)
	w.must(err)
	backfills, err := w.rows().LiveBackfills()
	w.must(err)
	return len(commands)+len(backfills) == 0 && !slices.ContainsFunc(w.allRuns(), func(run models.Run) bool { return run.Ended == 0 })
}

// checkRest holds once everything has ended.
func (w *world) checkRest() {
	if w.backfill == "" {
		return
	}
	backfill, err := w.server.Schedules.Backfill(w.t.Context(), w.backfill)
	w.must(err)
	if (backfill.State == pipeline.Succeeded) != (backfill.Runs[pipeline.Succeeded] == backfill.Total) {
		w.failf("the backfill is %s, and its runs %v", backfill.State, backfill.Runs)
	}
}
