package control

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

// Projects lists by name the projects that the caller may view.
func (s *Service) Projects(ctx context.Context) ([]api.Project, error) {
	d := s.read(ctx)
	rows, err := d.tx.Projects()
	if err != nil {
		return nil, err
	}
	var projects []api.Project
	for _, row := range rows {
		if !CallerOf(ctx).May(row.Name, api.Viewer) {
			continue
		}
		project, err := d.describeProject(&row)
		if err != nil {
			return nil, err
		}
		projects = append(projects, project)
	}
	return projects, nil
}

// Project finds a project.
func (s *Service) Project(ctx context.Context, name string) (api.Project, error) {
	d := s.read(ctx)
	row, err := d.project(name)
	if err != nil {
		return api.Project{}, err
	}
	return d.describeProject(row)
}

func (d desk) describeProject(row *models.Project) (api.Project, error) {
	trusted, err := d.trusted(row.Name)
	return api.Project{Name: row.Name, Profile: row.Profile, Revision: row.Revision, Trusted: trusted}, err
}
