package cli

import (
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
)

func (a *app) secrets() *cobra.Command {
	list := a.remote(
		"list PROJECT",
		"List a project's secrets; their values cannot be read",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			secrets, err := api.Collect[api.Secret](ctx, c, api.Path("projects", args[0], "secrets"), nil, 0)
			return showList(
				a,
				secrets,
				err,
				"SECRET|SET|BY",
				func(s api.Secret) []string { return []string{s.Name, clock(&s.UpdatedAt), s.UpdatedBy} },
			)
		},
	)
	set := a.remote(
		"set PROJECT/NAME",
		"Set a secret, typed at a prompt or piped in",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			path, err := objectPath("secrets", args[0])
			if err != nil {
				return err
			}
			value, err := a.readSecret("Value")
			if err != nil {
				return err
			}
			return put(ctx, c, path, api.Content{Value: value})
		},
	)
	remove := a.remote(
		"delete PROJECT/NAME",
		"Delete a secret that is not in use",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			path, err := objectPath("secrets", args[0])
			if err != nil {
				return err
			}
			return do(ctx, c, http.MethodDelete, path, nil)
		},
	)
	reseal := a.remote(
		"reseal",
		"Seal every secret with the server's first key, so that the others can be dropped",
		cobra.NoArgs,
		func(ctx context.Context, c *api.Client, _ []string) error {
			result, err := api.Call[api.Resealed](ctx, c, api.Post("/secrets/reseal", ""))
			if err != nil {
				return err
			}
			return show(a, result, func() { a.out.printf("Sealed %s anew.\n", phrase.Count(result.Values, "value")) })
		},
	)
	return family("secrets", "Manage secrets", list, set, remove, reseal)
}

func (a *app) shared() *cobra.Command {
	list := a.remote(
		"list [PROJECT]",
		"List the server's objects, or those granted to a project",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			path := "/shared"
			if len(args) == 1 {
				path = api.Path("projects", args[0], "shared")
			}
			objects, err := api.Collect[api.Shared](ctx, c, path, nil, 0)
			return showList(
				a,
				objects,
				err,
				"KIND|NAME|GRANTED TO",
				func(s api.Shared) []string { return []string{string(s.Kind), s.Name, strings.Join(s.Projects, ", ")} },
			)
		},
	)
	set := a.remote(
		"set KIND NAME [YAML]",
		"Create or replace one, written as in project.yaml; without YAML it is asked for",
		cobra.RangeArgs(2, 3),
		func(ctx context.Context, c *api.Client, args []string) (err error) {
			content := api.Content{Value: strings.Join(args[2:], "")}
			if len(args) == 2 && api.Kind(args[0]) != api.KindWorkerGroup {
				if content.Value, err = a.readSecret("Value"); err != nil {
					return err
				}
			}
			return put(ctx, c, api.Path("shared", args[0], args[1]), content)
		},
	)
	remove := a.remote(
		"delete KIND NAME",
		"Delete one that is not in use",
		cobra.ExactArgs(2),
		func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, http.MethodDelete, api.Path("shared", args[0], args[1]), nil)
		},
	)
	var project newProject
	grant := func(verb, method, short string) *cobra.Command {
		return a.remote(verb+" KIND NAME PROJECT", short, cobra.ExactArgs(3), func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, method, api.Path("shared", args[0], args[1], "grants", args[2]), project.query())
		})
	}
	command := family("shared", "Share connections, secrets, pools and the like among projects", list, set, remove,
		project.flag(grant("grant", http.MethodPut, "Let a project use one")),
		grant("revoke", http.MethodDelete, "Stop a project from using one, at once"))
	command.Long = command.Short + ".\n\nKIND is connection, secret, worker_group, environment, pool, calendar, schedule, alert_group or repository."
	return command
}
