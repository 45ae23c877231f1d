package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// repairParallel is how many steps of a repair are under way at once.
const repairParallel = 8

func (b *books) AdvanceRepair(ctx context.Context, id string) (rest workflows.Rest, err error) {
	var toCancel []models.Run
	err = b.s.write(ctx, func(d desk) error {
		r, err := d.tx.Repair(id)
		if rest.Done = err != nil || r.Ended > 0; rest.Done {
			return ignore(err, models.ErrNotFound)
		}
		m := mending{desk: d, Repair: r}
		if m.steps, err = d.tx.RepairSteps(id); err != nil {
			return err
		}
		err = m.advance()
		rest.Done, toCancel = r.Ended > 0, m.toCancel
		return err
	})
	if err != nil {
		return rest, err
	}
	b.s.bells.ring(repairBell(id))
	return rest, b.s.tell(ctx, api.Cancel, "repair "+id, toCancel)
}

// mending is a repair on the desk. A step is pending, then waiting while its run
// is live on its own account, and running once the repair has taken the run up.
type mending struct {
	desk
	*models.Repair
	steps    []models.RepairStep
	toCancel []models.Run
}

func (m *mending) count(state pipeline.State) (n int) {
	for _, step := range m.steps {
		if step.State == state {
			n++
		}
	}
	return n
}

func (m *mending) advance() error {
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
			if err := models.Put(m.tx, step); err != nil {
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
	m.Ended = m.instant()
	return m.tx.SaveRepairState(m.Repair)
}

// move takes a step as far as it can go now.
func (m *mending) move(step *models.RepairStep, plan api.RepairStep, room bool) error {
	ready := m.Created // its tasks count as rerun if they began after this
	for _, n := range plan.After {
		if ready = max(ready, m.steps[n-1].Finished); m.steps[n-1].State != pipeline.Succeeded {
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
	l, err := m.ledger(step.RunID)
	if api.Refused(err) || err == nil && l.run.Pruned {
		if room {
			return m.startAfresh(step, plan, l.run)
		}
		return nil
	} else if err != nil {
		return err
	}
	if l.run.Ended == 0 {
		if !ours {
			step.State = pipeline.Waiting
		} else if m.State == pipeline.Cancelling && l.run.State != pipeline.Cancelling {
			m.toCancel = append(m.toCancel, *l.run)
		}
		return nil
	}
	left, err := l.stale(step, plan, ready)
	switch {
	case err != nil:
		return err
	case len(left) == 0:
		step.State = pipeline.Succeeded
	case ours && l.run.State == pipeline.Cancelled:
		step.State = pipeline.Cancelled
	case ours:
		step.State, step.Error = pipeline.Failed, cmp.Or(l.run.Error, fmt.Sprintf("task %q did not succeed", left[0]))
	case room:
		step.State = pipeline.Running
		return l.try(func() error { return l.retake(left, plan.Skips, m.Repair) })
	}
	return nil
}

// stale lists a step's tasks that have not passed since some time, with those below them, and notes when the others ended.
func (l ledger) stale(step *models.RepairStep, plan api.RepairStep, since models.Instant) (left []string, err error) {
	rows, err := l.tx.TaskProgress(l.run.ID)
	for _, t := range plan.Tasks {
		row, task := rows[t.Name], l.def.Task(t.Name)
		good := row != nil && (passed(row.State) || row.State == pipeline.Failed && task != nil && task.AllowFailure)
		// They are in order, so a task comes after those above it.
		if good && cmp.Or(row.Started, row.Ended) >= since && (len(left) == 0 || !l.def.Descendants(left...)[t.Name]) {
			step.Finished = max(step.Finished, row.Ended)
		} else {
			left = append(left, t.Name)
		}
	}
	return left, err
}

// retake takes an ended run up again, on the newest version, for some tasks alone.
func (l ledger) retake(tasks, skips []string, r *models.Repair) (err error) {
	if l, err = l.upgraded(); err != nil {
		return err
	}
	rows, err := l.tx.TaskProgress(l.run.ID)
	if err != nil {
		return err
	}
	for _, name := range tasks {
		if l.def.Task(name) == nil {
			return api.Conflict("version %d of %q has no task %q", l.run.Version, l.run.Pipeline, name)
		}
	}
	for _, t := range l.def.Tasks {
		rerun := slices.Contains(tasks, t.Name)
		if row := rows[t.Name]; !rerun && row != nil && (row.State != pipeline.UpstreamFailed || !slices.Contains(skips, t.Name)) {
			continue
		}
		if err := l.reset(t.Name, true); err != nil {
			return err
		}
		e, err := l.entry(t.Name, 0)
		if err != nil {
			return err
		}
		e.row.Skip = !rerun // a task that is new in this version was not planned for
		if err := e.save(); err != nil {
			return err
		}
	}
	if err := l.queueAgain(); err != nil {
		return err
	}
	if err := l.save(); err != nil {
		return err
	}
	comment := fmt.Sprintf("repair %s of %s: %s", r.ID, r.Plan.Target.Label(), abridge(tasks))
	return l.note(api.Command{Action: api.Rerun, Actor: r.Actor, Key: randomID(), Steering: api.Steering{Latest: true, Comment: comment}})
}

// startAfresh gives a step a partial run, since retention has taken the one that it had.
func (m *mending) startAfresh(step *models.RepairStep, plan api.RepairStep, old *models.Run) error {
	row, err := m.pipeline(plan.Project, plan.Pipeline)
	if err != nil {
		return err
	}
	def, err := m.numbered(row, 0)
	if err != nil {
		return err
	}
	run := &models.Run{ID: randomID(), Origin: api.OriginRepair, Actor: m.Actor, Retried: true}
	if old != nil {
		run.Launch = pipeline.Launch{Params: old.Launch.Params, Time: old.Time.Time()}
	}
	run.Launch.Only = derive.Each(plan.Tasks, func(t api.RepairTask) string { return t.Name })
	if run.Launch.Date, err = calendar.ParseDate(plan.Date); err != nil {
		return err
	}
	if err := m.checkLeftOut(row.Project, def, run.Launch, m.Actor); err != nil {
		return err
	}
	if _, err := m.createRun(row, def, run); err != nil {
		return err
	}
	step.State, step.RunID = pipeline.Running, run.ID
	m.startAfterwards(run.ID)
	return nil
}
