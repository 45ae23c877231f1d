package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
)

// completeArguments lets a shell complete, from the server, the arguments that each command's usage names.
func (a *app) completeArguments(command *cobra.Command) {
	for _, member := range command.Commands() {
		a.completeArguments(member)
	}
	if command.Flags().Lookup("server") == nil {
		return
	}
	usage := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.Use))[1:]
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(usage) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		word := usage[len(args)]
		if word == "PATH" || word == "FILE" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
		defer cancel()
		var choices []string
		if c, err := a.client(); err == nil {
			choices = candidates(ctx, c, command.Parent().Name(), word, args)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// candidates gives nothing on an error, which a shell has no place to show.
func candidates(ctx context.Context, c *api.Client, family, word string, args []string) []string {
	const latest = 50
	switch {
	case word == "PROJECT":
		return listed(ctx, c, "/projects", 0, func(p api.Project) string { return p.Name })
	case word == "PROJECT/PIPELINE":
		return listed(ctx, c, "/pipelines", 0, func(p api.Pipeline) string { return p.Project + "/" + p.Name })
	case word == "ID" && family == "runs":
		return listed(ctx, c, "/runs", latest, func(r api.Run) string {
			return cobra.CompletionWithDesc(r.ID, r.Project+"/"+r.Pipeline+" "+r.Date+" "+string(r.State))
		})
	case word == "ID" && family == "backfills":
		return listed(
			ctx,
			c,
			"/backfills",
			latest,
			func(b api.Backfill) string { return cobra.CompletionWithDesc(b.ID, b.Project+"/"+b.Pipeline) },
		)
	case word == "TASK":
		run, _ := c.Progress(ctx, args[0], 0)
		return derive.Each(run.Tasks, func(t api.Task) string { return cobra.CompletionWithDesc(t.Name, string(t.State)) })
	}
	return nil
}

func listed[Item any](ctx context.Context, c *api.Client, path string, limit int, describe func(Item) string) []string {
	items, _ := api.Collect[Item](ctx, c, path, nil, limit)
	return derive.Each(items, describe)
}
