package ranges

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

func (s *session) create(st *syntax.Create, outer *scope) {
	if _, evident := s.temporaryKey(st.Table); evident || st.Temporary {
		s.createTemporary(st, outer)
		return
	}
	t := s.table(st.Table)
	for _, model := range st.Like {
		if s.temporary(model) == nil && len(st.Columns) == 0 && t.Columns == nil {
			t.Columns = s.table(model).Columns
		}
	}
	if st.To != nil {
		s.table(st.To)
	}
	if st.View && st.Query != nil && (!st.IfNotExists || t.Definition == "") {
		s.define(t, st)
	}
	if !s.stored(st) {
		s.meet(st.Query, outer)
		return
	}
	var rows *relation
	if st.Query != nil {
		rows = s.createdRows(st, outer)
	}
	mayExist := st.IfNotExists && !t.dropped
	if !st.View && !mayExist {
		t.Definition, t.view, t.redefined = "", nil, true
	}
	s.declare(t, st, rows, mayExist)
	if st.Location != "" && rows == nil {
		s.fileTarget(st.Location)
	}
	if rows == nil && (st.Location != "" || st.Connector || mayExist) {
		return // its rows, if it has any, were there before
	}
	s.refill(t, rows, mayExist)
	t.made = t.Parent == nil && !mayExist
	if writes := s.partOf(t).table.writes; len(writes) > 0 && !mayExist && !t.dropped && !st.Replaces {
		writes[len(writes)-1].defines = true
	}
}

// meet follows a query only for the tables that it names.
func (s *session) meet(q *syntax.Query, outer *scope) {
	if byClock := s.ByClock; q != nil {
		s.query(q, outer)
		s.ByClock = byClock
	}
}

func (s *session) define(t *table, st *syntax.Create) {
	t.Definition, t.redefined = st.Text, true
	if s.database != nil {
		parts := derive.Each(s.database, func(part syntax.Ident) string { return sqlparse.QuoteIdentifier(part.Key(), s.dialect) })
		t.Definition = "USE " + strings.Join(parts, ".") + ";\n" + st.Text
	}
	t.view, t.parsed = &view{Create: st, database: s.database}, true
}

// createdRows gives the rows that a CREATE puts in, or nil if it has none.
func (s *session) createdRows(st *syntax.Create, outer *scope) *relation {
	rows := s.query(st.Query, outer)
	// MySQL adds a query's columns to the declared ones, by name.
	if s.dialect != sqlparse.MySQL || len(st.Columns) == 0 || st.Columns[0].Type == "" {
		rows.rename(columnNames(st.Columns))
	} else if !st.Temporary {
		rows.columns = append(rows.columns, &column{open: true})
	}
	rows.empty = rows.empty || st.Empty
	return rows
}

// declare sets the columns of a new table. Those that the catalogue gave afterwards are kept for their types.
func (s *session) declare(t *table, st *syntax.Create, rows *relation, mayExist bool) {
	var fields []sqlparse.Field
	if rows != nil {
		fields = derive.Each(rows.names(), func(name string) sqlparse.Field { return sqlparse.Field{Name: name} })
	} else if !st.Inherits && len(st.Like) == 0 && len(st.Columns) > 0 {
		for _, c := range slices.Concat(st.Columns, st.Partitions) {
			fields = append(fields, sqlparse.Field{Name: c.Name.Key(), Type: c.Type})
		}
	}
	same := slices.EqualFunc(fields, t.Columns, func(a, b sqlparse.Field) bool { return strings.EqualFold(a.Name, b.Name) })
	if len(fields) > 0 && !same && (!mayExist || t.Columns == nil) {
		t.Columns = fields
	}
}

// refill gives a table some rows in place of its old ones. If it may exist, it may instead keep those.
func (s *session) refill(t *table, rows *relation, mayExist bool) {
	to := s.partOf(t)
	if rows != nil && rows.empty {
		rows = nil
	}
	if mayExist {
		if rows != nil {
			sources := slices.Concat(rows.scans, s.scanOf(t).scans)
			s.record(sources)
			s.put(to, change{kind: Patch, adds: true, alters: true, sources: sources})
			to.table.held = nil
		}
		return
	}
	s.empty(to, &write{rows: to.bounds})
	if rows == nil {
		return
	}
	s.record(rows.scans)
	own := s.scanPart(to, t.Columns)
	d := destination{target: to, named: t, rows: own, own: own.scans[0]}
	s.changeOf(d, rows, nil)
	s.put(to, change{kind: Append, adds: true, sources: rows.scans})
	s.hold(d, rows)
}

func (s *session) createTemporary(st *syntax.Create, outer *scope) {
	if st.IfNotExists && s.temporary(st.Table) != nil {
		return
	}
	// A script that makes a temporary table often drops it first.
	if same := s.tables[s.catalog.Table(s.qualified(st.Table).String())]; same != nil && same.dropped && !same.made && same.Columns == nil &&
		same.Parent == nil {
		same.writes = nil
	}
	t := &temporary{location: st.Location, columns: columnNames(st.Columns)}
	switch {
	case st.Query != nil && st.View && st.Text != "":
		t.view = &view{Create: st, database: s.database}
		s.meet(st.Query, outer)
	case st.Query != nil:
		rows := s.createdRows(st, outer)
		t.columns = rows.names()
		if !rows.empty {
			s.fill(t, rows)
		}
	case len(st.Like) > 0:
		t.columns = nil
		if len(st.Like) == 1 && len(st.Columns) == 0 {
			t.columns = s.read(st.Like[0]).names()
		}
	}
	s.setTemporary(st.Table, t)
}

func (s *session) refresh(st *syntax.Refresh) {
	t := s.table(st.View)
	rows := unknownRows(nil)
	if v := s.viewOf(t); v != nil {
		rows = s.readView(v, t)
	}
	s.refill(t, rows, false)
}

func (s *session) drop(st *syntax.Drop) {
	for _, name := range st.Tables {
		if s.temporary(name) != nil {
			s.setTemporary(name, nil)
		} else if t := s.table(name); !st.Temporary {
			v := s.viewOf(t)
			if isView := st.View && (v == nil || !s.stored(v.Create)); !isView {
				s.remove(t)
			}
			t.Definition, t.view, t.redefined = "", nil, true
		}
	}
}

// remove ends a table's name. One that the job itself had made leaves no trace.
func (s *session) remove(t *table) {
	to, scratch := s.partOf(t), t.made && !s.uncertain
	s.empty(to, &write{rows: to.bounds})
	s.endStatement()
	t.dropped = true
	if scratch {
		t.writes = nil
	}
}

func (s *session) truncate(name syntax.Name, partitions []*syntax.Term) {
	d := s.destination(name, "")
	switch {
	case d.temporary == nil:
		s.empty(d.target, s.partitionWrite(d, partitions, &syntax.Expr{}, nil))
	case partitions == nil:
		s.clear(d.temporary)
	}
}

func (s *session) alter(st *syntax.Alter) {
	if t := s.temporary(st.Table); t != nil {
		if st.Reshaped || len(st.Adds)+len(st.Renames) > 0 {
			t.columns = nil
			s.disturb(t, nil)
		}
		return
	}
	t := s.table(st.Table)
	if st.Reshaped || len(st.Adds)+len(st.Renames) > 0 {
		t.held = nil
		if t.redefined || len(st.Renames) > 0 || !describes(t.Columns, st) {
			t.Columns = nil
		}
	}
	for _, partitions := range st.Emptied {
		s.truncate(st.Table, partitions)
	}
	for _, name := range st.Attached {
		// The rows that it already has come into the parent.
		if part := s.partOf(s.table(name)); len(part.table.writes) == 0 || part.table != s.partOf(t).table {
			s.put(target{table: s.partOf(t).table}, change{kind: Patch, rows: box{}.with(part.bounds), adds: true, alters: true})
		}
	}
}

// describes reports whether some columns are those of a table after an ALTER that only adds.
func describes(fields []sqlparse.Field, st *syntax.Alter) bool {
	for _, added := range st.Adds {
		if !slices.ContainsFunc(fields, func(f sqlparse.Field) bool { return strings.EqualFold(f.Name, added.Name.Text) }) {
			return false
		}
	}
	return !st.Reshaped
}
