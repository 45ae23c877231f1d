package publish

import (
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// storePipelines writes the release's pipelines, and keeps or prunes the project's others.
func (p publication) storePipelines() ([]api.AppliedPipeline, error) {
	var results []api.AppliedPipeline
	for i, def := range p.release.loaded.Pipelines {
		result, err := p.storePipeline(def, p.release.versions[i])
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	for i := range p.existing {
		row := &p.existing[i]
		if p.release.loaded.Pipeline(row.Name) != nil {
			continue
		}
		result, err := p.keepOrPrune(row)
		if err != nil {
			return nil, err
		}
		if p.release.options.Entry == "" { // whoever applies one file is not told of the rest
			results = append(results, result)
		}
	}
	for name, draft := range p.release.carried {
		if err := p.storeCarried(name, draft); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// storePipeline adds a version or a draft to a pipeline, unless nothing has changed.
func (p publication) storePipeline(def *pipeline.Pipeline, version models.Version) (api.AppliedPipeline, error) {
	options := p.release.options
	row, err := p.tx.Rows.Pipeline(p.project.Name, def.Name)
	if errors.Is(err, models.ErrNotFound) {
		row = &models.Pipeline{Project: p.project.Name, Name: def.Name}
	} else if err != nil {
		return api.AppliedPipeline{}, err
	}
	if options.Draft {
		return p.storeDraft(row, version)
	}
	result, err := p.changeOf(row, version)
	if err == nil && !p.release.inPlace() {
		result.Online, err = p.s.onlineChange(p.tx, row, def, p.release.edited == nil && !p.release.keepsSettings)
	}
	if err != nil || options.DryRun {
		return result, err
	}
	endsRollback := row.RolledBack && !p.release.rolledBack[def.Name]
	if endsRollback {
		row.RolledBack = false
		if err := models.Put(p.tx.Rows, row); err != nil {
			return result, err
		}
	}
	if result.Change == api.Unchanged {
		return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
	}
	version.Number = result.Version
	return result, p.s.addVersion(p.tx, row, def, version, p.settings)
}

// changeOf says what storing a version would do to a pipeline.
func (p publication) changeOf(row *models.Pipeline, next models.Version) (api.AppliedPipeline, error) {
	if row.Version == 0 || row.Deleted {
		last, err := p.tx.Rows.LastVersion(row.ID)
		return api.AppliedPipeline{Name: row.Name, Change: api.Created, Version: last + 1}, err
	}
	same, err := p.s.hasContent(p.tx, row.VersionID, next)
	if same {
		return api.AppliedPipeline{Name: row.Name, Change: api.Unchanged, Version: row.Version}, nil
	}
	return api.AppliedPipeline{Name: row.Name, Change: api.Updated, Version: row.Version + 1}, err
}

func sameContent(a, b models.Version) bool {
	return a.Definition == b.Definition && a.Source == b.Source && a.Files == b.Files && a.Root == b.Root
}

// keepOrPrune deals with a pipeline that the release does not have.
func (p publication) keepOrPrune(row *models.Pipeline) (api.AppliedPipeline, error) {
	options := p.release.options
	result := api.AppliedPipeline{Name: row.Name, Change: api.Kept, Version: row.Version}
	prune := options.Prune && row.Version > 0 // a mere draft was never among the files
	if prune {
		result.Change = api.Deleted
	}
	if options.DryRun {
		return result, nil
	}
	if !prune {
		return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
	}
	if err := p.s.markDeleted(p.tx, row); err != nil {
		return result, err
	}
	return result, models.Put(p.tx.Rows, row)
}

// insertVersion stores a version or a draft of a pipeline, whose row the caller saves.
func insertVersion(tx txn.Tx, row *models.Pipeline, v *models.Version) error {
	if row.ID == 0 {
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
	}
	v.ID, v.PipelineID = 0, row.ID
	if err := models.Put(tx.Rows, v); err != nil {
		return fmt.Errorf("store a version of pipeline %s: %w", row.Name, err)
	}
	row.Deleted = false
	row.Revision++
	return nil
}

// addVersion makes v the pipeline's newest version, and saves the row. Its draft stays.
func (s *Service) addVersion(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline, v models.Version, settings pipeline.Settings) error {
	v.Created = tx.Instant()
	if err := insertVersion(tx, row, &v); err != nil {
		return err
	}
	if err := s.keepDraftLevel(tx, row, v); err != nil {
		return err
	}
	row.Version, row.VersionID = v.Number, v.ID
	row.Description = def.Description
	if _, err := s.schedules.UpdateClock(tx, row, def, settings); err != nil {
		return err
	}
	if err := tx.Rows.SetLabels(row.ID, def.Labels); err != nil {
		return err
	}
	if err := s.catalog.PipelinePublished(tx, row, def); err != nil {
		return err
	}
	return models.Put(tx.Rows, row)
}

// markDeleted deletes a pipeline, but for its versions, its runs and a draft beside its newest version. The caller saves the row.
func (s *Service) markDeleted(tx txn.Tx, row *models.Pipeline) error {
	if row.Online {
		s.schedules.WakeAfterCommit(tx, row)
	}
	if row.Version == 0 {
		row.EndDraft()
	}
	row.Deleted = row.DraftID == 0
	if !row.Deleted {
		row.Unpublish()
	}
	row.Online, row.RolledBack = false, false
	row.Ticked = 0
	row.Revision++
	return s.catalog.PipelineDeleted(tx, row)
}
