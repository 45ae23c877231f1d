package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// StartRepair plans a repair and accepts it. The same non-empty key gives the same one.
func (s *Service) StartRepair(ctx context.Context, actor, key string, request api.RepairRequest) (*api.Repair, error) {
	id := randomID()
	if key != "" {
		id = derivedID("repair", actor, key)
		if repair, err := s.Repair(ctx, id); !api.Refused(err) {
			return repair, err
		}
	}
	plan, err := s.PlanRepair(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case cmp.Or(request.Digest, plan.Digest) != plan.Digest:
		return nil, api.Conflict("the plan has changed since it was shown; look at it again")
	case len(plan.Steps) == 0:
		return nil, api.Conflict("there is nothing to rerun")
	}
	err = s.write(ctx, func(d desk) error {
		if _, err := d.tx.Repair(id); !errors.Is(err, models.ErrNotFound) {
			return err
		}
		steps := make([]models.RepairStep, len(plan.Steps))
		for i, step := range plan.Steps {
			steps[i] = models.RepairStep{RepairID: id, Position: i + 1, State: pipeline.Pending, RunID: step.Run}
		}
		if err := models.PutAll(d.tx, steps); err != nil {
			return err
		}
		d.nudgeRepair(id)
		return models.Put(d.tx, &models.Repair{ID: id, State: pipeline.Running, Plan: plan, Actor: actor, Created: d.instant()})
	})
	if err != nil {
		return nil, err
	}
	return s.Repair(ctx, id)
}

func repairBell(id string) string { return "repair/" + id }

func (d desk) nudgeRepair(id string) {
	d.afterwards("wake a repair", func(ctx context.Context) error { return d.wakeRepair(ctx, id) })
}

func (s *Service) wakeRepair(ctx context.Context, id string) error {
	return wakeKeeper(ctx, s.o.Temporal, workflows.RepairID(id), workflows.RunRepair, id)
}

func (s *Service) wakeRepairs(ctx context.Context) error {
	ids, err := s.o.Store.Read(ctx).LiveRepairs("")
	for i := 0; i < len(ids) && err == nil; i++ {
		err = s.wakeRepair(ctx, ids[i])
	}
	return err
}

func (d desk) repair(id string) (*models.Repair, error) {
	r, err := d.tx.Repair(id)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("unknown repair %q", id)
	}
	return r, err
}

// SteerRepair pauses, resumes or cancels a repair. A pause lets the steps under
// way finish. One that has failed or was cancelled resumes with the steps that did not succeed.
func (s *Service) SteerRepair(ctx context.Context, id string, action api.Action) (*api.Repair, error) {
	err := s.write(ctx, func(d desk) error {
		r, err := d.repair(id)
		if err != nil {
			return err
		}
		if err := authorizeRepair(ctx, r.Plan, api.Operator); err != nil {
			return err
		}
		steerable := r.State == pipeline.Running || r.State == pipeline.Paused
		switch {
		case action == api.Pause && steerable:
			r.State = pipeline.Paused
		case action == api.Cancel && r.Ended == 0:
			r.State = pipeline.Cancelling
		case action == api.Resume && (steerable || r.State == pipeline.Failed || r.State == pipeline.Cancelled):
			if err := d.requeueSteps(r); err != nil {
				return err
			}
			r.State, r.Ended, r.Error = pipeline.Running, 0, ""
		default:
			return api.Conflict("a repair that is %s cannot take %s", r.State, action)
		}
		d.nudgeRepair(id)
		return d.tx.SaveRepairState(r)
	})
	if err != nil {
		return nil, err
	}
	return s.Repair(ctx, id)
}

func (d desk) requeueSteps(r *models.Repair) error {
	steps, err := d.tx.RepairSteps(r.ID)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(step models.RepairStep) bool { return !stumbled(step.State) })
	for i := range steps {
		steps[i].State, steps[i].Error = pipeline.Pending, ""
	}
	return models.PutAll(d.tx, steps)
}

// Repair tells how far a repair has come.
func (s *Service) Repair(ctx context.Context, id string) (*api.Repair, error) {
	d := s.read(ctx)
	r, err := d.repair(id)
	if err != nil {
		return nil, err
	}
	if err := authorizeRepair(ctx, r.Plan, api.Viewer); err != nil {
		return nil, err
	}
	screenGaps(ctx, r.Plan.Unknown)
	steps, err := d.tx.RepairSteps(id)
	for i, step := range steps {
		planned := &r.Plan.Steps[i]
		planned.State, planned.Run, planned.Error = step.State, step.RunID, step.Error
	}
	return new(describeRepair(r)), err
}

// AwaitRepair is Repair, once that has ended or patience has run out.
func (s *Service) AwaitRepair(ctx context.Context, id string, patience time.Duration) (r *api.Repair, err error) {
	err = s.bells.await(ctx, patience, func() (bool, error) {
		r, err = s.Repair(ctx, id)
		return err == nil && r.EndedAt != nil, err
	}, repairBell(id))
	if err != nil {
		return nil, err
	}
	return r, s.awaitLineage(ctx, r.EndedAt)
}

// Repairs lists the repairs that the caller may view, without their steps, newest first.
func (s *Service) Repairs(ctx context.Context, paging api.Paging) (api.List[api.Repair], error) {
	fetch := func(page models.Page) ([]models.Repair, error) { return s.visibleRepairs(ctx, page) }
	return list(paging, fetch, func(r *models.Repair) (api.Repair, int64) {
		r.Plan.Steps, r.Plan.Held, r.Plan.Unknown = []api.RepairStep{}, nil, nil
		return describeRepair(r), r.Seq
	})
}

// visibleRepairs fills a page. Only a repair's plan tells its projects, so the database cannot choose them.
func (s *Service) visibleRepairs(ctx context.Context, page models.Page) (visible []models.Repair, err error) {
	for {
		rows, err := s.o.Store.Read(ctx).Repairs(page)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if len(visible) < page.Limit && authorizeRepair(ctx, row.Plan, api.Viewer) == nil {
				visible = append(visible, row)
			}
		}
		if len(rows) < page.Limit || len(visible) == page.Limit {
			return visible, nil
		}
		page.Before = rows[len(rows)-1].Seq
	}
}

func describeRepair(r *models.Repair) api.Repair {
	return api.Repair{ID: r.ID, State: r.State, RepairPlan: r.Plan, Error: r.Error, StartedBy: r.Actor, CreatedAt: r.Created.Time(), EndedAt: timeOf(r.Ended)}
}
