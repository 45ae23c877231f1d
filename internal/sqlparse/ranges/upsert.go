package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// upsert turns an insert into a change of the rows that have the same key.
func (s *session) upsert(st *syntax.Insert, d destination, rows *relation, c *change, outer *scope) {
	keys := d.conflictKeys(st)
	if keys != nil && len(keys) == 0 {
		return // every row is added
	}
	met := keyed(c.rows, keys)
	c.kind, c.alters = Patch, st.Upsert != nil || st.Conflict == syntax.KeepNew
	if c.alters {
		c.rows = met
	}
	own := &source{relation: d.rows, alias: st.Table.Last().Key(), name: st.Table}
	if st.Alias.Text != "" {
		own.alias = st.Alias.Key()
	}
	excluded := &source{relation: s.clone(rows), alias: "excluded", hidden: true}
	if st.RowAlias.Text != "" {
		excluded.alias = st.RowAlias.Key()
	}
	r := s.reader(&scope{outer: outer, sources: []*source{own, excluded}})
	set := r.assignments(d, st.Upsert)
	r.subqueries(&st.Where)
	for _, t := range st.Where.Terms {
		set.dependent = set.dependent || r.dependsOnOld(d, t, nil)
	}
	// MySQL's way to do nothing is to set a column to itself.
	c.alters = c.alters && (st.Upsert == nil || len(set.columns) > 0)
	c.sources = slices.Concat(c.sources, r.scans)
	c.rows = set.widened(c.rows)
	if set.accumulates {
		c.kind = Append
	}
	if set.dependent || st.Conflict == syntax.KeepOld {
		d.own.rows, d.own.joined = met, true
		c.sources = append(c.sources, d.own)
	}
}
