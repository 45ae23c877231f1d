package projects

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// TestConnection signs in to one of a project's connections, from the server.
func (s *Service) TestConnection(ctx context.Context, project, name string) (api.ConnectionTest, error) {
	tx := s.db.Read(ctx)
	settings, err := s.Settings(tx, project)
	if err != nil {
		return api.ConnectionTest{}, err
	} else if _, ok := settings.Connections[name]; !ok {
		return api.ConnectionTest{}, api.NotFound(
			"project %q has no connection %q%s",
			project,
			name,
			pipeline.Suggest(name, derive.Keys(settings.Connections)),
		)
	}
	// Drivers sign in with what they find on the machine, such as PGPASSWORD, ~/.pgpass or an SSH key.
	if err := s.CheckTrust(tx, project, "the server to test a connection"); err != nil {
		return api.ConnectionTest{}, err
	}
	return s.taskTypes.TestConnection(ctx, name, settings.Params, s.Source(tx, project), ""), nil
}
