package cli

import (
	"context"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) render() *cobra.Command {
	var at, zoneName string
	command := a.command(
		"render TEXT...",
		"Expand time expressions such as '$[yyyyMMdd-1]'",
		cobra.MinimumNArgs(1),
		func(_ context.Context, args []string) error {
			zone, err := calendar.LoadZone(zoneName)
			if err != nil {
				return invalid(err)
			}
			base, err := parseTime(at, zone)
			if err != nil {
				return err
			}
			if zoneName != "" { // otherwise the clock stays as it was typed
				base = base.In(zone)
			}
			scope := pipeline.NewScope(pipeline.Inputs{Date: calendar.DateOf(base), Time: base, Timezone: zoneName}, nil, nil)
			lines := make([]string, len(args))
			for i, text := range args {
				if lines[i], err = scope.Text(pipeline.Text(text)); err != nil {
					return invalid(err)
				}
			}
			return show(a, lines, func() {
				for _, line := range lines {
					a.out.printf("%s\n", line)
				}
			})
		},
	)
	command.Flags().StringVar(&at, "time", "", "the instant to expand from (default now)")
	command.Flags().StringVar(&zoneName, "timezone", "", "the zone of its dates (default the time's own offset, or UTC)")
	return command
}

func (a *app) schedule() *cobra.Command {
	missed := a.onPipeline(
		"missed",
		"List the ticks that started no run",
		func(ctx context.Context, c *api.Client, name api.Name, _ []string) error {
			ticks, err := api.Collect[api.MissedTicks](ctx, c, name.Path("missed-ticks"), nil, 100)
			return showList(a, ticks, err, "FIRST|LAST|TICKS|REASON", func(m api.MissedTicks) []string {
				return []string{clock(&m.First), clock(&m.Last), strconv.Itoa(m.Count), oneLine(m.Reason)}
			})
		},
	)
	return family("schedule", "Look at when a pipeline runs", a.preview(), missed)
}

func (a *app) preview() *cobra.Command {
	const most = 10_000
	var after, profile string
	var n int
	fromFile := func(args []string) (api.Ticks, error) {
		_, chosen, clock, err := a.loadPipeline(args, profile)
		if err != nil {
			return api.Ticks{}, err
		} else if clock.Schedule == nil {
			return api.Ticks{}, api.Invalid("pipeline %q has no schedule", chosen.Name)
		}
		from, err := parseTime(after, clock.Zone)
		return api.Ticks{Items: clock.Schedule.Preview(from, n), Notes: clock.Spec.Cron.Notes()}, err
	}
	fromServer := func(ctx context.Context, c *api.Client, name api.Name) (api.Ticks, error) {
		zone, err := zoneOf(ctx, c, name)
		if err != nil {
			return api.Ticks{}, err
		}
		from, err := parseTime(after, zone)
		if err != nil {
			return api.Ticks{}, err
		}
		return api.Get[api.Ticks](ctx, c, name.Path("ticks"), url.Values{"after": {from.Format(time.RFC3339)}, "count": {strconv.Itoa(n)}})
	}
	command := a.command(
		"preview FILE | PATH NAME | PROJECT/PIPELINE",
		"List the next fire times",
		cobra.RangeArgs(1, 2),
		func(ctx context.Context, args []string) (err error) {
			if n < 1 || n > most {
				return api.Invalid("--count must be from 1 to %d", most)
			}
			var ticks api.Ticks
			_, statErr := os.Stat(args[0])
			name, nameErr := parseName(args[0])
			if c, clientErr := a.client(); statErr != nil && nameErr == nil && clientErr == nil && !pipeline.IsPipelineFile(args[0]) {
				ticks, err = fromServer(ctx, c, name)
			} else {
				ticks, err = fromFile(args)
			}
			if err := showTicks(a, ticks.Items, err); err != nil {
				return err
			}
			to := a.out
			if a.json {
				to = a.err
			}
			for _, note := range ticks.Notes {
				to.printf("%s\n", note)
			}
			return nil
		},
	)
	command.Flags().StringVar(&after, "after", "", "list the times later than this (default now)")
	command.Flags().IntVar(&n, "count", 10, "how many to list")
	command.Flags().StringVar(&profile, "profile", "", "one of the project's profiles")
	a.serverFlags(command)
	return command
}

func showTicks(a *app, ticks []calendar.Tick, err error) error {
	return showList(a, ticks, err, "TIME||DATE", func(tick calendar.Tick) []string {
		return []string{tick.Time.Format(time.RFC3339), tick.Time.Format("Mon"), tick.Date.String()}
	})
}
