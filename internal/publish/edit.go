package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// applyEdits publishes a project's present files with some changed. What the edits
// do not name stays as it is: its profile, its drafts, and what a rollback brought back.
func (s *Service) applyEdits(ctx context.Context, actor string, snap snapshot, e edits, o api.ApplyOptions) (*api.Applied, error) {
	o.Profile = snap.project.Profile
	// An edit of a pipeline's own file ends its rollback. The others are validated on their own files, below.
	rolledBack := map[string]*projects.Definition{}
	var exempt []string
	for name, def := range snap.rolledBack {
		if !slices.Contains(e.paths(), def.File) {
			rolledBack[name] = def
			exempt = append(exempt, def.File)
		}
	}
	tree := s.treeWith(snap.files, e)
	r, warnings, err := s.prepare(ctx, actor, &snap, tree, o, exempt...)
	if err != nil {
		return nil, err
	}
	r.edited = e.paths()
	r.rolledBack = map[string]bool{}
	loader := editLoader{s: s, snap: snap, edits: e, stored: r.files, options: o}
	for i, p := range r.loaded.Pipelines {
		def := rolledBack[p.Name]
		if def == nil {
			continue
		}
		own, err := loader.load(ctx, def.File, def.Version.Source, def)
		if err != nil {
			return nil, err
		}
		own.version.Author, own.version.Message = actor, o.Message
		r.loaded.Pipelines[i], r.versions[i] = own.def, own.version
		r.rolledBack[p.Name] = true
	}
	r.carried, err = loader.carryDrafts(ctx, rolledBack)
	if err != nil {
		return nil, err
	}
	for name, draft := range r.carried {
		if e.sparesDrafts && draft.problem != "" && !snap.unfit[name] {
			return nil, api.Conflict("the draft of %s does not fit this change: %s", name, draft.problem)
		}
	}
	return s.commit(ctx, r, tree, warnings)
}

// Edit replaces or adds one pipeline's file, as a draft or a new version, and keeps the rest of its project.
func (s *Service) Edit(ctx context.Context, actor, project, name, ifMatch string, edit api.Edit, draft bool) (*api.Pipeline, error) {
	if err := pipeline.CheckName(name); err != nil {
		return nil, api.Invalid("%v", err)
	}
	if len(edit.Files) > 0 && !draft {
		return nil, api.Invalid("files go with a draft; save one, and publish that")
	}
	err := s.changeProject(ctx, project, func(snap snapshot) error {
		r, err := s.prepareEdit(ctx, snap, name, edit, api.ApplyOptions{Draft: draft})
		if err != nil {
			return err
		}
		r.versions[0].Author, r.versions[0].Message = actor, edit.Message
		r.draftBase, r.merged = edit.Base, edit.Merged
		if old := snap.drafts[name]; !draft && old != nil && sameContent(old.Version, r.versions[0]) {
			r.carried = map[string]carriedDraft{name: {loadedVersion: loadedVersion{version: old.Version}}}
		}
		return s.db.Write(ctx, func(tx txn.Tx) error {
			current, err := tx.Rows.Pipeline(project, name)
			if errors.Is(err, models.ErrNotFound) || err == nil && current.Deleted {
				current = &models.Pipeline{}
			} else if err != nil {
				return err
			}
			if err := txn.CheckETag(ifMatch, "pipeline "+name, current.Revision); err != nil {
				return err
			}
			return s.publish(tx, r, &api.Applied{})
		})
	})
	if err != nil {
		return nil, err
	}
	return s.Pipeline(ctx, project, name)
}

// prepareEdit makes a release of one pipeline's new source.
func (s *Service) prepareEdit(ctx context.Context, snap snapshot, name string, edit api.Edit, o api.ApplyOptions) (release, error) {
	if !snap.exists() {
		return release{}, projects.UnknownProject(snap.project.Name)
	}
	o.Profile, o.Entry = snap.project.Profile, snap.fileOf(name)
	written := oneFile(o.Entry, edit.Source)
	loader := editLoader{s: s, snap: snap, edits: edits{written: written}, stored: snap.files, options: o}
	if o.Draft {
		var err error
		if loader.drafted, err = s.draftedWith(snap, name, edit.Files); err != nil {
			return release{}, err
		}
	}
	loaded, err := loader.load(ctx, o.Entry, "", snap.rolledBack[name])
	if err != nil {
		return release{}, err
	}
	if loaded.def.Name != name {
		return release{}, api.Invalid("the source is of pipeline %q, not %q", loaded.def.Name, name)
	}
	entry, err := s.blobsFor(o).PutFile(written, o.Entry)
	if err != nil {
		return release{}, fmt.Errorf("store %s: %w", o.Entry, err)
	}
	loaded.version.Source = entry.Digest
	return release{
		options:       o,
		caller:        auth.CallerOf(ctx),
		loaded:        &pipeline.Project{Name: snap.project.Name, Settings: snap.project.Settings, Pipelines: []*pipeline.Pipeline{loaded.def}},
		versions:      []models.Version{loaded.version},
		base:          &snap,
		rolledBack:    map[string]bool{name: snap.rolledBack[name] != nil},
		drafted:       loader.drafted,
		keepsSettings: true,
	}, nil
}
