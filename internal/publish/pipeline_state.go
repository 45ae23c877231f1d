package publish

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// changePipeline applies a change to a pipeline's row and saves it, unless the caller's revision is stale.
// It describes the changed pipeline, or gives nil for a deleted one.
func (s *Service) changePipeline(
	ctx context.Context, project, name, ifMatch string, change func(txn.Tx, *models.Pipeline) error,
) (*api.Pipeline, error) {
	var row *models.Pipeline
	err := s.db.Write(ctx, func(tx txn.Tx) (err error) {
		row, err = s.projects.FindPipeline(tx, project, name)
		if err != nil {
			return err
		}
		if err := txn.CheckETag(ifMatch, "pipeline "+name, row.Revision); err != nil {
			return err
		}
		if err := change(tx, row); err != nil {
			return err
		}
		return models.Put(tx.Rows, row)
	})
	if err != nil || row.Deleted {
		return nil, err
	}
	return s.describePipeline(s.db.Read(ctx), row)
}

// DeletePipeline removes a pipeline that no other needs. Its runs stay, and those under way finish.
func (s *Service) DeletePipeline(ctx context.Context, project, name, ifMatch string) error {
	_, err := s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		err := s.checkLinks(tx, row, nil)
		if api.Refused(err) {
			return api.Conflict("pipeline %q is still needed: %v", name, err)
		}
		if err != nil {
			return err
		}
		if err := s.markDeleted(tx, row); err != nil {
			return err
		}
		if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return s.bumpRevision(tx, project)
	})
	return err
}

// SetOnline lets a pipeline's schedule fire, or stops it. The ticks that pass
// while it is offline are recorded, and never run by themselves.
func (s *Service) SetOnline(ctx context.Context, project, name, ifMatch string, online bool) (*api.Pipeline, error) {
	return s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		if row.Online == online {
			return nil
		}
		if online {
			t, err := s.schedules.Timetable(tx, row)
			if err != nil {
				return err
			}
			if row.Ticked > 0 && t.Clock.Schedule != nil {
				if _, err := t.SkipTicks(tx.Now, 0, "the pipeline was offline", false); err != nil {
					return err
				}
			}
			row.Ticked = max(row.Ticked, tx.Instant())
		}
		row.Online = online
		row.Revision++
		s.schedules.WakeAfterCommit(tx, row)
		return nil
	})
}
