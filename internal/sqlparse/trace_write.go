package sqlparse

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// write notes that columns were written to a table or, if that is nil, to w.File.
func (t *tracer) write(target *table, w Write, columns []column, rd *reads) {
	switch {
	case target == nil && w.File == "":
		return
	case target == nil:
	case target.temporary:
		t.fill(target, columns, rd)
		if target.location == "" {
			return
		}
		w.File = target.location
	default:
		w.Table = target.name
		t.list(target, t.outputs)
	}
	w.Line, w.Columns = t.at.Line, t.publicColumns(columns)
	rd.walk(func(r *reads) {
		t.spend(len(r.tables) + len(r.files) + len(r.uses))
		w.Inputs, w.InputFiles = append(w.Inputs, r.tables...), append(w.InputFiles, r.files...)
		for _, i := range r.indirect {
			t.spend(len(i.from))
			for _, id := range i.from {
				w.Indirect = append(w.Indirect, Indirect{t.origins.refs[id], i.role})
			}
		}
	})
	slices.Sort(w.Inputs)
	slices.Sort(w.InputFiles)
	slices.SortFunc(w.Indirect, func(a, b Indirect) int {
		return cmp.Or(compareRefs(a.ColumnRef, b.ColumnRef), cmp.Compare(a.Role, b.Role))
	})
	w.Inputs, w.InputFiles, w.Indirect = slices.Compact(w.Inputs), slices.Compact(w.InputFiles), slices.Compact(w.Indirect)
	t.spend(100)
	t.result.Writes = append(t.result.Writes, w)
}

func compareRefs(a, b ColumnRef) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
}

// fill adds to what a temporary table holds.
func (t *tracer) fill(target *table, columns []column, rd *reads) {
	target.relation = t.stackedByName(target.relation, t.relation(columns))
	if target.reads == nil {
		target.reads = rd
	} else if len(rd.tables)+len(rd.files)+len(rd.indirect)+len(rd.uses) > 0 {
		target.reads = &reads{uses: []*reads{target.reads, rd}}
	}
}

// clear forgets what a temporary table holds.
func (t *tracer) clear(target *table) {
	if target != nil && target.temporary {
		target.relation, target.reads = t.emptied(target.relation), nil
	}
}

// publicColumns makes one Column of all those with one name. An unplaced star
// goes to the column "*", since its true target is not known.
func (t *tracer) publicColumns(columns []column) []Column {
	var public []Column
	index := make(map[string]int, len(columns))
	entry := func(key, name string, c *column) *Column {
		i, ok := index[key]
		if !ok {
			i, index[key] = len(public), len(public)
			public = append(public, Column{Name: name, Identity: true})
		}
		if public[i].Expression == "" || c.computed && public[i].Identity {
			public[i].Expression = c.expression
		}
		public[i].Identity = public[i].Identity && !c.computed
		return &public[i]
	}
	for i := range columns {
		c := &columns[i]
		key, name := c.key, c.name.Spelling()
		if c.implied {
			continue
		} else if c.open {
			key, name = star, star
		}
		t.spend(len(c.from))
		entry(key, name, c)
		for _, id := range c.from {
			to := key
			if t.origins.all[id].unplaced {
				to = star
			}
			target := entry(to, star, c)
			target.Sources = append(target.Sources, t.origins.refs[id])
		}
	}
	for i := range public {
		slices.SortFunc(public[i].Sources, compareRefs)
		public[i].Sources = slices.Compact(public[i].Sources)
	}
	return public
}

func staticValues(parts []syntax.Partition) (values []PartitionValue) {
	for _, part := range parts {
		if part.Static {
			values = append(values, PartitionValue{part.Column.Spelling(), part.Value})
		}
	}
	return values
}
