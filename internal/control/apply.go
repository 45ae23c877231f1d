package control

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// release is some of a project's pipelines, validated and ready to be stored.
type release struct {
	api.ApplyOptions
	loaded     *pipeline.Project
	tree       string           // the digest of the manifest of all but the pipelines' files
	versions   []models.Version // one for each of the project's pipelines
	caller     *api.Caller
	passwords  map[string]string // those typed into URLs, by the words that took their place
	ownLinks   bool              // other projects are not at hand, so links to them go unchecked
	keepsRules bool              // the project's settings stay as they are
}

// Apply publishes a version of each changed pipeline in a project's files, all or nothing.
func (s *Service) Apply(ctx context.Context, actor, name string, tree fs.FS, o api.ApplyOptions) (*api.Applied, error) {
	if o.Prune && (o.Entry != "" || o.Draft) {
		return nil, api.Invalid("prune needs the whole project, and cannot be part of a draft")
	}
	r, warnings, err := s.prepare(ctx, actor, name, tree, o)
	if err != nil {
		return nil, err
	}
	applied := &api.Applied{Project: name, Warnings: warnings}
	if applied.Breaks, err = s.warnOfBreaks(ctx, r, tree); err != nil {
		return nil, err
	}
	return applied, s.write(ctx, func(d desk) error { return d.publish(r, applied) })
}

// ApplyInPlace stores pipelines that were loaded from a folder, to run on that folder itself.
func (s *Service) ApplyInPlace(ctx context.Context, actor, root string, project *pipeline.Project) error {
	own := *project
	own.Settings.Connections, own.Settings.Repositories = maps.Clone(own.Settings.Connections), maps.Clone(own.Settings.Repositories)
	r := release{loaded: &own, caller: CallerOf(ctx), passwords: map[string]string{}, ownLinks: true}
	sealPasswords(own.Settings, r.passwords)
	for _, p := range project.Pipelines {
		definition, err := json.Marshal(p)
		if err != nil {
			return err
		}
		r.versions = append(r.versions, models.Version{Definition: string(definition), Root: root, Author: actor, Message: "Run from " + root})
	}
	return s.write(ctx, func(d desk) error { return d.publish(r, &api.Applied{}) })
}

// load reads a project's files against what it has been granted.
func (s *Service) load(ctx context.Context, name string, tree fs.FS, o api.ApplyOptions) (*pipeline.Project, pipeline.Diagnostics, error) {
	granted, err := merge(s.o.Store.Read(ctx).GrantedObjects(name))
	if err != nil {
		return nil, nil, err
	}
	project, diagnostics := pipeline.Load(tree, pipeline.LoadOptions{Kinds: s.kinds, Name: name, Profile: o.Profile, Entry: o.Entry, Granted: granted, Now: s.o.Now()})
	return project, diagnostics, nil
}

// validate is load for files that must be free of errors.
func (s *Service) validate(ctx context.Context, name string, tree fs.FS, o api.ApplyOptions) (*pipeline.Project, pipeline.Diagnostics, error) {
	project, diagnostics, err := s.load(ctx, name, tree, o)
	switch {
	case err != nil:
		return nil, nil, err
	case diagnostics.HasErrors():
		return nil, nil, api.InvalidFiles(diagnostics)
	case project.Name != name:
		return nil, nil, api.Invalid("the files are of project %q, not %q", project.Name, name)
	}
	return project, diagnostics, nil
}

// prepare validates a project's files, and stores their contents.
func (s *Service) prepare(ctx context.Context, actor, name string, tree fs.FS, o api.ApplyOptions) (r release, warnings pipeline.Diagnostics, err error) {
	r = release{ApplyOptions: o, caller: CallerOf(ctx), passwords: map[string]string{}, keepsRules: o.Draft}
	paths, err := pipeline.ListFiles(tree)
	if err != nil {
		return r, nil, api.Invalid("%v", err)
	}
	if r.loaded, warnings, err = s.validate(ctx, name, tree, o); err != nil {
		return r, nil, err
	}
	manifest := files.Manifest{}
	for _, file := range paths {
		if manifest[file], err = s.storeFile(tree, file, r.passwords); err != nil {
			return r, nil, fmt.Errorf("store %s: %w", file, err)
		}
	}
	sealPasswords(r.loaded.Settings, r.passwords)
	for _, p := range r.loaded.Pipelines {
		definition, err := json.Marshal(p)
		if err != nil {
			return r, nil, err
		}
		r.versions = append(r.versions, models.Version{Definition: string(definition), Source: manifest[p.File].Digest, Author: actor, Message: o.Message})
		delete(manifest, p.File)
	}
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool { return pipeline.IsPipelineFile(file) })
	if r.tree, err = s.o.Blobs.PutManifest(manifest); err != nil {
		return r, nil, err
	}
	// Settings reach a version through its definition, and only if they bear on it; tests never do.
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool {
		return file == "project.yaml" || path.Base(file) == "params.yaml" || pipeline.IsTestFile(file)
	})
	resources, err := s.o.Blobs.PutManifest(manifest)
	for i := range r.versions {
		r.versions[i].Tree, r.versions[i].Files = r.tree, resources
	}
	return r, warnings, err
}

// storeFile stores project.yaml without the passwords that were typed into it, and any other file as it is.
func (s *Service) storeFile(tree fs.FS, file string, passwords map[string]string) (entry files.Entry, err error) {
	if file != "project.yaml" {
		return s.o.Blobs.PutFile(tree, file)
	}
	data, err := fs.ReadFile(tree, file)
	if err == nil {
		data, err = sealProjectFile(data, passwords)
	}
	if err == nil {
		entry.Digest, err = s.o.Blobs.Put(bytes.NewReader(data))
	}
	return entry, err
}
