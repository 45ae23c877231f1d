package control

import (
	"context"
	"errors"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

func (b *books) Obey(ctx context.Context, instruction workflows.Instruction) (*api.Problem, error) {
	c := instruction.Command
	err := b.s.writeRun(ctx, instruction.Run, func(l ledger) error {
		if done, err := l.tx.Event(l.run.ID, c.Key); done != nil || err != nil {
			return err
		}
		if err := l.obey(c); err != nil {
			return err
		}
		return l.note(c)
	})
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem, nil
	}
	return nil, err
}

// obey makes the changes that a command needs in the database; the workflow makes the rest.
func (l ledger) obey(c api.Command) error {
	switch c.Action {
	case api.Pause, api.Step, api.Cancel:
		return nil
	case api.Resume:
		return l.mayResume(c.Actor)
	case api.Set:
		if len(c.Params) == 0 {
			return api.Invalid("name a parameter to set")
		}
		return l.setParams(c)
	}
	e, err := l.entry(c.Task, 0)
	if err != nil {
		return err
	}
	switch c.Action {
	case api.Break, api.Unbreak:
		return e.setBreakpoint(c.Action == api.Break)
	case api.Approve, api.Reject:
		return e.decide(c)
	case api.Skip:
		return e.skip()
	}
	return e.force()
}

// mayResume lets a parent undo only its own pause.
func (l ledger) mayResume(actor string) error {
	if actor != runActor(l.run.ParentID) {
		return nil
	}
	last, err := l.tx.LastEvent(l.run.ID, api.Pause, api.Resume)
	if err == nil && (last == nil || last.Action != api.Pause || last.Actor != actor) {
		return api.Conflict("the run was not paused by its parent")
	}
	return err
}

func (l ledger) setParams(c api.Command) error {
	settings, err := l.settings()
	if err != nil {
		return err
	}
	if len(c.Params) > 0 {
		if err := l.checkUnapproved(c.Actor); err != nil {
			return err
		}
		l.run.Launch.Params = derive.Overlay(l.run.Launch.Params, c.Params)
	}
	if err := l.def.CheckLaunch(l.run.Launch, settings); err != nil {
		return api.Invalid("%v", err)
	}
	return l.save()
}

func (e entry) setBreakpoint(on bool) error {
	launch := &e.run.Launch
	if launch.Break = slices.DeleteFunc(launch.Break, func(name string) bool { return name == e.task.Name }); on {
		launch.Break = append(launch.Break, e.task.Name)
	}
	e.row.Released = !on
	if err := e.ledger.save(); err != nil {
		return err
	}
	return e.save()
}

// skip marks a task to be passed over, and ends its wait if it is in one.
func (e entry) skip() error {
	a, err := e.attempt(e.row.Attempts)
	open := a != nil && a.Ended == 0
	switch {
	case err != nil:
		return err
	case e.row.State.Ended():
		return api.Conflict("task %q has ended", e.task.Name)
	case e.task.Switch != nil:
		return api.Conflict("skipping a switch would let every branch run; skip the branches instead")
	case open && (a.Worker != "" || a.ChildID != ""):
		return api.Conflict("task %q is already running", e.task.Name)
	}
	if e.row.Skip = true; !open {
		return e.save()
	}
	e.row.Effect = pipeline.Disabled
	return e.conclude(a, api.Outcome{State: pipeline.Skipped})
}
