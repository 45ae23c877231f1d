package runs

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Control is the service as a run's workflow sees it.
type Control struct{ s *Service }

// Control gives what the interpreter calls.
func (s *Service) Control() *Control { return &Control{s} }

// each answers a list of questions about one run in one transaction.
func (c *Control) each(ctx context.Context, refs []api.Ref, answer func(int, Task) (api.Status, error)) ([]api.Status, error) {
	statuses := make([]api.Status, len(refs))
	return statuses, c.writeRun(ctx, refs[0].Run, func(r Run) error {
		if r.Row.Ended > 0 { // it was aborted outside its workflow
			return api.Conflict("the run has ended")
		}
		for i, ref := range refs {
			t, err := r.Task(ref.Task, ref.Item)
			if err != nil {
				return err
			}
			if statuses[i], err = answer(i, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeTask is writeRun for one task.
func (c *Control) writeTask(ctx context.Context, ref api.Ref, change func(Task) error) error {
	return c.writeRun(ctx, ref.Run, func(r Run) error {
		t, err := r.Task(ref.Task, ref.Item)
		if err != nil {
			return err
		}
		return change(t)
	})
}

// Record implements [workflows.RunControl].
func (c *Control) Record(ctx context.Context, record workflows.Record) error {
	err := c.writeRun(ctx, record.Run, func(r Run) error {
		if r.Row.Ended > 0 {
			return nil
		}
		if record.State != "" {
			if err := r.setState(record.State, record.Paused); err != nil {
				return err
			}
		}
		for _, change := range record.Tasks {
			t, err := r.Task(change.Ref.Task, change.Ref.Item)
			if err != nil {
				return err
			}
			if err := t.record(change); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.s.steerChildren(ctx, record.Run, record.State)
}

func (r Run) setState(state pipeline.State, paused bool) error {
	r.Row.State, r.Row.Paused = state, paused
	if err := r.Save(); err != nil || state != pipeline.Paused {
		return err
	}
	if err := r.leavePools(); err != nil || r.Row.Started > 0 {
		return err
	}
	return r.passTurn()
}

// record applies a change, unless it is a repeat that events have overtaken.
func (t Task) record(c workflows.Change) error {
	row := t.Row
	switch {
	case row.State.Ended(), row.Open && !c.State.Ended():
		return nil
	case c.State == pipeline.Succeeded: // a task with nothing to do
		a, err := t.beginAttempt(c.Ref.Attempt, "")
		if err != nil {
			return err
		}
		return t.endAttempt(a, api.Outcome{State: c.State})
	case c.State.Ended():
		row.Effect = c.Effect
		if row.Attempts > 0 && (c.State == pipeline.Disabled || c.State == pipeline.Skipped && row.Skip) {
			if err := t.s.hooks.Lineage.TaskExcused(t); err != nil {
				return err
			}
		}
		return t.end(c.State)
	}
	row.State, row.WaitKind, row.WaitingFor = c.State, c.WaitKind, c.WaitingFor
	row.Judged, row.Released, row.Due = true, row.Released || c.Released, 0
	if c.Delay > 0 {
		row.Due = models.At(t.Tx.Now.Add(c.Delay))
	}
	return t.Save()
}

// EvaluateConditions implements [workflows.RunControl].
func (c *Control) EvaluateConditions(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	changes, err := c.s.changesOf(ctx, refs)
	if err != nil {
		return nil, c.abortIfStuck(ctx, refs[0].Run, err)
	}
	return c.each(ctx, refs, func(_ int, t Task) (verdict api.Status, err error) {
		if t.Row.Unchanged && t.Row.State == pipeline.Succeeded {
			return api.Status{State: pipeline.Succeeded}, nil
		}
		if t.Row.Judged {
			return api.Status{State: pipeline.Running}, nil
		}
		err = t.evaluate(func(scope *pipeline.Scope) (err error) {
			verdict.State, err = t.Run.Def.Judge(t.Def, scope)
			return err
		})
		if reason, ok := asUserError(err); ok {
			if !t.Row.State.Ended() {
				return api.Status{State: pipeline.Failed}, t.fail(reason)
			}
			return api.Status{State: pipeline.Failed}, nil
		}
		if err == nil && verdict.State == pipeline.Running {
			verdict, err = t.failIfUntrusted()
		}
		if err == nil && verdict.State == pipeline.Running {
			return t.applyChange(changes[t.Def.Name])
		}
		return verdict, err
	})
}

// AwaitAttempts implements [workflows.RunControl].
func (c *Control) AwaitAttempts(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	return c.each(ctx, refs, func(i int, t Task) (api.Status, error) {
		a, err := t.attempt(refs[i].Attempt)
		switch {
		case a == nil:
		case a.Awaited:
			err = t.Tx.Rows.DeleteWaiter(a.Key()) // any wake is now answered
		case a.Ended == 0:
			a.Awaited = true
			err = models.Put(t.Tx.Rows, a)
		}
		return t.status(a), err
	})
}
