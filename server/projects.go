package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// InProject and the other path types are exported because huma fills only exported embedded fields.
type InProject struct {
	Project string `path:"project"`
}

// OnNamed is the path of something that a project holds by name.
type OnNamed struct {
	InProject
	Name string `path:"name"`
}

// Upload is a body that is streamed rather than held in memory.
type Upload struct{ content io.Reader }

// Resolve implements huma.Resolver.
func (u *Upload) Resolve(ctx huma.Context) []error {
	// An archive is at most a little larger than its files.
	u.content = http.MaxBytesReader(nil, io.NopCloser(ctx.BodyReader()), pipeline.MaxProjectBytes+16<<20)
	return nil
}

func binary(mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: "string", Format: "binary"}}}
}

func (r routes) projects() {
	s := r.service
	route(r, anyUser, "GET /projects", "List projects", func(ctx context.Context, _ *struct{}) (api.List[api.Project], error) {
		return whole(s.Projects.Projects(ctx))
	})
	register(
		r,
		operation(viewer, "GET /projects/{project}", "Get a project"),
		func(ctx context.Context, in *InProject) (*tagged[api.Project], error) {
			project, err := s.Projects.Project(ctx, in.Project)
			return withETag(project, project.Revision), err
		},
	)
	apply := operation(editor, "PUT /projects/{project}", "Apply a project")
	apply.RequestBody = &huma.RequestBody{Description: "The project's folder.", Content: binary("application/zip")}
	register(r, apply, r.apply)

	action(r, administrator, "PUT /projects/{project}/trust", "Trust a project", func(ctx context.Context, in *InProject) error {
		return s.Projects.SetTrust(ctx, in.Project, true)
	})
	action(
		r,
		administrator,
		"DELETE /projects/{project}/trust",
		"Take back the trust in a project",
		func(ctx context.Context, in *InProject) error {
			return s.Projects.SetTrust(ctx, in.Project, false)
		},
	)

	route(r, viewer, "GET /projects/{project}/pools", "List pools", func(ctx context.Context, in *InProject) (api.List[api.Pool], error) {
		return whole(s.Runs.Pools(ctx, in.Project))
	})
	route(r, operator, "PUT /projects/{project}/pools/{name}", "Resize a pool", func(ctx context.Context, in *struct {
		OnNamed
		Body api.Resize
	}) (api.Pool, error) {
		return s.Runs.ResizePool(ctx, in.Project, in.Name, in.Body.Size)
	})
	route(
		r,
		viewer,
		"GET /projects/{project}/business-dates",
		"List business dates",
		func(ctx context.Context, in *InProject) (api.List[api.BusinessDate], error) {
			return whole(s.Runs.BusinessDates(ctx, in.Project))
		},
	)
	route(r, operator, "PUT /projects/{project}/business-dates/{name}", "Set a business date", func(ctx context.Context, in *struct {
		OnNamed
		Body api.SetDate
	}) (api.BusinessDate, error) {
		return s.Runs.SetBusinessDate(ctx, actor(ctx), in.Project, in.Name, in.Body.Date)
	})
	route(
		r,
		operator,
		"POST /projects/{project}/alert-groups/{name}/test",
		"Test an alert group",
		func(ctx context.Context, in *OnNamed) (api.List[api.ChannelTest], error) {
			return whole(s.Notify.TestAlertGroup(ctx, actor(ctx), in.Project, in.Name))
		},
	)
	route(r, anyUser, "GET /alerts", "List alerts", func(ctx context.Context, in *api.AlertFilter) (api.List[api.Alert], error) {
		return s.Notify.Alerts(ctx, *in)
	})
	route(
		r,
		anyUser,
		"GET /schemas/pipeline",
		"Get the JSON Schema of a pipeline file",
		func(context.Context, *struct{}) (json.RawMessage, error) {
			return pipeline.Schema(r.service.TaskTypes.Kinds()), nil
		},
	)
	route(
		r,
		anyUser,
		"GET /schemas/project",
		"Get the JSON Schema of a project file",
		func(context.Context, *struct{}) (json.RawMessage, error) {
			return pipeline.ProjectSchema(r.service.TaskTypes.Kinds()), nil
		},
	)
}

func (r routes) apply(ctx context.Context, in *struct {
	InProject
	api.ApplyOptions
	Upload
}) (*tagged[*api.Applied], error) {
	archive, remove, err := files.Spool(in.content)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.NewProblem(http.StatusRequestEntityTooLarge, "the project exceeds the limit of %d MiB", pipeline.MaxProjectBytes>>20)
	} else if errors.Is(err, files.ErrArchive) {
		return nil, api.Invalid("%v", err)
	} else if err != nil {
		return nil, err
	}
	defer remove()
	tree, problems := pipeline.Publish(
		archive,
		"",
		pipeline.LoadOptions{Kinds: r.service.TaskTypes.Kinds(), Profile: in.Profile, Entry: in.Entry},
	)
	if problems.HasErrors() {
		return nil, api.InvalidFiles(problems)
	}
	applied, err := r.service.Publish.Apply(ctx, actor(ctx), in.Project, tree, in.ApplyOptions)
	if err != nil {
		return nil, err
	}
	return withETag(applied, applied.Revision), nil
}
