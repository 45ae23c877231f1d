package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/ranges"
)

func (a *app) lineage() *cobra.Command {
	return family(
		"lineage",
		"Trace where data comes from and goes, and why it is missing",
		a.lineageOfSQL(),
		a.walk(
			lineage.Upstream,
			"Show what a table or a column is made from",
		),
		a.walk(lineage.Downstream, "Show what is made from a table or a column"),
		a.why(),
		a.stale(),
		a.accept(),
		a.missing(),
		a.listDatasets(),
		a.showDataset(),
		a.setOwner(),
		a.schemaChanges(),
		a.ingest(),
	)
}

func (a *app) lineageOfSQL() *cobra.Command {
	var dialectName, schemaFile string
	var withRanges bool
	command := a.command(
		"sql FILE...",
		"Show the tables and columns that SQL files read and write",
		cobra.MinimumNArgs(1),
		func(_ context.Context, files []string) error {
			dialect, err := sqlparse.ParseDialect(dialectName)
			if err != nil {
				return invalid(err)
			}
			catalog, err := readCatalog(schemaFile)
			if err != nil {
				return invalid(err)
			}
			for _, file := range files {
				script, err := readText(file)
				if err != nil {
					return invalid(err)
				}
				report := sqlReport{Report: sqlparse.Analyze(string(script), dialect, catalog).Report(file)}
				if withRanges {
					report.Ranges = ranges.Report(string(script), dialect, catalog)
				}
				if err := a.showReport(report); err != nil {
					return err
				}
			}
			return nil
		},
	)
	command.Flags().StringVar(&dialectName, "dialect", "ansi", "such as postgres, mysql, sqlite, hive, sparksql, snowflake or bigquery")
	command.Flags().StringVar(&schemaFile, "schema", "", "a JSON `file` of {table: [columns]}, to expand * and place bare columns")
	command.Flags().BoolVar(&withRanges, "ranges", false, "also show the dates that are read and written, and the kind of each write")
	return command
}

func readCatalog(file string) (sqlparse.Catalog, error) {
	if file == "" {
		return nil, nil
	}
	data, err := readText(file)
	if err != nil {
		return nil, err
	}
	var tables map[string][]string
	if err := json.Unmarshal(data, &tables); err != nil {
		return nil, fmt.Errorf(`%s must be JSON such as {"orders": ["id", "amount"]}: %w`, file, err)
	}
	return sqlparse.CatalogOf(tables), nil
}

type sqlReport struct {
	sqlparse.Report
	Ranges []ranges.Use `json:"ranges,omitzero"`
}

func (a *app) showReport(report sqlReport) error {
	if a.json { // a line for each file, on a terminal too
		return json.NewEncoder(a.out).Encode(report)
	}
	a.out.printf(
		"%s\n  reads:  %s\n  writes: %s\n",
		a.out.paint(bold, report.File),
		oneLine(strings.Join(report.Inputs, ", ")),
		oneLine(strings.Join(report.Outputs, ", ")),
	)
	for _, file := range report.Files.Inputs {
		a.out.printf("  reads the file  %s\n", oneLine(file))
	}
	for _, file := range report.Files.Outputs {
		a.out.printf("  writes the file %s\n", oneLine(file))
	}
	var edges [][]string
	for _, edge := range report.Columns {
		edges = append(edges, []string{"", oneLine(edge[1]), "<-", oneLine(edge[0])})
	}
	var uses [][]string
	for _, use := range report.Ranges {
		uses = append(uses, []string{"", use.Kind, oneLine(use.Table), oneLine(use.Rows())})
	}
	for _, line := range append(align(edges), align(uses)...) {
		a.out.printf("%s\n", line)
	}
	for _, gap := range append(report.Unparsed, report.Opaque...) {
		a.err.printf("%s:%d:%d: warning: lineage unknown: %s\n", report.File, gap.Line, gap.Column, gap.Message)
	}
	return nil
}
