package publish

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// edits are a change to some of a project's files, made on the server.
type edits struct {
	written fstest.MapFS
	removed []string
}

func (e edits) paths() []string { return append(derive.Keys(e.written), e.removed...) }

func (s *Service) edited(manifest files.Manifest, e edits) fs.FS {
	manifest = maps.Clone(manifest)
	for _, file := range e.removed {
		delete(manifest, file)
	}
	return s.treeWith(manifest, e.written)
}

// loadedVersion is a pipeline, and the version that it is about to become.
type loadedVersion struct {
	*pipeline.Pipeline
	version models.Version
}

// applyEdits publishes a project's present files with some changed. What the edits
// do not name stays as it is: its profile, its drafts, and what a rollback brought back.
func (s *Service) applyEdits(ctx context.Context, actor string, snap snapshot, e edits, o api.ApplyOptions) (*api.Applied, error) {
	o.Profile = snap.project.Profile
	rolledBack := maps.Clone(snap.rolledBack)
	maps.DeleteFunc(rolledBack, func(_ string, def *projects.Definition) bool { return slices.Contains(e.paths(), def.File) })
	var apart []string
	for _, def := range rolledBack {
		apart = append(apart, def.File)
	}
	tree := s.edited(snap.files, e)
	r, warnings, err := s.prepare(ctx, actor, &snap, tree, o, apart...)
	if err != nil {
		return nil, err
	}
	r.edited, r.rolledBack, r.drafts = e.paths(), map[string]bool{}, map[string]loadedVersion{}
	editor := editor{s: s, snap: snap, edits: e, stored: r.files, options: o}
	for i, p := range r.loaded.Pipelines {
		if def := rolledBack[p.Name]; def != nil {
			own, err := editor.load(ctx, def.File, def.Version.Source, def)
			if err != nil {
				return nil, err
			}
			own.version.Author, own.version.Message = actor, o.Message
			r.loaded.Pipelines[i], r.versions[i], r.rolledBack[p.Name] = own.Pipeline, own.version, true
		}
	}
	for name, def := range snap.drafts {
		draft, err := editor.load(ctx, def.File, def.Version.Source, rolledBack[name])
		if api.Refused(err) {
			return nil, api.Conflict("the draft of %s does not fit this change: %v", name, err)
		}
		if err != nil {
			return nil, err
		}
		draft.version.Author, draft.version.Message = def.Version.Author, def.Version.Message
		r.drafts[name] = draft
	}
	return s.commit(ctx, r, tree, warnings)
}

// Edit replaces or adds one pipeline's file, as a draft or a new version, and keeps the rest of its project.
func (s *Service) Edit(ctx context.Context, actor, project, name, ifMatch string, edit api.Edit, draft bool) (*api.Pipeline, error) {
	if err := pipeline.CheckName(name); err != nil {
		return nil, api.Invalid("%v", err)
	}
	err := s.changeProject(ctx, project, func(snap snapshot) error {
		r, err := s.prepareEdit(ctx, snap, name, edit.Source, api.ApplyOptions{Draft: draft})
		if err != nil {
			return err
		}
		r.versions[0].Author, r.versions[0].Message = actor, edit.Message
		return s.db.Write(ctx, func(tx txn.Tx) error {
			current, err := tx.Rows.Pipeline(project, name)
			if errors.Is(err, models.ErrNotFound) {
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
func (s *Service) prepareEdit(ctx context.Context, snap snapshot, name, source string, o api.ApplyOptions) (release, error) {
	if !snap.exists() {
		return release{}, projects.UnknownProject(snap.project.Name)
	}
	o.Profile, o.Entry = snap.project.Profile, snap.fileOf(name)
	editor := editor{s: s, snap: snap, edits: edits{written: oneFile(o.Entry, source)}, stored: snap.files, options: o}
	loaded, err := editor.load(ctx, o.Entry, "", snap.rolledBack[name])
	if err != nil {
		return release{}, err
	}
	if loaded.Name != name {
		return release{}, api.Invalid("the source is of pipeline %q, not %q", loaded.Name, name)
	}
	entry, err := s.blobsFor(o).PutFile(editor.edits.written, o.Entry)
	if err != nil {
		return release{}, err
	}
	loaded.version.Source = entry.Digest
	return release{
		ApplyOptions:  o,
		base:          &snap,
		caller:        auth.CallerOf(ctx),
		keepsSettings: true,
		rolledBack:    map[string]bool{name: snap.rolledBack[name] != nil},
		loaded: &pipeline.Project{
			Name:      snap.project.Name,
			Settings:  snap.project.Settings,
			Pipelines: []*pipeline.Pipeline{loaded.Pipeline},
		},
		versions: []models.Version{loaded.version},
	}, nil
}

// editor loads single pipelines among a project's edited files.
type editor struct {
	s       *Service
	snap    snapshot
	edits   edits
	stored  files.Manifest // the project's files after the edits
	options api.ApplyOptions
}

// load gives the version that a stored source, or with no digest the edited one, would become.
// A pipeline that was rolled back keeps that version's resources and parameters, but for those edited.
func (ed editor) load(ctx context.Context, file, source string, rolledBack *projects.Definition) (loadedVersion, error) {
	own, err := ed.resourcesOf(rolledBack)
	if err != nil {
		return loadedVersion{}, err
	}
	project, _, err := ed.s.validate(ctx, ed.snap.project.Name, ed.tree(file, source, own), ed.optionsFor(file))
	if err != nil {
		return loadedVersion{}, err
	}
	p, manifest := project.Pipelines[0], maps.Clone(ed.stored)
	if rolledBack != nil {
		if err := ed.keepParams(ctx, p, rolledBack, own); err != nil {
			return loadedVersion{}, err
		}
		maps.DeleteFunc(manifest, func(name string, _ files.Entry) bool {
			return isResource(name) && !slices.Contains(ed.edits.paths(), name)
		})
		manifest = derive.Overlay(own, manifest)
		for _, name := range ed.edits.removed {
			delete(manifest, name)
		}
	}
	delete(manifest, file)
	shared, err := storeManifests(ed.s.blobsFor(ed.options), manifest)
	if err != nil {
		return loadedVersion{}, err
	}
	version, err := versionOf(p, files.Entry{Digest: source}, shared)
	return loadedVersion{p, version}, err
}

func (ed editor) resourcesOf(rolledBack *projects.Definition) (files.Manifest, error) {
	if rolledBack == nil {
		return nil, nil
	}
	return ed.s.o.Blobs.Manifest(rolledBack.Version.Files)
}

// tree keeps the project's newer resources beside a pipeline's own, since project.yaml may name them.
func (ed editor) tree(file, source string, own files.Manifest) fs.FS {
	manifest, e := derive.Overlay(ed.snap.withDrafts(), own), ed.edits
	if source != "" {
		manifest[file] = files.Entry{Digest: source}
		e.written = maps.Clone(e.written)
		delete(e.written, file)
		e.removed = slices.DeleteFunc(slices.Clone(e.removed), func(name string) bool { return name == file })
	}
	return ed.s.edited(manifest, e)
}

func (ed editor) optionsFor(file string) api.ApplyOptions {
	return api.ApplyOptions{Profile: ed.snap.project.Profile, Entry: file}
}

// keepParams gives back to a pipeline each parameter that a rollback had restored, unless the edits change that one.
func (ed editor) keepParams(ctx context.Context, p *pipeline.Pipeline, rolledBack *projects.Definition, own files.Manifest) error {
	unedited := ed.s.o.Blobs.Tree(derive.Overlay(ed.snap.files, own))
	before, _, err := ed.s.Load(ctx, ed.snap.project.Name, unedited, ed.optionsFor(rolledBack.File))
	if err != nil {
		return err
	}
	p.KeepParams(rolledBack.Pipeline, before.Pipelines[0])
	return nil
}
