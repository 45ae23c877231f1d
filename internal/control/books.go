package control

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Books is the service as the workflows see it.
func (s *Service) Books() workflows.Books { return &books{s} }

// books must not embed the service, since Temporal makes an activity of every exported method.
type books struct{ s *Service }

// each answers a list of questions about one run in one transaction.
func (b *books) each(ctx context.Context, refs []api.Ref, answer func(int, entry) (api.Status, error)) ([]api.Status, error) {
	statuses := make([]api.Status, len(refs))
	return statuses, b.writeRun(ctx, refs[0].Run, func(l ledger) error {
		if l.run.Ended > 0 { // it was aborted outside its workflow
			return api.Conflict("the run has ended")
		}
		for i, ref := range refs {
			e, err := l.entry(ref.Task, ref.Item)
			if err != nil {
				return err
			}
			if statuses[i], err = answer(i, e); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeTask is writeRun for one task.
func (b *books) writeTask(ctx context.Context, ref api.Ref, change func(entry) error) error {
	return b.writeRun(ctx, ref.Run, func(l ledger) error {
		e, err := l.entry(ref.Task, ref.Item)
		if err != nil {
			return err
		}
		return change(e)
	})
}

func (b *books) Record(ctx context.Context, record workflows.Record) error {
	err := b.writeRun(ctx, record.Run, func(l ledger) error {
		if l.run.Ended > 0 {
			return nil
		}
		if record.State != "" {
			if err := l.become(record.State, record.Paused); err != nil {
				return err
			}
		}
		for _, change := range record.Tasks {
			e, err := l.entry(change.Ref.Task, change.Ref.Item)
			if err != nil {
				return err
			}
			if err := e.record(change); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.s.leadChildren(ctx, record.Run, record.State)
}

func (l ledger) become(state pipeline.State, paused bool) error {
	l.run.State, l.run.Paused = state, paused
	if err := l.save(); err != nil || state != pipeline.Paused {
		return err
	}
	if err := l.leavePools(); err != nil || l.run.Started > 0 {
		return err
	}
	return l.passTurn()
}

// record applies a change, unless it is a repeat that events have overtaken.
func (e entry) record(c workflows.Change) error {
	row := e.row
	switch {
	case row.State.Ended(), row.Open && !c.State.Ended():
		return nil
	case c.State == pipeline.Succeeded: // a task with nothing to do
		a, err := e.begin(c.Ref.Attempt, "")
		if err != nil {
			return err
		}
		return e.conclude(a, api.Outcome{State: c.State})
	case c.State.Ended():
		row.Effect = c.Effect
		return e.finish(c.State)
	}
	row.State, row.WaitingFor, row.Judged, row.Released, row.Due = c.State, c.WaitingFor, true, row.Released || c.Released, 0
	if c.Delay > 0 {
		row.Due = models.At(e.now.Add(c.Delay))
	}
	return e.save()
}

func (b *books) Judge(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	return b.each(ctx, refs, func(_ int, e entry) (verdict api.Status, err error) {
		if e.row.Judged {
			return api.Status{State: pipeline.Running}, nil
		}
		err = e.evaluate(func(scope *pipeline.Scope) (err error) {
			verdict.State, err = e.def.Judge(e.task, scope)
			return err
		})
		if reason, ok := asMistake(err); ok {
			if !e.row.State.Ended() {
				return api.Status{State: pipeline.Failed}, e.fail(reason)
			}
			return api.Status{State: pipeline.Failed}, nil
		}
		if err == nil && verdict.State == pipeline.Running {
			return e.failIfUntrusted()
		}
		return verdict, err
	})
}

func (b *books) Locate(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	return b.each(ctx, refs, func(i int, e entry) (api.Status, error) {
		a, err := e.attempt(refs[i].Attempt)
		return e.status(a), err
	})
}
