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
	case err != nil, a != nil && a.Ended > 0, a == nil && (t.Row.State.Ended() || s.Cause == workflows.Lost):
		return a, err
	case a == nil && state == pipeline.Cancelled:
		return nil, t.end(state)
	case a == nil:
		if a, err = t.beginAttempt(s.Ref.Attempt, ""); err != nil {
			return nil, err
		}
		t.Row.Wait(api.WaitWorker, fmt.Sprintf("a worker in group %q", t.Run.Group(t.Def)))
	case s.Cause == workflows.Lost:
		return a, t.loseIfWorkerGone(a)
	}
	if a.Worker == "" && a.ChildID == "" {
		return a, t.endAttempt(a, t.stopped(state))
	}
	a.Stop = cmp.Or(a.Stop, state)
	t.Tx.Notify(workerKey(a.Worker))
	return a, models.Put(t.Tx.Rows, a)
}

// loseIfWorkerGone ends an attempt as lost, unless its worker has had no fair chance to return.
func (t Task) loseIfWorkerGone(a *models.Attempt) error {
	if gone, err := t.s.workerGone(t.Tx, a.Worker); !gone {
		return err
	}
	return t.LoseAttempt(a, fmt.Sprintf("its worker did not return within %s", pipeline.Duration(t.s.o.WorkerTimeout)))
}

// LoseAttempt ends an attempt whose worker is gone, and leaves a command for the worker to end it too.
func (t Task) LoseAttempt(a *models.Attempt, why string) error {
	outcome := api.Outcome{State: cmp.Or(a.Stop, pipeline.Failed), Error: "lost: " + why + ", so its effect is unknown"}
	if err := t.endAttempt(a, outcome); err != nil {
		return err
	}
	a.Stop = a.State
	return models.Put(t.Tx.Rows, a)
}
