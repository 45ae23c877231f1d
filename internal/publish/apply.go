package publish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// release is some of a project's pipelines, validated and ready to be stored.
type release struct {
	api.ApplyOptions
	loaded    *pipeline.Project
	tree      string           // the digest of the manifest of all but the pipelines' files
	versions  []models.Version // one for each of the project's pipelines
	caller    *api.Caller
	passwords map[string]string // the typed secrets, by the words that took their place
	ownLinks  bool              // other projects are not at hand, so links to them go unchecked
	// base is the project that the release was made from. It is nil for one that runs in place.
	base *snapshot
	// files has all the project's files, and edited names those that a change on the server has touched.
	files  files.Manifest
	edited []string
	// rolledBack names the pipelines that stay on files of their own.
	rolledBack map[string]bool
	// drafts are saved again, on the new files, where new versions displace them.
	drafts        map[string]loadedVersion
	keepsSettings bool // the project's settings stay as they are
}

// Apply publishes a version of each changed pipeline in a project's files, all or nothing.
func (s *Service) Apply(ctx context.Context, actor, name string, tree fs.FS, o api.ApplyOptions) (applied *api.Applied, err error) {
	switch {
	case o.Prune && (o.Entry != "" || o.Draft):
		return nil, api.Invalid("prune needs the whole project, and cannot be part of a draft")
	case o.NoProfile && o.Profile != "":
		return nil, api.Invalid("give a profile or ask for none, not both")
	}
	err = s.changeProject(ctx, name, func(snap snapshot) error {
		options := o
		if !o.NoProfile {
			options.Profile = cmp.Or(o.Profile, snap.project.Profile)
		}
		r, warnings, err := s.prepare(ctx, actor, &snap, tree, options)
		if err != nil {
			return explainKeptProfile(err, options.Profile != o.Profile, options.Profile)
		}
		applied, err = s.commit(ctx, r, tree, warnings)
		return err
	})
	return applied, err
}

func explainKeptProfile(err error, kept bool, profile string) error {
	isOfProfile := func(d pipeline.Diagnostic) bool { return d.Rule == pipeline.RuleUnknownProfile }
	if kept && slices.ContainsFunc(api.DiagnosticsOf(err), isOfProfile) {
		return api.Invalid(
			"the project was last applied with the profile %q, which it no longer has; choose another with --profile, or give --no-profile",
			profile,
		)
	}
	return err
}

// commit publishes a release that has been prepared from a tree.
func (s *Service) commit(ctx context.Context, r release, tree fs.FS, warnings pipeline.Diagnostics) (applied *api.Applied, err error) {
	applied = &api.Applied{Project: r.loaded.Name, Profile: r.Profile, Warnings: warnings}
	if applied.Breaks, err = s.warnOfBreaks(ctx, r, tree); err != nil {
		return nil, err
	}
	changedFiles, err := s.changedFiles(r)
	if err != nil {
		return nil, err
	}
	if err := s.db.Write(ctx, func(tx txn.Tx) error { return s.publish(tx, r, applied) }); err != nil {
		return nil, err
	}
	applied.Changes = append(applied.Changes, changedFiles...)
	return applied, nil
}

// ApplyInPlace stores pipelines that were loaded from a folder, to run on that folder itself.
func (s *Service) ApplyInPlace(ctx context.Context, actor, root string, project *pipeline.Project) error {
	own := *project
	r := release{loaded: &own, caller: auth.CallerOf(ctx), passwords: map[string]string{}, ownLinks: true}
	own.Settings = projects.SealSettings(own.Settings, r.passwords)
	for _, p := range project.Pipelines {
		definition, err := json.Marshal(p)
		if err != nil {
			return err
		}
		r.versions = append(
			r.versions,
			models.Version{Definition: string(definition), Refs: &p.Refs, Root: root, Author: actor, Message: "Run from " + root},
		)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error { return s.publish(tx, r, &api.Applied{}) })
}

// Load reads a project's files against what it has been granted.
func (s *Service) Load(ctx context.Context, name string, tree fs.FS, o api.ApplyOptions) (*pipeline.Project, pipeline.Diagnostics, error) {
	objects, err := s.db.Store.Read(ctx).GrantedObjects(name)
	if err != nil {
		return nil, nil, err
	}
	granted := projects.MergeShared(objects)
	project, diagnostics := pipeline.Load(
		tree,
		pipeline.LoadOptions{Kinds: s.o.TaskTypes.Kinds(), Name: name, Profile: o.Profile, Entry: o.Entry, Granted: granted, Now: s.db.Now()},
	)
	return project, diagnostics, nil
}

// validate is load for files that must be free of errors, but for some that are checked apart.
func (s *Service) validate(
	ctx context.Context,
	name string,
	tree fs.FS,
	o api.ApplyOptions,
	apart ...string,
) (*pipeline.Project, pipeline.Diagnostics, error) {
	project, diagnostics, err := s.Load(ctx, name, tree, o)
	diagnostics = slices.DeleteFunc(diagnostics, func(d pipeline.Diagnostic) bool { return slices.Contains(apart, d.File) })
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

// prepare validates a project's files, and stores their contents unless it is a dry run.
func (s *Service) prepare(
	ctx context.Context,
	actor string,
	base *snapshot,
	tree fs.FS,
	o api.ApplyOptions,
	apart ...string,
) (r release, warnings pipeline.Diagnostics, err error) {
	r = release{
		ApplyOptions:  o,
		base:          base,
		files:         files.Manifest{},
		caller:        auth.CallerOf(ctx),
		passwords:     map[string]string{},
		keepsSettings: o.Draft,
	}
	paths, err := pipeline.ListFiles(tree)
	if err != nil {
		return r, nil, api.Invalid("%v", err)
	}
	if r.loaded, warnings, err = s.validate(ctx, base.project.Name, tree, o, apart...); err != nil {
		return r, nil, err
	}
	blobs := s.blobsFor(o)
	for _, file := range paths {
		if r.files[file], err = storeFile(blobs, tree, file, r.passwords); err != nil {
			return r, nil, fmt.Errorf("store %s: %w", file, err)
		}
	}
	r.loaded.Settings = projects.SealSettings(r.loaded.Settings, r.passwords)
	others := maps.Clone(r.files)
	for _, p := range r.loaded.Pipelines {
		delete(others, p.File) // an entry may have any name
	}
	shared, err := storeManifests(blobs, others)
	if err != nil {
		return r, nil, err
	}
	r.tree, shared.Author, shared.Message = shared.Tree, actor, o.Message
	for _, p := range r.loaded.Pipelines {
		version, err := versionOf(p, r.files[p.File], shared)
		if err != nil {
			return r, nil, err
		}
		r.versions = append(r.versions, version)
	}
	return r, warnings, nil
}

func (s *Service) blobsFor(o api.ApplyOptions) files.Blobs {
	if o.DryRun {
		return files.Nowhere
	}
	return s.o.Blobs
}

// storeManifests gives a version that has only its Tree and its Files.
func storeManifests(blobs files.Blobs, all files.Manifest) (v models.Version, err error) {
	manifest := maps.Clone(all)
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool { return pipeline.IsPipelineFile(file) })
	if v.Tree, err = blobs.PutManifest(manifest); err != nil {
		return v, fmt.Errorf("store the list of files: %w", err)
	}
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool { return !isResource(file) })
	if v.Files, err = blobs.PutManifest(manifest); err != nil {
		return v, fmt.Errorf("store the list of files: %w", err)
	}
	return v, nil
}

// versionOf completes a version with a pipeline and its file.
func versionOf(p *pipeline.Pipeline, source files.Entry, v models.Version) (models.Version, error) {
	definition, err := json.Marshal(p)
	v.Definition, v.Source, v.Refs = string(definition), source.Digest, &p.Refs
	return v, err
}

// storeFile stores project.yaml without the passwords that were typed into it, and any other file as it is.
func storeFile(blobs files.Blobs, tree fs.FS, file string, passwords map[string]string) (entry files.Entry, err error) {
	if file != "project.yaml" {
		return blobs.PutFile(tree, file)
	}
	data, err := fs.ReadFile(tree, file)
	if err == nil {
		data, err = projects.SealProjectFile(data, passwords)
	}
	if err == nil {
		entry.Digest, err = blobs.Put(bytes.NewReader(data))
	}
	return entry, err
}
