package ranges

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// temporary is a table or a view that ends with its script. Reading it is reading what filled it.
type temporary struct {
	columns []string // if they are known
	rows    *relation
	view    *view
	// location is the files that it stands for.
	location string
	// unread says that no statement has read its present rows, so that their scans are not recorded yet.
	unread bool
}

// temporaryKey gives the name under which a temporary table is kept, and whether the name alone shows it to be one.
func (s *session) temporaryKey(name syntax.Name) (key string, temporary bool) {
	key = name.String()
	schema := name[0].Key()
	inTemp := schema == "temp" && (s.dialect == sqlparse.SQLite || s.dialect == sqlparse.DuckDB)
	if len(name) == 2 && (schema == "global_temp" || schema == "pg_temp" || inTemp) {
		return name[1].Key(), true
	}
	if s.dialect == sqlparse.Hive || s.dialect == sqlparse.MySQL { // there it belongs to a database
		key = s.qualified(name).String()
	}
	return key, !name[0].Quoted && len(schema) > 1 && strings.ContainsAny(schema[:1], "#@") && schema[1] != '{'
}

// temporary gives the temporary table that a name means, or nil.
func (s *session) temporary(name syntax.Name) *temporary {
	key, evident := s.temporaryKey(name)
	t := s.temporaries[key]
	if t == nil && evident {
		t = &temporary{rows: unknownRows(nil)}
		s.temporaries[key] = t
	}
	if t != nil && t.view != nil && t.view.reading {
		return nil // its query means the table that it hides
	}
	return t
}

// setTemporary gives a name to a temporary table or, with nil, ends the name.
func (s *session) setTemporary(name syntax.Name, t *temporary) {
	key, _ := s.temporaryKey(name)
	if old := s.temporaries[key]; old != nil {
		s.flush(old)
		if s.uncertain && old.rows != nil {
			if t != nil && t.view == nil {
				s.disturb(old, t.scans())
			}
			return
		}
	}
	s.temporaries[key] = t
	if t == nil {
		delete(s.temporaries, key)
	}
}

func (s *session) temporaryTables() []*temporary {
	return derive.Each(derive.Keys(s.temporaries), func(key string) *temporary { return s.temporaries[key] })
}

func (t *temporary) scans() []*scan {
	if t.rows == nil {
		return nil
	}
	return t.rows.scans
}

// flush records what filled a temporary table that nothing has read.
func (s *session) flush(t *temporary) {
	if t.unread {
		s.record(t.scans())
	}
	t.unread = false
}

func (s *session) readTemporary(t *temporary) *relation {
	switch {
	case t.view != nil:
		return s.readView(t.view, nil)
	case t.location != "":
		return s.readFile(t.location)
	case t.rows == nil:
		rows := &relation{}
		rows.rename(t.columns)
		if t.columns == nil {
			return unknownRows(nil)
		}
		rows.columns = rows.columns[:len(t.columns)]
		return rows
	}
	t.unread = false
	rows := s.clone(t.rows)
	if s.looping {
		rows.unlink()
		rows.forgetValues()
	}
	return rows
}

// fill adds rows, whose columns have the table's names.
func (s *session) fill(t *temporary, rows *relation) {
	if t.rows != nil {
		rows = s.stacked(t.rows, rows, true)
	}
	t.rows, t.unread = rows, true
}

// disturb stands for a change to some rows, after which no filter can be traced to their sources.
func (s *session) disturb(t *temporary, scans []*scan) {
	all := slices.Concat(t.scans(), scans)
	t.rows, t.unread = unknownRows(all), true
	if t.columns != nil {
		t.rows.columns = derive.Each(t.columns, func(name string) *column { return &column{name: name, from: all} })
	}
}

func (s *session) clear(t *temporary) {
	s.flush(t)
	if !s.uncertain {
		t.rows = nil
	}
}
