package cli

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func (a *app) stale() *cobra.Command {
	var strict bool
	run := func(ctx context.Context, c *api.Client, args []string) error {
		stale, err := api.Collect[api.WrongData](ctx, c, "/lineage/stale", url.Values{"project": args}, 0)
		if err != nil {
			return err
		}
		err = show(a, append([]api.WrongData{}, stale...), func() {
			printWrong(a.out, stale)
			if len(stale) == 0 {
				a.out.printf("Nothing is stale.\n")
			}
		})
		if err == nil && strict && len(stale) > 0 {
			return exit(exitFailed)
		}
		return err
	}
	command := a.remote("stale [PROJECT]", "List the tables that were made from wrong or outdated rows", cobra.MaximumNArgs(1), run)
	command.Flags().BoolVar(&strict, "strict", false, "exit with 1 if any is stale")
	return command
}

func printWrong(to *screen, list []api.WrongData) {
	for _, wrong := range list {
		to.printf("%s  %s\n  %s\n", to.paint(bold, oneLine(wrong.Label())), dateRuns(wrong.Dates), oneLine(lineage.Sentence(wrong.Cause)))
		if wrong.Mend != "" {
			to.printf("  To mend it, %s.\n", oneLine(wrong.Mend))
		}
	}
}

// dateRuns lists dates that are in order, with those that follow each other as "first to last".
func dateRuns(dates []string) string {
	var runs []string
	for start, i := 0, 0; i < len(dates); i++ {
		day, err := calendar.ParseDate(dates[i])
		if err == nil && i+1 < len(dates) && dates[i+1] == day.AddDays(1).String() {
			continue
		}
		runs = append(runs, dates[start])
		if i > start {
			runs[len(runs)-1] += " to " + dates[i]
		}
		start = i + 1
	}
	return strings.Join(runs, ", ")
}

func (a *app) accept() *cobra.Command {
	var dates api.Dates
	var mended bool
	run := func(ctx context.Context, c *api.Client, args []string) error {
		query := url.Values{
			"dataset": args,
			"date":    {dates.Date},
			"first":   {dates.First},
			"last":    {dates.Last},
			"mended":  {strconv.FormatBool(mended)},
		}
		accepted, err := api.Call[api.Accepted](ctx, c, api.Request{Method: http.MethodPost, Path: "/lineage/accept", Query: query})
		if err != nil {
			return err
		}
		return show(a, accepted, func() {
			if len(accepted.Dates) == 0 {
				a.out.printf("%s is not stale, rejected or missing for those dates.\n", oneLine(accepted.Label()))
				return
			}
			a.out.printf("Accepted %s for %s.\n", oneLine(accepted.Label()), dateRuns(accepted.Dates))
			if !mended {
				a.out.printf("If you changed its rows by hand, add --mended, so that whatever read them before is stale.\n")
			}
		})
	}
	command := a.remote("accept DATASET", "Say that a table's stale, rejected or missing rows will do", cobra.ExactArgs(1), run)
	addDateFlags(command, &dates, "the run `date` whose rows will do")
	command.Flags().BoolVar(&mended, "mended", false, "the rows were changed by hand, so whatever read them before is stale")
	return command
}

func addDateFlags(command *cobra.Command, dates *api.Dates, usage string) {
	flags := command.Flags()
	flags.StringVar(&dates.Date, "date", "", usage)
	flags.StringVar(&dates.First, "first", "", "the first `date` of a range")
	flags.StringVar(&dates.Last, "last", "", "the last `date` of a range")
}
