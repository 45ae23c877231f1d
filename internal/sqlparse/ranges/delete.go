package ranges

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

func (s *session) delete(st *syntax.Delete, outer *scope) *relation {
	rows := s.choose(st.Targets, st.From, &st.Where, outer)
	if len(rows.destinations) == 0 {
		s.writeBlindly(rows.others)
		return unknownRows(nil)
	}
	s.record(rows.others)
	returned := unknownRows(nil)
	for _, d := range rows.destinations {
		returned = unknownRows(s.clone(d.rows).scans)
		if d.temporary != nil {
			s.deleteTemporary(d.temporary, st, rows.others)
			continue
		}
		w := s.deletion(d, rows.conditions)
		w.sources, w.keyed = rows.others, len(rows.others) > 0 && w.slice != ""
		if st.Limited || len(rows.scope.sources) > 1 && w.slice == "" {
			w.slice, w.keyed = sliceOf(w.slice, "some rows"), true
		}
		s.empty(d.target, w)
	}
	return returned
}

func (s *session) deleteTemporary(t *temporary, st *syntax.Delete, others []*scan) {
	switch {
	case st.Where.Text == "" && len(st.Where.Terms)+len(st.From) == 0 && !st.Limited:
		s.clear(t)
	case t.rows != nil:
		t.rows.scans = slices.Concat(t.rows.scans, others)
		if len(others) > 0 || st.Limited || len(st.Where.Terms) > 1 {
			t.rows.unlink() // other rows have decided which are left
		}
	}
}

// deletion gives the rows of a destination that some conditions have picked.
func (s *session) deletion(d destination, conditions []*condition) *write {
	w := &write{rows: d.own.rows.narrowest(day)}
	var further []string
	before, after := false, false
	for _, c := range conditions {
		if len(c.parts) == 0 {
			further = append(further, c.clause.Text)
		}
		for _, part := range c.parts {
			shown := c.shown[part]
			if truth, constant := truthOf(part); !constant || !truth {
				if shown == nil || c.contradicted || !slices.Contains(d.rows.columns, shown) || d.base(shown.name) != w.rows.Column {
					further = append(further, c.spelled(part))
				}
			}
			if m := c.mentions(part); m.dated || m.byClock {
				bound := upperBound(c, part)
				before, after = before || bound, after || !bound
			}
		}
	}
	if d.own.contradicted || !d.bounds.Whole() && d.bounds.Column != w.rows.Column {
		further = append(further, "partition "+d.named.dataset.Name)
	}
	w.conditions, w.slice, w.purge = further, sliceOf(further...), before && !after
	if w.rows.Bounds().From == dates.Earliest && !w.rows.Whole() {
		w.purge = true
	}
	return w
}

// upperBound reports whether a condition only says that a column is before some time.
func upperBound(c *condition, t *syntax.Term) bool {
	switch {
	case t.Is("<"), t.Is("<="):
		return len(c.mentions(t.Args[0]).columns) > 0
	case t.Is(">"), t.Is(">="):
		return len(c.mentions(t.Args[0]).columns) == 0
	}
	return false
}

func (c *condition) spelled(t *syntax.Term) string {
	text := canonical(t.Source, c.dialect, c.spelling)
	if t.Is("OR") && !strings.HasPrefix(text, "(") {
		return "(" + text + ")"
	}
	return text
}

func (s *session) partitionNames(terms []*syntax.Term) string {
	var names []string
	for _, t := range terms {
		names = append(names, canonical(t.Source, s.dialect, nil))
	}
	slices.Sort(names)
	return "partition " + strings.Join(names, ", ")
}

// partitionWrite gives the rows that a PARTITION clause and a condition name.
func (s *session) partitionWrite(d destination, partitions []*syntax.Term, where *syntax.Expr, outer *scope) *write {
	c := s.condition(&scope{outer: outer, sources: []*source{{relation: d.rows, alias: d.named.name.Last().Key()}}}, where)
	c.onWallClock = true
	var names []*syntax.Term
	for _, t := range partitions {
		if t.Kind == syntax.OperatorTerm {
			c.add(t)
		} else {
			names = append(names, t)
		}
	}
	sources := filter(c)
	s.record(sources)
	w := s.deletion(d, []*condition{c})
	w.sources = sources
	if len(names) == 1 && w.rows.Whole() && c.fold(names[0]).known() { // ClickHouse names a partition by its value
		w.rows = c.fold(names[0]).spans
	} else if names != nil {
		w.slice = sliceOf(w.slice, s.partitionNames(names))
	}
	return w
}
