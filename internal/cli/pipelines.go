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

func (a *app) apply() *cobra.Command {
	var o api.ApplyOptions
	command := a.command(
		"apply PATH",
		"Publish a version of each changed pipeline, all or nothing",
		cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			p, err := readProject(args[0], "", o.Profile)
			if err != nil {
				return err
			}
			tree, err := a.published(p, o.Profile)
			if err != nil {
				return err
			}
			// The server has the last word on errors, since only it knows what the project is granted.
			var applied api.Applied
			c, err := a.client()
			o.Entry = p.entry
			if err == nil {
				applied, err = c.Apply(ctx, p.Name, tree, o)
			}
			if err != nil && !api.Refused(err) && p.diagnostics.HasErrors() {
				return api.InvalidFiles(p.diagnostics)
			} else if err != nil {
				return p.located(err)
			}
			p.locate(applied.Warnings)
			if len(applied.Warnings) > 0 {
				a.err.printf("%s\n", applied.Warnings.Error())
			}
			return show(a, applied, func() {
				var rows [][]string
				for _, result := range applied.Pipelines {
					rows = append(rows, []string{applied.Project + "/" + result.Name, strconv.Itoa(result.Version), changeOf(result)})
				}
				a.out.table("PIPELINE|VERSION|CHANGE", rows)
				a.showChanges(applied)
				a.showBreaks(applied.Breaks)
				if o.DryRun {
					a.err.printf("This was a dry run; nothing has changed.\n")
				}
			})
		},
	)
	flags := command.Flags()
	flags.StringVarP(&o.Message, "message", "m", "", "what changed, and why")
	flags.StringVar(&o.Profile, "profile", "", "one of the project's profiles (default the one that it was last applied with)")
	flags.BoolVar(&o.NoProfile, "no-profile", false, "apply it with no profile, whichever it had")
	flags.BoolVar(&o.Draft, "draft", false, "save drafts instead of publishing")
	flags.BoolVar(&o.DryRun, "dry-run", false, "show what would change, and change nothing")
	flags.BoolVar(&o.Strict, "strict", false, "refuse SQL that cannot run, and a change that would break a column or a table downstream")
	flags.BoolVar(&o.Prune, "prune", false, "delete the project's pipelines that are not among the files")
	flags.StringVar(&o.IfMatch, "if-match", "", "refuse unless the project is still at this `revision`")
	a.serverFlags(command)
	return command
}

func (a *app) showChanges(applied api.Applied) {
	if len(applied.Changes) > 0 {
		a.out.printf("\n")
		a.out.table("KIND|NAME|CHANGE", derive.Each(applied.Changes, func(c api.ChangedPart) []string {
			return []string{string(c.Kind), c.Name, string(c.Change)}
		}))
	}
	if applied.Profile != "" {
		a.err.printf("The profile is %s.\n", applied.Profile)
	}
}

func (a *app) pipelines() *cobra.Command {
	var label string
	list := a.remote(
		"list [PROJECT]",
		"List pipelines",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			pipelines, err := collectIn[api.Pipeline](ctx, c, scope(args), "/pipelines", url.Values{"label": {label}}, 0)
			return a.showPipelines(pipelines, err)
		},
	)
	list.Flags().StringVar(&label, "label", "", "only those with this label")
	return family("pipelines", "Look at the pipelines on a server", list)
}

func (a *app) showPipelines(pipelines []api.Pipeline, err error) error {
	return showList(a, pipelines, err, "PIPELINE|VERSION|SCHEDULE|NEXT|", func(p api.Pipeline) []string {
		starts, next := p.Cron, clock(p.NextFire)
		if len(p.OnUpdate) > 0 {
			starts = strings.TrimPrefix(starts+"; on update of "+oneLine(strings.Join(p.OnUpdate, ", ")), "; ")
			next = cmp.Or(next, "online")
		}
		if starts != "" && !p.Online {
			next = "offline"
		}
		if p.Draft {
			p.Warnings = append(p.Warnings, "it has a draft by "+p.DraftBy)
		}
		return []string{p.Project + "/" + p.Name, strconv.Itoa(p.Version), starts, next, oneLine(strings.Join(p.Warnings, "; "))}
	})
}

// changeOf says what an apply did to a pipeline.
func changeOf(result api.AppliedPipeline) string {
	switch {
	case result.Online == nil:
		return string(result.Change)
	case *result.Online:
		return string(result.Change) + ", and put online"
	}
	return string(result.Change) + ", and put offline"
}

func (a *app) showPipeline(p api.Pipeline, err error) error {
	if err != nil {
		return err
	}
	return show(a, p, func() {
		state := "offline"
		if p.Online && p.NextFire != nil {
			state = "online, and next runs at " + p.NextFire.Format("2006-01-02 15:04:05 -07:00")
		} else if p.Online && len(p.OnUpdate) > 0 {
			state = "online, and starts on an update of " + oneLine(strings.Join(p.OnUpdate, ", "))
		} else if p.Online {
			state = "online, with no tick to come"
		}
		a.out.printf("%s/%s is at version %d. It is %s.\n", p.Project, p.Name, p.Version, state)
		a.warn(p.Warnings)
	})
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.err.printf("warning: %s\n", warning)
	}
}

func (a *app) online(online bool) *cobra.Command {
	verb, short := "online", "Let a pipeline, or all of a project's, start on its schedule or on data"
	if !online {
		verb, short = "offline", "Keep a pipeline, or all of a project's, from starting by itself"
	}
	return a.remote(verb+" PROJECT[/PIPELINE]", short, cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) error {
		// With a slash it is a pipeline, so that an empty variable in a script cannot mean the whole project.
		if args[0] != "" && !strings.Contains(args[0], "/") {
			list, err := api.Call[api.List[api.Pipeline]](ctx, c, api.Post(api.Path("projects", args[0], verb), ""))
			return a.showPipelines(list.Items, err)
		}
		name, err := parseName(args[0])
		if err != nil {
			return err
		}
		return a.showPipeline(api.Call[api.Pipeline](ctx, c, api.Post(name.Path(verb), "")))
	})
}

func (a *app) delete() *cobra.Command {
	return a.onPipeline(
		"delete",
		"Delete a pipeline, and keep its runs",
		func(ctx context.Context, c *api.Client, name api.Name, _ []string) error {
			err := do(ctx, c, http.MethodDelete, name.Path(), nil)
			if err == nil {
				a.err.printf("Deleted %s. Its runs are kept.\n", name)
				if left, err := api.Get[api.Pipeline](ctx, c, name.Path(), nil); err == nil {
					a.err.printf("So is the draft by %s; end it with `tideway discard %s`.\n", left.DraftBy, name)
				}
			}
			return err
		},
	)
}
