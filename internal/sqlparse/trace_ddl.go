package sqlparse

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

func (t *tracer) create(s *syntax.Create, outer *scope) {
	rd, r := &reads{}, t.declared(s)
	var written []column
	if s.Query != nil {
		given := t.query(s.Query, outer, rd)
		// MySQL adds a query's columns to the declared ones, by name.
		if typed := len(s.Columns) > 0 && s.Columns[0].Type != ""; typed && (t.dialect == MySQL || t.dialect == ClickHouse && s.View) {
			r = t.stackedByName(r, given)
		} else {
			given = t.renamed(given, namesOf(s.Columns), !s.View && typed)
			r = given
		}
		written = given.columns
	}
	if _, temporary := t.temporaryKey(s.Table); temporary || s.Temporary {
		if s.Location != "" {
			t.readFile(s.Location, rd)
		}
		if s.Connector && s.Query == nil {
			t.opaque(s.Table.String() + " stands for data in another system, which cannot be traced")
		}
		made := t.newTemporary(s.Table, r)
		made.reads, made.location = rd, s.Location
		return
	}
	target := t.permanent(t.qualified(s.Table))
	if !s.IfNotExists || !target.relation.closed() {
		t.define(target, r.names())
	}
	w := Write{Operation: OpCreate, Location: s.Location, Schema: schemaOf(r, slices.Concat(s.Columns, s.Partitions))}
	if s.View {
		w.Operation, target.hasQuery = OpCreateView, true
	}
	if s.To != nil {
		t.write(t.table(s.To), Write{Operation: OpInsert}, written, rd)
		written = nil
	}
	t.write(target, w, written, rd)
}

// declared returns the columns that a CREATE lists or borrows, with no origins.
func (t *tracer) declared(s *syntax.Create) *relation {
	var columns []column
	for _, name := range s.Like {
		model := t.table(name)
		if !model.temporary {
			t.list(model, t.inputs)
		}
		columns = append(columns, t.emptied(model.relation).columns...)
	}
	for _, name := range namesOf(slices.Concat(s.Columns, s.Partitions)) {
		columns = append(columns, column{}.named(name))
	}
	if s.Inherits || len(columns) == len(s.Partitions) {
		columns = slices.Concat(unknownRelation().columns, columns)
	}
	return t.relation(columns)
}

func namesOf(definitions []syntax.ColumnDef) []syntax.Ident {
	return derive.Each(definitions, func(d syntax.ColumnDef) syntax.Ident { return d.Name })
}

func schemaOf(r *relation, definitions []syntax.ColumnDef) (fields []Field) {
	types := make(map[string]string, len(definitions))
	for _, d := range definitions {
		types[d.Name.Key()] = d.Type
	}
	for _, name := range r.names() {
		fields = append(fields, Field{name.Spelling(), types[name.Key()]})
	}
	return fields
}

func (t *tracer) transfer(s *syntax.Transfer) {
	from := t.table(s.From)
	if s.Kind == syntax.Rename && from.temporary {
		t.forgetTemporary(from)
		t.newTemporary(s.To, from.relation).reads = from.reads
		return
	}
	to := t.table(s.To)
	fromColumns, toColumns := from.relation, to.relation
	switch s.Kind {
	case syntax.Move:
		t.copyRows(from, fromColumns, to, Write{Operation: OpInsert, Partition: staticValues(s.Partition)})
		if t.dialect == SQLServer { // SWITCH leaves its source empty
			t.write(from, Write{Operation: OpDelete}, nil, &reads{})
		}
	case syntax.Swap:
		t.copyRows(from, fromColumns, to, Write{Operation: OpSwap})
		t.copyRows(to, toColumns, from, Write{Operation: OpSwap})
		t.redefine(to, fromColumns.names())
		t.redefine(from, toColumns.names())
	case syntax.Rename:
		t.copyRows(from, fromColumns, to, Write{Operation: OpRename})
		t.redefine(to, fromColumns.names())
		t.result.Removals = append(t.result.Removals, Removal{t.at.Line, from.name})
	}
}

func (t *tracer) copyRows(from *table, columns *relation, to *table, w Write) {
	rd := &reads{}
	t.noteRead(from, rd)
	t.write(to, w, columns.columns, rd)
}

func (t *tracer) redefine(table *table, names []syntax.Ident) {
	t.spend(len(names))
	if !table.temporary {
		t.define(table, names)
	}
}

func (t *tracer) alter(s *syntax.Alter) {
	table := t.table(s.Table)
	if !table.temporary {
		t.noteAltered(table, s)
	}
	if len(s.Adds)+len(s.Renames) == 0 && !s.Reshaped {
		return
	}
	// Hive adds columns before the partition columns.
	reordered := s.Reshaped || len(s.Adds) > 0 && (t.dialect == Hive || t.dialect == SparkSQL)
	switch {
	case table.temporary:
		table.relation = t.altered(table.relation, s)
	case reordered || !table.relation.closed():
		t.define(table, nil)
	case len(s.Renames) > 0:
		t.define(table, t.altered(table.relation, s).names())
	default:
		for _, added := range namesOf(s.Adds) {
			t.addColumn(table, added)
		}
	}
}

func (t *tracer) noteAltered(table *table, s *syntax.Alter) {
	t.spell(table)
	note := Alteration{Table: table.name, Reshaped: len(s.Adds)+len(s.Renames) > 0 || s.Reshaped}
	for _, column := range s.Drops {
		note.Removed = append(note.Removed, column.Spelling())
	}
	for _, rename := range s.Renames {
		note.Removed = append(note.Removed, rename[0].Spelling())
	}
	for _, column := range s.Retypes {
		note.Retyped = append(note.Retyped, Field{column.Name.Spelling(), column.Type})
	}
	for _, name := range s.Attached {
		t.spell(t.table(name))
		note.Attached = append(note.Attached, t.table(name).name)
	}
	t.result.Alterations = append(t.result.Alterations, note)
}

func (t *tracer) altered(r *relation, s *syntax.Alter) *relation {
	columns := slices.Clone(r.columns)
	for _, rename := range s.Renames {
		old := t.find(r, rename[0], rename[0].Key())
		if old.certainty != absent {
			columns = t.replaced(columns, rename[0].Key(), old.named(rename[1]))
		}
	}
	for _, added := range namesOf(s.Adds) {
		if r.position(added.Key()) < 0 {
			columns = append(columns, column{}.named(added))
		}
	}
	return t.relation(columns)
}

func (t *tracer) drop(s *syntax.Drop) {
	for _, name := range s.Tables {
		if table := t.table(name); table.temporary {
			t.forgetTemporary(table)
		} else if !s.Temporary {
			t.spell(table)
			t.result.Removals = append(t.result.Removals, Removal{t.at.Line, table.name})
		}
	}
}

func (t *tracer) refresh(s *syntax.Refresh) {
	view := t.table(s.View)
	t.write(view, Write{Operation: OpOverwrite}, nil, &reads{})
	if !view.hasQuery {
		t.opaque("refreshes " + view.name + ", whose query is not in the script")
		t.result.Opaque[len(t.result.Opaque)-1].Refreshes = view.name
	}
}

func (t *tracer) truncate(s *syntax.Truncate) {
	for _, name := range s.Tables {
		table := t.table(name)
		if !s.Partial {
			t.clear(table)
		}
		t.write(table, Write{Operation: OpTruncate, Partition: staticValues(s.Partition)}, nil, &reads{})
	}
}
