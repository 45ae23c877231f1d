package server

import (
	"context"
	"io/fs"

	"github.com/tideway-dev/tideway/examples"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/projects"
)

// OnFile is the address of a project's file. Its path has slashes, so it is in the query.
type OnFile struct {
	InProject
	Path string `query:"path" default:"project.yaml"`
}

// authoring adds the routes for a client that has no copy of a project's files.
func (r routes) authoring() {
	s := r.service
	route(r, viewer, "GET "+pipelinePath+"/outline", "Outline a version", func(ctx context.Context, in *struct {
		OnNamed
		Version int  `query:"version" minimum:"0" doc:"The newest by default."`
		Draft   bool `query:"draft" doc:"Outline the draft instead."`
	}) (api.Outline, error) {
		if in.Draft {
			in.Version = projects.Draft
		}
		return s.Publish.Outline(ctx, in.Project, in.Name, in.Version)
	})
	route(r, editor.readOnly(), "POST "+pipelinePath+"/preview", "Review a pipeline's file", func(ctx context.Context, in *struct {
		OnNamed
		Impact bool `query:"impact" doc:"Also find what it would break downstream."`
		Body   api.Edit
	}) (api.Review, error) {
		return s.Publish.Review(ctx, in.Project, in.Name, in.Body, in.Impact)
	})
	route(
		r,
		viewer,
		"GET /projects/{project}/objects",
		"Name a project's objects",
		func(ctx context.Context, in *InProject) (api.Objects, error) {
			return s.Publish.Objects(ctx, in.Project)
		},
	)
	route(
		r,
		editor,
		"GET /projects/{project}/connections/{name}/tables",
		"List a connection's known tables",
		func(ctx context.Context, in *OnNamed) (api.List[api.KnownTable], error) {
			return whole(s.Publish.Tables(ctx, in.Project, in.Name))
		},
	)
	r.debugging()
	route(r, viewer, "GET /projects/{project}/ticks", "Try a schedule", func(ctx context.Context, in *struct {
		InProject
		api.DraftSchedule
	}) (api.Ticks, error) {
		return s.Publish.TryTicks(ctx, in.Project, in.DraftSchedule)
	})
	route(r, viewer, "GET /projects/{project}/file", "Get a project's file", func(ctx context.Context, in *OnFile) (api.ProjectFile, error) {
		return s.Publish.ProjectFile(ctx, in.Project, in.Path)
	})
	route(r, viewer, "GET "+pipelinePath+"/draft/file", "Get a file as a draft has it", func(ctx context.Context, in *struct {
		OnNamed
		Path string `query:"path" required:"true"`
	}) (api.DraftFile, error) {
		return s.Publish.DraftFile(ctx, in.Project, in.Name, in.Path)
	})
	route(r, editor, "PUT /projects/{project}/file", "Apply a project's file", func(ctx context.Context, in *struct {
		OnFile
		IfMatch string `header:"If-Match" doc:"The project's ETag, or \"0\" for one that must be new."`
		Body    api.ProjectFile
	}) (*api.Applied, error) {
		return s.Publish.SetProjectFile(ctx, actor(ctx), in.Project, in.Path, in.IfMatch, in.Body)
	})
	route(r, editor, "DELETE /projects/{project}/file", "Remove a project's file", func(ctx context.Context, in *struct {
		InProject
		Path    string `query:"path" required:"true"`
		IfMatch string `header:"If-Match" doc:"The project's ETag."`
	}) (*api.Applied, error) {
		return s.Publish.RemoveProjectFile(ctx, actor(ctx), in.Project, in.Path, in.IfMatch)
	})
	route(r, editor.readOnly(), "POST /projects/{project}/file/preview", "Review a project's file", func(ctx context.Context, in *struct {
		OnFile
		Body api.ProjectFile
	}) (api.Review, error) {
		return s.Publish.ReviewFile(ctx, in.Project, in.Path, in.Body.Source)
	})
	route(r, administrator, "POST /examples/{name}", "Add an example as a new project", func(ctx context.Context, in *struct {
		Name string `path:"name" enum:"sales,warehouse"`
	}) (*api.Applied, error) {
		tree, err := fs.Sub(examples.Files, in.Name)
		if err != nil {
			return nil, err
		}
		return s.Publish.Apply(ctx, actor(ctx), in.Name, tree, api.ApplyOptions{Message: "Add the example", IfMatch: `"0"`})
	})
}
