package repairs

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// reopenRun takes an ended run up again, on the newest version, for some tasks alone.
// It skips the held tasks in skips that never had their turn, and the tasks that are new in that version.
func reopenRun(ended runs.Run, tasks, skips []string, repair *models.Repair) error {
	r, err := ended.OnNewestVersion()
	if err != nil {
		return err
	}
	rows, err := r.Tx.Rows.TaskProgress(r.Row.ID)
	if err != nil {
		return err
	}
	for _, name := range tasks {
		if r.Def.Task(name) == nil {
			return api.Conflict("version %d of %q has no task %q", r.Row.Version, r.Row.Pipeline, name)
		}
	}
	for _, task := range r.Def.Tasks {
		row := rows[task.Name]
		rerun := slices.Contains(tasks, task.Name)
		skip := row == nil || row.State == pipeline.UpstreamFailed && slices.Contains(skips, task.Name)
		if !rerun && !skip {
			continue
		}
		if err := r.Reset(task.Name, true); err != nil {
			return err
		}
		t, err := r.Task(task.Name, 0)
		if err != nil {
			return err
		}
		t.Row.Skip = !rerun
		if err := t.Save(); err != nil {
			return err
		}
	}
	if err := r.QueueAgain(); err != nil {
		return err
	}
	if err := r.Save(); err != nil {
		return err
	}
	comment := fmt.Sprintf("repair %s of %s: %s", repair.ID, repair.Plan.Target.Label(), txn.Abridge(tasks))
	steering := api.Steering{Latest: true, Comment: comment}
	return r.AddEvent(api.Command{Action: api.Rerun, Actor: repair.Actor, Key: txn.RandomID(), Steering: steering})
}

// startNewRun gives a step a partial run, since retention has taken the one that it had.
// If a pruned row of that run is left, the new run takes its parameters and time.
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
	launch := pipeline.Launch{Date: date, Only: derive.Each(plan.Tasks, func(task api.RepairTask) string { return task.Name })}
	if pruned != nil {
		launch.Params, launch.Time = pruned.Launch.Params, pruned.Time.Time()
	}
	if err := a.s.runs.CheckLeftOut(a.tx, row.Project, def, launch, a.repair.Actor); err != nil {
		return err
	}
	run := &models.Run{ID: txn.RandomID(), Origin: api.OriginRepair, Actor: a.repair.Actor, Retried: true, Launch: launch}
	if _, err := a.s.runs.CreateRun(a.tx, row, def, run); err != nil {
		return err
	}
	step.State, step.RunID = pipeline.Running, run.ID
	a.s.runs.StartAfterCommit(a.tx, run.ID)
	return nil
}
