package publish

import (
	"context"
	"maps"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Review checks a pipeline's file against the rest of its project and, if impact is set, finds what it would break. It stores nothing.
func (s *Service) Review(ctx context.Context, project, name string, edit api.Edit, impact bool) (api.Review, error) {
	if err := pipeline.CheckName(name); err != nil {
		return api.Review{}, api.Invalid("%v", err)
	}
	snap, err := s.existingSnapshot(s.db.Read(ctx), project)
	if err != nil {
		return api.Review{}, err
	}
	file := snap.fileOf(name)
	loader := editLoader{s: s, snap: snap, edits: edits{written: oneFile(file, edit.Source)}}
	if loader.drafted, err = s.draftedFilesOf(snap, name, snap.files); err != nil {
		return api.Review{}, err
	}
	own, err := loader.resourcesOf(snap.rolledBack[name])
	if err != nil {
		return api.Review{}, err
	}
	present := loader.drafted.over(derive.Overlay(snap.files, own))
	for script, source := range edit.Files {
		if err := checkScript(present, script); err != nil {
			return api.Review{}, err
		}
		delete(loader.drafted, script)
		maps.Copy(loader.edits.written, oneFile(script, source))
	}
	tree := loader.tree(file, "", own)
	loaded, diagnostics, err := s.Load(ctx, project, tree, loader.optionsFor(file))
	if err != nil {
		return api.Review{}, err
	}
	review := api.Review{Diagnostics: diagnostics}
	if diagnostics.HasErrors() {
		return review, nil
	}
	review.Outline = new(outlineOf(loaded.Pipelines[0]))
	if !impact {
		return review, nil
	}
	review.Breaks, err = s.findBreaks(ctx, release{loaded: loaded}, tree)
	return review, err
}

// ReviewFile checks a project as it would be with one file, not a pipeline's, added or replaced. It stores nothing.
func (s *Service) ReviewFile(ctx context.Context, project, file, source string) (api.Review, error) {
	snap, err := s.existingSnapshot(s.db.Read(ctx), project)
	if err != nil {
		return api.Review{}, err
	}
	if err := checkPath(snap.files, file); err != nil {
		return api.Review{}, err
	}
	tree := s.treeWith(snap.files, edits{written: oneFile(file, source)})
	_, diagnostics, err := s.Load(ctx, project, tree, api.ApplyOptions{Profile: snap.project.Profile})
	return api.Review{Diagnostics: diagnostics}, err
}
