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
		"repair DATASET[.COLUMN] | repair --stale [PROJECT]",
		"Rerun the tasks, in any pipeline, that consumed bad data",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			if name := strings.Join(args, ""); request.Stale {
				request.Project = name
			} else {
				request.Dataset = name
			}
			plan, err := api.Send[api.RepairPlan](ctx, c, api.Post("/repairs/preview", ""), request)
			if err != nil {
				return err
			}
			if preview || len(plan.Steps)+len(plan.Wrong) == 0 {
				return show(a, plan, func() { printPlan(a.out, plan) })
			}
			if !a.json {
				printPlan(a.out, plan)
			} else if !yes {
				printPlan(a.err, plan)
			}
			question := "Rerun these tasks?"
			if len(plan.Steps) == 0 {
				question = "No task can be rerun. Mark these tables as stale?"
			}
			if !yes && !a.confirm(ctx, question) {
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
	addDateFlags(command, &request.Dates, "the run `date` whose data was bad")
	flags.BoolVar(&request.Stale, "stale", false, "repair all that is stale, or all in one project")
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
			rows = append(rows, []string{strconv.Itoa(i + 1), after, step.Date, stepPipeline(step), t.Name, oneLine(t.Reason)})
			for _, node := range t.Nodes {
				rows = append(rows, []string{"", "", "", "", "  " + oneLine(node), ""})
			}
		}
	}
	switch {
	case len(rows) > 0:
		to.table("STEP|AFTER|DATE|PIPELINE|TASK|WHY", rows)
	case len(plan.Held)+len(plan.Wrong)+len(plan.Notes) > 0:
	case plan.Target.Name == "":
		to.printf("Nothing is stale.\n")
	default:
		to.printf("No known task has read %s for those dates.\n", oneLine(plan.Target.Label()))
	}
	for _, nameable := range []bool{true, false} {
		title := map[bool]string{true: "Held back, unless named with --include:", false: "Not rerun:"}[nameable]
		for _, held := range plan.Held {
			if held.Nameable == nameable {
				if title != "" {
					to.printf("\n%s\n", title)
				}
				title = ""
				to.printf("  %s: %s\n", oneLine(held.Job.String()), oneLine(held.Reason))
			}
		}
	}
	if len(plan.Wrong) > 0 {
		to.printf("\nIt will leave these wrong:\n")
		printWrong(to, plan.Wrong)
	}
	for _, note := range plan.Notes {
		to.printf("\n%s\n", oneLine(note))
	}
	showGaps(to, plan.Unknown)
}

func stepPipeline(step api.RepairStep) string {
	if step.Series == "" {
		return step.Project + "/" + step.Pipeline
	}
	return fmt.Sprintf("%s/%s (%s)", step.Project, step.Pipeline, oneLine(step.Series))
}

func (a *app) repairs() *cobra.Command {
	list := a.remote("list", "List repairs, newest first", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		repairs, err := api.Collect[api.Repair](ctx, c, "/repairs", nil, 100)
		return showList(a, repairs, err, "ID|OF|FIRST|LAST|STATE|STARTED", func(r api.Repair) []string {
			return []string{r.ID, oneLine(r.Subject()), r.First, r.Last, a.out.state(r.State), clock(&r.CreatedAt)}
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
		a.out.printf("\nRepair %s of %s: %s\n", r.ID, oneLine(r.Subject()), a.out.state(r.State))
		var rows [][]string
		for i, step := range r.Steps {
			rows = append(
				rows,
				[]string{
					strconv.Itoa(i + 1),
					step.Date,
					stepPipeline(step),
					step.Run,
					a.out.state(step.State),
					oneLine(step.Error),
				},
			)
		}
		if len(rows) > 0 {
			a.out.table("STEP|DATE|PIPELINE|RUN|STATE|", rows)
		}
		if r.EndedAt != nil && len(r.Wrong) > 0 {
			a.out.printf("\nIt has left these wrong:\n")
			printWrong(a.out, r.Wrong)
		}
		if r.State == pipeline.Failed {
			a.out.printf("%s; after a fix, carry on with: tideway repairs resume %s\n", r.Error, r.ID)
		}
	})
	if err == nil && wait && r.State != pipeline.Succeeded {
		return exit(exitFailed)
	}
	return err
}
