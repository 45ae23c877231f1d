package sqlparse

import (
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// table is what the script and the catalog tell of a table or a view. The
// columns of a permanent one are their own origins. Those of a temporary one
// have the origins of what was put into it.
type table struct {
	name      string
	parts     syntax.Name
	relation  *relation
	temporary bool
	reads     *reads // of a temporary one
	location  string // the files that a temporary one stands for
	hasQuery  bool   // it is a view that the script has defined
}

var (
	temporarySchemas = lex.NewSet("global_temp pg_temp _session")
	fileExtensions   = lex.NewSet(".csv .tsv .parquet .json .jsonl .ndjson .gz")
)

// isFile reports whether DuckDB takes a quoted name for a file.
func (t *tracer) isFile(name syntax.Name) bool {
	return t.dialect == DuckDB && len(name) == 1 && fileExtensions[path.Ext(name[0].Key())]
}

// temporaryKey returns the name under which a temporary table is kept, and
// whether the name alone shows it to be one.
func (t *tracer) temporaryKey(name syntax.Name) (key string, temporary bool) {
	key = name.String()
	if schema := name[0].Key(); len(name) == 2 &&
		(temporarySchemas[schema] || schema == "temp" && (t.dialect == SQLite || t.dialect == DuckDB)) {
		return name[1].Key(), true
	}
	return key, !name[0].Quoted && len(key) > 1 && strings.ContainsAny(key[:1], "#@") && key[1] != '{'
}

func (t *tracer) qualified(name syntax.Name) syntax.Name {
	switch {
	case len(name) == 1:
		return slices.Concat(t.database, name)
	case len(name) == 2 && len(t.database) == 2:
		return slices.Concat(t.database[:1], name)
	}
	return name
}

// table returns the table that a name means at this point of the script.
func (t *tracer) table(name syntax.Name) *table {
	key, temporary := t.temporaryKey(name)
	full := t.qualified(name)
	for _, key := range []string{key, full.String()} {
		if found := t.temporaries[key]; found != nil {
			return found
		}
	}
	if temporary {
		return t.newTemporary(name, unknownRelation())
	}
	return t.permanent(full)
}

func (t *tracer) newTemporary(name syntax.Name, r *relation) *table {
	key, _ := t.temporaryKey(name)
	made := &table{name: key, parts: name, relation: r, temporary: true}
	t.temporaries[key], t.everTemporary[key] = made, true
	if t.dialect == Hive || t.dialect == MySQL {
		// There a temporary table belongs to a database.
		t.temporaries[t.qualified(name).String()] = made
	}
	return made
}

func (t *tracer) forgetTemporary(gone *table) {
	delete(t.temporaries, gone.name)
	delete(t.temporaries, t.qualified(gone.parts).String())
}

func (t *tracer) permanent(full syntax.Name) *table {
	name := full.String()
	if found := t.tables[name]; found != nil {
		return found
	}
	made := &table{name: name, parts: full}
	var columns []syntax.Ident
	if t.catalog != nil {
		if listed, ok := t.catalog(name); ok {
			for _, text := range listed {
				columns = append(columns, syntax.Ident{Text: text, Quoted: true})
			}
		}
	}
	t.define(made, columns)
	t.tables[name] = made
	return made
}

// define sets the columns of a permanent table. With none, they are unknown.
func (t *tracer) define(table *table, names []syntax.Ident) {
	if len(names) == 0 {
		table.relation = openRelation(origins{t.origins.id(table.name, syntax.Ident{Text: star}, false)})
		return
	}
	columns, ids := make([]column, len(names)), make(origins, len(names))
	for i, name := range names {
		ids[i] = t.origins.id(table.name, name, false)
		columns[i] = column{from: ids[i : i+1 : i+1], expression: name.Text}.named(name)
	}
	table.relation = &relation{columns: columns}
}

// addColumn extends a permanent table whose columns are known. The new relation
// takes over the old one's storage, so that a long migration takes linear time.
func (t *tracer) addColumn(table *table, name syntax.Ident) {
	old := table.relation
	if old.position(name.Key()) >= 0 {
		return
	}
	added := column{from: origins{t.origins.id(table.name, name, false)}, expression: name.Text}.named(name)
	table.relation = &relation{columns: append(old.columns, added), index: old.index}
	if old.index != nil {
		old.index[added.key] = len(old.columns)
	}
	old.columns, old.index = slices.Clip(old.columns), nil
}

// names returns the names of the columns, or nil if some are unknown.
func (r *relation) names() []syntax.Ident {
	if !r.closed() {
		return nil
	}
	names := make([]syntax.Ident, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.name
	}
	return names
}

// emptied returns the columns of r with no origins.
func (t *tracer) emptied(r *relation) *relation {
	columns := make([]column, len(r.columns))
	for i, c := range r.columns {
		columns[i] = column{name: c.name, key: c.key, open: c.open, floating: c.floating}
	}
	return t.relation(columns)
}
