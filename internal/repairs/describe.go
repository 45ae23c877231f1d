package repairs

import (
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Repair tells how far a repair has come.
func (s *Service) Repair(ctx context.Context, id string) (*api.Repair, error) {
	tx := s.db.Read(ctx)
	repair, err := findRepair(tx, id)
	if err != nil {
		return nil, err
	}
	if err := authorizeRepair(ctx, repair.Plan, api.Viewer); err != nil {
		return nil, err
	}
	catalog.RedactGaps(ctx, repair.Plan.Unknown)
	steps, err := tx.Rows.RepairSteps(id)
	if err != nil {
		return nil, fmt.Errorf("read the steps of repair %s: %w", id, err)
	}
	for i, step := range steps {
		planned := &repair.Plan.Steps[i]
		planned.State, planned.Run, planned.Error = step.State, step.RunID, step.Error
	}
	return new(describeRepair(repair)), nil
}

// AwaitRepair is Repair, once the repair has ended or the timeout has passed.
func (s *Service) AwaitRepair(ctx context.Context, id string, timeout time.Duration) (*api.Repair, error) {
	var repair *api.Repair
	hasEnded := func() (bool, error) {
		var err error
		repair, err = s.Repair(ctx, id)
		if err != nil {
			return false, err
		}
		return repair.EndedAt != nil, nil
	}
	if err := s.db.Notifier.Await(ctx, timeout, hasEnded, repairKey(id)); err != nil {
		return nil, err
	}
	return repair, s.catalog.Await(ctx, repair.EndedAt)
}

// Repairs lists the repairs that the caller may view, without their steps, newest first.
func (s *Service) Repairs(ctx context.Context, paging api.Paging) (api.List[api.Repair], error) {
	fetch := func(page models.Page) ([]models.Repair, error) { return s.visibleRepairs(ctx, page) }
	return txn.List(paging, fetch, func(r *models.Repair) (api.Repair, int64) {
		r.Plan.Steps, r.Plan.Held, r.Plan.Writes, r.Plan.Unknown = []api.RepairStep{}, nil, nil, nil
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
	if r.Ended > 0 {
		r.Plan.Wrong = r.Wrong
	}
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
