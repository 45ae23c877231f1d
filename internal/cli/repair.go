package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) repair() *cobra.Command {
	var request api.RepairRequest
	var yes, wait, preview bool
	command := a.remote(
		"repair DATASET[.COLUMN]",
		"Rerun the tasks, in any pipeline, that consumed bad data",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			request.Dataset = args[0]
			plan, err := api.Send[api.RepairPlan](ctx, c, api.Post("/repairs/preview", ""), request)
			if err != nil {
				return err
			}
			if preview || len(plan.Steps) == 0 {
				return show(a, plan, func() { printPlan(a.out, plan) })
			}
			if !a.json {
				printPlan(a.out, plan)
			} else if !yes {
				printPlan(a.err, plan)
			}
			if !yes && !a.confirm(ctx, "Rerun these tasks?") {
				return errors.New("nothing was rerun; answer y, or give --yes")
			}
			request.Digest = plan.Digest
			repair, err := api.Send[api.Repair](ctx, c, api.Post("/repairs", ""), request)
			if err != nil {
				return err
			}
			return a.showRepair(ctx, c, repair, wait)
		},
	)
	flags := command.Flags()
	flags.StringVar(&request.Date, "date", "", "the run `date` whose data was bad")
	flags.StringVar(&request.First, "first", "", "the first `date` of a range")
	flags.StringVar(&request.Last, "last", "", "the last `date` of a range")
	flags.StringVar(&request.Column, "column", "", "only what consumed this column")
	flags.BoolVar(&request.Rebuild, "rebuild", false, "begin with the tasks that write the dataset, even if they succeeded")
	flags.StringSliceVar(&request.Include, "include", nil, "held tasks to run too, as TASK or PROJECT/PIPELINE:TASK")
	flags.BoolVar(&preview, "preview", false, "show the plan, and start nothing")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&wait, "wait", false, "wait for it to end")
	return command
}

func printPlan(to *screen, plan api.RepairPlan) {
	var rows [][]string
	for i, step := range plan.Steps {
		after := strings.Trim(fmt.Sprint(step.After), "[]")
		for _, t := range step.Tasks {
			rows = append(rows, []string{strconv.Itoa(i + 1), after, step.Date, step.Project + "/" + step.Pipeline, t.Name, oneLine(t.Reason)})
		}
	}
	if len(rows) == 0 {
		to.printf("Nothing that consumed %s is to be rerun.\n", oneLine(plan.Target.Label()))
	} else {
		to.table("STEP|AFTER|DATE|PIPELINE|TASK|WHY", rows)
	}
	for _, nameable := range []bool{true, false} {
		title := map[bool]string{true: "Held back, unless named with --include:", false: "Not rerun:"}[nameable]
		for _, held := range plan.Held {
			if held.Nameable == nameable {
				if title != "" {
					to.printf("\n%s\n", title)
				}
				title = ""
				to.printf("  %s: %s\n", oneLine(held.Job.String()), held.Reason)
			}
		}
	}
	showGaps(to, plan.Unknown)
}

func (a *app) repairs() *cobra.Command {
	list := a.remote("list", "List repairs, newest first", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		repairs, err := api.Collect[api.Repair](ctx, c, "/repairs", nil, 100)
		return showList(a, repairs, err, "ID|OF|FIRST|LAST|STATE|STARTED", func(r api.Repair) []string {
			return []string{r.ID, oneLine(r.Target.Label()), r.First, r.Last, a.out.state(r.State), clock(&r.CreatedAt)}
		})
	})
	return steerable(a, family("repairs", "Look at repairs, and steer them", list), a.showRepair, map[string]string{
		"show": "Show a repair's steps", "wait": "Wait for a repair to end",
		"pause": "Start no more of its steps", "resume": "Carry on after a pause, a failure or a cancel",
		"cancel": "End it and the reruns under way",
	})
}

// showRepair shows a repair, at once or when it has ended.
func (a *app) showRepair(ctx context.Context, c *api.Client, r api.Repair, wait bool) error {
	path := api.Path("repairs", r.ID)
	for wait && r.EndedAt == nil {
		var err error
		r, err = retryWhileAway(ctx, a, func() (api.Repair, error) { return api.Get[api.Repair](ctx, c, path, api.Wait(30*time.Second)) })
		if err != nil {
			return err
		}
	}
	err := show(a, r, func() {
		a.out.printf("\nRepair %s of %s: %s\n", r.ID, oneLine(r.Target.Label()), a.out.state(r.State))
		var rows [][]string
		for i, step := range r.Steps {
			rows = append(
				rows,
				[]string{
					strconv.Itoa(i + 1),
					step.Date,
					step.Project + "/" + step.Pipeline,
					step.Run,
					a.out.state(step.State),
					oneLine(step.Error),
				},
			)
		}
		a.out.table("STEP|DATE|PIPELINE|RUN|STATE|", rows)
		if r.State == pipeline.Failed {
			a.out.printf("%s; after a fix, carry on with: tideway repairs resume %s\n", r.Error, r.ID)
		}
	})
	if err == nil && wait && r.State != pipeline.Succeeded {
		return exit(exitFailed)
	}
	return err
}
