package projects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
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

// Project describes a project.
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

// FindProject gives a project's row, and refuses a name that no project has.
func (s *Service) FindProject(tx txn.Tx, name string) (*models.Project, error) {
	row, err := tx.Rows.Project(name)
	if errors.Is(err, models.ErrNotFound) {
		return nil, UnknownProject(name)
	}
	return row, err
}

// UnknownProject is the refusal of a name that no project has.
func UnknownProject(name string) error {
	return api.NotFound("unknown project %q; check its name, or make it in the web UI or with `tideway apply PATH`", name)
}

// FindPipeline finds a pipeline that has not been deleted.
func (s *Service) FindPipeline(tx txn.Tx, project, name string) (*models.Pipeline, error) {
	row, err := tx.Rows.Pipeline(project, name)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return nil, fmt.Errorf("look up pipeline %s/%s: %w", project, name, err)
	}
	if err == nil && !row.Deleted {
		return row, nil
	}
	if _, err := s.FindProject(tx, project); err != nil {
		return nil, err
	}
	others, err := tx.Rows.Pipelines(models.PipelineFilter{Project: project})
	if err != nil {
		return nil, err
	}
	names := derive.Each(others, func(p models.Pipeline) string { return p.Name })
	hint := cmp.Or(pipeline.Suggest(name, names), "; the web UI and `tideway pipelines list` show those that it has")
	return nil, api.NotFound("project %q has no pipeline %q%s", project, name, hint)
}

// CheckSpelling refuses the name of a project that does not exist, if it is nearly that of one which does.
// Any other name passes, since a project may need a role, a token or a grant for its first publish.
// One that is said to be new is refused only if it could never be published.
func (s *Service) CheckSpelling(ctx context.Context, name string, isNew bool) error {
	rows := s.db.Store.Read(ctx)
	all, err := rows.Projects()
	if err != nil {
		return err
	}
	names := derive.Each(all, func(p models.Project) string { return p.Name })
	if slices.Contains(names, name) {
		return nil
	}
	if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
		return api.Invalid("there is no project %q, and it differs only by case from %q; use that one", name, names[i])
	}
	hint := pipeline.Suggest(name, names)
	if hint == "" || isNew {
		return nil
	}
	members, err := rows.Members(models.Member{Project: name})
	if err != nil || len(members) > 0 {
		return err
	}
	return api.Invalid("there is no project %q%s If it is yet to be published, say so, as with --new-project", name, hint)
}
