package publish

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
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
	row, err := s.projects.FindProject(s.db.Read(ctx), project)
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
func (s *Service) SetProjectFile(ctx context.Context, actor, project, file, ifMatch, source string) (applied *api.Applied, err error) {
	err = s.changeProject(ctx, project, func(snap snapshot) error {
		if err := checkPlace(snap.files, file); err != nil {
			return err
		}
		written, o := oneFile(file, source), api.ApplyOptions{Message: "Change " + file, IfMatch: ifMatch}
		if !snap.exists() {
			maps.Copy(written, oneFile("hello.pipeline.yaml", firstPipeline))
			o.Message = "Make the project"
		}
		applied, err = s.applyEdits(ctx, actor, snap, edits{written: written}, o)
		return err
	})
	return applied, err
}

// RemoveProjectFile applies a project again without one file. It is refused if a pipeline or a draft would then be invalid.
func (s *Service) RemoveProjectFile(ctx context.Context, actor, project, file, ifMatch string) (applied *api.Applied, err error) {
	err = s.changeProject(ctx, project, func(snap snapshot) error {
		if !snap.exists() {
			return projects.UnknownProject(project)
		}
		if _, ok := snap.files[file]; !ok {
			return api.NotFound("project %s has no file %q", project, file)
		}
		if err := checkPlace(snap.files, file); err != nil {
			return err
		}
		applied, err = s.applyEdits(
			ctx,
			actor,
			snap,
			edits{removed: []string{file}},
			api.ApplyOptions{Message: "Remove " + file, IfMatch: ifMatch},
		)
		return err
	})
	return applied, err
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
