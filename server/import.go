package server

import (
	"context"
	"io/fs"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer"
)

// ForeignUpload is another scheduler's project.
type ForeignUpload struct {
	Tool importer.Tool `path:"tool" enum:"azkaban,dolphinscheduler"`
	File string        `query:"file" default:"upload" maxLength:"200" doc:"The upload's name, for the report."`
	Upload
}

func (u *ForeignUpload) open() (fs.FS, error) {
	source, err := importer.Open(u.File, u.content)
	return source, api.OfFiles(err)
}

// imported is what an import published, with its report.
type imported struct {
	api.Applied
	Notes []importer.Note `json:"notes"`
}

func (r routes) imports() {
	body := &huma.RequestBody{Description: "A zip, or DolphinScheduler's exported JSON.", Content: binary("application/octet-stream")}

	publish := operation(editor, "POST /projects/{project}/imports/{tool}", "Import into a project")
	publish.RequestBody = body
	register(r, publish, r.importInto)

	translate := operation(anyUser.readOnly(), "POST /imports/{tool}", "Translate a project")
	translate.RequestBody = body
	translate.Responses = map[string]*huma.Response{
		"200": {Description: "A project's folder, with its report.", Content: binary("application/zip")},
	}
	register(r, translate, r.translate)
}

func (r routes) importInto(ctx context.Context, in *struct {
	InProject
	ForeignUpload
	Message string `query:"message" maxLength:"2000" doc:"What changed, and why."`
	DryRun  bool   `query:"dry_run" doc:"Report what would change, and change nothing."`
	IfMatch string `header:"If-Match" doc:"The project's ETag."`
}) (*tagged[imported], error) {
	source, err := in.open()
	if err != nil {
		return nil, err
	}
	applied, result, err := r.service.Publish.Import(
		ctx,
		actor(ctx),
		in.Project,
		in.Tool,
		source,
		api.ApplyOptions{Message: in.Message, DryRun: in.DryRun, IfMatch: in.IfMatch},
	)
	if err != nil {
		return nil, err
	}
	return withETag(imported{*applied, result.Notes}, applied.Revision), nil
}

func (r routes) translate(_ context.Context, in *ForeignUpload) (*huma.StreamResponse, error) {
	source, err := in.open()
	if err != nil {
		return nil, err
	}
	result, err := importer.Import(in.Tool, source, importer.Options{Kinds: r.service.TaskTypes.Kinds()})
	if err != nil {
		return nil, api.OfFiles(err)
	}
	return r.zipped(result.Files, derive.Keys(result.Files)), nil
}
