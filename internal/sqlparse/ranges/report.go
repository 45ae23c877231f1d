package ranges

import (
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Use is a read or a write as `tideway lineage sql --ranges` prints it.
type Use struct {
	Table string `json:"table"`
	// Kind is read, or a kind of write.
	Kind string `json:"kind"`
	// Column and Spans are left out for all rows.
	Column  string `json:"column,omitempty"`
	Spans   []Span `json:"spans,omitempty"`
	Slice   string `json:"slice,omitempty"`
	Empties bool   `json:"empties,omitempty"`

	rows dates.Range
}

// Span is the time from From up to, and not including, To. An open end is left out.
type Span struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Report lists the rows that a script reads, and then those that it writes. The catalog may be nil.
func Report(script string, d sqlparse.Dialect, catalog sqlparse.Catalog) []Use {
	var j Job
	j.Follow(script, d, columnsOnly{catalog: catalog})
	uses := []Use{}
	for _, r := range j.Reads() {
		uses = append(uses, useOf(Part{Of: r.Dataset, Range: r.Range}, "read", false))
	}
	for _, w := range j.Writes() {
		uses = append(uses, useOf(w.Part, string(w.Kind), w.Empties))
	}
	return uses
}

func useOf(part Part, kind string, empties bool) Use {
	end := func(p dates.Point) string {
		if p == dates.Earliest || p == dates.Latest {
			return ""
		}
		return timeOf(p).Format(time.DateTime)
	}
	spans := derive.Each(part.Range.Spans, func(s dates.Span) Span { return Span{end(s.From), end(s.To)} })
	return Use{part.Of.Name, kind, part.Range.Column, spans, part.Slice, empties, part.Range}
}

// Rows is such as "day 2027-03-01 to 2027-03-07, where region = 'eu'".
func (u Use) Rows() string {
	parts := []string{u.rows.String()}
	if u.Slice != "" {
		parts = append(parts, "where "+u.Slice)
	}
	if u.Empties {
		parts = append(parts, "with nothing")
	}
	return strings.Join(parts, ", ")
}

// columnsOnly is a Catalog that knows no more of a table than its columns' names.
type columnsOnly struct {
	BareNames
	catalog sqlparse.Catalog
}

func (c columnsOnly) Describe(d Dataset) Description {
	if c.catalog == nil {
		return Description{}
	}
	names, _ := c.catalog(d.Name)
	return Description{Columns: derive.Each(names, func(name string) sqlparse.Field { return sqlparse.Field{Name: name} })}
}
