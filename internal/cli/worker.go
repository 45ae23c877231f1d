package cli

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/worker"
)

func (a *app) worker() *cobra.Command {
	o := worker.Options{PruneInterval: 10 * time.Minute}
	var logs logFlags
	command := a.remote("worker", "Run tasks for a server", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) (err error) {
		o.Groups = slices.Compact(slices.Sorted(slices.Values(o.Groups)))
		if o.Slots < 1 || len(o.Groups) == 0 {
			return api.Invalid("a worker needs at least one group and one slot")
		}
		for _, group := range o.Groups {
			if err := pipeline.CheckName(group); err != nil {
				return invalid(err)
			}
		}
		if o.Dir == "" {
			if o.Dir, err = dataDir(""); err != nil {
				return err
			}
			o.Dir += "-worker"
		}
		if o.Logger, err = logs.logger(a.err); err != nil {
			return err
		}
		err = instance.Work(ctx, c, o)
		if api.StatusOf(err) == http.StatusUnauthorized {
			return errors.New(
				"a worker needs a valid token in TIDEWAY_TOKEN; an administrator makes one with `tideway tokens create NAME --group GROUP`",
			)
		}
		return err
	})
	flags := command.Flags()
	flags.StringSliceVar(&o.Groups, "group", []string{api.DefaultGroup}, "the `groups` to run tasks of")
	flags.IntVar(&o.Slots, "slots", 16, "how many tasks of each group it runs at once")
	flags.StringVar(&o.Dir, "data", "", "its own lasting `folder` (default ~/.tideway-worker)")
	processFlags(flags, &o.Grace, &o.MaxLog)
	logs.add(flags)
	fromEnvironment(command)
	return command
}

func (a *app) workers() *cobra.Command {
	list := a.remote("list", "List workers", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		workers, err := api.Collect[api.Worker](ctx, c, "/workers", nil, 0)
		return showList(a, workers, err, "ID|HOST|GROUPS|SLOTS|RUNNING|LAST CONTACT|", func(w api.Worker) []string {
			note := ""
			if !w.Live {
				note = "out of contact"
			} else if w.Draining {
				note = "draining"
			}
			return []string{
				w.ID,
				oneLine(w.Name),
				oneLine(strings.Join(w.Groups, ",")),
				strconv.Itoa(w.Slots),
				strconv.Itoa(w.Running),
				clock(&w.LastContact),
				note,
			}
		})
	})
	order := func(verb, short string) *cobra.Command {
		return a.remote(verb+" ID", short, cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, http.MethodPost, api.Path("workers", args[0], verb), nil)
		})
	}
	return family(
		"workers",
		"Look at workers, and drain them",
		list,
		order("drain", "Have a worker finish its tasks, and take no more"),
		order("resume", "Undo a drain"),
	)
}
