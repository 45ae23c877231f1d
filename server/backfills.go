package server

import (
	"context"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
)

func (r routes) backfills() {
	s := r.service
	type request struct {
		OnNamed
		Once
		Body api.BackfillRequest
	}
	register(
		r,
		creating(operator, "POST "+pipelinePath+"/backfills", "Start a backfill"),
		func(ctx context.Context, in *request) (*created[*api.Backfill], error) {
			backfill, err := s.Schedules.StartBackfill(ctx, actor(ctx), in.Project, in.Name, in.Key, in.Body)
			if err != nil {
				return nil, err
			}
			return &created[*api.Backfill]{api.Prefix + "/backfills/" + backfill.ID, backfill}, nil
		},
	)
	route(
		r,
		viewer.readOnly(),
		"POST "+pipelinePath+"/backfills/preview",
		"Preview a backfill",
		func(ctx context.Context, in *request) (api.BackfillPlan, error) {
			return s.Schedules.PlanBackfill(ctx, in.Project, in.Name, in.Body)
		},
	)
	route(r, anyUser, "GET /backfills", "List backfills", func(ctx context.Context, in *struct {
		Project  string `query:"project"`
		Pipeline string `query:"pipeline"`
		api.Paging
	}) (api.List[api.Backfill], error) {
		return s.Schedules.Backfills(ctx, in.Project, in.Pipeline, in.Paging)
	})
	route(r, viewer, "GET /backfills/{id}", "Get a backfill", func(ctx context.Context, in *Awaited) (*api.Backfill, error) {
		return s.Schedules.AwaitBackfill(ctx, in.ID, in.timeout())
	})
	for _, verb := range []string{"Pause", "Resume", "Cancel", "Retry"} {
		action := strings.ToLower(verb)
		route(r, operator, "POST /backfills/{id}/"+action, verb+" a backfill", func(ctx context.Context, in *OnID) (*api.Backfill, error) {
			return s.Schedules.SteerBackfill(ctx, in.ID, api.Action(action))
		})
	}
}
