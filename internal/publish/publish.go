package publish

import (
	"errors"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// publication is a release on its way into the database, inside one write.
type publication struct {
	s       *Service
	tx      txn.Tx
	release release
	// project and existing are the rows as the write found them. The project's row is new if it has no revision.
	project  *models.Project
	existing []models.Pipeline
	// settings are all that the project may use once it is published: its own, and those granted to it.
	settings pipeline.Settings
}

// publish checks a release against the database and stores it, unless it is a dry run. It fills in what it changed.
func (s *Service) publish(tx txn.Tx, r release, applied *api.Applied) error {
	p, err := s.newPublication(tx, r)
	if err != nil {
		return err
	}
	own, writtenPools := p.withResizedPools()
	if p.release.keepsSettings {
		own = p.project.Settings
	}
	p.settings, err = s.projects.WithGranted(tx, p.project.Name, own)
	if err != nil {
		return err
	}
	if err := p.checkTwins(); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return err
	}
	if err := p.fireDueTicks(); err != nil {
		return err
	}
	if !p.release.keepsSettings && p.project.Revision > 0 {
		applied.Changes, err = p.changedSettings(own)
		if err != nil {
			return err
		}
	}
	projectChanged, err := p.updateSettings(own, writtenPools)
	if err != nil {
		return err
	}
	applied.Pipelines, err = p.storePipelines()
	if err != nil {
		return err
	}
	isChanged := func(result api.AppliedPipeline) bool {
		return result.Change != api.Unchanged && result.Change != api.Kept || result.Online != nil
	}
	changed := projectChanged || len(applied.Changes) > 0 || slices.ContainsFunc(applied.Pipelines, isChanged)
	if changed && !r.options.DryRun {
		if err := p.saveProject(); err != nil {
			return err
		}
		if err := p.followOnline(applied.Pipelines); err != nil {
			return err
		}
	}
	applied.Revision = p.project.Revision
	return nil
}

// newPublication reads a release's project. It refuses if the project is not at the revision that the release, or its caller, expects.
func (s *Service) newPublication(tx txn.Tx, r release) (publication, error) {
	name := r.loaded.Name
	project, err := tx.Rows.Project(name)
	if errors.Is(err, models.ErrNotFound) {
		project = &models.Project{Name: name}
		r.keepsSettings = false
	} else if err != nil {
		return publication{}, err
	}
	if err := txn.CheckETag(r.options.IfMatch, "project "+name, project.Revision); err != nil {
		return publication{}, err
	}
	if !r.inPlace() && r.base.project.Revision != project.Revision {
		return publication{}, errProjectChanged
	}
	existing, err := tx.Rows.Pipelines(models.PipelineFilter{Project: name})
	if err != nil {
		return publication{}, err
	}
	return publication{s: s, tx: tx, release: r, project: project, existing: existing}, nil
}

// fireDueTicks serves the ticks that are due under the old schedules, which a change would otherwise lose.
func (p publication) fireDueTicks() error {
	if p.release.options.DryRun {
		return nil
	}
	for i := range p.existing {
		row := &p.existing[i]
		if row.NextTick == 0 || row.NextTick > p.tx.Instant() {
			continue
		}
		if err := p.s.schedules.FireDueTicks(p.tx, row); err != nil {
			return err
		}
		p.s.schedules.WakeAfterCommit(p.tx, row)
		if err := models.Put(p.tx.Rows, row); err != nil {
			return err
		}
	}
	return nil
}

// saveProject stores the project's row at its next revision, and wakes whatever waits on the project.
func (p publication) saveProject() error {
	if err := p.s.projects.NoteChange(p.tx, p.release.caller, p.project.Name); err != nil {
		return err
	}
	p.project.Revision++
	if err := models.Put(p.tx.Rows, p.project); err != nil {
		return err
	}
	p.s.runs.TopicChanged(p.tx, runs.ProjectTopic(p.project.Name))
	return p.s.runs.RefillPools(p.tx)
}

// bumpRevision counts a change made outside a release as a change to the project.
func (s *Service) bumpRevision(tx txn.Tx, project string) error {
	row, err := s.projects.FindProject(tx, project)
	if err != nil {
		return err
	}
	row.Revision++
	s.runs.TopicChanged(tx, runs.ProjectTopic(project))
	return models.Put(tx.Rows, row)
}
