package repairs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// reopenRun takes an ended run up again, on the newest version, for some tasks alone.
// It skips the held tasks in skips that never had their turn, and the tasks that are new in that version.
func reopenRun(ended runs.Run, tasks []api.RepairTask, skips []string, repair *models.Repair) error {
	r, err := ended.OnNewestVersion()
	if err != nil {
		return err
	}
	rows, err := r.Tx.Rows.TaskProgress(r.Row.ID)
	if err != nil {
		return err
	}
	names := lineage.Distinct(derive.Each(tasks, func(task api.RepairTask) string { return task.Name }))
	for _, planned := range tasks {
		if r.Def.Task(planned.Name) == nil {
			return api.Conflict("version %d of %q has no task %q", r.Row.Version, r.Row.Pipeline, planned.Name)
		}
		if err := r.Reset(planned.Name, len(planned.Items)+len(planned.Nodes) == 0 && !planned.Resumes); err != nil {
			return err
		}
	}
	for _, planned := range tasks {
		if err := markRepeat(r, planned); err != nil {
			return err
		}
	}
	for _, task := range r.Def.Tasks {
		row := rows[task.Name]
		neverHadItsTurn := row == nil || row.State == pipeline.UpstreamFailed && slices.Contains(skips, task.Name)
		if neverHadItsTurn && !slices.Contains(names, task.Name) {
			if err := skip(r, task.Name); err != nil {
				return err
			}
		}
	}
	if err := r.QueueAgain(); err != nil {
		return err
	}
	if err := r.Save(); err != nil {
		return err
	}
	comment := fmt.Sprintf("repair %s of %s: %s", repair.ID, repair.Plan.Subject(), txn.Abridge(names))
	steering := api.Steering{Latest: true, Comment: comment}
	return r.AddEvent(api.Command{Action: api.Rerun, Actor: repair.Actor, Key: txn.RandomID(), Steering: steering})
}

// markRepeat says on a task why it runs again, and makes its planned items pending.
func markRepeat(r runs.Run, planned api.RepairTask) error {
	repeat := models.RepeatToMend
	if planned.Restores {
		repeat = models.RepeatToRestore
	}
	for _, item := range append([]int{0}, planned.Items...) {
		t, err := r.Task(planned.Name, item)
		if err != nil {
			return err
		}
		old := *t.Row
		if item > 0 {
			*t.Row = models.TaskRun{
				RunID: old.RunID, Name: old.Name, Item: item, Position: old.Position,
				State: pipeline.Pending, Attempts: old.Attempts, ItemValues: old.ItemValues,
			}
		}
		t.Row.Repeat, t.Row.Skip = repeat, false
		if item == 0 && len(planned.Items) > 0 { // any other item that runs has not succeeded before
			t.Row.Repeat = models.RepeatToMend
		}
		if len(planned.Nodes) > 0 && (item > 0 || len(planned.Items) == 0) {
			t.Row.Memo = nodesMemo(old.Memo, planned)
		}
		if err := t.Save(); err != nil {
			return err
		}
	}
	return nil
}

func skip(r runs.Run, name string) error {
	if err := r.Reset(name, true); err != nil {
		return err
	}
	t, err := r.Task(name, 0)
	if err != nil {
		return err
	}
	t.Row.Skip = true
	return t.Save()
}

// startNewRun gives a step a partial run, since retention has taken the one that it had.
// The new run takes the parameters and the time of the step's build or, failing that, of what is left of the old run.
func (a *advancer) startNewRun(step *models.RepairStep, plan api.RepairStep, pruned *models.Run) error {
	row, err := a.s.projects.FindPipeline(a.tx, plan.Project, plan.Pipeline)
	if err != nil {
		return err
	}
	def, err := a.s.projects.Version(a.tx, row, 0)
	if err != nil {
		return err
	}
	date, err := calendar.ParseDate(plan.Date)
	if err != nil {
		return err
	}
	only := lineage.Distinct(derive.Each(plan.Tasks, func(task api.RepairTask) string { return task.Name }))
	run := &models.Run{ID: txn.RandomID(), Origin: api.OriginRepair, Actor: a.repair.Actor, Retried: true, Series: plan.Series}
	run.Launch = pipeline.Launch{Date: date, Only: only}
	stored := a.s.catalog.NewRecord(a.tx)
	if b := stored.Build(plan.Build); b != nil {
		run.Launch.Params, run.Launch.Time, run.Callers = b.Params, models.Instant(b.Tick).Time(), b.Callers
	} else if pruned != nil {
		run.Launch.Params, run.Launch.Time = pruned.Launch.Params, pruned.Time.Time()
	}
	if err := cmp.Or(stored.Err(), a.s.runs.CheckLeftOut(a.tx, row.Project, def, run.Launch, a.repair.Actor)); err != nil {
		return err
	}
	r, err := a.s.runs.CreateRun(a.tx, row, def, run)
	if err != nil {
		return err
	}
	for _, planned := range plan.Tasks {
		if planned.Resumes || len(planned.Items) > 0 {
			planned.Nodes = nil
		}
		planned.Items = nil
		if err := markRepeat(r, planned); err != nil {
			return err
		}
	}
	step.State, step.RunID = pipeline.Running, run.ID
	a.s.runs.StartAfterCommit(a.tx, run.ID)
	return nil
}
