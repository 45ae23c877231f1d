package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// assigned is what a SET clause does to old rows.
type assigned struct {
	// columns has the new value of each column that it changes, by its name in the table.
	columns map[string]value
	targets []*column
	// dependent says that the result depends on the old rows, and accumulates that a repeat would change it again.
	dependent, accumulates bool
}

// keepers give one of their arguments, so that to repeat them changes nothing.
var keepers = lex.NewSet("COALESCE IFNULL NVL ISNULL NULLIF GREATEST LEAST MIN MAX IF IIF")

func (r *reader) assignments(d destination, set []syntax.Assignment) assigned {
	result := assigned{columns: map[string]value{}}
	var all []*column
	for _, a := range set {
		for _, name := range a.Columns {
			all = append(all, d.rows.member(name.Last().Key()))
		}
	}
	for i := range set {
		a := &set[i]
		r.subqueries(&a.Value)
		for _, t := range a.Value.Terms {
			result.dependent = result.dependent || r.usesOld(d, t, nil)
			self := d.rows.member(a.Columns[0].Last().Key())
			if t.Kind == syntax.ColumnTerm && r.column(t) == self {
				continue
			}
			result.accumulates = result.accumulates || r.accumulates(d, t, self, all)
			made := r.computed(t)
			if len(a.Columns) > 1 {
				made.value = value{}
			}
			for _, name := range a.Columns {
				key := name.Last().Key()
				result.columns[d.base(key)], result.targets = made.value, append(result.targets, d.rows.member(key))
				r.ByClock = r.ByClock || made.byClock && dateName.MatchString(key)
			}
		}
	}
	return result
}

// usesOld reports whether a term uses the old rows: any of their columns, or one of some.
func (r *reader) usesOld(d destination, t *syntax.Term, among []*column) (found bool) {
	if t.Kind == syntax.CallTerm && (t.Text == "VALUES" || t.Text == "VALUE") {
		return false // MySQL's name for the new row
	}
	switch t.Kind {
	case syntax.ColumnTerm:
		c := r.column(t)
		// A bare name that could not be placed is the target's if the target is known to have it, or is the only table.
		if c.name == "" && len(t.Name) == 1 && d.rows.named(t.Name[0].Key()) != nil {
			c = d.rows.named(t.Name[0].Key())[0]
		}
		return slices.Contains(d.rows.columns, c) && (among == nil || slices.Contains(among, c))
	case syntax.QueryTerm:
		if rows := r.queries[t.Query]; rows != nil {
			return slices.Contains(valuesFrom(rows), d.own)
		}
	}
	return slices.ContainsFunc(t.Args, func(arg *syntax.Term) bool { return r.usesOld(d, arg, among) })
}

// accumulates reports whether a new value is worked out from a column that is being set.
func (r *reader) accumulates(d destination, t *syntax.Term, self *column, set []*column) bool {
	switch {
	case t.Kind == syntax.ColumnTerm:
		return r.column(t) != self && r.usesOld(d, t, set)
	case t.Kind == syntax.CaseTerm, t.Kind == syntax.CallTerm && keepers[t.Text]:
		return slices.ContainsFunc(t.Args, func(arg *syntax.Term) bool { return !isTest(arg) && r.accumulates(d, arg, self, set) })
	}
	return r.usesOld(d, t, set)
}

func isTest(t *syntax.Term) bool {
	return t.Kind == syntax.OperatorTerm &&
		(flipped[t.Text] != "" || slices.Contains([]string{"AND", "OR", "NOT", "IS", "IS NOT", "IN"}, t.Text))
}

// dependsOnOld reports whether a condition lets the old rows decide the result. One that only skips
// the rows that would not change, as t.v <> s.v does, does not.
func (r *reader) dependsOnOld(d destination, t *syntax.Term, among []*column) bool {
	switch {
	case t.Is("AND"), t.Is("OR"):
		return slices.ContainsFunc(t.Args, func(arg *syntax.Term) bool { return r.dependsOnOld(d, arg, among) })
	case (t.Is("<>") || t.Is("IS DISTINCT FROM") || t.Is("IS NOT")) && len(r.mentions(t).columns) > 1:
		return false
	}
	return r.usesOld(d, t, among)
}

// widened gives the rows as they are before or after the assignments.
func (a assigned) widened(rows box) (both box) {
	for _, r := range rows {
		if v, set := a.columns[r.Column]; set {
			r = r.Union(dates.Of(r.Column, v.reach().Spans...))
		}
		both = both.with(r)
	}
	return both
}
