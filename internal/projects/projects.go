package projects

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Projects lists by name the projects that the caller may view.
func (s *Service) Projects(ctx context.Context) ([]api.Project, error) {
	tx := s.db.Read(ctx)
	rows, err := tx.Rows.Projects()
	if err != nil {
		return nil, err
	}
	var projects []api.Project
	for _, row := range rows {
		if !auth.CallerOf(ctx).May(row.Name, api.Viewer) {
			continue
		}
		project, err := s.describeProject(tx, &row)
		if err != nil {
			return nil, err
		}
		projects = append(projects, project)
	}
	return projects, nil
}

// Project finds a project.
func (s *Service) Project(ctx context.Context, name string) (api.Project, error) {
	tx := s.db.Read(ctx)
	row, err := s.FindProject(tx, name)
	if err != nil {
		return api.Project{}, err
	}
	return s.describeProject(tx, row)
}

func (s *Service) describeProject(tx txn.Tx, row *models.Project) (api.Project, error) {
	trusted, err := s.Trusted(tx, row.Name)
	return api.Project{Name: row.Name, Profile: row.Profile, Revision: row.Revision, Trusted: trusted}, err
}
