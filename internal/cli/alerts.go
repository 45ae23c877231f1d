package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
)

func (a *app) alerts() *cobra.Command {
	var f api.AlertFilter
	list := a.remote(
		"list [PROJECT]",
		"List alerts, and how their delivery went",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			alerts, err := collectIn[api.Alert](ctx, c, scope(args), "/alerts", url.Values{"run": {f.Run}, "state": {f.State}}, 100)
			return showList(a, alerts, err, "RAISED|CHANNEL|DELIVERY|TRIES|TITLE|", func(t api.Alert) []string {
				return []string{
					clock(&t.Message.At),
					t.Channel,
					a.out.state(t.State),
					strconv.Itoa(t.Tries),
					oneLine(t.Message.Title),
					oneLine(t.Error),
				}
			})
		},
	)
	list.Flags().StringVar(&f.Run, "run", "", "only those of this run")
	list.Flags().StringVar(&f.State, "state", "", "only those that are pending, running, succeeded or failed")
	test := a.remote(
		"test PROJECT/GROUP",
		"Send a test message to each channel of an alert group",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			path, err := objectPath("alert-groups", args[0])
			if err != nil {
				return err
			}
			results, err := api.Call[api.List[api.ChannelTest]](ctx, c, api.Post(path+"/test", ""))
			err = showList(a, results.Items, err, "CHANNEL|RESULT", func(t api.ChannelTest) []string {
				if t.Error != "" {
					return []string{t.Channel, fmt.Sprintf("%s: %s", a.out.paint(red, "failed"), oneLine(t.Error))}
				}
				return []string{t.Channel, a.out.paint(green, "delivered")}
			})
			if err == nil && slices.ContainsFunc(results.Items, func(t api.ChannelTest) bool { return t.Error != "" }) {
				return exit(exitFailed)
			}
			return err
		},
	)
	return family("alerts", "Look at alerts, and test a channel", list, test)
}
