package publish

import (
	"context"
	"io/fs"
	"maps"
	"sync"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// withDraftedFiles makes the change that publishes a draft, and in the same write gives the project the draft's own files.
// Otherwise the next edit on the server would start from the old ones, and take them back.
func (s *Service) withDraftedFiles(
	ctx context.Context, project, name, ifMatch string, overwrite bool, publish func(txn.Tx, *models.Pipeline) error,
) (published *api.Pipeline, err error) {
	err = s.changeProject(ctx, project, func(snap snapshot) error {
		r, err := s.prepareDraftedFiles(ctx, snap, name, overwrite)
		if err != nil {
			return err
		}
		published, err = s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
			if err := s.storeDraftedFiles(tx, r); err != nil {
				return err
			}
			return publish(tx, row)
		})
		return err
	})
	return published, err
}

// prepareDraftedFiles gives the project's tree with the files that go out with a draft, and the other drafts on it.
// The tree is empty if there are no such files.
func (s *Service) prepareDraftedFiles(ctx context.Context, snap snapshot, name string, overwrite bool) (release, error) {
	r := release{base: &snap}
	drafted, err := s.filesToPublish(ctx, snap, name)
	if err != nil || len(drafted) == 0 {
		return r, err
	}
	for _, file := range derive.Keys(drafted) {
		if !overwrite && snap.files[file].Digest != snap.draftFiles[name][file] {
			const format = "%s has been changed since the draft was begun; merge the two and apply the draft again, or publish with --overwrite"
			return r, api.Conflict(format, file)
		}
	}
	after := snap
	after.files, after.drafts = drafted.over(snap.files), maps.Clone(snap.drafts)
	draft := snap.drafts[name]
	after.files[draft.File] = files.Entry{Digest: draft.Version.Source}
	delete(after.drafts, name)
	others := maps.Clone(after.files)
	delete(others, draft.File)
	for _, def := range snap.published {
		delete(others, def.File) // a pipeline's file may have any name
	}
	stored, err := storeManifests(s.o.Blobs, others)
	if err != nil {
		return r, err
	}
	r.tree = stored.Tree
	r.carried, err = editLoader{s: s, snap: after, stored: after.files}.carryDrafts(ctx, snap.rolledBack)
	return r, err
}

func (s *Service) storeDraftedFiles(tx txn.Tx, r release) error {
	project, err := s.projects.FindProject(tx, r.base.project.Name)
	if err != nil {
		return err
	}
	if project.Revision != r.base.project.Revision {
		return errProjectChanged
	}
	if r.tree == "" {
		return nil
	}
	p := publication{s: s, tx: tx, release: r, project: project}
	for name, draft := range r.carried {
		if err := p.storeCarried(name, draft); err != nil {
			return err
		}
	}
	project.Tree = r.tree
	return models.Put(tx.Rows, project)
}

// filesToPublish are a draft's own files, less those that only other pipelines are made from.
// A folder's drafts each hold all its changed files, and those are for the others' drafts to publish.
func (s *Service) filesToPublish(ctx context.Context, snap snapshot, name string) (draftedFiles, error) {
	drafted, err := s.draftedFilesOf(snap, name, snap.files)
	if err != nil || len(drafted) == 0 {
		return nil, err
	}
	own, others := &sync.Map{}, &sync.Map{}
	for _, defs := range []map[string]*projects.Definition{snap.published, snap.drafts} {
		for other, def := range defs {
			opened := others
			if other == name {
				opened = own
			}
			if err := s.noteFilesOf(ctx, snap, def, opened); err != nil {
				return nil, err
			}
		}
	}
	maps.DeleteFunc(drafted, func(file string, _ files.Entry) bool {
		_, mine := own.Load(file)
		_, theirs := others.Load(file)
		return theirs && !mine
	})
	return drafted, nil
}

// noteFilesOf loads a stored version or draft, to learn which files that opens.
func (s *Service) noteFilesOf(ctx context.Context, snap snapshot, def *projects.Definition, opened *sync.Map) error {
	manifest, err := s.o.Blobs.Manifest(def.Version.Tree)
	if err != nil {
		return err
	}
	manifest[def.File] = files.Entry{Digest: def.Version.Source}
	tree := watchedTree{stored: s.o.Blobs.Tree(manifest), opened: opened}
	_, _, err = s.Load(ctx, snap.project.Name, tree, api.ApplyOptions{Profile: snap.project.Profile, Entry: def.File})
	return err
}

// watchedTree notes the paths that are opened.
type watchedTree struct {
	stored fs.FS
	opened *sync.Map
}

// Stat implements [fs.StatFS], so that listing a file does not count as opening it.
func (t watchedTree) Stat(path string) (fs.FileInfo, error) { return fs.Stat(t.stored, path) }

// Open implements [fs.FS].
func (t watchedTree) Open(path string) (fs.File, error) {
	t.opened.Store(path, true)
	return t.stored.Open(path)
}
