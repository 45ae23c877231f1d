package control

import (
	"context"
	"io/fs"
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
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
	tree, o := s.treeWith(manifest, file, source), api.ApplyOptions{Profile: row.Profile, Entry: file, DryRun: true}
	_, diagnostics, err := s.load(ctx, project, tree, o)
	if review.Diagnostics = diagnostics; err != nil || diagnostics.HasErrors() || !impact {
		return review, err // what is only being typed is not stored
	}
	r, _, err := s.prepare(ctx, CallerOf(ctx).User, project, tree, o)
	if err == nil {
		review.Breaks, err = s.warnOfBreaks(ctx, r, tree)
	}
	return review, err
}

// ReviewFile checks a project as it would be with one file, not a pipeline's, added or replaced. It stores nothing.
func (s *Service) ReviewFile(ctx context.Context, project, file, source string) (review api.Review, err error) {
	d := s.read(ctx)
	row, err := d.project(project)
	if err != nil {
		return review, err
	}
	manifest, _, err := d.publishedFiles(row)
	if err != nil {
		return review, err
	}
	if err := checkPlace(manifest, file); err != nil {
		return review, err
	}
	_, review.Diagnostics, err = s.load(ctx, project, s.treeWith(manifest, file, source), api.ApplyOptions{Profile: row.Profile})
	return review, err
}

// treeWith adds a file to a manifest, and gives the tree. The content stays in memory, since it may hold a password that is not sealed yet.
func (s *Service) treeWith(manifest files.Manifest, file, content string) fs.FS {
	manifest[file] = files.Entry{Executable: manifest[file].Executable}
	return editedTree{s.o.Blobs.Tree(manifest), fstest.MapFS{file: {Data: []byte(content)}}}
}

type editedTree struct {
	stored fs.FS
	edits  fstest.MapFS
}

func (t editedTree) Stat(path string) (fs.FileInfo, error) { return fs.Stat(t.stored, path) }

func (t editedTree) Open(path string) (fs.File, error) {
	if t.edits[path] != nil {
		return t.edits.Open(path)
	}
	return t.stored.Open(path)
}
