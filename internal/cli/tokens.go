package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
)

func (a *app) tokens() *cobra.Command {
	var request api.TokenRequest
	var life time.Duration
	var project newProject
	var create *cobra.Command
	create = a.remote(
		"create NAME",
		"Make a token, and print it once",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			request.Name = args[0]
			if life > 0 {
				request.ExpiresAt = new(time.Now().Add(life))
			} else if create.Flags().Changed("expires") {
				return api.Invalid("--expires must be more than 0, such as 365d")
			}
			token, err := api.Send[api.Token](ctx, c, api.Request{Method: http.MethodPost, Path: "/tokens", Query: project.query()}, request)
			if err != nil {
				return err
			}
			return show(a, token, func() { a.out.printf("%s\n", token.Secret) })
		},
	)
	flags := project.flag(create).Flags()
	flags.StringVar(&request.User, "user", "", "whose it is (default yours)")
	flags.StringVar(&request.Project, "project", "", "limit it to this project")
	flags.StringVar((*string)(&request.Role), "role", "", "limit it to this role")
	flags.StringSliceVar(&request.Groups, "group", nil, "make it a worker's token, for these `groups`")
	durationVar(flags, &life, "expires", 0, "how long it lasts (default 90d; a worker's, for ever)")
	list := a.remote(
		"list",
		"List your tokens and sessions; for an administrator, everyone's",
		cobra.NoArgs,
		func(ctx context.Context, c *api.Client, _ []string) error {
			tokens, err := api.Collect[api.Token](ctx, c, "/tokens", nil, 0)
			return showList(a, tokens, err, "ID|KIND|USER|LIMITED TO|EXPIRES|NAME", func(t api.Token) []string {
				limits := strings.TrimSpace(t.Project + " " + string(t.Role) + strings.Join(t.Groups, ","))
				return []string{t.ID, string(t.Kind), t.User, limits, cmp.Or(clock(t.ExpiresAt), "never"), oneLine(t.Name)}
			})
		},
	)
	revoke := a.remote("revoke ID", "End a token at once", cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) error {
		return do(ctx, c, http.MethodDelete, api.Path("tokens", args[0]), nil)
	})
	return family("tokens", "Manage tokens", create, list, revoke)
}

// newProject says that a project which does not exist is not a mistyped one.
type newProject bool

func (n *newProject) flag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar((*bool)(n), "new-project", false, "the project is yet to be published, though its name is nearly another's")
	return command
}

func (n *newProject) query() url.Values {
	if !*n {
		return nil
	}
	return url.Values{"new_project": {"true"}}
}
