package publish

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Review checks a pipeline's file against the rest of its project. It stores nothing.
func (s *Service) Review(ctx context.Context, project, name, source string, impact bool) (review api.Review, err error) {
	if err := pipeline.CheckName(name); err != nil {
		return review, api.Invalid("%v", err)
	}
	snap, err := s.existingSnapshot(s.db.Read(ctx), project)
	if err != nil {
		return review, err
	}
	file := snap.fileOf(name)
	editor := editor{s: s, snap: snap, edits: edits{written: oneFile(file, source)}}
	own, err := editor.resourcesOf(snap.rolledBack[name])
	if err != nil {
		return review, err
	}
	tree := editor.tree(file, "", own)
	loaded, diagnostics, err := s.Load(ctx, project, tree, editor.optionsFor(file))
	review.Diagnostics = diagnostics
	if err != nil || diagnostics.HasErrors() || !impact {
		return review, err
	}
	review.Breaks, err = s.warnOfBreaks(ctx, release{loaded: loaded}, tree)
	return review, err
}

// ReviewFile checks a project as it would be with one file, not a pipeline's, added or replaced. It stores nothing.
func (s *Service) ReviewFile(ctx context.Context, project, file, source string) (review api.Review, err error) {
	snap, err := s.existingSnapshot(s.db.Read(ctx), project)
	if err != nil {
		return review, err
	}
	if err := checkPlace(snap.files, file); err != nil {
		return review, err
	}
	_, review.Diagnostics, err = s.Load(
		ctx,
		project,
		s.treeWith(snap.files, oneFile(file, source)),
		api.ApplyOptions{Profile: snap.project.Profile},
	)
	return review, err
}
