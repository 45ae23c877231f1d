package publish

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/models"
)

// loadedVersion is a pipeline, and the version that it is about to become.
type loadedVersion struct {
	def     *pipeline.Pipeline
	version models.Version
}

// editLoader loads single pipelines among a project's edited files.
type editLoader struct {
	s       *Service
	snap    snapshot
	edits   edits
	stored  files.Manifest // the project's files after the edits
	drafted draftedFiles   // those of the draft that is loaded, which win over all others
	options api.ApplyOptions
}

// load gives the version that a pipeline's file would become: the stored file with the digest source or, with none, the edited file.
// A pipeline that was rolled back keeps that version's resources and parameters, but for those edited.
func (l editLoader) load(ctx context.Context, file, source string, rolledBack *projects.Definition) (loadedVersion, error) {
	own, err := l.resourcesOf(rolledBack)
	if err != nil {
		return loadedVersion{}, err
	}
	project, _, err := l.s.validate(ctx, l.snap.project.Name, l.tree(file, source, own), l.optionsFor(file))
	if err != nil {
		return loadedVersion{}, err
	}
	def := project.Pipelines[0]
	manifest := l.stored
	if rolledBack != nil {
		if err := l.keepParams(ctx, def, rolledBack, own); err != nil {
			return loadedVersion{}, err
		}
		manifest = l.withOwnResources(own)
	}
	manifest = l.drafted.over(manifest)
	delete(manifest, file)
	version, err := storeManifests(l.s.blobsFor(l.options), manifest)
	if err != nil {
		return loadedVersion{}, err
	}
	version, err = versionOf(def, source, version)
	return loadedVersion{def: def, version: version}, err
}

// resourcesOf lists the resources of a rolled-back version. For nil it gives none.
func (l editLoader) resourcesOf(rolledBack *projects.Definition) (files.Manifest, error) {
	if rolledBack == nil {
		return nil, nil
	}
	return l.s.o.Blobs.Manifest(rolledBack.Version.Files)
}

// withOwnResources is the project's files with a rolled-back version's resources in place of all that the edits do not name.
func (l editLoader) withOwnResources(own files.Manifest) files.Manifest {
	edited := l.edits.paths()
	manifest := maps.Clone(l.stored)
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool { return isResource(file) && !slices.Contains(edited, file) })
	manifest = derive.Overlay(own, manifest)
	for _, file := range l.edits.removed {
		delete(manifest, file)
	}
	return manifest
}

// tree gives the files to load a pipeline from. It keeps the project's newer resources beside the pipeline's own,
// since project.yaml may name them. If source is set, the pipeline's file is that stored one, whatever the edits say.
func (l editLoader) tree(file, source string, own files.Manifest) fs.FS {
	fixed := draftedFiles{}
	maps.Copy(fixed, l.drafted)
	if source != "" {
		fixed[file] = files.Entry{Digest: source}
	}
	e := l.edits
	e.written, e.removed = maps.Clone(e.written), slices.Clone(e.removed)
	for name := range fixed {
		delete(e.written, name)
		e.removed = slices.DeleteFunc(e.removed, func(other string) bool { return other == name })
	}
	return l.s.treeWith(fixed.over(derive.Overlay(l.snap.withDrafts(), own)), e)
}

func (l editLoader) optionsFor(file string) api.ApplyOptions {
	return api.ApplyOptions{Profile: l.snap.project.Profile, Entry: file}
}

// keepParams gives back to a pipeline each parameter, and the tasks, that a rollback had restored, unless the edits change those.
func (l editLoader) keepParams(ctx context.Context, def *pipeline.Pipeline, rolledBack *projects.Definition, own files.Manifest) error {
	unedited := l.s.o.Blobs.Tree(derive.Overlay(l.snap.files, own))
	before, _, err := l.s.Load(ctx, l.snap.project.Name, unedited, l.optionsFor(rolledBack.File))
	if err != nil {
		return err
	}
	def.KeepParams(rolledBack.Pipeline, before.Pipelines[0])
	def.KeepTasks(rolledBack.Pipeline, before.Pipelines[0])
	return nil
}
