package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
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
		return s.setOnline(tx, row, online)
	})
}

// SetProjectOnline is SetOnline for all of a project's published pipelines, or none of them.
func (s *Service) SetProjectOnline(ctx context.Context, project string, online bool) (changed []api.Pipeline, err error) {
	var rows []models.Pipeline
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		if _, err := s.projects.FindProject(tx, project); err != nil {
			return err
		}
		rows, err = tx.Rows.Pipelines(models.PipelineFilter{Project: project})
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row models.Pipeline) bool { return row.Version == 0 })
		for i := range rows {
			if err := s.setOnline(tx, &rows[i], online); err != nil {
				return err
			}
			if err := models.Put(tx.Rows, &rows[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i := range rows {
		p, err := s.describePipeline(s.db.Read(ctx), &rows[i])
		if err != nil {
			return nil, err
		}
		changed = append(changed, *p)
	}
	return changed, nil
}

// setOnline changes a pipeline's row, which the caller saves.
func (s *Service) setOnline(tx txn.Tx, row *models.Pipeline, online bool) error {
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
}

// onlineChange gives the state that a definition's `online` puts a pipeline in, or nil for no change. A folder's
// apply always has its way. An edit on the server has only if it changes that key, so that it does not undo an operator's choice.
func (s *Service) onlineChange(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline, always bool) (*bool, error) {
	if def.Online == nil || *def.Online == row.Online {
		return nil, nil
	}
	if always || row.Version == 0 || row.Deleted {
		return def.Online, nil
	}
	before, err := s.projects.Definition(tx, row.VersionID)
	if err != nil || before.Online != nil && *before.Online == *def.Online {
		return nil, err
	}
	return def.Online, nil
}

// followOnline puts pipelines online or offline as their files say. It needs the project's new settings to be stored.
func (p publication) followOnline(results []api.AppliedPipeline) error {
	for _, result := range results {
		if result.Online == nil {
			continue
		}
		row, err := p.tx.Rows.Pipeline(p.project.Name, result.Name)
		if err != nil {
			return err
		}
		if err := p.s.setOnline(p.tx, row, *result.Online); err != nil {
			return fmt.Errorf("put pipeline %s online or offline: %w", row.Name, err)
		}
		if err := models.Put(p.tx.Rows, row); err != nil {
			return err
		}
	}
	return nil
}
