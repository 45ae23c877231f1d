package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// overwrite empties what an INSERT OVERWRITE fills.
func (s *session) overwrite(st *syntax.Insert, d destination, rows *relation, c *change, outer *scope) {
	if st.Conflict == syntax.KeepOld {
		return
	}
	var dynamic []string
	for _, part := range st.Partition {
		if !part.Static {
			dynamic = append(dynamic, part.Column.Key())
		}
	}
	// Doris's PARTITION (*), and Spark with no list of the partition columns.
	unlisted := slices.ContainsFunc(st.Partitions, func(t *syntax.Term) bool { return t.Source == "*" }) ||
		s.dynamic && st.Table != nil && st.Partitions == nil && st.Where.Text == ""
	stated := slices.DeleteFunc(slices.Clone(st.Partitions), func(t *syntax.Term) bool {
		return t.Kind == syntax.ColumnTerm && slices.Contains(dynamic, t.Name.Last().Key())
	})
	w := s.partitionWrite(d, stated, &st.Where, outer)
	var conditions []string
	for _, name := range dynamic {
		col, r := rows.member(name), c.rows.on(name)
		switch {
		case w.rows.Whole() && !r.Whole() && !slices.Contains(c.loose, name):
			w.rows = r
		case col != nil && col.constant != "":
			conditions = append(conditions, name+" = "+col.constant)
		default:
			conditions = append(conditions, name+" as in its rows")
		}
	}
	if unlisted || dynamic != nil && w.rows.Whole() {
		// It takes away old rows of the partitions that it fills, whatever their other columns hold.
		c.kind, c.alters = Patch, true
		c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(r dates.Range) bool { return !slices.Contains(dynamic, r.Column) })
		return
	}
	w.slice, w.purge = sliceOf(append(conditions, w.slice)...), false
	s.empty(d.target, w)
}
