package publish

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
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
// Its source is empty if there is no such file.
func (s *Service) ProjectFile(ctx context.Context, project, file string) (api.ProjectFile, error) {
	row, err := s.projects.FindProject(s.db.Read(ctx), project)
	if err != nil {
		return api.ProjectFile{}, err
	}
	manifest, err := s.o.Blobs.Manifest(row.Tree)
	if err != nil {
		return api.ProjectFile{}, fmt.Errorf("list the files of project %s: %w", project, err)
	}
	entry, exists := manifest[file]
	if !exists {
		return api.ProjectFile{Revision: row.Revision}, nil
	}
	source, err := s.textOf(file, entry.Digest)
	return api.ProjectFile{Source: source, Executable: &entry.Executable, Revision: row.Revision}, err
}

// textOf reads a stored file that is to be edited.
func (s *Service) textOf(file, digest string) (string, error) {
	source, err := s.o.Blobs.ReadHead(digest, maxEditedFile+1)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", file, err)
	}
	if len(source) > maxEditedFile || !isText(source) {
		return "", api.Invalid("%s is not UTF-8 text of at most %d KiB", file, maxEditedFile>>10)
	}
	return string(source), nil
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }

// SetProjectFile applies a project again with one file added or replaced, or makes a new project.
func (s *Service) SetProjectFile(
	ctx context.Context, actor, project, file, ifMatch string, content api.ProjectFile,
) (applied *api.Applied, err error) {
	err = s.changeProject(ctx, project, func(snap snapshot) error {
		if err := checkPath(snap.files, file); err != nil {
			return err
		}
		written, o := oneFile(file, content.Source), api.ApplyOptions{Message: "Change " + file, IfMatch: ifMatch}
		if !snap.exists() {
			maps.Copy(written, oneFile("hello.pipeline.yaml", firstPipeline))
			o.Message = "Make the project"
		}
		applied, err = s.applyEdits(ctx, actor, snap, edits{written: written, executable: content.Executable, sparesDrafts: true}, o)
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
		if err := checkPath(snap.files, file); err != nil {
			return err
		}
		options := api.ApplyOptions{Message: "Remove " + file, IfMatch: ifMatch}
		applied, err = s.applyEdits(ctx, actor, snap, edits{removed: []string{file}, sparesDrafts: true}, options)
		return err
	})
	return applied, err
}

// checkPath refuses a path that cannot be a plain file of a project's.
func checkPath(manifest files.Manifest, file string) error {
	if !fs.ValidPath(file) || file == "." || pipeline.IsPipelineFile(file) {
		return api.Invalid("%q must be a path within the project, such as sql/load.sql, and not a pipeline's", file)
	}
	for other := range manifest {
		if strings.HasPrefix(other, file+"/") || strings.HasPrefix(file, other+"/") {
			return api.Invalid("%s cannot be a file beside %s", file, other)
		}
	}
	return checkTwin("file", file, derive.Keys(manifest))
}
