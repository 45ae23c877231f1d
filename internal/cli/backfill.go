package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) backfill() *cobra.Command {
	var request api.BackfillRequest
	var launch launchFlags
	var dates []string
	var wait, preview bool
	command := a.onPipeline(
		"backfill",
		"Run a pipeline for past dates",
		func(ctx context.Context, c *api.Client, name api.Name, _ []string) (err error) {
			if len(dates) == 0 && (request.First.IsZero() || request.Last.IsZero()) {
				return api.Invalid("give the first and the last date (--first, --last), or a list of dates (--dates)")
			}
			if request.Dates, err = parseDates(dates); err != nil {
				return err
			}
			request.Launch = launch.Launch
			if !preview {
				backfill, err := api.Send[api.Backfill](ctx, c, api.Post(name.Path("backfills"), ""), request)
				a.warn(backfill.Warnings)
				if err != nil {
					return err
				}
				return a.showBackfill(ctx, c, backfill, wait)
			}
			plan, err := api.Send[api.BackfillPlan](ctx, c, api.Post(name.Path("backfills", "preview"), ""), request)
			if err != nil {
				return err
			}
			a.warn(plan.Warnings)
			return show(a, plan, func() {
				_ = showTicks(a, plan.Ticks, nil) // only JSON can fail
				for _, next := range plan.Downstream {
					a.out.printf("Then %s/%s: %s\n", next.Project, next.Pipeline, phrase.Count(len(next.Ticks), "run"))
				}
				a.out.printf("%s; %d left out as already succeeded\n", phrase.Count(plan.Count, "run"), plan.Skipped)
			})
		},
	)
	flags := command.Flags()
	launch.add(flags)
	flags.Func("first", "the first `date`", func(text string) error { return request.First.UnmarshalText([]byte(text)) })
	flags.Func("last", "the last `date`", func(text string) error { return request.Last.UnmarshalText([]byte(text)) })
	flags.StringSliceVar(&dates, "dates", nil, "a list of dates, instead of a range")
	flags.IntVar(&request.Parallel, "parallel", 1, "how many runs at a time")
	flags.BoolVar(&request.NewestFirst, "newest-first", false, "start with the latest date")
	flags.BoolVar(&request.SkipSucceeded, "skip-succeeded", false, "leave out the dates that already succeeded")
	flags.BoolVar(&request.Downstream, "downstream", false, "also run, in order, the pipelines that read or wait for this one")
	flags.BoolVar(&preview, "preview", false, "list the runs that it would make, and start none")
	flags.BoolVar(&wait, "wait", false, "wait for it to end")
	return command
}

func (a *app) backfills() *cobra.Command {
	list := a.remote(
		"list [PROJECT[/PIPELINE]]",
		"List backfills, newest first",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			backfills, err := collectIn[api.Backfill](ctx, c, scope(args), "/backfills", nil, 100)
			return showList(a, backfills, err, "ID|PIPELINE|STATE|STARTED|RUNS", func(b api.Backfill) []string {
				return []string{b.ID, b.Project + "/" + b.Pipeline, a.out.state(b.State), clock(&b.CreatedAt), backfillProgress(b)}
			})
		},
	)
	return steerable(a, family("backfills", "Look at backfills, and steer them", list), a.showBackfill, map[string]string{
		"show": "Show a backfill's progress", "wait": "Wait for a backfill to end",
		"pause": "Start no more of its runs", "resume": "Carry on after a pause",
		"cancel": "End it and its runs", "retry": "Retry its failed runs, and start those that it never reached",
	})
}

func backfillProgress(b api.Backfill) string {
	if len(b.Runs) == 0 {
		return phrase.Count(b.Total, "run")
	}
	return fmt.Sprintf("%s: %s", phrase.Count(b.Total, "run"), tally(b.Runs))
}

// showBackfill shows a backfill, at once or when it has ended.
func (a *app) showBackfill(ctx context.Context, c *api.Client, b api.Backfill, wait bool) error {
	path, shown := api.Path("backfills", b.ID), ""
	for wait && b.EndedAt == nil {
		if progress := backfillProgress(b); progress != shown {
			shown = progress
			a.err.printf("%s\n", progress)
		}
		var err error
		b, err = retryWhileAway(ctx, a, func() (api.Backfill, error) {
			return api.Get[api.Backfill](ctx, c, path, api.Wait(time.Second))
		})
		if err != nil {
			return err
		}
	}
	err := show(a, b, func() {
		a.out.printf("Backfill %s of %s/%s %s; %s\n", b.ID, b.Project, b.Pipeline, a.out.state(b.State), backfillProgress(b))
		if len(b.Downstream) > 0 {
			a.out.printf("Downstream: %s\n", strings.Join(b.Downstream, ", "))
		}
		if b.Error != "" {
			a.out.printf("%s; see tideway runs list --backfill %s\n", oneLine(b.Error), b.ID)
		}
	})
	if err == nil && wait && b.State != pipeline.Succeeded {
		return exit(exitFailed)
	}
	return err
}
