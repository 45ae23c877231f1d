package server

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
)

// OnUpload is the address of an upload. Its path has slashes, so it is in the query.
type OnUpload struct {
	InProject
	Path string `query:"path" required:"true" doc:"Such as lib/job.jar."`
}

// Stream is a body that its reader limits.
type Stream struct{ content io.Reader }

// Resolve implements huma.Resolver.
func (s *Stream) Resolve(ctx huma.Context) []error {
	s.content = ctx.BodyReader()
	return nil
}

func (r routes) resources() {
	s := r.service
	route(
		r,
		viewer,
		"GET /projects/{project}/uploads",
		"List uploads",
		func(ctx context.Context, in *InProject) (api.List[api.Upload], error) {
			return whole(s.Publish.Uploads(ctx, in.Project))
		},
	)
	put := operation(editor, "PUT /projects/{project}/uploads", "Upload a file")
	put.RequestBody = &huma.RequestBody{Description: "The file.", Content: binary("application/octet-stream")}
	register(r, put, func(ctx context.Context, in *struct {
		OnUpload
		Stream
	}) (*struct{ Body api.Upload }, error) {
		upload, err := s.Publish.Upload(ctx, actor(ctx), in.Project, in.Path, in.content)
		return &struct{ Body api.Upload }{upload}, err
	})
	action(r, editor, "DELETE /projects/{project}/uploads", "Delete an upload", func(ctx context.Context, in *OnUpload) error {
		return s.Publish.DeleteUpload(ctx, in.Project, in.Path)
	})
	route(
		r,
		editor,
		"POST /projects/{project}/connections/{name}/test",
		"Test a connection",
		func(ctx context.Context, in *OnNamed) (api.ConnectionTest, error) {
			return s.Projects.TestConnection(ctx, in.Project, in.Name)
		},
	)
}
