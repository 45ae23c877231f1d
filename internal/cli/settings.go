package cli

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/phrase"
)

func (a *app) pools() *cobra.Command {
	showPools := func(pools []api.Pool) {
		for _, pool := range pools {
			a.out.printf(
				"%s: %d of %s held, %d waiting\n",
				a.out.paint(bold, pool.Name),
				len(pool.Holders),
				phrase.Count(pool.Size, "slot"),
				len(pool.Waiting),
			)
			var rows [][]string
			for i, t := range slices.Concat(pool.Holders, pool.Waiting) {
				role := "holds"
				if i >= len(pool.Holders) {
					role = "waits"
				}
				rows = append(rows, []string{"", role, api.Ref{Task: t.Task, Item: t.Item}.Label(), "run " + t.Run, "since " + clock(&t.Since)})
			}
			for _, line := range align(rows) {
				a.out.printf("%s\n", line)
			}
		}
	}
	list := a.remote(
		"list PROJECT",
		"Show who holds each pool, and who waits",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			pools, err := api.Collect[api.Pool](ctx, c, api.Path("projects", args[0], "pools"), nil, 0)
			if err != nil {
				return err
			}
			return show(a, pools, func() { showPools(pools) })
		},
	)
	resize := a.remote(
		"resize PROJECT/POOL SLOTS",
		"Change a pool's size, until the project is next applied",
		cobra.ExactArgs(2),
		func(ctx context.Context, c *api.Client, args []string) error {
			path, err := objectPath("pools", args[0])
			if err != nil {
				return err
			}
			size, err := strconv.Atoi(args[1])
			if err != nil {
				return api.Invalid("%q is not a number of slots", args[1])
			}
			pool, err := api.Send[api.Pool](ctx, c, api.Request{Method: http.MethodPut, Path: path}, api.Resize{Size: size})
			if err != nil {
				return err
			}
			return show(a, pool, func() { showPools([]api.Pool{pool}) })
		},
	)
	return family("pools", "Look at pools, and resize them", list, resize)
}

func (a *app) dates() *cobra.Command {
	list := a.remote(
		"list PROJECT",
		"Show where each business date stands",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			dates, err := api.Collect[api.BusinessDate](ctx, c, api.Path("projects", args[0], "business-dates"), nil, 0)
			return showList(a, dates, err, "NAME|DATE|CALENDAR|MOVED|BY", func(d api.BusinessDate) []string {
				return []string{d.Name, d.Date, d.Calendar, clock(d.MovedAt), d.MovedBy}
			})
		},
	)
	set := a.remote(
		"set PROJECT/NAME DATE",
		"Move a business date",
		cobra.ExactArgs(2),
		func(ctx context.Context, c *api.Client, args []string) error {
			path, err := objectPath("business-dates", args[0])
			if err != nil {
				return err
			}
			to, err := calendar.ParseDate(args[1])
			if err != nil {
				return invalid(err)
			}
			date, err := api.Send[api.BusinessDate](ctx, c, api.Request{Method: http.MethodPut, Path: path}, api.SetDate{Date: to})
			if err != nil {
				return err
			}
			return show(a, date, func() { a.out.printf("%s is now %s\n", date.Name, date.Date) })
		},
	)
	return family("dates", "Look at business dates, and set them", list, set)
}
