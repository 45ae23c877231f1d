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

func (b *books) Obey(ctx context.Context, instruction workflows.Instruction) (verdict workflows.Verdict, err error) {
	c := instruction.Command
	err = b.writeRun(ctx, instruction.Run, func(l ledger) error {
		done, err := l.tx.Event(l.run.ID, c.Key)
		if err != nil {
			return err
		}
		if done != nil {
			// Temporal hands one execution a command again only if it has lost the first answer.
			verdict.Repeated = done.Execution != instruction.Execution
			return nil
		}
		if l.run.Ended > 0 || l.run.Round != c.Round {
			verdict.Refusal = workflows.TooLate()
			return nil
		}
		err = l.try(func() error {
			if err := l.obey(c); err != nil {
				return err
			}
			return l.noteFrom(instruction.Execution, c)
		})
		if refusal, ok := errors.AsType[*api.Problem](err); ok {
			verdict.Refusal = refusal
			return nil
		}
		return err
	})
	return verdict, err
}

// obey stores a command's effect, so that a later execution finds it in its plan.
func (l ledger) obey(c api.Command) error {
	switch c.Action {
	case api.Step:
		return nil
	case api.Cancel:
		l.run.State = pipeline.Cancelling
		return l.save()
	case api.Pause:
		l.run.Paused = true
		return l.save()
	case api.Resume:
		if err := l.mayResume(c.Actor); err != nil {
			return err
		}
		l.run.Paused = false
		return l.save()
	case api.Set:
		if len(c.Params) == 0 {
			return api.Invalid("name a parameter to set")
		}
		asked, err := l.approvalQuestions()
		if err != nil {
			return err
		}
		if err := l.setParams(c); err != nil {
			return err
		}
		return l.checkQuestionsHold(asked)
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
	if err := e.force(); err != nil {
		return err
	}
	// The execution's plan is now out of date, so it may neither start tasks nor end the run.
	l.run.Execution = ""
	return l.save()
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
