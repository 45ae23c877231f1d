package cli

import (
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
)

func (a *app) steering() (commands []*cobra.Command) {
	for _, s := range []struct{ use, short string }{
		{"pause ID", "Let running tasks finish, and start nothing new"},
		{"resume ID", "Carry on after a pause or a breakpoint"},
		{"step ID [TASK]", "Run one task of a paused run"},
		{"cancel ID", "End a run and its tasks"},
		{"retry ID", "Run an ended run's failures again, keeping what succeeded"},
		{"rerun ID [TASK]", "Run an ended run again, whole or from a task"},
		{"set ID NAME=VALUE...", "Change parameters for the tasks still to start"},
		{"break ID TASK", "Hold the run before a task"},
		{"unbreak ID TASK", "Clear a breakpoint"},
		{"skip ID TASK", "Pass over a task that has not started, or is only waiting"},
		{"approve ID TASK", "Approve an approval task"},
		{"reject ID TASK", "Reject an approval task"},
		{"force ID TASK", "Mark a failed task succeeded, and carry on from it"},
	} {
		commands = append(commands, a.steer(s.use, s.short))
	}
	return commands
}

func (a *app) steer(use, short string) *cobra.Command {
	words := strings.Fields(use)
	order := api.Command{Action: api.Action(words[0])}
	args := cobra.RangeArgs(len(words)-1-strings.Count(use, "["), len(words)-1)
	if order.Action == api.Set {
		args = cobra.MinimumNArgs(2)
	}
	var wait bool
	command := a.remote(use, short, args, func(ctx context.Context, c *api.Client, args []string) error {
		for _, arg := range args[1:] {
			if order.Action != api.Set {
				order.Task = arg
			} else if err := setParam(&order.Params, arg); err != nil {
				return invalid(err)
			}
		}
		run, err := c.Steer(ctx, args[0], order)
		return a.follow(ctx, c, run, err, wait)
	})
	flags := command.Flags()
	flags.StringVarP(&order.Comment, "comment", "m", "", "why; it is recorded on the run")
	flags.StringVar(&order.Key, "key", "", "an idempotency key: a command with the same key acts once")
	flags.BoolVar(&wait, "wait", false, "then wait for the run to end")
	if order.Action == api.Retry || order.Action == api.Rerun {
		flags.BoolVar(&order.Latest, "latest", false, "move the run to the newest version")
		flags.StringSliceVar(&order.Drop, "drop", nil, "forget the values that the run was given for these `parameters`")
		flags.FuncP("param", "p", "change a parameter, as `NAME=VALUE`", func(text string) error { return setParam(&order.Params, text) })
	}
	return command
}

// steerable adds a command for each verb to the family of backfills or repairs, which is named after their route.
func steerable[Thing any](
	a *app,
	family *cobra.Command,
	showThing func(ctx context.Context, c *api.Client, thing Thing, wait bool) error,
	verbs map[string]string,
) *cobra.Command {
	for verb, short := range verbs {
		wait := verb == "wait"
		command := a.remote(verb+" ID", short, cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) error {
			request := api.Post(api.Path(family.Name(), args[0], verb), "")
			if verb == "show" || verb == "wait" {
				request = api.Request{Method: http.MethodGet, Path: api.Path(family.Name(), args[0])}
			}
			thing, err := api.Call[Thing](ctx, c, request)
			if err != nil {
				return err
			}
			return showThing(ctx, c, thing, wait)
		})
		if !wait {
			command.Flags().BoolVar(&wait, "wait", false, "then wait for it to end")
		}
		family.AddCommand(command)
	}
	return family
}
