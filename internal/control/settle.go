package control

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

func (b *books) Settle(ctx context.Context, settlements []workflows.Settlement) ([]api.Status, error) {
	var children []models.Run
	refs := derive.Each(settlements, func(s workflows.Settlement) api.Ref { return s.Ref })
	statuses, err := b.each(ctx, refs, func(i int, e entry) (api.Status, error) {
		a, err := e.settle(settlements[i])
		if err != nil || a == nil || a.Ended > 0 || a.ChildID == "" {
			return e.status(a), err
		}
		child, err := e.tx.Run(a.ChildID)
		if err != nil {
			return api.Status{}, err
		}
		children = append(children, *child)
		return e.status(a), nil
	})
	if err != nil {
		return nil, err
	}
	return statuses, b.s.tell(ctx, api.Cancel, runActor(refs[0].Run), children)
}

// settle ends an attempt, or tells whoever holds it to.
func (e entry) settle(s workflows.Settlement) (*models.Attempt, error) {
	a, err := e.attempt(s.Ref.Attempt)
	state := pipeline.Failed
	if s.Cause == workflows.Cancelled {
		state = pipeline.Cancelled
	}
	switch {
	case err != nil, a != nil && a.Ended > 0, a == nil && (e.row.State.Ended() || s.Cause == workflows.Lost):
		return a, err
	case a == nil && state == pipeline.Cancelled:
		return nil, e.finish(state)
	case a == nil:
		if a, err = e.begin(s.Ref.Attempt, ""); err != nil {
			return nil, err
		}
		e.row.WaitingFor = fmt.Sprintf("a worker in group %q", e.group(e.task))
	case s.Cause == workflows.Lost:
		return a, e.giveUp(a)
	}
	if a.Worker == "" && a.ChildID == "" {
		return a, e.conclude(a, e.stopped(state))
	}
	a.Stop = cmp.Or(a.Stop, state)
	e.tx.OnCommit(func() { e.bells.ring(workerBell(a.Worker)) })
	return a, models.Put(e.tx, a)
}

// giveUp ends an attempt as lost, unless its worker has had no fair chance to return.
func (e entry) giveUp(a *models.Attempt) error {
	if gone, err := e.gone(a.Worker); !gone {
		return err
	}
	return e.lose(a, fmt.Sprintf("its worker did not return within %s", pipeline.Duration(e.o.WorkerPatience)))
}

// lose ends an attempt whose worker is gone, and leaves an order for the worker to end it too.
func (e entry) lose(a *models.Attempt, why string) error {
	outcome := api.Outcome{State: cmp.Or(a.Stop, pipeline.Failed), Error: "lost: " + why + ", so its effect is unknown"}
	if err := e.conclude(a, outcome); err != nil {
		return err
	}
	a.Stop = a.State
	return models.Put(e.tx, a)
}
