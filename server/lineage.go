package server

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func (r routes) lineage() {
	s := r.service
	events := operation(anyOperator, "POST /lineage", "Take OpenLineage events")
	events.RequestBody = &huma.RequestBody{
		Description: "One event, a list of them, or JSON Lines. It may be compressed with gzip.",
		Content:     map[string]*huma.MediaType{"application/json": {}},
	}
	register(r, events, r.takeEvents)
	route(
		r,
		anyOperator,
		"POST /lineage/statements",
		"Take statements from an SQL log",
		func(ctx context.Context, in *struct{ Body api.Ingest }) (api.Ingested, error) {
			return s.Catalog.Ingest(ctx, in.Body)
		},
	)
	for _, direction := range []lineage.Direction{lineage.Upstream, lineage.Downstream} {
		word := string(direction)
		route(r, anyViewer, "GET /lineage/"+word, "Walk "+word, func(ctx context.Context, in *api.GraphQuery) (lineage.Graph, error) {
			return s.Catalog.Lineage(ctx, direction, *in)
		})
		drawn := operation(anyViewer, "GET /lineage/"+word+"/{format}", "Draw what lies "+word)
		drawn.Responses = map[string]*huma.Response{"200": {Description: "The drawing.", Content: binary("text/plain")}}
		register(r, drawn, func(ctx context.Context, in *struct {
			api.GraphQuery
			Format string `path:"format" enum:"tree,dot,mermaid"`
		}) (*plainText, error) {
			g, err := s.Catalog.Lineage(ctx, direction, in.GraphQuery)
			return &plainText{"text/plain; charset=utf-8", []byte(lineage.Drawings[in.Format](g))}, err
		})
	}
	route(r, anyViewer, "GET /lineage/datasets", "List datasets", func(ctx context.Context, in *struct {
		Search string `query:"search" doc:"Text in the name."`
		Debug  bool   `query:"debug"`
		api.Paging
	}) (api.List[api.DatasetState], error) {
		return s.Catalog.Datasets(ctx, in.Search, in.Debug, in.Paging)
	})
	route(r, anyViewer, "GET /lineage/dataset", "Get a dataset", func(ctx context.Context, in *api.DatasetQuery) (api.DatasetState, error) {
		return s.Catalog.Dataset(ctx, *in)
	})
	route(
		r,
		anyViewer,
		"GET /lineage/grid",
		"Get the states of datasets by date",
		func(ctx context.Context, in *api.GridQuery) (api.Grid, error) {
			return s.Catalog.Grid(ctx, *in)
		},
	)
	route(r, anyViewer, "GET /lineage/state", "Get a dataset's state for a date", func(ctx context.Context, in *struct {
		Dataset string `query:"dataset" required:"true"`
		Date    string `query:"date" required:"true"`
	}) (api.DateState, error) {
		return s.Catalog.DatasetOn(ctx, in.Dataset, in.Date)
	})
	// Control wants an owner of both projects. They are in the query so that the audit trail shows them.
	action(r, anyOperator, "PUT /lineage/owner", "Hand a dataset to a project", func(ctx context.Context, in *struct {
		Dataset string `query:"dataset" required:"true"`
		Project string `query:"project" required:"true"`
	}) error {
		return s.Catalog.SetDatasetOwner(ctx, in.Dataset, in.Project)
	})
	route(r, anyViewer, "GET /lineage/stale", "List what is stale", func(ctx context.Context, in *struct {
		Project  string `query:"project"`
		Rejected bool   `query:"rejected" doc:"First list what a check has rejected."`
	}) (api.List[api.WrongData], error) {
		if in.Rejected {
			return whole(s.Catalog.Wrong(ctx, in.Project))
		}
		return whole(s.Catalog.Stale(ctx, in.Project))
	})
	route(
		r,
		anyOperator,
		"POST /lineage/accept",
		"Accept a dataset's rows",
		func(ctx context.Context, in *api.Acceptance) (api.Accepted, error) {
			return s.Catalog.Accept(ctx, *in)
		},
	)
	route(r, anyViewer, "GET /lineage/changes", "List schema changes", func(ctx context.Context, in *struct {
		Dataset string `query:"dataset"`
		api.Paging
	}) (api.List[lineage.SchemaChange], error) {
		return s.Catalog.SchemaChanges(ctx, in.Dataset, in.Paging)
	})
	route(r, anyViewer, "GET /lineage/missing", "Find missing dependencies", func(ctx context.Context, in *struct {
		Project  string `query:"project"`
		Pipeline string `query:"pipeline"`
	}) (api.Dependencies, error) {
		return s.Catalog.MissingDependencies(ctx, in.Project, in.Pipeline)
	})
	route(r, anyViewer, "GET /lineage/why", "Explain a dataset", func(ctx context.Context, in *struct {
		Dataset string `query:"dataset" required:"true"`
		Date    string `query:"date" doc:"Default: the latest that was tried upstream."`
	}) (lineage.Explanation, error) {
		return s.Catalog.Why(ctx, in.Dataset, in.Date)
	})
	route(r, viewer, "GET /runs/{id}/why", "Explain a task", func(ctx context.Context, in *struct {
		OnID
		Task string `query:"task" doc:"Default: the first that failed."`
	}) (lineage.Explanation, error) {
		return s.Catalog.WhyTask(ctx, in.ID, in.Task)
	})
	route(
		r,
		viewer,
		"GET /runs/{id}/lineage",
		"List what a run read and wrote",
		func(ctx context.Context, in *OnID) (api.List[api.DatasetUse], error) {
			return whole(s.Catalog.RunLineage(ctx, in.ID))
		},
	)
}

type plainText struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (r routes) takeEvents(ctx context.Context, in *struct {
	Upload
	Encoding string `header:"Content-Encoding"`
}) (_ *struct{ Body api.Ingested }, err error) {
	content := in.content
	if strings.EqualFold(in.Encoding, "gzip") {
		if content, err = gzip.NewReader(content); err != nil {
			return nil, api.Invalid("the body is not gzip: %v", err)
		}
	}
	body, err := io.ReadAll(io.LimitReader(content, maxBody+1))
	if err != nil {
		return nil, api.Invalid("the body cannot be read: %v", err)
	} else if len(body) > maxBody {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the events exceed the limit of %d MiB in one request", maxBody>>20)
	}
	taken, err := r.service.Catalog.TakeEvents(ctx, body)
	return &struct{ Body api.Ingested }{taken}, err
}
