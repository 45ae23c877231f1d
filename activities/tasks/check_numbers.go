package tasks

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// comparedRows is the most rows that two compared queries may give.
const comparedRows = 10_000

// ofNumbers prepares the rules that are about the table as a whole.
func (c *checker) ofNumbers(p *probe, rule checkRule) {
	switch {
	case rule.RowCount != nil:
		p.Rule, p.aggregate = "row_count", "count(*)"
		c.between(p, "the row count", *rule.RowCount)
	case rule.Metric != nil:
		p.Rule, p.query = "metric", c.oneQuery(rule.Metric.Query, c.dialect)
		c.between(p, "the value", rule.Metric.bounds)
	case rule.Compare != nil:
		p.Rule, p.query = "compare", c.oneQuery(rule.Compare.Query, c.dialect)
		c.compare(p, rule.Compare)
	case rule.Change != nil:
		p.Rule, p.aggregate = "change", c.oneQuery(cmp.Or(rule.Change.Of, "count(*)"), c.dialect)
		c.change(p, rule.Change)
	}
}

func decimal(n float64) string { return strconv.FormatFloat(math.Round(n*1e6)/1e6, 'f', -1, 64) }

// read takes the number that a rule measured. Without one, the rule is broken.
func (p *probe) read(measured database.Result) (n float64, ok bool) {
	value := measured.First()
	n, ok = numberIn(value)
	switch {
	case ok:
		p.Measured = strings.TrimSpace(value.String())
	case value.IsNull():
		p.Summary = "there is no value to judge"
	default:
		p.Summary = fmt.Sprintf("%.80q is not a number", value.String())
	}
	return n, ok
}

func (c *checker) between(p *probe, what string, b bounds) {
	low, high := c.number(c.bound(b.Min), math.Inf(-1)), c.number(c.bound(b.Max), math.Inf(1))
	p.evaluate = func(_ context.Context, _ *session, measured database.Result, _ int64) error {
		n, ok := p.read(measured)
		switch {
		case !ok:
		case n < low:
			p.Summary = fmt.Sprintf("%s is %s, below the least of %s", what, p.Measured, decimal(low))
		case n > high:
			p.Summary = fmt.Sprintf("%s is %s, above the most of %s", what, p.Measured, decimal(high))
		default:
			p.Summary, p.Passed = what+" is "+p.Measured, true
		}
		return nil
	}
}

var timeLayouts = []string{
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05",
	"2006-01-02 15:04",
	"2006-01-02",
	"20060102150405",
	"20060102",
}

// parseTime reads a date or a time as databases and people write them, in a zone unless it has its own.
func parseTime(text string, zone *time.Location) (time.Time, bool) {
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, "T", " ", 1), zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// freshness measures in seconds before the run's time, so that a backfill judges as the first run did.
func (c *checker) freshness(p *probe, column string, within pipeline.Duration) {
	p.aggregate = "max(" + column + ")"
	zone, err := calendar.LoadZone(c.Spec.Inputs.Timezone)
	c.fail(err)
	p.evaluate = func(ctx context.Context, db *session, measured database.Result, _ int64) error {
		text := measured.First().String()
		if text == "" {
			p.Summary = "no row has a time"
			return nil
		}
		if query := database.NewestInstant(c.dialect, measured.Types, column, c.rows); query != "" {
			instant, err := db.query(ctx, query, 1)
			if err != nil {
				return err
			}
			seconds, _ := numberIn(instant.First())
			text = time.UnixMilli(int64(seconds * 1000)).In(zone).Format("2006-01-02 15:04:05.999Z07:00")
		}
		newest, ok := parseTime(text, zone)
		if !ok {
			return fmt.Errorf("%.80q is not a date or a time", text)
		}
		age := max(c.Spec.Inputs.Time.Sub(newest).Round(time.Second), 0)
		p.Measured, p.Passed = decimal(age.Seconds()), age <= time.Duration(within)
		p.Summary = fmt.Sprintf("the newest row, of %s, is %s old, where %s is allowed", text, pipeline.Duration(age), within)
		return nil
	}
}

// agree compares two values, of which either may come from a database that has
// no booleans, or that keeps numbers as text. Two texts agree only letter for letter.
func (t threshold) agree(a, b pipeline.Value) bool {
	if a.IsNull() || b.IsNull() || a.String() == b.String() || a.IsText() && b.IsText() {
		return a.IsNull() == b.IsNull() && a.String() == b.String()
	}
	if bit, ok := database.Bit(a); ok {
		return bit == b.String()
	} else if bit, ok := database.Bit(b); ok {
		return bit == a.String()
	}
	if pipeline.NumberValue(a.String()).IsText() || pipeline.NumberValue(b.String()).IsText() {
		return false
	}
	// Exactly, since two large sums that differ by a cent may be the same float.
	x, xOK := new(big.Rat).SetString(a.String())
	y, yOK := new(big.Rat).SetString(b.String())
	if !xOK || !yOK {
		return false
	}
	gap, _ := x.Sub(x, y).Float64()
	whole, _ := y.Float64()
	return t.allows(math.Abs(gap), whole)
}

func (c *checker) compare(p *probe, rule *compareRule) {
	connection := cmp.Or(rule.Connection, c.Connection)
	with, tolerance := c.oneQuery(rule.With, c.renderer.dialect(connection)), c.threshold(rule.Tolerance)
	p.evaluate = func(ctx context.Context, db *session, ours database.Result, _ int64) (err error) {
		if connection != c.Connection {
			db, err = openDatabase(ctx, db.attempt, connection)
			if err != nil {
				return err
			}
			defer db.close()
		}
		theirs, err := db.query(ctx, with, comparedRows)
		if err != nil {
			return err
		} else if ours.More || theirs.More {
			return fmt.Errorf("compare takes results of at most %d rows and 1 MiB; compare totals instead", comparedRows)
		}
		rows, differing := max(len(ours.Rows), len(theirs.Rows)), 0
		show := func(result database.Result, n int) string {
			if n >= len(result.Rows) {
				return "no row"
			}
			return strings.Join(tableOf(database.Result{Rows: result.Rows[n : n+1]}).Rows[0], ", ")
		}
		for n := range rows {
			if n < min(len(ours.Rows), len(theirs.Rows)) && slices.EqualFunc(ours.Rows[n], theirs.Rows[n], tolerance.agree) {
				continue
			}
			differing++
			if differing == 1 {
				p.Sample = [][]string{{"row", "query", "with"}}
				p.Summary = fmt.Sprintf("; the first is %.80s against %.80s", show(ours, n), show(theirs, n))
			}
			if differing <= shownRows {
				p.Sample = append(p.Sample, []string{strconv.Itoa(n + 1), show(ours, n), show(theirs, n)})
			}
		}
		p.Measured, p.Passed = strconv.Itoa(differing), differing == 0
		p.Summary = fmt.Sprintf("the queries differ in %d of %s%s", differing, phrase.Count(int64(rows), "row"), p.Summary)
		return nil
	}
}

// defaultChangeRuns is how many earlier runs a change rule averages.
const defaultChangeRuns = 7

func (c *checker) change(p *probe, rule *changeRule) {
	limit := c.threshold(rule.Max)
	p.evaluate = func(_ context.Context, db *session, measured database.Result, _ int64) error {
		n, ok := p.read(measured)
		if !ok {
			return nil
		}
		history, err := db.attempt.History()
		if err != nil {
			return err
		}
		var sum, runs float64
		for _, outputs := range history {
			if earlier, ok := numberIn(outputs[p.Name]); ok && int(runs) < cmp.Or(rule.Runs, defaultChangeRuns) {
				sum, runs = sum+earlier, runs+1
			}
		}
		if runs == 0 {
			p.Passed, p.Summary = true, "the value is "+p.Measured+", and there is no earlier run to compare with"
			return nil
		}
		average := sum / runs
		p.Passed = limit.allows(math.Abs(n-average), average)
		p.Summary = fmt.Sprintf(
			"the value is %s, against an average of %s in %s; it may differ by %s",
			p.Measured,
			decimal(average),
			phrase.Count(int64(runs), "earlier run"),
			limit.text,
		)
		return nil
	}
}
