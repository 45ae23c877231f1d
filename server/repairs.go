package server

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
)

func (r routes) repairs() {
	s := r.service
	type request struct {
		Once
		Body api.RepairRequest
	}
	register(
		r,
		creating(anyOperator, "POST /repairs", "Start a repair"),
		func(ctx context.Context, in *request) (*created[*api.Repair], error) {
			repair, err := s.Repairs.StartRepair(ctx, actor(ctx), in.Key, in.Body)
			if err != nil {
				return nil, err
			}
			return &created[*api.Repair]{api.Prefix + "/repairs/" + repair.ID, repair}, nil
		},
	)
	route(r, anyViewer.readOnly(), "POST /repairs/preview", "Plan a repair", func(ctx context.Context, in *request) (api.RepairPlan, error) {
		return s.Repairs.PlanRepair(ctx, in.Body)
	})
	route(r, anyViewer, "GET /repairs", "List repairs", func(ctx context.Context, in *api.Paging) (api.List[api.Repair], error) {
		return s.Repairs.Repairs(ctx, *in)
	})
	route(r, anyViewer, "GET /repairs/{id}", "Get a repair", func(ctx context.Context, in *Awaited) (*api.Repair, error) {
		return s.Repairs.AwaitRepair(ctx, in.ID, in.timeout())
	})
	for verb, action := range map[string]api.Action{"Pause": api.Pause, "Resume": api.Resume, "Cancel": api.Cancel} {
		route(r, anyOperator, "POST /repairs/{id}/"+string(action), verb+" a repair", func(ctx context.Context, in *OnID) (*api.Repair, error) {
			return s.Repairs.SteerRepair(ctx, in.ID, action)
		})
	}
}
