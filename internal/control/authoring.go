package control

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

const (
	projectFile = "project.yaml"
	// firstPipeline is given to a new project, which cannot be without one.
	firstPipeline = "tasks:\n  - name: hello\n    shell: echo \"Hello from ${date}\"\n"
)

// Review checks a pipeline's file against the rest of its project, and publishes nothing.
func (s *Service) Review(ctx context.Context, project, name, source string, impact bool) (review api.Review, err error) {
	if err := pipeline.CheckName(name); err != nil {
		return review, api.Invalid("%v", err)
	}
	row, manifest, file, err := s.read(ctx).projectFiles(project, name)
	if err != nil {
		return review, err
	}
	tree, err := s.treeWith(manifest, file, source)
	if err != nil {
		return review, err
	}
	r, warnings, err := s.prepare(ctx, CallerOf(ctx).User, project, tree, api.ApplyOptions{Profile: row.Profile, Entry: file, DryRun: true})
	if problem, ok := errors.AsType[*api.Problem](err); ok && len(problem.Diagnostics) > 0 {
		return api.Review{Diagnostics: problem.Diagnostics}, nil
	}
	if review.Diagnostics = warnings; err == nil && impact {
		review.Breaks, err = s.warnOfBreaks(ctx, r, tree)
	}
	return review, err
}

func (s *Service) treeWith(manifest files.Manifest, file, content string) (fs.FS, error) {
	digest, err := s.o.Blobs.Put(strings.NewReader(content))
	manifest[file] = files.Entry{Digest: digest}
	return s.o.Blobs.Tree(manifest), err
}

// ProjectFile gives project.yaml as it is stored, which is without passwords. It is empty if there is none.
func (s *Service) ProjectFile(ctx context.Context, project string) (api.ProjectFile, error) {
	row, err := s.read(ctx).project(project)
	if err != nil {
		return api.ProjectFile{}, err
	}
	manifest, err := s.o.Blobs.Manifest(row.Tree)
	var source []byte
	if entry, ok := manifest[projectFile]; ok {
		source, err = s.o.Blobs.Read(entry.Digest)
	}
	return api.ProjectFile{Source: string(source), Revision: row.Revision}, err
}

// SetProjectFile applies a project again with another project.yaml, or makes a new one.
func (s *Service) SetProjectFile(ctx context.Context, actor, project, ifMatch, source string) (*api.Applied, error) {
	o, manifest := api.ApplyOptions{Message: "Change " + projectFile, IfMatch: ifMatch}, files.Manifest{}
	d := s.read(ctx)
	row, err := d.project(project)
	if err == nil {
		o.Profile = row.Profile
		manifest, err = d.publishedFiles(row)
	} else if api.StatusOf(err) == http.StatusNotFound {
		o.Message = "Make the project"
		_, err = s.treeWith(manifest, "hello.pipeline.yaml", firstPipeline)
	}
	if err != nil {
		return nil, err
	}
	tree, err := s.treeWith(manifest, projectFile, source)
	if err != nil {
		return nil, err
	}
	return s.Apply(ctx, actor, project, tree, o)
}

// publishedFiles lists a project's present files, without drafts.
func (d desk) publishedFiles(row *models.Project) (files.Manifest, error) {
	manifest, err := d.o.Blobs.Manifest(row.Tree)
	if err != nil {
		return nil, err
	}
	pipelines, err := d.tx.Pipelines(models.PipelineFilter{Project: row.Name})
	for _, p := range pipelines {
		if p.VersionID == 0 {
			continue
		}
		def, err := d.definition(p.VersionID)
		if err != nil {
			return nil, err
		}
		manifest[def.File] = files.Entry{Digest: def.version.Source}
	}
	return manifest, err
}
