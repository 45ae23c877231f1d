// Package dates names parts of a table by the dates in one of its columns.
package dates

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// Point is a time as a wall clock shows it, in seconds since 1970. It has no zone, as a table's dates have none.
type Point int64

// The open ends of a span.
const (
	Earliest Point = math.MinInt32 * day
	Latest   Point = math.MaxInt32 * day
)

const day = 24 * 60 * 60

// At is the point that a time shows in its own zone.
func At(t time.Time) Point {
	_, offset := t.Zone()
	return Point(t.Unix() + int64(offset))
}

// Date is the point's date, such as 2027-03-01.
func (p Point) Date() string { return time.Unix(int64(p), 0).UTC().Format(time.DateOnly) }

// Span is the time from From up to, and not including, To.
type Span struct {
	From Point `json:"from"`
	To   Point `json:"to"`
}

// Day is the span of a time's date.
func Day(t time.Time) Span {
	start := At(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC))
	return Span{start, start + day}
}

// Days is the span from one date, such as 2027-03-01, to the end of another. An end that is no date is open.
func Days(first, last string) Span {
	span := Span{Earliest, Latest}
	if t, err := time.Parse(time.DateOnly, first); err == nil {
		span.From = Day(t).From
	}
	if t, err := time.Parse(time.DateOnly, last); err == nil {
		span.To = Day(t).To
	}
	return span
}

// Overlaps reports whether two spans share any time.
func (s Span) Overlaps(other Span) bool { return s.From < other.To && other.From < s.To }

func (s Span) String() string {
	first, last := s.From.Date(), (s.To - 1).Date()
	switch {
	case s.From == Earliest:
		return "up to " + last
	case s.To == Latest:
		return "from " + first
	case first == last:
		return first
	}
	return first + " to " + last
}

// Range is the rows of a table whose column lies in some spans. The zero Range is the whole table.
type Range struct {
	// Column is in lower case. If it is empty, the spans are of whichever column dates the table.
	Column string `json:"column,omitempty"`
	// Spans are in order, and do not touch.
	Spans []Span `json:"spans,omitempty"`
}

// Of makes a range of any spans. With none that holds any time, or with all of time, it is the whole table.
func Of(column string, spans ...Span) Range {
	spans = slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.From >= s.To })
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var merged []Span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.From <= merged[last].To {
			merged[last].To = max(merged[last].To, s.To)
		} else {
			merged = append(merged, s)
		}
	}
	if len(merged) == 0 || merged[0] == (Span{Earliest, Latest}) {
		return Range{}
	}
	return Range{strings.ToLower(column), merged}
}

// Whole reports whether the range is the whole table.
func (r Range) Whole() bool { return len(r.Spans) == 0 }

// Bounds is the least span that holds the range.
func (r Range) Bounds() Span {
	if r.Whole() {
		return Span{Earliest, Latest}
	}
	return Span{r.Spans[0].From, r.Spans[len(r.Spans)-1].To}
}

// Equal reports whether two ranges are the same.
func (r Range) Equal(other Range) bool {
	return r.Column == other.Column && slices.Equal(r.Spans, other.Spans)
}

// comparable reports whether the spans of two ranges are of one column.
func (r Range) comparable(other Range) bool {
	return r.Column == other.Column || r.Column == "" || other.Column == ""
}

func (r Range) spans() []Span {
	if r.Whole() {
		return []Span{{Earliest, Latest}}
	}
	return r.Spans
}

// Overlaps reports whether two ranges may share a row. Ranges on different columns may.
func (r Range) Overlaps(other Range) bool {
	if r.Whole() || other.Whole() || !r.comparable(other) {
		return true
	}
	return slices.ContainsFunc(r.Spans, func(s Span) bool { return slices.ContainsFunc(other.Spans, s.Overlaps) })
}

// Intersect gives a range that holds all the rows of both, and false if there can be none. Of ranges on different columns it keeps r.
func (r Range) Intersect(other Range) (Range, bool) {
	if !r.comparable(other) {
		return r, true
	}
	var shared []Span
	for _, a := range r.spans() {
		for _, b := range other.spans() {
			if a.Overlaps(b) {
				shared = append(shared, Span{max(a.From, b.From), min(a.To, b.To)})
			}
		}
	}
	return Of(cmp.Or(r.Column, other.Column), shared...), len(shared) > 0
}

// Union gives a range that holds the rows of either. For ranges on different columns, that is the whole table.
func (r Range) Union(other Range) Range {
	if !r.comparable(other) {
		return Range{}
	}
	return Of(cmp.Or(r.Column, other.Column), slices.Concat(r.spans(), other.spans())...)
}

// Subtract gives a range that holds the rows of r that are not in other, and false if there are none.
func (r Range) Subtract(other Range) (Range, bool) {
	if other.Whole() {
		return Range{}, false
	}
	if !r.comparable(other) {
		return r, true
	}
	var outside []Span
	from := Earliest
	for _, s := range other.Spans {
		outside = append(outside, Span{from, s.From})
		from = s.To
	}
	return r.Intersect(Of(other.Column, append(outside, Span{from, Latest})...))
}

// Covers reports whether every row of other is sure to be in r.
func (r Range) Covers(other Range) bool {
	_, left := other.Subtract(r)
	return !left
}

// String is such as "day 2027-03-01 to 2027-03-07", or "all rows".
func (r Range) String() string {
	if r.Whole() {
		return "all rows"
	}
	texts := make([]string, len(r.Spans))
	for i, s := range r.Spans {
		texts[i] = s.String()
	}
	return strings.TrimSpace(r.Column + " " + strings.Join(slices.Compact(texts), ", "))
}
