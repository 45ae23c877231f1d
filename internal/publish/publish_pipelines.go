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
	result, err := p.changeOf(row, version)
	if err == nil && !options.Draft && !p.release.inPlace() {
		result.Online, err = p.s.onlineChange(p.tx, row, def, p.release.edited == nil && !p.release.keepsSettings)
	}
	if err != nil || options.DryRun {
		return result, err
	}
	endsRollback := row.RolledBack && !options.Draft && !p.release.rolledBack[def.Name]
	if endsRollback {
		row.RolledBack = false
		if err := models.Put(p.tx.Rows, row); err != nil {
			return result, err
		}
	}
	if result.Change == api.Unchanged {
		return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
	}
	if !options.Draft {
		version.Number = result.Version
	}
	if err := p.s.addVersion(p.tx, row, def, version, p.settings); err != nil {
		return result, err
	}
	if draft, ok := p.release.drafts[def.Name]; ok {
		return result, p.s.addVersion(p.tx, row, draft.def, draft.version, p.settings)
	}
	return result, nil
}

// changeOf says what storing a version would do to a pipeline.
func (p publication) changeOf(row *models.Pipeline, next models.Version) (api.AppliedPipeline, error) {
	result := api.AppliedPipeline{Name: row.Name, Change: api.Created, Version: row.Version + 1}
	if row.Version > 0 && !row.Deleted {
		current, err := p.s.projects.Definition(p.tx, row.VersionID)
		if err != nil {
			return result, err
		}
		result.Change = api.Updated
		if sameContent(current.Version, next) {
			result.Change, result.Version = api.Unchanged, row.Version
		}
	}
	// A draft that equals the newest version still replaces an earlier draft.
	if p.release.options.Draft && (result.Change != api.Unchanged || row.DraftID != 0) {
		result.Change, result.Version = api.Drafted, row.Version
	}
	return result, nil
}

func sameContent(a, b models.Version) bool {
	return a.Definition == b.Definition && a.Source == b.Source && a.Files == b.Files && a.Root == b.Root
}

// keepOrPrune deals with a pipeline that the release does not have.
func (p publication) keepOrPrune(row *models.Pipeline) (api.AppliedPipeline, error) {
	options := p.release.options
	result := api.AppliedPipeline{Name: row.Name, Change: api.Kept, Version: row.Version}
	if options.Prune {
		result.Change = api.Deleted
	}
	if options.DryRun {
		return result, nil
	}
	if !options.Prune {
		return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
	}
	if err := p.s.markDeleted(p.tx, row); err != nil {
		return result, err
	}
	return result, models.Put(p.tx.Rows, row)
}

// addVersion makes v the pipeline's newest version or, if it has no number, its draft. It saves the row.
func (s *Service) addVersion(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline, v models.Version, settings pipeline.Settings) error {
	if row.ID == 0 {
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
	}
	v.ID, v.PipelineID, v.Created = 0, row.ID, tx.Instant()
	if err := models.Put(tx.Rows, &v); err != nil {
		return fmt.Errorf("store a version of pipeline %s: %w", row.Name, err)
	}
	row.Deleted = false
	row.Revision++
	if v.Number == 0 {
		row.DraftID = v.ID
		return models.Put(tx.Rows, row)
	}
	row.Version, row.VersionID, row.DraftID = v.Number, v.ID, 0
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

// markDeleted deletes a pipeline, but for its versions and runs. The caller saves the row.
func (s *Service) markDeleted(tx txn.Tx, row *models.Pipeline) error {
	if row.Online {
		s.schedules.WakeAfterCommit(tx, row)
	}
	row.Deleted = true
	row.Online, row.RolledBack = false, false
	row.DraftID, row.Ticked = 0, 0
	row.Revision++
	return s.catalog.PipelineDeleted(tx, row)
}
