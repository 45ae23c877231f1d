package repairs

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// maxRunningSteps is how many steps of a repair are under way at once.
const maxRunningSteps = 8

// AdvanceRepair takes each of a repair's steps as far as it can go now. Calling it again does no harm.
func (s *Service) AdvanceRepair(ctx context.Context, id string) (workflows.NextWake, error) {
	var next workflows.NextWake
	if err := s.catalog.Settle(ctx); err != nil {
		return next, err
	}
	var toCancel []models.Run
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		repair, err := tx.Rows.Repair(id)
		if errors.Is(err, models.ErrNotFound) {
			next.Done = true
			return nil
		}
		if err != nil {
			return err
		}
		if repair.Ended == 0 {
			a := advancer{s: s, tx: tx, repair: repair}
			if err := a.advance(); err != nil {
				return err
			}
			toCancel = a.toCancel
		}
		next.Done = repair.Ended > 0
		return nil
	})
	if err != nil {
		return workflows.NextWake{}, err
	}
	s.db.Notifier.Notify(repairKey(id))
	return next, s.runs.Signal(ctx, api.Cancel, "repair "+id, toCancel)
}

// advancer moves one repair on, inside a write. A step is pending, then waiting
// while its run is live on its own account, and running once the repair has reopened the run.
type advancer struct {
	s        *Service
	tx       txn.Tx
	repair   *models.Repair
	steps    []models.RepairStep
	toCancel []models.Run // once the write has committed
}

func (a *advancer) count(state pipeline.State) int {
	n := 0
	for _, step := range a.steps {
		if step.State == state {
			n++
		}
	}
	return n
}

// advance moves steps until none can move, since one's success may free others.
func (a *advancer) advance() error {
	steps, err := a.tx.Rows.RepairSteps(a.repair.ID)
	if err != nil {
		return fmt.Errorf("read the steps of repair %s: %w", a.repair.ID, err)
	}
	a.steps = steps
	for {
		moved, err := a.moveSteps()
		if err != nil {
			return err
		}
		if !moved {
			return a.endIfDone()
		}
	}
}

// moveSteps goes through the steps once, and saves those that changed. A refusal fails only its step.
func (a *advancer) moveSteps() (moved bool, err error) {
	freeSlots := maxRunningSteps - a.count(pipeline.Running)
	for i := range a.steps {
		step := &a.steps[i]
		before := *step
		err := a.moveStep(step, a.repair.Plan.Steps[i], freeSlots > 0)
		if api.Refused(err) {
			step.State, step.Error = pipeline.Failed, err.Error()
		} else if err != nil {
			return false, fmt.Errorf("advance step %d of repair %s: %w", step.Position, a.repair.ID, err)
		}
		if *step == before {
			continue
		}
		moved = true
		if step.State == pipeline.Running {
			freeSlots--
		}
		if err := models.Put(a.tx.Rows, step); err != nil {
			return false, err
		}
	}
	return moved, nil
}

// endIfDone ends the repair once no step is under way, unless it is paused.
func (a *advancer) endIfDone() error {
	repair := a.repair
	if a.count(pipeline.Running)+a.count(pipeline.Waiting) > 0 || repair.State == pipeline.Paused {
		return nil
	}
	unspread, err := a.tx.Rows.UnspreadBuilds(1)
	if err != nil {
		return err
	}
	if len(unspread) > 0 { // what it has left wrong is not known yet
		a.s.wakeAfterCommit(a.tx, repair.ID)
		return nil
	}
	var flagged []*builds.Build
	repair.Wrong, flagged, err = a.s.leftWrong(a.tx, repair)
	if err != nil {
		return err
	}
	unsuccessful := len(a.steps) - a.count(pipeline.Succeeded)
	switch {
	case repair.State == pipeline.Cancelling:
		repair.State = pipeline.Cancelled
	case unsuccessful > 0:
		repair.State = pipeline.Failed
		repair.Error = fmt.Sprintf("%d of %d steps did not succeed", unsuccessful, len(a.steps))
	case len(repair.Wrong) > 0:
		repair.State = api.Incomplete
		repair.Error = "it has left wrong: " + txn.Abridge(derive.Each(repair.Wrong, func(wrong api.WrongData) string { return wrong.Label() }))
	default:
		repair.State = pipeline.Succeeded
	}
	repair.Ended = a.tx.Instant()
	if err := a.tx.Rows.SaveRepairState(repair); err != nil {
		return err
	}
	return a.s.catalog.AlertStale(a.tx, flagged)
}

// readySince reports whether the steps before a step have succeeded, and when the last of them did.
// The step's tasks count as rerun only if they began after that.
func (a *advancer) readySince(plan api.RepairStep) (since models.Instant, ready bool) {
	since = a.repair.Created
	for _, number := range plan.After {
		earlier := a.steps[number-1]
		if earlier.State != pipeline.Succeeded {
			return 0, false
		}
		since = max(since, earlier.Finished)
	}
	return since, true
}

// moveStep takes a step as far as it can go now. It starts the step only if mayStart is set.
func (a *advancer) moveStep(step *models.RepairStep, plan api.RepairStep, mayStart bool) error {
	since, ready := a.readySince(plan)
	if !ready || step.State.Ended() {
		return nil
	}
	started := step.State == pipeline.Running
	cancelling := a.repair.State == pipeline.Cancelling
	if !started && a.repair.State == pipeline.Paused {
		return nil
	}
	if !started && cancelling {
		step.State = pipeline.Pending
		return nil
	}
	r, err := a.s.runs.FindRun(a.tx, step.RunID)
	deleted := api.Refused(err)
	if err != nil && !deleted {
		return err
	}
	if deleted || r.Row.Pruned {
		if !mayStart {
			return nil
		}
		return a.startNewRun(step, plan, r.Row)
	}
	if r.Row.Ended == 0 {
		if !started {
			step.State = pipeline.Waiting
		} else if cancelling && r.Row.State != pipeline.Cancelling {
			a.toCancel = append(a.toCancel, *r.Row)
		}
		return nil
	}
	unrecorded, err := a.tx.Rows.HasEvidenceUnder([]string{r.Row.ID})
	if err != nil || unrecorded { // the builds of later steps are judged by this one's
		if !started {
			step.State = pipeline.Waiting
		}
		return err
	}
	stale, lastEnd, err := staleTasks(r, plan, since)
	if err != nil {
		return err
	}
	step.Finished = max(step.Finished, lastEnd)
	switch {
	case len(stale) == 0:
		step.State = pipeline.Succeeded
	case started && r.Row.State == pipeline.Cancelled:
		step.State = pipeline.Cancelled
	case started:
		step.State = pipeline.Failed
		step.Error = cmp.Or(r.Row.Error, fmt.Sprintf("task %q did not succeed", stale[0].Name))
	case mayStart:
		step.State = pipeline.Running
		return r.Tx.Try(func() error { return reopenRun(r, stale, plan.Skips, a.repair) })
	}
	return nil
}

// staleTasks lists a step's tasks that have not passed since some time, with those below them.
// It also gives the time when the last of the others ended.
func staleTasks(r runs.Run, plan api.RepairStep, since models.Instant) (stale []api.RepairTask, lastEnd models.Instant, err error) {
	var names []string
	// The plan's tasks are in order, so a task comes after those above it.
	for _, planned := range plan.Tasks {
		fresh, ended, err := passedSince(r, planned, since)
		if err != nil {
			return nil, 0, err
		}
		if fresh && (len(names) == 0 || !r.Def.Descendants(names...)[planned.Name]) {
			lastEnd = max(lastEnd, ended)
		} else {
			stale, names = append(stale, planned), append(names, planned.Name)
		}
	}
	return stale, lastEnd, nil
}

// passedSince reports whether a task, or each of its planned items, has begun since some time and passed, and when it ended.
func passedSince(r runs.Run, planned api.RepairTask, since models.Instant) (passed bool, ended models.Instant, err error) {
	items := planned.Items
	if len(items) == 0 || r.Row.Origin == api.OriginRepair && r.Row.Round == 0 { // a new run has numbered its items anew
		items = []int{0}
	}
	for _, item := range items {
		row, err := r.Tx.Rows.TaskRun(models.TaskKey{RunID: r.Row.ID, Task: planned.Name, Item: item})
		if err != nil {
			return false, 0, err
		}
		if item > 0 && row.Position == 0 { // it has left its list, and stays stale
			continue
		}
		if !satisfiesNeed(row.State, r.Def.Task(planned.Name)) || cmp.Or(row.Started, row.Ended) < since {
			return false, 0, nil
		}
		if len(planned.Nodes) > 0 && (item > 0 || len(planned.Items) == 0) { // another step may have run the task for other nodes
			t, err := r.Task(planned.Name, item)
			if err == nil {
				passed, err = t.NodesPassedSince(planned.Nodes, since)
			}
			if err != nil || !passed {
				return false, 0, err
			}
		}
		ended = max(ended, row.Ended)
	}
	return true, ended, nil
}
