package sqlparse

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// star is the name of all the columns of a table whose columns are not known.
const star = "*"

// origin is a column of a permanent table.
type origin struct {
	table, column string
	// unplaced marks a star of which it is not known which column is meant
	// here, as when SELECT * fills a list of named columns.
	unplaced bool
}

type originID int32

// originTable numbers origins, so that sets of them are cheap to merge.
type originTable struct {
	ids  map[origin]originID
	all  []origin
	refs []ColumnRef
}

// newOriginTable has room for a few tables, since growing is most of its cost.
func newOriginTable() originTable {
	const room = 200
	return originTable{make(map[origin]originID, room), make([]origin, 0, room), make([]ColumnRef, 0, room)}
}

func (o *originTable) id(table string, column syntax.Ident, unplaced bool) originID {
	key := origin{table, column.Key(), unplaced}
	id, ok := o.ids[key]
	if !ok {
		id = originID(len(o.all))
		o.ids[key] = id
		o.all, o.refs = append(o.all, key), append(o.refs, ColumnRef{table, column.Spelling()})
	}
	return id
}

// origins is a sorted set. It is never changed once made, so it may be shared.
type origins []originID

// normalized makes a set of ids, in place.
func normalized(ids []originID) origins {
	slices.Sort(ids)
	return slices.Clip(slices.Compact(ids))
}

func (t *tracer) union(a, b origins) origins {
	switch {
	case len(a) == 0:
		return b
	case len(b) == 0:
		return a
	}
	t.spend(len(a) + len(b))
	return normalized(slices.Concat(a, b))
}

// narrowed replaces each star of a set by the named column or, with no name,
// by an unplaced star.
func (t *tracer) narrowed(set origins, name syntax.Ident) origins {
	t.spend(len(set))
	ids := make([]originID, len(set))
	for i, id := range set {
		switch o := t.origins.all[id]; {
		case o.column != star || o.unplaced:
			ids[i] = id
		case name.Text == "":
			ids[i] = t.origins.id(o.table, syntax.Ident{Text: star}, true)
		default:
			ids[i] = t.origins.id(o.table, name, false)
		}
	}
	return normalized(ids)
}

// reads is what a query depends on, apart from the values of its columns.
// Common table expressions and temporary tables are linked, not copied, so a
// long chain of them costs nothing until a permanent table is written.
type reads struct {
	tables, files []string
	indirect      []influence
	uses          []*reads
}

type influence struct {
	from origins
	role Role
}

func (r *reads) influence(from origins, role Role) {
	if len(from) > 0 {
		r.indirect = append(r.indirect, influence{from, role})
	}
}

// walk visits r and all that it uses, each once.
func (r *reads) walk(visit func(*reads)) {
	seen := map[*reads]bool{r: true}
	for queue := []*reads{r}; len(queue) > 0; queue = queue[1:] {
		visit(queue[0])
		for _, used := range queue[0].uses {
			if used != nil && !seen[used] {
				seen[used] = true
				queue = append(queue, used)
			}
		}
	}
}
