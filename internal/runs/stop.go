package runs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// StopAttempts implements [workflows.RunControl].
func (c *Control) StopAttempts(ctx context.Context, stops []workflows.Stop) ([]api.Status, error) {
	var children []models.Run
	refs := derive.Each(stops, func(s workflows.Stop) api.Ref { return s.Ref })
	statuses, err := c.each(ctx, refs, func(i int, t Task) (api.Status, error) {
		a, err := t.stopAttempt(stops[i])
		if err != nil || a == nil || a.Ended > 0 || a.ChildID == "" {
			return t.status(a), err
		}
		child, err := t.Tx.Rows.Run(a.ChildID)
		if err != nil {
			return api.Status{}, err
		}
		children = append(children, *child)
		return t.status(a), nil
	})
	if err != nil {
		return nil, err
	}
	return statuses, c.s.Signal(ctx, api.Cancel, RunActor(refs[0].Run), children)
}

// stopAttempt ends an attempt, or tells whoever holds it to.
func (t Task) stopAttempt(s workflows.Stop) (*models.Attempt, error) {
	a, err := t.attempt(s.Ref.Attempt)
	state := pipeline.Failed
	if s.Cause == workflows.Cancelled {
		state = pipeline.Cancelled
	}
	switch {
	case err != nil, a == nil && t.Row.State.Ended():
		return a, err
	case a != nil && a.Ended > 0:
		return a, t.Tx.Rows.DeleteWaiter(a.Key()) // any wake is now answered
	case a == nil && state == pipeline.Cancelled:
		return nil, t.end(state)
	case a == nil:
		if a, err = t.beginAttempt(s.Ref.Attempt, ""); err != nil {
			return nil, err
		}
		t.Row.Wait(api.WaitWorker, fmt.Sprintf("a worker in group %q", t.Run.Group(t.Def)))
	}
	if a.ChildID == "" && (a.Worker == "" || a.Polled) {
		return a, t.endWait(a, t.stopped(state))
	}
	a.Awaited = a.Worker != ""
	return a, t.tellToStop(a, cmp.Or(a.Stop, state))
}

// endWait ends an attempt that only waits, at the word of its own workflow, which so needs no wake.
func (t Task) endWait(a *models.Attempt, outcome api.Outcome) error {
	a.Awaited = false
	if err := t.Tx.Rows.DeleteWaiter(a.Key()); err != nil {
		return err
	}
	return t.endWithoutWorker(a, outcome)
}

// loseAttempt ends an attempt of which nobody can say what it has done.
func (t Task) loseAttempt(a *models.Attempt, why string) error {
	return t.endWithoutWorker(a, api.Outcome{State: cmp.Or(a.Stop, pipeline.Failed), Error: "lost: " + why + ", so its effect is unknown"})
}

// endWithoutWorker ends an attempt now, and leaves a command for its worker, if it has one, to end it too.
func (t Task) endWithoutWorker(a *models.Attempt, outcome api.Outcome) error {
	if err := t.endAttempt(a, outcome); err != nil || a.Worker == "" {
		return err
	}
	return t.tellToStop(a, a.State)
}

func (t Task) tellToStop(a *models.Attempt, state pipeline.State) error {
	a.Stop = state
	t.Tx.Notify(workerKey(a.Worker))
	return models.Put(t.Tx.Rows, a)
}
