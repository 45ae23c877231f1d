package tasks

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// checkRule has exactly one kind of rule.
type checkRule struct {
	Name          string        `json:"name,omitempty" doc:"The output that takes its measured value. Default: its kind and columns, such as not_null_id."`
	MaxViolations pipeline.Text `json:"max_violations,omitempty" doc:"How many rows may break it, as a count or a percentage. Default: 0."`
	OnViolation   string        `json:"on_violation,omitempty" enum:"fail,alert" doc:"Whether breaking this rule fails the task or only alerts. Default: as its check says."`

	NotNull   []pipeline.Text    `json:"not_null,omitempty" doc:"Columns that must have a value."`
	NotEmpty  []pipeline.Text    `json:"not_empty,omitempty" doc:"Text columns that must be neither null nor blank."`
	Unique    []pipeline.Text    `json:"unique,omitempty" doc:"Columns whose values, together, must not repeat."`
	Allowed   *allowedRule       `json:"allowed,omitempty" doc:"A column's values must be among these."`
	Pattern   *patternRule       `json:"pattern,omitempty" doc:"A column's values must match a regular expression."`
	Length    *boundsRule        `json:"length,omitempty" doc:"A column's text must have this many characters."`
	Range     *boundsRule        `json:"range,omitempty" doc:"A column's values must lie between these."`
	Condition pipeline.SQLScript `json:"condition,omitempty" doc:"An SQL condition that must not be false for any row."`
	ExistsIn  *existsRule        `json:"exists_in,omitempty" doc:"Each row must have a match in another table."`
	SQL       pipeline.SQLScript `json:"sql,omitempty" doc:"A query that selects the offending rows."`

	RowCount  *bounds        `json:"row_count,omitempty" doc:"How many rows there must be."`
	Freshness *freshnessRule `json:"freshness,omitempty" doc:"How old the newest row may be at the run's time."`
	Metric    *metricRule    `json:"metric,omitempty" doc:"A query's number must lie between these."`
	Compare   *compareRule   `json:"compare,omitempty" doc:"Two queries must give the same result."`
	Change    *changeRule    `json:"change,omitempty" doc:"A number must stay near its average in earlier runs."`
}

type bounds struct {
	Min pipeline.Text `json:"min,omitempty" doc:"The least that is allowed."`
	Max pipeline.Text `json:"max,omitempty" doc:"The most that is allowed."`
}

type boundsRule struct {
	Column pipeline.Text `json:"column" required:"true" doc:"The column."`
	bounds
}

type allowedRule struct {
	Column pipeline.Text   `json:"column" required:"true" doc:"The column."`
	Values []pipeline.Text `json:"values" required:"true" doc:"The values that it may have."`
}

type patternRule struct {
	Column pipeline.Text `json:"column" required:"true" doc:"The column."`
	Regex  pipeline.Text `json:"regex" required:"true" doc:"In the database's own syntax. Anchor it with ^ and $ to match the whole value."`
}

type existsRule struct {
	Columns []pipeline.Text    `json:"columns" required:"true" doc:"The columns to look up."`
	Table   pipeline.Text      `json:"table" required:"true" doc:"The other table."`
	Keys    []pipeline.Text    `json:"keys,omitempty" doc:"Its columns. Default: the same names."`
	Where   pipeline.SQLScript `json:"where,omitempty" doc:"Which of its rows count."`
}

type freshnessRule struct {
	Column pipeline.Text     `json:"column" required:"true" doc:"A column of dates or times. Those without a zone are in the pipeline's."`
	Within pipeline.Duration `json:"within" required:"true" doc:"Such as 6h."`
}

type metricRule struct {
	Query pipeline.SQLScript `json:"query" required:"true" doc:"A query that gives one number."`
	bounds
}

type compareRule struct {
	Query      pipeline.SQLScript      `json:"query" required:"true" doc:"A query of a few rows, in a fixed order."`
	With       pipeline.SQLScript      `json:"with" required:"true" doc:"The query that it must agree with."`
	Connection pipeline.ConnectionName `json:"connection,omitempty" doc:"The second query's database. Default: the same."`
	Tolerance  pipeline.Text           `json:"tolerance,omitempty" doc:"How far numbers may differ, as an amount or a percentage. Default: 0."`
}

type changeRule struct {
	Max  pipeline.Text      `json:"max" required:"true" shorthand:"true" doc:"How far it may be from the average, as an amount or a percentage."`
	Of   pipeline.SQLScript `json:"of,omitempty" doc:"An aggregate, such as sum(amount). Default: count(*)."`
	Runs int                `json:"runs,omitempty" min:"1" doc:"How many earlier runs make the average. Default: 7."`
}

var thresholdForm = textFormat{regexp.MustCompile(`^[0-9]+(\.[0-9]+)? ?%?$`), "an amount such as 10, or a percentage such as 1%"}

func (r checkRule) check(c *pipeline.Checker, field string) {
	ofRows := count(r.NotNull != nil, r.NotEmpty != nil, r.Unique != nil, r.Allowed != nil, r.Pattern != nil, r.Length != nil,
		r.Range != nil, r.Condition != "", r.ExistsIn != nil, r.SQL != "")
	thresholdForm.check(c, field+".max_violations", r.MaxViolations)
	switch {
	case ofRows+count(r.RowCount != nil, r.Freshness != nil, r.Metric != nil, r.Compare != nil, r.Change != nil) != 1:
		c.Errorf(
			field,
			"a rule has exactly one of not_null, not_empty, unique, allowed, pattern, length, range, condition, exists_in, sql, row_count, freshness, metric, compare and change",
		)
	case ofRows == 0 && r.MaxViolations != "":
		c.Errorf(field+".max_violations", "max_violations is for a rule that single rows can break")
	case r.Length != nil:
		r.Length.check(c, field+".length", true)
	case r.Range != nil:
		r.Range.check(c, field+".range", false)
	case r.RowCount != nil:
		r.RowCount.check(c, field+".row_count", true)
	case r.Metric != nil:
		r.Metric.check(c, field+".metric", true)
	case r.ExistsIn != nil && len(r.ExistsIn.Keys) > 0 && len(r.ExistsIn.Keys) != len(r.ExistsIn.Columns):
		c.Errorf(field+".exists_in.keys", "there must be as many keys as columns")
	case r.Compare != nil:
		thresholdForm.check(c, field+".compare.tolerance", r.Compare.Tolerance)
		if r.Compare.Connection != "" {
			checkDatabase(c, field+".compare.connection", r.Compare.Connection)
		}
	case r.Change != nil:
		thresholdForm.check(c, field+".change.max", r.Change.Max)
		c.LooksBack(cmp.Or(r.Change.Runs, defaultChangeRuns))
		if r.Change.Runs > api.MaxHistory {
			c.Errorf(field+".change.runs", "runs can be at most %d", api.MaxHistory)
		}
	case r.NotNull != nil && len(r.NotNull) == 0, r.NotEmpty != nil && len(r.NotEmpty) == 0, r.Unique != nil && len(r.Unique) == 0:
		c.Errorf(field, "the rule names no column")
	}
}

func (b bounds) check(c *pipeline.Checker, field string, numeric bool) {
	low, lowErr := strconv.ParseFloat(string(b.Min), 64)
	high, highErr := strconv.ParseFloat(string(b.Max), 64)
	switch {
	case b.Min == "" && b.Max == "":
		c.Errorf(field, "the rule needs a min, a max or both")
	case lowErr == nil && highErr == nil && low > high:
		c.Errorf(field, "min is more than max")
	case numeric:
		anyNumber.check(c, field+".min", b.Min)
		anyNumber.check(c, field+".max", b.Max)
	}
}

// threshold is an amount, or a percentage of another.
type threshold struct {
	text    string
	amount  float64
	percent bool
}

func (r *renderer) threshold(written pipeline.Text) (t threshold) {
	t.text = r.text(written)
	if t.text == "" {
		return t
	}
	digits, percent := strings.CutSuffix(t.text, "%")
	t.amount, t.percent = r.number(digits, 0), percent
	return t
}

func (t threshold) allows(amount, whole float64) bool {
	const rounding = 1 + 1e-12 // so that 1% of 300 allows 3
	if t.percent {
		return amount*100 <= t.amount*math.Abs(whole)*rounding
	}
	return amount <= t.amount*rounding
}

// number reads text that is already expanded, or gives otherwise if it is empty.
func (r *renderer) number(text string, otherwise float64) float64 {
	if text == "" {
		return otherwise
	}
	n, ok := numberIn(pipeline.TextValue(text))
	if !ok && !r.Previewing() {
		r.fail(fmt.Errorf("%q is not a number", text))
	}
	return n
}

func numberIn(v pipeline.Value) (float64, bool) {
	text := strings.TrimSpace(v.String())
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && anyNumber.MatchString(text)
}
