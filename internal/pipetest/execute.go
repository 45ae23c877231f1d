package pipetest

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// testProfile is the profile of every test that executes a task.
const testProfile = "test"

// withTestProfile loads a project again with the test profile, if it has one.
// It returns diagnostics only if there are errors.
func withTestProfile(tree fs.FS, project *pipeline.Project) (*pipeline.Project, pipeline.Diagnostics) {
	if _, ok := project.ProfileConnections[testProfile]; !ok {
		return project, nil
	}
	options := pipeline.LoadOptions{Kinds: tasks.Registry().Kinds(), Name: project.Name, Profile: testProfile, Tables: true}
	loaded, problems := pipeline.Load(tree, options)
	if problems.HasErrors() {
		return nil, problems
	}
	return loaded, nil
}

// testServer serves the tasks that a test executes.
type testServer struct {
	activities.Server
	// connections are those that the test profile defines. Any other may be production's.
	connections []string
	// tables is nil if the test has none.
	tables *tableStore
}

// Claim gives an executed task the real clock, which is the one that its timeout runs on.
func (h testServer) Claim(ctx context.Context, claim api.Claim) (api.Grant, error) {
	grant, err := h.Server.Claim(ctx, claim)
	if grant.Spec != nil {
		if h.tables != nil {
			h.tables.before(ctx, claim.Task)
		}
		grant.Spec.Started = time.Now()
	}
	return grant, err
}

func (h testServer) Lookup(ctx context.Context, ask api.Lookup) (api.Found, error) {
	if ask.Subject == api.SubjectConnection && !slices.Contains(h.connections, ask.Name) {
		return api.Found{}, api.Invalid(
			"a test executes tasks only on the connections of the test profile; define %q under profiles.test.connections in project.yaml",
			ask.Name,
		)
	}
	return h.Server.Lookup(ctx, ask)
}
