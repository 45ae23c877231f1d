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
	manifest[file] = files.Entry{Digest: digest, Executable: manifest[file].Executable}
	return s.o.Blobs.Tree(manifest), err
}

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

// SetProjectFile applies a project again with one file added or replaced, or makes a new project. Drafts are kept.
func (s *Service) SetProjectFile(ctx context.Context, actor, project, file, ifMatch, source string) (*api.Applied, error) {
	if !fs.ValidPath(file) || file == "." || pipeline.IsPipelineFile(file) {
		return nil, api.Invalid("%q must be a path within the project, such as sql/load.sql, and not a pipeline's", file)
	}
	o := api.ApplyOptions{Message: "Change " + file, IfMatch: ifMatch}
	manifest, drafts := files.Manifest{}, []*definition{}
	d := s.read(ctx)
	row, err := d.project(project)
	if err == nil {
		o.Profile = row.Profile
		manifest, drafts, err = d.publishedFiles(row)
	} else if api.StatusOf(err) == http.StatusNotFound {
		o.Message = "Make the project"
		_, err = s.treeWith(manifest, "hello.pipeline.yaml", firstPipeline)
	}
	if err != nil {
		return nil, err
	}
	for other := range manifest {
		if strings.HasPrefix(other, file+"/") || strings.HasPrefix(file, other+"/") {
			return nil, api.Invalid("%s cannot be a file beside %s", file, other)
		}
	}
	tree, err := s.treeWith(manifest, file, source)
	if err != nil {
		return nil, err
	}
	if len(drafts) > 0 {
		// A fault of the file's own is reported as that, before any draft is blamed.
		if _, _, err := s.prepare(ctx, actor, project, tree, o); err != nil {
			return nil, err
		}
		if err := s.checkDrafts(ctx, project, o.Profile, manifest, drafts); err != nil {
			return nil, err
		}
	}
	applied, err := s.Apply(ctx, actor, project, tree, o)
	if err != nil {
		return nil, err
	}
	return applied, s.restoreDrafts(ctx, applied, drafts)
}

// publishedFiles lists a project's present files, and apart from them the drafts of its published pipelines.
func (d desk) publishedFiles(row *models.Project) (manifest files.Manifest, drafts []*definition, err error) {
	if manifest, err = d.o.Blobs.Manifest(row.Tree); err != nil {
		return nil, nil, err
	}
	pipelines, err := d.tx.Pipelines(models.PipelineFilter{Project: row.Name})
	for _, p := range pipelines {
		if p.VersionID == 0 {
			continue
		}
		def, err := d.definition(p.VersionID)
		if err != nil {
			return nil, nil, err
		}
		manifest[def.File] = files.Entry{Digest: def.version.Source}
		if p.DraftID != 0 {
			if def, err = d.definition(p.DraftID); err != nil {
				return nil, nil, err
			}
			drafts = append(drafts, def)
		}
	}
	return manifest, drafts, err
}

// checkDrafts refuses files that a draft does not fit, since it could not then be restored.
func (s *Service) checkDrafts(ctx context.Context, project, profile string, manifest files.Manifest, drafts []*definition) error {
	for _, def := range drafts {
		drafted := maps.Clone(manifest)
		drafted[def.File] = files.Entry{Digest: def.version.Source}
		o := api.ApplyOptions{Profile: profile, Entry: def.File, DryRun: true}
		_, _, err := s.prepare(ctx, def.version.Author, project, s.o.Blobs.Tree(drafted), o)
		if problem, ok := errors.AsType[*api.Problem](err); ok {
			return api.Conflict("the draft of %s does not fit this change: %v", def.Name, problem)
		} else if err != nil {
			return err
		}
	}
	return nil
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
