package cli

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
)

func (a *app) connections() *cobra.Command {
	var profile string
	test := a.command(
		"test {PATH [NAME...] | PROJECT/NAME}",
		"Try the connections of a project on disk, or one on a server",
		cobra.MinimumNArgs(1),
		func(ctx context.Context, args []string) error {
			var results []api.ConnectionTest
			var err error
			if _, missing := os.Stat(args[0]); missing != nil && len(args) == 1 {
				results, err = a.testOnServer(ctx, args[0])
			} else {
				results, err = testOnDisk(ctx, args[0], profile, args[1:])
			}
			err = showList(a, results, err, "CONNECTION|RESULT", func(result api.ConnectionTest) []string {
				if result.Error != "" {
					return []string{result.Name, "failed: " + oneLine(result.Error)}
				}
				return []string{result.Name, "ok: " + oneLine(result.Answer)}
			})
			if err == nil && slices.ContainsFunc(results, func(result api.ConnectionTest) bool { return result.Error != "" }) {
				return exit(exitFailed)
			}
			return err
		},
	)
	test.Flags().StringVar(&profile, "profile", "", "one of the project's profiles")
	a.serverFlags(test)
	return family("connections", "Try connections", test)
}

func (a *app) testOnServer(ctx context.Context, name string) ([]api.ConnectionTest, error) {
	path, err := objectPath("connections", name)
	if err != nil {
		return nil, api.Invalid("%q is neither a project's folder nor of the form PROJECT/NAME", name)
	}
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	result, err := api.Call[api.ConnectionTest](ctx, c, api.Post(path+"/test", ""))
	return []api.ConnectionTest{result}, err
}

func testOnDisk(ctx context.Context, path, profile string, names []string) (results []api.ConnectionTest, err error) {
	p, err := readProject(path, "", profile)
	if err != nil {
		return nil, err
	} else if p.Project == nil || len(p.Settings.Connections) == 0 && p.diagnostics.HasErrors() {
		return nil, api.InvalidFiles(p.diagnostics)
	}
	source := activities.Source(func(subject api.Subject, name string) (found api.Found, err error) {
		found.Connection, found.Calendar = p.Settings.Connections[name], p.Settings.Calendars[name]
		secret, set := projects.SecretFromEnvironment(name)
		found.Secret = secret
		if subject == api.SubjectSecret && !set {
			err = api.NotFound("secret %q is not set; set the variable %s", name, projects.SecretVariable(name))
		}
		return found, err
	})
	known := derive.Keys(p.Settings.Connections)
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, api.Invalid("project %q has no connection %q%s", p.Name, name, pipeline.Suggest(name, known))
		}
		results = append(results, tasks.Registry().TestConnection(ctx, name, p.Settings.Params, source, p.root))
	}
	return results, nil
}
