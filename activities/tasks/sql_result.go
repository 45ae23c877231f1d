package tasks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// shownRows is how much of a result goes into a log, or with a failed check.
const shownRows = 5

// debugRows is how much of a result a debug run keeps, to be shown as a table.
const debugRows = 100

var errResultTooLarge = fmt.Errorf(
	"the last query's result is larger than the limit of %d KiB for outputs; select less, or leave the rows in a table",
	pipeline.MaxOutputBytes>>10,
)

func number(n int64) pipeline.Value { return pipeline.NumberValue(strconv.FormatInt(n, 10)) }

// queryOutputs gives a result's first row by column label, or all of each column.
// Without rows the outputs are null, or empty lists.
func queryOutputs(result database.Result, collect bool) (pipeline.Values, error) {
	if result.More && (collect || len(result.Rows) == 0) {
		return nil, errResultTooLarge
	}
	outputs := pipeline.Values{}
	for i, label := range result.Columns {
		if _, repeated := outputs[label]; repeated {
			outputs[label] = pipeline.Withheld("several columns of the query have that name; give each its own with AS")
			continue
		}
		outputs[label] = pipeline.Value{}
		if collect {
			column := make([]pipeline.Value, len(result.Rows))
			for n, row := range result.Rows {
				column[n] = row[i]
			}
			outputs[label] = pipeline.ListValue(column)
		} else if len(result.Rows) > 0 {
			outputs[label] = result.Rows[0][i]
		}
	}
	if !activities.OutputsFit(outputs) {
		return nil, errResultTooLarge
	}
	return outputs, nil
}

func logResult(a *activities.Attempt, result database.Result, took time.Duration) {
	var lines []string
	if len(a.Spec.Task.SecretOutputs) == 0 && len(result.Rows) > 0 {
		table := tableOf(result)
		for _, row := range append([][]string{table.Columns}, table.Rows[:min(len(table.Rows), shownRows)]...) {
			lines = append(lines, a.Excerpt(strings.Join(row, " | "), 200))
		}
	}
	summary := "done"
	if result.Counted {
		summary = phrase.Count(result.Count, "row")
	}
	a.Logf("  %s", strings.Join(append(lines, summary+" in "+took.Round(time.Millisecond).String()), "\n  "))
}

// showResult leaves the start of a query's rows with the server, in a debug run.
func showResult(a *activities.Attempt, result database.Result) error {
	if !a.Spec.Debug || result.Columns == nil || len(a.Spec.Task.SecretOutputs) > 0 {
		return nil
	}
	const width = 200
	shown := api.QueryResult{Count: result.Count}
	shown.Columns = derive.Each(result.Columns, func(label string) string { return a.Excerpt(label, width) })
	for _, row := range result.Rows[:min(len(result.Rows), debugRows)] {
		shown.Rows = append(shown.Rows, derive.Each(row, func(value pipeline.Value) api.QueryCell {
			if value.IsNull() {
				return api.QueryCell{Null: true}
			}
			return api.QueryCell{Text: a.Excerpt(value.String(), width)}
		}))
	}
	text, err := json.Marshal(shown)
	if err != nil {
		return err
	}
	return a.Remember(api.MemoResult, string(text))
}

func tableOf(result database.Result) *alert.Table {
	table := &alert.Table{Columns: result.Columns, Rows: make([][]string, len(result.Rows)), Truncated: result.More}
	for n, row := range result.Rows {
		for _, value := range row {
			table.Rows[n] = append(table.Rows[n], value.String())
		}
	}
	return table
}

// mailResult has the server mail a result, once the attempt's outcome is stored.
func mailResult(a *activities.Attempt, to []string, subject string, result database.Result) {
	in := a.Spec.Inputs
	a.Notices = append(a.Notices, api.Notice{
		To: to, Table: tableOf(result), Text: "The query gave " + phrase.Count(result.Count, "row") + ".",
		Title: cmp.Or(subject, fmt.Sprintf("%s of %s/%s for %s", a.Ref.Label(), in.Project, in.Pipeline, in.Date)),
	})
}
