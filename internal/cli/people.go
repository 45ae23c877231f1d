package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
)

func (a *app) users() *cobra.Command {
	list := a.remote("list", "List users", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		users, err := api.Collect[api.User](ctx, c, "/users", nil, 0)
		return showList(a, users, err, "USER|ADMIN|PASSWORD|OIDC|DISABLED", func(u api.User) []string {
			return []string{u.Name, yes(u.Admin), yes(u.Password), yes(u.OIDC), yes(u.Disabled)}
		})
	})
	var change api.UserChange
	var password bool
	set := a.remote(
		"set USER",
		"Create or change a user",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) (err error) {
			if password {
				if change.Password, err = a.readSecret("Password"); err != nil {
					return err
				}
			}
			return put(ctx, c, api.Path("users", args[0]), change)
		},
	)
	optional := func(to **bool) func(string) error {
		return func(text string) error {
			value, err := strconv.ParseBool(text)
			*to = &value
			return err
		}
	}
	set.Flags().BoolVar(&password, "password", false, "ask for a password, or read it from standard input")
	set.Flags().BoolFunc("admin", "make the user an administrator; --admin=false undoes it", optional(&change.Admin))
	set.Flags().BoolFunc("disabled", "end the user's sessions, and refuse their tokens until --disabled=false", optional(&change.Disabled))
	own := a.remote(
		"password",
		"Change your own password; from a pipe, give the current and the new on a line each",
		cobra.NoArgs,
		func(ctx context.Context, c *api.Client, _ []string) error {
			typed, err := a.readSecret("Current password")
			current, next, piped := strings.Cut(typed, "\n")
			if err == nil && !piped {
				next, err = a.readSecret("New password")
			}
			if err != nil {
				return err
			}
			return put(ctx, c, "/me/password", api.PasswordChange{Current: strings.TrimSuffix(current, "\r"), New: next})
		},
	)
	return family("users", "Manage users", list, set, own)
}

func yes(so bool) string {
	if so {
		return "yes"
	}
	return ""
}

func (a *app) projects() *cobra.Command {
	list := a.remote("list", "List the projects that you may view", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		projects, err := api.Collect[api.Project](ctx, c, "/projects", nil, 0)
		return showList(a, projects, err, "PROJECT|PROFILE|REVISION|TRUSTED", func(p api.Project) []string {
			return []string{p.Name, p.Profile, strconv.FormatInt(p.Revision, 10), cmp.Or(yes(p.Trusted), "no")}
		})
	})
	members := a.remote(
		"members PROJECT",
		"List who has a role",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			members, err := api.Collect[api.Member](ctx, c, api.Path("projects", args[0], "members"), nil, 0)
			return showList(a, members, err, "USER|ROLE", func(m api.Member) []string { return []string{m.User, string(m.Role)} })
		},
	)
	var other newProject
	role := a.remote(
		"role PROJECT USER viewer|operator|editor|owner|none",
		"Give a user a role, or take it away",
		cobra.ExactArgs(3),
		func(ctx context.Context, c *api.Client, args []string) error {
			path := api.Path("projects", args[0], "members", args[1])
			if args[2] == "none" {
				return do(ctx, c, http.MethodDelete, path, nil)
			}
			return do(ctx, c, http.MethodPut, path, derive.Overlay(other.query(), url.Values{"role": {args[2]}}))
		},
	)
	grants := a.remote(
		"grants PROJECT",
		"List the projects that may use its pipelines or write its datasets",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			others, err := api.Collect[string](ctx, c, api.Path("projects", args[0], "grants"), nil, 0)
			return showList(a, others, err, "PROJECT", func(name string) []string { return []string{name} })
		},
	)
	grant := func(verb, method, short string) *cobra.Command {
		return a.remote(verb+" PROJECT OTHER", short, cobra.ExactArgs(2), func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, method, api.Path("projects", args[0], "grants", args[1]), other.query())
		})
	}
	trust := func(verb, method, short string) *cobra.Command {
		return a.remote(verb+" PROJECT", short, cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, method, api.Path("projects", args[0], "trust"), nil)
		})
	}
	return family(
		"projects",
		"Manage who may do what in a project",
		list,
		members,
		other.flag(role),
		grants,
		trust("trust", http.MethodPut, "Let its editors use the built-in worker, unshared worker groups and TIDEWAY_SECRET_ variables"),
		trust("untrust", http.MethodDelete, "Take that trust back"),
		other.flag(grant("grant", http.MethodPut, "Let another project call and wait for its pipelines, and write its datasets")),
		grant("revoke", http.MethodDelete, "Undo a grant"),
	)
}

func (a *app) audit() *cobra.Command {
	var actor string
	var limit int
	command := a.remote(
		"audit [PROJECT]",
		"List who changed what, newest first",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			path := "/audit"
			if len(args) == 1 {
				path = api.Path("projects", args[0], "audit")
			}
			trail, err := collectIn[api.Audit](ctx, c, scope(args), path, url.Values{"actor": {actor}}, limit)
			return showList(a, trail, err, "WHEN|WHO|WHAT|ANSWER||", func(e api.Audit) []string {
				answer := strconv.Itoa(e.Status)
				if e.Failed {
					answer = "failed"
				}
				return []string{clock(&e.At), e.Actor, e.Action, answer, oneLine(strings.TrimPrefix(e.Target, api.Prefix)), oneLine(e.Detail)}
			})
		},
	)
	command.Flags().StringVar(&actor, "actor", "", "only what this user did")
	command.Flags().IntVar(&limit, "limit", 100, "at most this many; 0 for all")
	return command
}
