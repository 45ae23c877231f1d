package sqlparse

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// UnknownColumn is a name that a script takes for a column, and that no table which it could belong to has.
type UnknownColumn struct {
	Offset int
	Name   string
	// Tables are those that it could belong to, and Columns all of theirs.
	Tables, Columns []string
}

// notColumns may stand where a column does, or are columns that no table lists.
var notColumns = lex.NewSet(`rowid oid _rowid_ _rowid ctid xmin xmax cmin cmax tableoid rank docid excluded new old default unknown
	year quarter month week day hour minute second microsecond millisecond epoch dow doy date time timestamp user
	input__file__name block__offset__inside__file grouping__id _metadata current_role current_schema current_catalog system_user`)

// UnknownColumns finds the columns that a script names and the catalog's tables lack. Where there is any doubt it finds nothing.
func UnknownColumns(script string, d Dialect, c Catalog) (found []UnknownColumn) {
	if !slices.Contains([]Dialect{Postgres, SQLite, MySQL, Hive, SparkSQL}, d) {
		return nil // the others have more pseudo-columns than are listed here
	}
	t, parser := newTracer(d, c), syntax.NewParser(d)
	for _, s := range split(script, d, lex.Lenient) {
		var notes syntax.Notes
		parsed := parser.Parse(s.Text, &notes)
		t.lacking = []lack{}
		t.follow(s, parsed)
		if len(t.lacking) == 0 || parsed.Err != nil || !queryVerbs[s.head(d).at(0)] || s.mentions(d, "FUNCTION", "PROCEDURE", "TRIGGER") {
			continue
		}
		for _, l := range t.lacking[:min(len(t.lacking), maxFindings)] {
			column, sure := t.confirm(l, s, notes.Aliases)
			if sure && len(found) < maxFindings && !slices.ContainsFunc(found, func(f UnknownColumn) bool { return f.Offset == column.Offset }) {
				found = append(found, column)
			}
		}
	}
	return found
}

// lack is a name that the tracer has not found in some permanent tables.
type lack struct {
	name   syntax.Ident
	tables []*table
}

func (t *tracer) noteLack(name syntax.Ident, tables ...*table) {
	if t.lacking != nil && len(tables) > 0 {
		t.lacking = append(t.lacking, lack{name, tables})
	}
}

// noteMember notes a column of one table, if that is known to lack it.
func (t *tracer) noteMember(name syntax.Ident, target *table) {
	if t.lacking != nil && target != nil && !target.temporary && t.find(target.relation, name, name.Key()).certainty == absent {
		t.noteLack(name, target)
	}
}

// noteBareLack notes a name that no source in reach has, unless one has columns that the database names.
func (t *tracer) noteBareLack(sc *scope, name syntax.Ident) {
	var tables []*table
	for s := sc; s != nil && t.lacking != nil; s = s.outer {
		for _, b := range s.bindings {
			if slices.ContainsFunc(b.relation.columns, func(c column) bool { return strings.HasPrefix(c.key, unnamedPrefix) }) {
				return
			}
			if b.table != nil && !b.table.temporary && !slices.Contains(tables, b.table) {
				tables = append(tables, b.table)
			}
		}
	}
	t.noteLack(name, tables...)
}

// implicitNames are those that PostgreSQL gives to expressions that do not spell them out.
var implicitNames = lex.NewSet(`?column? int2 int4 int8 float4 float8 numeric bool bpchar varchar varbit timestamptz timetz
	btrim ltrim rtrim timezone date_part row is_normalized pg_collation_for`)

// excuseImplicitNames withdraws, of the lacks from some position on, those that may be what the database calls an item
// with no alias. It takes that name from a function, a type, a keyword or an inner column, or else it is the whole text.
func (t *tracer) excuseImplicitNames(from int, items []syntax.Item) {
	if len(t.lacking) <= from {
		return
	}
	names := map[string]bool{}
	for i := range items {
		if item := &items[i]; len(item.Aliases) == 0 && item.Star == nil && item.Expr.Text != "" {
			names[strings.ToLower(item.Expr.Text)] = true
			words := outlineWords(item.Expr.Text, t.variant, false)
			for _, word := range words {
				names[lastPart(word)] = true
			}
		}
	}
	kept := slices.DeleteFunc(t.lacking[from:], func(l lack) bool {
		key := strings.ToLower(l.name.Text)
		return names[key] || len(names) > 0 && implicitNames[key]
	})
	t.lacking = t.lacking[:from+len(kept)]
}

// confirm rules out whatever else the name could be, and finds its place in the statement.
func (t *tracer) confirm(l lack, s Statement, aliases []lex.Token) (found UnknownColumn, sure bool) {
	key := strings.ToLower(l.name.Text)
	same := func(text string) bool { return strings.EqualFold(lex.Unquote(text), key) }
	if notColumns[key] || strings.ContainsAny(key, "${:#") || l.name.Quoted && t.dialect == SQLite ||
		slices.ContainsFunc(aliases, func(alias lex.Token) bool { return same(s.Text[alias.Start:alias.End]) }) {
		return found, false
	}
	found = UnknownColumn{Offset: -1, Name: l.name.Text}
	for _, table := range l.tables {
		columns, known := t.catalog(table.name)
		if !known || slices.ContainsFunc(columns, same) || same(table.parts.Last().Text) ||
			slices.ContainsFunc(columns, func(name string) bool { return strings.HasPrefix(name, unnamedPrefix) }) {
			return found, false
		}
		found.Tables, found.Columns = append(found.Tables, table.name), append(found.Columns, columns...)
	}
	found.Columns = slices.Compact(slices.Sorted(slices.Values(found.Columns)))
	lexer := lex.New(s.Text, t.variant, lex.Lenient)
	var before [2]string
	for token := lexer.NextCode(); token.Kind != lex.EOF; token = lexer.NextCode() {
		text := s.Text[token.Start:token.End]
		switch {
		case same(text) && before[0] == ")" && strings.EqualFold(before[1], "AS") && s.mentions(t.variant, "USING"): // it may name a join
			return found, false
		case token.Kind == lex.Placeholder && strings.Contains(text, "raw"): // it may bring a table or an alias
			return found, false
		case found.Offset < 0 && (token.Kind == lex.Word || token.Kind == lex.QuotedName) && same(text):
			found.Offset = s.Offset + token.Start
		}
		before = [2]string{before[1], text}
	}
	return found, found.Offset >= 0
}
