package control

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

const (
	// maxEditedFile is the size past which a file is not shown for editing.
	maxEditedFile = 512 << 10
	// firstPipeline is given to a new project, which cannot be without one.
	firstPipeline = "tasks:\n  - name: hello\n    shell: echo \"Hello from ${date}\"\n"
)

// ProjectFile gives a text file of a project as it is stored, which for project.yaml is without passwords.
// It is empty if there is none.
func (s *Service) ProjectFile(ctx context.Context, project, file string) (api.ProjectFile, error) {
	row, err := s.read(ctx).project(project)
	if err != nil {
		return api.ProjectFile{}, err
	}
	manifest, err := s.o.Blobs.Manifest(row.Tree)
	var source []byte
	if entry, ok := manifest[file]; ok {
		source, err = s.o.Blobs.ReadHead(entry.Digest, maxEditedFile+1)
	}
	if len(source) > maxEditedFile || !utf8.Valid(source) || slices.Contains(source, 0) {
		return api.ProjectFile{}, api.Invalid("%s is not UTF-8 text of at most %d KiB", file, maxEditedFile>>10)
	}
	return api.ProjectFile{Source: string(source), Revision: row.Revision}, err
}

// SetProjectFile applies a project again with one file added or replaced, or makes a new project.
func (s *Service) SetProjectFile(ctx context.Context, actor, project, file, ifMatch, source string) (*api.Applied, error) {
	o := api.ApplyOptions{Message: "Change " + file, IfMatch: ifMatch}
	change := func(manifest files.Manifest) (fs.FS, error) {
		if err := checkPlace(manifest, file); err != nil {
			return nil, err
		}
		return s.treeWith(manifest, file, source), nil
	}
	if _, err := s.read(ctx).project(project); api.StatusOf(err) != http.StatusNotFound {
		return s.reapply(ctx, actor, project, o, change)
	}
	digest, err := s.o.Blobs.Put(strings.NewReader(firstPipeline))
	if err != nil {
		return nil, err
	}
	tree, err := change(files.Manifest{"hello.pipeline.yaml": {Digest: digest}})
	if err != nil {
		return nil, err
	}
	o.Message = "Make the project"
	return s.Apply(ctx, actor, project, tree, o)
}

// RemoveProjectFile applies a project again without one file. It is refused if a pipeline or a draft would then be invalid.
func (s *Service) RemoveProjectFile(ctx context.Context, actor, project, file, ifMatch string) (*api.Applied, error) {
	return s.reapply(ctx, actor, project, api.ApplyOptions{Message: "Remove " + file, IfMatch: ifMatch}, func(manifest files.Manifest) (fs.FS, error) {
		if _, ok := manifest[file]; !ok {
			return nil, api.NotFound("project %s has no file %q", project, file)
		} else if err := checkPlace(manifest, file); err != nil {
			return nil, err
		}
		delete(manifest, file)
		return s.o.Blobs.Tree(manifest), nil
	})
}

// checkPlace refuses a path that cannot be a plain file of a project's.
func checkPlace(manifest files.Manifest, file string) error {
	if !fs.ValidPath(file) || file == "." || pipeline.IsPipelineFile(file) {
		return api.Invalid("%q must be a path within the project, such as sql/load.sql, and not a pipeline's", file)
	}
	for other := range manifest {
		if strings.HasPrefix(other, file+"/") || strings.HasPrefix(file, other+"/") {
			return api.Invalid("%s cannot be a file beside %s", file, other)
		}
	}
	return nil
}

// fileChange makes a tree of a manifest, which it may change.
type fileChange func(files.Manifest) (fs.FS, error)

// reapply applies a project's present files with a change, and keeps its drafts.
func (s *Service) reapply(ctx context.Context, actor, project string, o api.ApplyOptions, change fileChange) (*api.Applied, error) {
	d := s.read(ctx)
	row, err := d.project(project)
	if err != nil {
		return nil, err
	}
	o.Profile = row.Profile
	manifest, drafts, err := d.publishedFiles(row)
	if err != nil {
		return nil, err
	}
	tree, err := change(maps.Clone(manifest))
	if err != nil {
		return nil, err
	}
	if len(drafts) > 0 {
		// A fault of the change's own is reported as that, before any draft is blamed.
		if _, _, err := s.validate(ctx, project, tree, o); err != nil {
			return nil, err
		}
	}
	for _, def := range drafts {
		if err := s.checkDraft(ctx, row, def, maps.Clone(manifest), change); err != nil {
			return nil, err
		}
	}
	applied, err := s.Apply(ctx, actor, project, tree, o)
	if err != nil {
		return nil, err
	}
	return applied, s.restoreDrafts(ctx, applied, drafts)
}

// publishedFiles lists a project's present files, and apart from them its pipelines' drafts.
func (d desk) publishedFiles(row *models.Project) (manifest files.Manifest, drafts []*definition, err error) {
	if manifest, err = d.o.Blobs.Manifest(row.Tree); err != nil {
		return nil, nil, err
	}
	pipelines, err := d.tx.Pipelines(models.PipelineFilter{Project: row.Name})
	for _, p := range pipelines {
		if p.VersionID != 0 {
			def, err := d.definition(p.VersionID)
			if err != nil {
				return nil, nil, err
			}
			manifest[def.File] = files.Entry{Digest: def.version.Source}
		}
		if p.DraftID != 0 {
			def, err := d.definition(p.DraftID)
			if err != nil {
				return nil, nil, err
			}
			drafts = append(drafts, def)
		}
	}
	return manifest, drafts, err
}

// checkDraft refuses a change that a draft does not fit, since it could not then be restored.
func (s *Service) checkDraft(ctx context.Context, row *models.Project, def *definition, manifest files.Manifest, change fileChange) error {
	manifest[def.File] = files.Entry{Digest: def.version.Source}
	tree, err := change(manifest)
	if err != nil {
		return err
	}
	_, _, err = s.validate(ctx, row.Name, tree, api.ApplyOptions{Profile: row.Profile, Entry: def.File})
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return api.Conflict("the draft of %s does not fit this change: %v", def.Name, problem)
	}
	return err
}

// restoreDrafts saves again, on the new files, the drafts that new versions have displaced.
func (s *Service) restoreDrafts(ctx context.Context, applied *api.Applied, drafts []*definition) error {
	for _, def := range drafts {
		if !slices.ContainsFunc(applied.Pipelines, func(p api.AppliedPipeline) bool { return p.Name == def.Name && p.Change == api.Updated }) {
			continue
		}
		source, err := s.o.Blobs.Read(def.version.Source)
		if err != nil {
			return err
		}
		edit := api.Edit{Source: string(source), Message: def.version.Message}
		if _, err := s.Edit(ctx, def.version.Author, applied.Project, def.Name, "", edit, true); err != nil {
			return err
		}
	}
	return nil
}
