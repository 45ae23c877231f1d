package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
)

func (a *app) listDatasets() *cobra.Command {
	var debug bool
	command := a.remote(
		"list [TEXT]",
		"List datasets, with their last write and their quality",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			states, err := api.Collect[api.DatasetState](
				ctx,
				c,
				"/lineage/datasets",
				url.Values{"search": args, "debug": {strconv.FormatBool(debug)}},
				0,
			)
			return showList(a, states, err, "DATASET|WRITTEN|FOR|BY|RUN|QUALITY", func(d api.DatasetState) []string {
				if w := d.LastWrite; w != nil {
					return []string{oneLine(d.Label()), clock(&w.At), w.Date, oneLine(w.Job.String()), oneLine(w.Run), a.verdict(d.Quality)}
				}
				return []string{oneLine(d.Label()), "", "", "", "", a.verdict(d.Quality)}
			})
		},
	)
	command.Flags().BoolVar(&debug, "debug", false, "list those of debug runs")
	return command
}

func (a *app) verdict(quality []api.Quality) string {
	rules, broken := 0, 0
	for _, q := range quality {
		for _, check := range q.Results {
			rules++
			if !check.Passed {
				broken++
			}
		}
	}
	switch {
	case rules == 0:
		return ""
	case broken > 0:
		return a.out.paint(red, fmt.Sprintf("%d of %s broken", broken, phrase.Count(rules, "rule")))
	}
	return a.out.paint(green, phrase.Count(rules, "rule")+" passed")
}

func (a *app) showDataset() *cobra.Command {
	var debug bool
	command := a.remote(
		"show DATASET",
		"Show a dataset's state by date, its last write, quality, columns and latest uses",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			d, err := api.Get[api.DatasetState](ctx, c, "/lineage/dataset", url.Values{"dataset": args, "debug": {strconv.FormatBool(debug)}})
			if err != nil {
				return err
			}
			return show(a, d, func() { a.printDataset(d) })
		},
	)
	command.Flags().BoolVar(&debug, "debug", false, "as debug runs have used it")
	return command
}

func (a *app) setOwner() *cobra.Command {
	return a.remote(
		"owner DATASET PROJECT",
		"Hand a dataset to a project",
		cobra.ExactArgs(2),
		func(ctx context.Context, c *api.Client, args []string) error {
			return do(ctx, c, http.MethodPut, "/lineage/owner", url.Values{"dataset": {args[0]}, "project": {args[1]}})
		},
	)
}

func (a *app) printDataset(d api.DatasetState) {
	a.out.printf("%s\n", a.out.paint(bold, oneLine(d.String())))
	if d.Owner != "" {
		a.out.printf("Belongs to project %s\n", d.Owner)
	}
	if w := d.LastWrite; w != nil {
		a.out.printf("Last written at %s for %s, by %s in run %s\n", clock(&w.At), w.Date, oneLine(w.Job.Phrase()), oneLine(w.Run))
	} else {
		a.out.printf("No write of it is known\n")
	}
	var days, columns, checks, uses [][]string
	for _, day := range d.Dates {
		shade := map[api.DataState]colour{api.DataReady: green, api.DataBuilding: yellow}[day.State]
		days = append(days, []string{day.Date, a.out.paint(cmp.Or(shade, red), string(day.State)), oneLine(day.Detail)})
	}
	for _, f := range d.Columns {
		columns = append(columns, []string{oneLine(f.Name), oneLine(f.Type)})
	}
	for _, q := range d.Quality {
		for _, check := range q.Results {
			result := map[bool]string{true: a.out.paint(green, "passed"), false: a.out.paint(red, "broken")}[check.Passed]
			checks = append(checks, []string{oneLine(check.Name), result, q.Date, oneLine(q.Run), oneLine(check.Summary)})
		}
	}
	for _, u := range d.Uses {
		rows := ""
		if u.Rows != nil {
			rows = strconv.FormatInt(*u.Rows, 10)
		}
		uses = append(
			uses,
			[]string{
				clock(&u.At),
				string(u.Access),
				u.Date,
				oneLine(u.Job.String()),
				oneLine(u.Run),
				rows,
				oneLine(strings.Join(u.Partitions, ", ")),
			},
		)
	}
	section := func(header string, rows [][]string) {
		if len(rows) > 0 {
			a.out.printf("\n")
			a.out.table(header, rows)
		}
	}
	section("DATE|STATE|", days)
	section("COLUMN|TYPE", columns)
	section("RULE|RESULT|FOR|RUN|FINDING", checks)
	section("AT|USE|FOR|BY|RUN|ROWS|PARTITIONS", uses)
	if len(d.Changes) > 0 {
		a.out.printf("\n")
		a.printChanges(d.Changes)
	}
}

func (a *app) printChanges(changes []lineage.SchemaChange) {
	for _, change := range changes {
		a.out.printf("%s\n", lineage.Sentence(change.String()))
	}
}

func (a *app) schemaChanges() *cobra.Command {
	return a.remote(
		"changes [DATASET]",
		"List the latest changes of tables' columns",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			changes, err := api.Collect[lineage.SchemaChange](ctx, c, "/lineage/changes", url.Values{"dataset": args}, 100)
			if err != nil {
				return err
			}
			return show(a, changes, func() {
				a.printChanges(changes)
				if len(changes) == 0 {
					a.out.printf("No change has been noticed.\n")
				}
			})
		},
	)
}
