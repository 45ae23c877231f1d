package repairs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// authorizeRepair wants a role in the project of every step.
func authorizeRepair(ctx context.Context, plan api.RepairPlan, role api.Role) error {
	for _, step := range plan.Steps {
		if err := auth.Authorize(ctx, step.Project, role); err != nil {
			return err
		}
	}
	return nil
}

// StartRepair plans a repair and accepts it. The same non-empty key gives the same one.
func (s *Service) StartRepair(ctx context.Context, actor, key string, request api.RepairRequest) (*api.Repair, error) {
	id := txn.RandomID()
	if key != "" {
		id = txn.DerivedID("repair", actor, key)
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
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		if _, err := tx.Rows.Repair(id); !errors.Is(err, models.ErrNotFound) {
			return err
		}
		steps := make([]models.RepairStep, len(plan.Steps))
		for i, step := range plan.Steps {
			steps[i] = models.RepairStep{RepairID: id, Position: i + 1, State: pipeline.Pending, RunID: step.Run}
		}
		if err := models.PutAll(tx.Rows, steps); err != nil {
			return err
		}
		s.wakeAfterCommit(tx, id)
		return models.Put(tx.Rows, &models.Repair{ID: id, State: pipeline.Running, Plan: plan, Actor: actor, Created: tx.Instant()})
	})
	if err != nil {
		return nil, err
	}
	return s.Repair(ctx, id)
}

func repairKey(id string) string { return "repair/" + id }

func (s *Service) wakeAfterCommit(tx txn.Tx, id string) {
	tx.AfterCommit("wake a repair", func(ctx context.Context) error { return s.wakeRepair(ctx, id) })
}

func (s *Service) wakeRepair(ctx context.Context, id string) error {
	return txn.WakeLoop(ctx, s.engine, workflows.RepairID(id), workflows.RunRepair, id)
}

func (s *Service) WakeRepairs(ctx context.Context) error {
	ids, err := s.db.Store.Read(ctx).LiveRepairs("")
	for i := 0; i < len(ids) && err == nil; i++ {
		err = s.wakeRepair(ctx, ids[i])
	}
	return err
}

func (s *Service) repair(tx txn.Tx, id string) (*models.Repair, error) {
	r, err := tx.Rows.Repair(id)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("unknown repair %q", id)
	}
	return r, err
}

// SteerRepair pauses, resumes or cancels a repair. A pause lets the steps under
// way finish. One that has failed or was cancelled resumes with the steps that did not succeed.
func (s *Service) SteerRepair(ctx context.Context, id string, action api.Action) (*api.Repair, error) {
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		r, err := s.repair(tx, id)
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
			if err := s.requeueSteps(tx, r); err != nil {
				return err
			}
			r.State, r.Ended, r.Error = pipeline.Running, 0, ""
		default:
			return api.Conflict("a repair that is %s cannot take %s", r.State, action)
		}
		s.wakeAfterCommit(tx, id)
		return tx.Rows.SaveRepairState(r)
	})
	if err != nil {
		return nil, err
	}
	return s.Repair(ctx, id)
}

func (s *Service) requeueSteps(tx txn.Tx, r *models.Repair) error {
	steps, err := tx.Rows.RepairSteps(r.ID)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(step models.RepairStep) bool { return !endedBadly(step.State) })
	for i := range steps {
		steps[i].State, steps[i].Error = pipeline.Pending, ""
	}
	return models.PutAll(tx.Rows, steps)
}

// Repair tells how far a repair has come.
func (s *Service) Repair(ctx context.Context, id string) (*api.Repair, error) {
	tx := s.db.Read(ctx)
	r, err := s.repair(tx, id)
	if err != nil {
		return nil, err
	}
	if err := authorizeRepair(ctx, r.Plan, api.Viewer); err != nil {
		return nil, err
	}
	catalog.ScreenGaps(ctx, r.Plan.Unknown)
	steps, err := tx.Rows.RepairSteps(id)
	for i, step := range steps {
		planned := &r.Plan.Steps[i]
		planned.State, planned.Run, planned.Error = step.State, step.RunID, step.Error
	}
	return new(describeRepair(r)), err
}

// AwaitRepair is Repair, once that has ended or patience has run out.
func (s *Service) AwaitRepair(ctx context.Context, id string, patience time.Duration) (r *api.Repair, err error) {
	err = s.db.Notifier.Await(ctx, patience, func() (bool, error) {
		r, err = s.Repair(ctx, id)
		return err == nil && r.EndedAt != nil, err
	}, repairKey(id))
	if err != nil {
		return nil, err
	}
	return r, s.catalog.Await(ctx, r.EndedAt)
}

// Repairs lists the repairs that the caller may view, without their steps, newest first.
func (s *Service) Repairs(ctx context.Context, paging api.Paging) (api.List[api.Repair], error) {
	fetch := func(page models.Page) ([]models.Repair, error) { return s.visibleRepairs(ctx, page) }
	return txn.List(paging, fetch, func(r *models.Repair) (api.Repair, int64) {
		r.Plan.Steps, r.Plan.Held, r.Plan.Unknown = []api.RepairStep{}, nil, nil
		return describeRepair(r), r.Seq
	})
}

// visibleRepairs fills a page. Only a repair's plan tells its projects, so the database cannot choose them.
func (s *Service) visibleRepairs(ctx context.Context, page models.Page) (visible []models.Repair, err error) {
	for {
		rows, err := s.db.Store.Read(ctx).Repairs(page)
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
	return api.Repair{
		ID:         r.ID,
		State:      r.State,
		RepairPlan: r.Plan,
		Error:      r.Error,
		StartedBy:  r.Actor,
		CreatedAt:  r.Created.Time(),
		EndedAt:    txn.TimeOf(r.Ended),
	}
}

// RunEnded wakes the repairs that have a step in a run.
func (s *Service) RunEnded(r runs.Run) error {
	ids, err := r.Tx.Rows.LiveRepairs(r.Row.ID)
	for _, id := range ids {
		s.wakeAfterCommit(r.Tx, id)
	}
	return err
}
