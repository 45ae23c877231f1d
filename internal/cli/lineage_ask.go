package cli

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func (a *app) walk(direction lineage.Direction, short string) *cobra.Command {
	var q api.GraphQuery
	var format string
	command := a.remote(
		string(direction)+" DATASET[.COLUMN]",
		short,
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			draw := lineage.Drawings[format]
			a.json = a.json || format == "json"
			if draw == nil && !a.json {
				return api.Invalid("--format can be tree, json, dot or mermaid")
			}
			g, err := api.Get[lineage.Graph](ctx, c, "/lineage/"+string(direction), url.Values{
				"dataset": args, "column": {q.Column}, "depth": {strconv.Itoa(q.Depth)}, "as_of": {q.AsOf}, "debug": {strconv.FormatBool(q.Debug)},
			})
			if err != nil {
				return err
			}
			return show(a, g, func() {
				a.out.printf("%s", draw(g))
				if g.Cut {
					a.err.printf("There is more beyond depth %d.\n", q.Depth)
				}
				showGaps(a.err, g.Unknown)
			})
		},
	)
	flags := command.Flags()
	flags.StringVar(&q.Column, "column", "", "follow one column")
	flags.IntVar(&q.Depth, "depth", 0, "how many levels (default all)")
	flags.StringVar(&q.AsOf, "as-of", "", "read the graph as it was on this `date`, or at this instant")
	flags.BoolVar(&q.Debug, "debug", false, "ask the graph of debug runs")
	flags.StringVar(&format, "format", "tree", "tree, json, dot or mermaid")
	return command
}

func showGaps(to *screen, gaps []lineage.Gap) {
	if len(gaps) > 0 {
		to.printf("This may be incomplete, as some lineage is unknown:\n")
	}
	for _, gap := range gaps {
		to.printf("  %s: %s\n", oneLine(gap.Job.Phrase()), oneLine(strings.Join(gap.Reasons, "; ")))
	}
}

func (a *app) why() *cobra.Command {
	var date string
	command := a.remote(
		"why DATASET",
		"Give the first cause of a dataset's trouble",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			return a.showExplanation(api.Get[lineage.Explanation](ctx, c, "/lineage/why", url.Values{"dataset": args, "date": {date}}))
		},
	)
	command.Flags().StringVar(&date, "date", "", "the run `date` (default the latest that was tried upstream)")
	return command
}

func (a *app) whyTask() *cobra.Command {
	return a.remote(
		"why ID [TASK]",
		"Give the first cause of a task's failure or wait",
		cobra.RangeArgs(1, 2),
		func(ctx context.Context, c *api.Client, args []string) error {
			return a.showExplanation(api.Get[lineage.Explanation](ctx, c, api.Path("runs", args[0], "why"), url.Values{"task": args[1:]}))
		},
	)
}

func (a *app) showExplanation(x lineage.Explanation, err error) error {
	if err != nil {
		return err
	}
	return show(a, x, func() {
		a.out.printf("%s\n", oneLine(x.Sentence))
		if len(x.Path) > 1 {
			a.out.printf("%s\n", a.out.paint(faint, "  "+oneLine(strings.Join(x.Path, " -> "))))
		}
		for _, other := range x.Others {
			a.out.printf("Also: %s\n", oneLine(other.Sentence))
		}
		showGaps(a.out, x.Unknown)
	})
}

func (a *app) missing() *cobra.Command {
	var strict bool
	command := a.remote(
		"missing [PROJECT[/PIPELINE]]",
		"Find tasks that read a table with nothing to order them after its writer",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			name := scope(args)
			found, err := api.Get[api.Dependencies](
				ctx,
				c,
				"/lineage/missing",
				url.Values{"project": {name.Project}, "pipeline": {name.Pipeline}},
			)
			if err != nil {
				return err
			}
			err = show(a, found, func() {
				for _, m := range found.Missing {
					verb := "writes"
					if m.Checks {
						verb = "checks"
					}
					a.out.printf("Task %s of %s reads %s, which %s %s, and nothing orders them. In %s:\n",
						m.Reader.Task, m.Reader.Path(), labels(m.Datasets), m.Writer.Phrase(), verb, oneLine(m.File))
					a.out.printf("  give task %s:  %s\n", m.Reader.Task, m.Needs)
				}
				if len(found.Missing) == 0 {
					a.out.printf("No dependency is missing.\n")
				}
				showGaps(a.out, found.Unknown)
			})
			if err == nil && strict && len(found.Missing) > 0 {
				return exit(exitFailed)
			}
			return err
		},
	)
	command.Flags().BoolVar(&strict, "strict", false, "exit with 1 if any is missing")
	return command
}

func labels(datasets []lineage.Dataset) string {
	return oneLine(strings.Join(derive.Each(datasets, lineage.Dataset.Label), ", "))
}

// showBreaks warns of what an apply breaks downstream.
func (a *app) showBreaks(found api.Breaks) {
	for _, b := range found.Breaks {
		a.out.printf("\n%s %s\n", a.out.paint(yellow, "warning:"), b)
	}
	showGaps(a.err, found.Unknown)
}
