package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Grant lets a project use a shared object or another project's pipelines or, if granted is false, stops it at once.
// The project need not exist yet, since one that uses them could not be published without the grant.
func (s *Service) Grant(ctx context.Context, project string, kind api.Kind, name string, granted bool) error {
	for _, text := range []string{project, name} {
		if err := pipeline.CheckName(text); err != nil {
			return api.Invalid("%v", err)
		}
	}
	change := s.revokeGrant
	if granted {
		change = addGrant
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if kind != api.KindProject {
			if err := checkIsShared(tx, projects.Object{Kind: kind, Name: name}); err != nil {
				return err
			}
		}
		if err := change(tx, models.Grant{Project: project, Kind: kind, Name: name}); err != nil {
			return err
		}
		return s.followGrants(tx, project)
	})
}

// addGrant stores a grant, unless the project has an object of that kind and name of its own.
func addGrant(tx txn.Tx, grant models.Grant) error {
	object := projects.Object{Kind: grant.Kind, Name: grant.Name}
	row, err := tx.Rows.Project(grant.Project)
	if errors.Is(err, models.ErrNotFound) {
		row = &models.Project{}
	} else if err != nil {
		return err
	}
	secret, err := tx.Rows.Secret(grant.Project, grant.Name)
	if err != nil {
		return err
	}
	if object.DefinedIn(row.Settings) || object.Kind == api.KindSecret && secret != nil {
		return api.Conflict("project %q has a %s of its own", grant.Project, object)
	}
	return models.Put(tx.Rows, &grant)
}

func (s *Service) revokeGrant(tx txn.Tx, grant models.Grant) error {
	if err := models.Delete(tx.Rows, grant); err != nil {
		return err
	}
	if grant.Kind != api.KindProject {
		return nil
	}
	return s.projects.RevokeWrites(tx, grant.Project, grant.Name)
}

// Grantees lists the projects that may use a project's pipelines, or only write its datasets.
func (s *Service) Grantees(ctx context.Context, project string) ([]string, error) {
	grants, err := s.db.Store.Read(ctx).Grants(models.Grant{Name: project})
	if err != nil {
		return nil, err
	}
	grants = slices.DeleteFunc(grants, func(grant models.Grant) bool { return !projects.GrantsWrites(grant) })
	return slices.Compact(projectsOf(grants)), nil
}

func projectsOf(grants []models.Grant) []string {
	return derive.Each(grants, func(g models.Grant) string { return g.Project })
}

// followGrants has the schedules and pools of some projects follow a change in what they are granted.
func (s *Service) followGrants(tx txn.Tx, names ...string) error {
	for _, project := range names {
		err := s.bumpRevision(tx, project)
		if api.Refused(err) { // the project has not been applied yet
			continue
		}
		if err != nil {
			return err
		}
		if err := s.updateSchedules(tx, project); err != nil {
			return err
		}
	}
	return s.runs.RefillPools(tx)
}

func (s *Service) updateSchedules(tx txn.Tx, project string) error {
	// The new revision may yet be undone, so the settings are read past their cache.
	row, err := s.projects.FindProject(tx, project)
	if err != nil {
		return err
	}
	settings, err := s.projects.WithGranted(tx, project, row.Settings)
	if err != nil {
		return err
	}
	pipelines, err := tx.Rows.Pipelines(models.PipelineFilter{Project: project})
	if err != nil {
		return err
	}
	for i := range pipelines {
		if err := s.schedules.FollowSettings(tx, &pipelines[i], settings); err != nil {
			return err
		}
	}
	return nil
}
