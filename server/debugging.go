package server

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
)

// debugging adds the routes for trying one task of a pipeline that is being written.
func (r routes) debugging() {
	s := r.service
	register(
		r,
		creating(editor, "POST "+pipelinePath+"/trials", "Debug with scripts that are not applied"),
		func(ctx context.Context, in *struct {
			OnNamed
			Once
			Body api.Trial
		}) (*created[*api.Run], error) {
			id, err := s.Publish.StoreTrial(ctx, actor(ctx), in.Project, in.Name, in.Body.Files)
			if err != nil {
				return nil, err
			}
			in.Body.TrialID = id
			run, err := s.Runs.Start(ctx, actor(ctx), in.Project, in.Name, in.Key, in.Body.Start)
			if err != nil {
				return nil, err
			}
			return &created[*api.Run]{api.Prefix + "/runs/" + run.ID, run}, nil
		},
	)
	route(r, viewer, "GET "+pipelinePath+"/lender", "Find a run to borrow from", func(ctx context.Context, in *struct {
		OnNamed
		Tasks []string `query:"tasks" required:"true" maxItems:"1000" uniqueItems:"true" doc:"They must all have succeeded in it."`
		Date  string   `query:"date" doc:"A run of this date goes before newer ones."`
	}) (api.List[api.Run], error) {
		return whole(s.Runs.Lender(ctx, in.Project, in.Name, in.Date, in.Tasks))
	})
	route(
		r,
		viewer,
		"GET "+taskPath+"/result",
		"Get a debugged query's rows",
		func(ctx context.Context, in *onItem) (api.QueryResult, error) {
			return s.Runs.Result(ctx, in.ref())
		},
	)
}
