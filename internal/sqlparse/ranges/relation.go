package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
)

// scan is one mention of a table. Its rows outside the box can be taken away without changing the statement's result.
type scan struct {
	table *table
	rows  box
	// replaced is what the job had replaced of the table by then, and behind what it had filled the table from.
	replaced []dates.Range
	behind   []*scan
	// turn is how often the job had taken rows from the table by then.
	turn int

	byDate, joined bool
	// filtered says that a condition mentions it, and contradicted that its conditions leave no row.
	filtered, contradicted bool
}

func (s *scan) narrow(r dates.Range) {
	var some bool
	s.rows, some = s.rows.within(r)
	s.contradicted = s.contradicted || !some
}

// remaining gives the rows that were there before the job, and false if there are none.
func (s *scan) remaining() (rows box, some bool) {
	rows = s.rows
	for _, r := range s.replaced {
		rows, some = rows.without(r)
		if !some {
			return nil, false
		}
	}
	return rows, true
}

func markJoined(scans []*scan) {
	for _, s := range scans {
		s.joined = true
	}
}

// link lets a filter on a column reach a scan. It promises that taking away the scan's rows whose
// base column is outside some range changes only rows in which the linked column is outside it, or NULL.
type link struct {
	scan *scan
	base string
}

// column is a column of a query or, if open, a run of columns whose names are not known.
type column struct {
	name  string
	links []link
	// from lists the scans that its values are made of.
	from  []*scan
	value value
	// constant is its text, if it is the same in every row.
	constant string
	// ofDays is set if its type is DATE, and ofText if it is one of text.
	ofDays, ofText bool
	// dated says that it depends on a date literal, byClock on the present time, and today on the present date alone.
	dated, byClock, today bool

	open bool
	// floating marks a column that was found by name within an open run, so that its position is not known.
	floating bool
}

func (c *column) unlinked() *column {
	made := *c
	made.links, made.floating = nil, false
	return &made
}

// absorb makes c a column that may also have the values of other.
func (c *column) absorb(other *column) {
	c.from = union(c.from, other.from)
	c.value, c.ofDays = c.value.or(other.value), c.ofDays && other.ofDays
	c.ofText = c.ofText && other.ofText
	c.dated, c.byClock, c.today = c.dated || other.dated, c.byClock || other.byClock, c.today || other.today
	if c.constant != other.constant {
		c.constant = ""
	}
}

// union gives the items of both, and changes neither.
func union[T comparable](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	both := slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			both = append(both, item)
		}
	}
	return both
}

// relation is the rows of a table or a query, and all the scans that they depend on.
type relation struct {
	columns []*column
	scans   []*scan
	// empty says that it was written so as to have no rows.
	empty bool
}

func unknownRows(scans []*scan) *relation {
	return &relation{columns: []*column{{open: true, from: scans}}, scans: scans}
}

func (r *relation) closed() bool {
	return !slices.ContainsFunc(r.columns, func(c *column) bool { return c.open })
}

// unlink stops filters from reaching the scans, as where other rows decide which rows are given.
func (r *relation) unlink() {
	for _, c := range r.columns {
		c.links = nil
	}
}

func (r *relation) forgetValues() {
	for _, c := range r.columns {
		c.value, c.constant = value{}, ""
	}
}

// named lists the columns that are known to have a name.
func (r *relation) named(name string) (found []*column) {
	for _, c := range r.columns {
		if c.name == name && !c.open {
			found = append(found, c)
		}
	}
	return found
}

// member gives the column of a name, or nil if there is none or it could be several.
func (r *relation) member(name string) *column {
	found := r.named(name)
	if len(found) == 1 {
		return found[0]
	}
	runs := slices.DeleteFunc(slices.Clone(r.columns), func(c *column) bool { return !c.open })
	if len(found) > 1 || len(runs) != 1 {
		return nil
	}
	c := &column{name: name, from: runs[0].from, dated: runs[0].dated, byClock: runs[0].byClock, floating: true}
	for _, l := range runs[0].links {
		c.links = append(c.links, link{l.scan, name})
	}
	r.columns = append(r.columns, c)
	return c
}

// placed gives the columns by position, for a relation that has n. Those within an open run are nil.
func (r *relation) placed(n int) []*column {
	listed := slices.DeleteFunc(slices.Clone(r.columns), func(c *column) bool { return c.floating })
	placed := make([]*column, n)
	for i := 0; i < n && i < len(listed) && !listed[i].open; i++ {
		placed[i] = listed[i]
	}
	for i := 1; !r.closed() && i <= n && !listed[len(listed)-i].open; i++ {
		placed[n-i] = listed[len(listed)-i]
	}
	return placed
}

// rename names the first columns.
func (r *relation) rename(names []string) {
	for i, name := range names {
		if i >= len(r.columns) || r.columns[i].open || r.columns[i].floating {
			r.columns = r.columns[:min(i, len(r.columns))]
			for _, name := range names[i:] {
				r.columns = append(r.columns, &column{name: name, from: r.scans})
			}
			r.columns = append(r.columns, &column{open: true, from: r.scans})
			return
		}
		r.columns[i].name = name
	}
}

// clone gives a relation with scans of its own, so that each use of it can be filtered apart.
func (s *session) clone(r *relation) *relation {
	s.spend(5 * len(r.scans))
	made, twins := &relation{empty: r.empty}, make(map[*scan]*scan, len(r.scans))
	for _, old := range r.scans {
		if twins[old] == nil {
			twins[old] = new(*old)
			made.scans = append(made.scans, twins[old])
		}
	}
	for _, old := range r.columns {
		s.spend(len(old.links) + len(old.from))
		c := *old
		c.links, c.from = nil, nil
		for _, l := range old.links {
			if twin := twins[l.scan]; twin != nil {
				c.links = append(c.links, link{twin, l.base})
			}
		}
		for _, from := range old.from {
			if twin := twins[from]; twin != nil {
				c.from = append(c.from, twin)
			}
		}
		made.columns = append(made.columns, &c)
	}
	return made
}

// stacked gives the rows of both relations, under the names of the first. A filter on it holds for each.
func (s *session) stacked(a, b *relation, byName bool) *relation {
	made := &relation{scans: slices.Concat(a.scans, b.scans)}
	s.spend(len(made.scans) / 10)
	others := b.placed(len(a.columns))
	for i, c := range a.columns {
		other := others[i]
		if byName {
			other = nil
			if found := b.named(c.name); len(found) == 1 && !c.open {
				other = found[0]
			}
		}
		if other == nil || !byName && !a.closed() {
			other = &column{from: b.scans}
		}
		s.spend(len(c.from) * len(other.from) / 10)
		both := *c
		both.absorb(other)
		both.links = slices.Concat(c.links, other.links)
		made.columns = append(made.columns, &both)
	}
	if byName && slices.ContainsFunc(b.columns, func(c *column) bool { return c.open || a.named(c.name) == nil }) {
		made.columns = append(made.columns, &column{open: true, from: b.scans})
	}
	return made
}
