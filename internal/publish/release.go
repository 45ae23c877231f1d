package publish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/models"
)

// release is some of a project's pipelines, validated and ready to be published.
type release struct {
	options  api.ApplyOptions
	caller   *api.Caller
	loaded   *pipeline.Project
	versions []models.Version // one for each of the loaded pipelines
	// base is the project that the release was made from. It is nil for one that runs in place.
	base *snapshot

	// files has all the project's files, and edited names those that a change on the server has touched.
	files  files.Manifest
	edited []string
	// tree is the digest of the manifest of all but the pipelines' files.
	tree string
	// passwords are the secrets that were typed into project.yaml, by the words that took their place.
	passwords map[string]string

	// rolledBack names the pipelines that stay on files of their own.
	rolledBack map[string]bool
	// carried are the project's drafts, on the new files.
	carried map[string]carriedDraft
	// For a release of drafts, drafted are their own files, and draftBase is the version that they were made from, if that is given.
	drafted   draftedFiles
	draftBase int
	// merged has the digests of the newer files that a draft has taken in.
	merged map[string]string
	// keepsSettings leaves the project's settings as they are.
	keepsSettings bool
}

// inPlace reports whether the release runs on its own folder, as under `tideway run`.
func (r release) inPlace() bool { return r.base == nil }

// fromFolder reports whether the release is of a whole folder, and not of an edit on the server.
func (r release) fromFolder() bool { return r.files != nil && r.edited == nil }

// replaces reports whether the release changes or prunes the project's pipeline of some name.
func (r release) replaces(name string) bool { return r.options.Prune || r.loaded.Pipeline(name) != nil }

// Load reads a project's files against what the project has been granted. Problems in the files are diagnostics, not errors.
func (s *Service) Load(ctx context.Context, name string, tree fs.FS, o api.ApplyOptions) (*pipeline.Project, pipeline.Diagnostics, error) {
	objects, err := s.db.Store.Read(ctx).GrantedObjects(name)
	if err != nil {
		return nil, nil, fmt.Errorf("read the grants of project %s: %w", name, err)
	}
	var lookupErr error
	columns := func(database *url.URL, table string) []string {
		seen, err := catalog.SeenColumns(s.db.Read(ctx), name, database, table)
		lookupErr = cmp.Or(lookupErr, err)
		return seen
	}
	project, diagnostics := pipeline.Load(tree, pipeline.LoadOptions{
		Kinds: s.o.TaskTypes.Kinds(), Name: name, Profile: o.Profile, Entry: o.Entry, Granted: projects.MergeShared(objects), Now: s.db.Now(),
		Columns: columns,
	})
	if lookupErr != nil {
		return nil, nil, fmt.Errorf("read the columns that runs have seen: %w", lookupErr)
	}
	return project, diagnostics, nil
}

// validate is Load for files that must be free of errors, but for the exempt ones, which the caller checks itself.
func (s *Service) validate(
	ctx context.Context, name string, tree fs.FS, o api.ApplyOptions, exempt ...string,
) (*pipeline.Project, pipeline.Diagnostics, error) {
	project, diagnostics, err := s.Load(ctx, name, tree, o)
	if err != nil {
		return nil, nil, err
	}
	diagnostics = slices.DeleteFunc(diagnostics, func(d pipeline.Diagnostic) bool { return slices.Contains(exempt, d.File) })
	if diagnostics.HasErrors() {
		return nil, nil, api.InvalidFiles(diagnostics)
	}
	if broken := diagnostics.CannotRun(); o.Strict && len(broken) > 0 {
		for i := range broken {
			broken[i].Severity = pipeline.SeverityError
		}
		return nil, nil, api.InvalidFiles(broken)
	}
	if project.Name != name && o.Profile != "" {
		return nil, nil, api.Invalid("with the profile %q, the files are of project %q, not %q; "+
			"name the profile with --profile, or give --no-profile", o.Profile, project.Name, name)
	}
	if project.Name != name {
		return nil, nil, api.Invalid("the files are of project %q, not %q", project.Name, name)
	}
	return project, diagnostics, nil
}

// prepare makes a release of a project's files. It validates them, and stores their contents unless it is a dry run.
func (s *Service) prepare(
	ctx context.Context, actor string, base *snapshot, tree fs.FS, o api.ApplyOptions, exempt ...string,
) (release, pipeline.Diagnostics, error) {
	paths, err := pipeline.ListFiles(tree)
	if err != nil {
		return release{}, nil, api.Invalid("%v", err)
	}
	loaded, warnings, err := s.validate(ctx, base.project.Name, tree, o, exempt...)
	if err != nil {
		return release{}, nil, err
	}
	r := release{
		options:       o,
		caller:        auth.CallerOf(ctx),
		loaded:        loaded,
		base:          base,
		files:         files.Manifest{},
		passwords:     map[string]string{},
		keepsSettings: o.Draft,
	}
	blobs := s.blobsFor(o)
	for _, file := range paths {
		entry, err := storeFile(blobs, tree, file, r.passwords)
		if err != nil {
			return release{}, nil, fmt.Errorf("store %s: %w", file, err)
		}
		r.files[file] = entry
	}
	loaded.Settings = projects.SealSettings(loaded.Settings, r.passwords)
	otherFiles := maps.Clone(r.files)
	for _, def := range loaded.Pipelines {
		delete(otherFiles, def.File) // the file that Entry names may have any name
	}
	common, err := storeManifests(blobs, otherFiles)
	if err != nil {
		return release{}, nil, err
	}
	common.Author, common.Message = actor, o.Message
	r.tree = common.Tree
	for _, def := range loaded.Pipelines {
		version, err := versionOf(def, r.files[def.File].Digest, common)
		if err != nil {
			return release{}, nil, err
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

// storeManifests stores the list of all files but pipelines', and that of the resources.
// It gives a version that has only their digests, as Tree and Files.
func storeManifests(blobs files.Blobs, all files.Manifest) (models.Version, error) {
	manifest := maps.Clone(all)
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool { return pipeline.IsPipelineFile(file) })
	tree, err := blobs.PutManifest(manifest)
	if err != nil {
		return models.Version{}, fmt.Errorf("store the list of files: %w", err)
	}
	resources, err := blobs.PutManifest(resourcesIn(manifest))
	if err != nil {
		return models.Version{}, fmt.Errorf("store the list of resources: %w", err)
	}
	return models.Version{Tree: tree, Files: resources}, nil
}

// versionOf completes a version with a pipeline and the digest of its file.
func versionOf(def *pipeline.Pipeline, source string, version models.Version) (models.Version, error) {
	definition, err := json.Marshal(def)
	if err != nil {
		return models.Version{}, fmt.Errorf("encode pipeline %s: %w", def.Name, err)
	}
	version.Definition, version.Source, version.Refs = string(definition), source, &def.Refs
	return version, nil
}

// storeFile stores project.yaml without the passwords that were typed into it, and any other file as it is.
func storeFile(blobs files.Blobs, tree fs.FS, file string, passwords map[string]string) (files.Entry, error) {
	if file != "project.yaml" {
		return blobs.PutFile(tree, file)
	}
	data, err := fs.ReadFile(tree, file)
	if err != nil {
		return files.Entry{}, err
	}
	sealed, err := projects.SealProjectFile(data, passwords)
	if err != nil {
		return files.Entry{}, err
	}
	digest, err := blobs.Put(bytes.NewReader(sealed))
	return files.Entry{Digest: digest}, err
}
