package publish

import (
	"cmp"
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// StoreTrial stores a pipeline's draft, or else its newest version, with some scripts replaced, and gives the id to debug it by.
// Neither the project nor the draft changes.
func (s *Service) StoreTrial(ctx context.Context, actor, project, name string, scripts map[string]string) (id int64, err error) {
	err = s.changeProject(ctx, project, func(snap snapshot) error {
		def := cmp.Or(snap.drafts[name], snap.published[name])
		if def == nil {
			return api.NotFound("project %q has no pipeline %q", project, name)
		}
		drafted, err := s.draftedWith(snap, name, scripts)
		if err != nil {
			return err
		}
		loader := editLoader{s: s, snap: snap, stored: snap.files, drafted: drafted}
		loaded, err := loader.load(ctx, def.File, def.Version.Source, snap.rolledBack[name])
		if err != nil {
			return err
		}
		return s.db.Write(ctx, func(tx txn.Tx) error {
			if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
				return err
			}
			v := loaded.version
			v.PipelineID, v.Author, v.Created = def.Version.PipelineID, actor, tx.Instant()
			err := models.Put(tx.Rows, &v)
			id = v.ID
			return err
		})
	})
	return id, err
}
