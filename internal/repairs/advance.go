package repairs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// repairParallel is how many steps of a repair are under way at once.
const repairParallel = 8

// AdvanceRepair takes each of a repair's steps as far as it can go now.
func (s *Service) AdvanceRepair(ctx context.Context, id string) (rest workflows.NextWake, err error) {
	var toCancel []models.Run
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		r, err := tx.Rows.Repair(id)
		rest.Done = err != nil || r.Ended > 0
		if rest.Done {
			return txn.Ignore(err, models.ErrNotFound)
		}
		m := progress{s: s, tx: tx, Repair: r}
		if m.steps, err = tx.Rows.RepairSteps(id); err != nil {
			return err
		}
		err = m.advance()
		rest.Done, toCancel = r.Ended > 0, m.toCancel
		return err
	})
	if err != nil {
		return rest, err
	}
	s.db.Notifier.Notify(repairKey(id))
	return rest, s.runs.Signal(ctx, api.Cancel, "repair "+id, toCancel)
}

// progress is a repair on the desk. A step is pending, then waiting while its run
// is live on its own account, and running once the repair has taken the run up.
type progress struct {
	s  *Service
	tx txn.Tx
	*models.Repair
	steps    []models.RepairStep
	toCancel []models.Run
}

func (m *progress) count(state pipeline.State) (n int) {
	for _, step := range m.steps {
		if step.State == state {
			n++
		}
	}
	return n
}

func (m *progress) advance() error {
	for moved := true; moved; {
		moved = false
		room := repairParallel - m.count(pipeline.Running)
		for i := range m.steps {
			step := &m.steps[i]
			before := *step
			if err := m.move(step, m.Plan.Steps[i], room > 0); api.Refused(err) {
				step.State, step.Error = pipeline.Failed, err.Error()
			} else if err != nil {
				return err
			}
			if *step == before {
				continue
			} else if moved = true; step.State == pipeline.Running {
				room--
			}
			if err := models.Put(m.tx.Rows, step); err != nil {
				return err
			}
		}
	}
	if m.count(pipeline.Running)+m.count(pipeline.Waiting) > 0 || m.State == pipeline.Paused {
		return nil
	}
	switch left := len(m.steps) - m.count(pipeline.Succeeded); {
	case m.State == pipeline.Cancelling:
		m.State = pipeline.Cancelled
	case left > 0:
		m.State, m.Error = pipeline.Failed, fmt.Sprintf("%d of %d steps did not succeed", left, len(m.steps))
	default:
		m.State = pipeline.Succeeded
	}
	m.Ended = m.tx.Instant()
	return m.tx.Rows.SaveRepairState(m.Repair)
}

// move takes a step as far as it can go now.
func (m *progress) move(step *models.RepairStep, plan api.RepairStep, room bool) error {
	ready := m.Created // its tasks count as rerun if they began after this
	for _, n := range plan.After {
		ready = max(ready, m.steps[n-1].Finished)
		if m.steps[n-1].State != pipeline.Succeeded {
			return nil
		}
	}
	ours := step.State == pipeline.Running
	if step.State.Ended() || !ours && m.State == pipeline.Paused {
		return nil
	} else if !ours && m.State == pipeline.Cancelling {
		step.State = pipeline.Pending
		return nil
	}
	r, err := m.s.runs.FindRun(m.tx, step.RunID)
	if api.Refused(err) || err == nil && r.Row.Pruned {
		if room {
			return m.startAfresh(step, plan, r.Row)
		}
		return nil
	} else if err != nil {
		return err
	}
	if r.Row.Ended == 0 {
		if !ours {
			step.State = pipeline.Waiting
		} else if m.State == pipeline.Cancelling && r.Row.State != pipeline.Cancelling {
			m.toCancel = append(m.toCancel, *r.Row)
		}
		return nil
	}
	left, err := m.s.stale(r, step, plan, ready)
	switch {
	case err != nil:
		return err
	case len(left) == 0:
		step.State = pipeline.Succeeded
	case ours && r.Row.State == pipeline.Cancelled:
		step.State = pipeline.Cancelled
	case ours:
		step.State, step.Error = pipeline.Failed, cmp.Or(r.Row.Error, fmt.Sprintf("task %q did not succeed", left[0]))
	case room:
		step.State = pipeline.Running
		return r.Tx.Try(func() error { return m.s.retake(r, left, plan.Skips, m.Repair) })
	}
	return nil
}

// stale lists a step's tasks that have not passed since some time, with those below them, and notes when the others ended.
func (s *Service) stale(r runs.Run, step *models.RepairStep, plan api.RepairStep, since models.Instant) (left []string, err error) {
	rows, err := r.Tx.Rows.TaskProgress(r.Row.ID)
	for _, t := range plan.Tasks {
		row, task := rows[t.Name], r.Def.Task(t.Name)
		good := row != nil && (catalog.Passed(row.State) || row.State == pipeline.Failed && task != nil && task.AllowFailure)
		// They are in order, so a task comes after those above it.
		if good && cmp.Or(row.Started, row.Ended) >= since && (len(left) == 0 || !r.Def.Descendants(left...)[t.Name]) {
			step.Finished = max(step.Finished, row.Ended)
		} else {
			left = append(left, t.Name)
		}
	}
	return left, err
}

// retake takes an ended run up again, on the newest version, for some tasks alone.
func (s *Service) retake(r runs.Run, tasks, skips []string, repair *models.Repair) (err error) {
	if r, err = r.OnNewestVersion(); err != nil {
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
		rerun := slices.Contains(tasks, task.Name)
		if row := rows[task.Name]; !rerun && row != nil && (row.State != pipeline.UpstreamFailed || !slices.Contains(skips, task.Name)) {
			continue
		}
		if err := r.Reset(task.Name, true); err != nil {
			return err
		}
		t, err := r.Task(task.Name, 0)
		if err != nil {
			return err
		}
		t.Row.Skip = !rerun // a task that is new in this version was not planned for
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
	return r.AddEvent(
		api.Command{Action: api.Rerun, Actor: repair.Actor, Key: txn.RandomID(), Steering: api.Steering{Latest: true, Comment: comment}},
	)
}

// startAfresh gives a step a partial run, since retention has taken the one that it had.
func (m *progress) startAfresh(step *models.RepairStep, plan api.RepairStep, old *models.Run) error {
	row, err := m.s.projects.FindPipeline(m.tx, plan.Project, plan.Pipeline)
	if err != nil {
		return err
	}
	def, err := m.s.projects.Version(m.tx, row, 0)
	if err != nil {
		return err
	}
	run := &models.Run{ID: txn.RandomID(), Origin: api.OriginRepair, Actor: m.Actor, Retried: true}
	if old != nil {
		run.Launch = pipeline.Launch{Params: old.Launch.Params, Time: old.Time.Time()}
	}
	run.Launch.Only = derive.Each(plan.Tasks, func(t api.RepairTask) string { return t.Name })
	if run.Launch.Date, err = calendar.ParseDate(plan.Date); err != nil {
		return err
	}
	if err := m.s.runs.CheckLeftOut(m.tx, row.Project, def, run.Launch, m.Actor); err != nil {
		return err
	}
	if _, err := m.s.runs.CreateRun(m.tx, row, def, run); err != nil {
		return err
	}
	step.State, step.RunID = pipeline.Running, run.ID
	m.s.runs.StartAfterCommit(m.tx, run.ID)
	return nil
}
