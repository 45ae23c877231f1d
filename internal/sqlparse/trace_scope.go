package sqlparse

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// scope is what names mean within one SELECT, write or WITH clause.
type scope struct {
	outer    *scope
	bindings []*binding
	shared   []column // joined by USING or NATURAL, in the order of *
	ctes     map[string]*cte
	scalars  []syntax.Item
	windows  []syntax.Window
	// aliases are the select list's names so far. aliasRank is how they compare
	// with the columns of the sources: they win over a less certain one.
	aliases   map[string]column
	aliasRank certainty
	inserted  *relation // the new row of an upsert
}

// binding is an entry of a FROM clause.
type binding struct {
	alias    string
	table    *table // nil unless it is a table
	file     string // set if it is a file
	relation *relation
	aliased  bool
	hidden   bool     // it is reached only through its alias
	joined   []string // its columns that the scope shares
}

// answers reports whether a qualifier means this binding.
func (b *binding) answers(qualifier syntax.Name) bool {
	if qualifier.Last().Key() != b.alias {
		return false
	}
	if len(qualifier) == 1 {
		return true
	}
	if b.table == nil || b.aliased {
		return false
	}
	// Either name may be qualified more fully than the other.
	for i := 2; i <= min(len(qualifier), len(b.table.parts)); i++ {
		if qualifier[len(qualifier)-i].Key() != b.table.parts[len(b.table.parts)-i].Key() {
			return false
		}
	}
	return true
}

// binding finds what a qualifier means, here or further out.
func (t *tracer) binding(sc *scope, qualifier syntax.Name) *binding {
	for s := sc; s != nil; s = s.outer {
		t.spend(len(s.bindings))
		for _, b := range s.bindings {
			if b.answers(qualifier) {
				return b
			}
		}
	}
	// Some engines accept a table's own name beside its alias.
	for s := sc; s != nil && t.variant != BigQuery && (len(qualifier) == 1 || !t.hasStructs()); s = s.outer {
		for _, b := range s.bindings {
			name := qualifier.Last()
			if b.table != nil && b.table.parts.Last().Key() == name.Key() && t.findBare(s, name, name.Key()).certainty != certain {
				return b
			}
		}
	}
	return nil
}

// hasStructs reports whether a.b may be a field of the column a.
func (t *tracer) hasStructs() bool {
	return t.dialect != MySQL && t.dialect != Postgres && t.dialect != SQLite && t.dialect != SQLServer && t.dialect != Oracle
}

// resolve returns the column that a name means. One that means nothing known has no origins.
func (t *tracer) resolve(sc *scope, name syntax.Name) column {
	for n := min(len(name)-1, 4); n > 0; n-- {
		if b := t.binding(sc, name[:n]); b != nil {
			if t.lacking != nil && t.find(b.relation, name[n], name[n].Key()).certainty == absent { // an alias may rename columns
				t.noteMember(name[n], b.table)
			}
			c := t.member(b, name[n])
			c.computed = c.computed || n+1 < len(name)
			return c
		}
	}
	if len(name) > 1 && !t.hasStructs() {
		return column{from: origins{t.origins.id(UnknownTable, name.Last(), false)}}
	}
	if len(name) > 1 { // its first part may be a table that is not known here
		defer func(before []lack) { t.lacking = before }(t.lacking)
	}
	c := t.resolveBare(sc, name[0])
	c.computed = c.computed || len(name) > 1
	return c
}

// member returns a column of one binding.
func (t *tracer) member(b *binding, name syntax.Ident) column {
	m := t.find(b.relation, name, name.Key())
	switch {
	case m.certainty != absent:
	case b.table != nil && !b.table.temporary:
		// The catalog is out of date.
		m.from = origins{t.origins.id(b.table.name, name, false)}
	case len(b.relation.columns) == 1:
		m.column = b.relation.columns[0] // a field of an unnested struct
	}
	return m.column
}

func (t *tracer) resolveBare(sc *scope, name syntax.Ident) column {
	key := name.Key()
	var fallback match
	for s := sc; s != nil; s = s.outer {
		m := t.findBare(s, name, key)
		if alias, ok := s.aliases[key]; ok && m.certainty <= s.aliasRank && !t.redefines(s, alias, m) {
			return alias
		}
		switch {
		case m.certainty >= possible:
			return m.column
		case m.certainty > fallback.certainty:
			fallback = m
		}
	}
	if fallback.certainty != absent {
		return fallback.column
	}
	// No known table has it, so the catalog is out of date.
	t.noteBareLack(sc, name)
	var stale match
	for s := sc; s != nil && stale.certainty == absent; s = s.outer {
		for _, b := range s.bindings {
			if b.table != nil && !b.table.temporary && !b.hidden {
				t.consider(&stale, match{t.member(b, name), possible}, name)
			}
		}
	}
	return stale.column
}

// redefines reports whether an alias is made from the column of its own name,
// as in NVL(a, b) AS a. That column then exists, and wins within the select list.
func (t *tracer) redefines(s *scope, alias column, m match) bool {
	return s.aliasRank == possible && m.certainty == possible && len(m.from) > 0 && slices.Contains(alias.from, m.from[0])
}

// findBare looks for a name among the sources of one scope.
func (t *tracer) findBare(s *scope, name syntax.Ident, key string) (best match) {
	t.spend(len(s.bindings) + len(s.shared))
	for _, c := range s.shared {
		if c.key == key {
			return match{c, certain}
		}
	}
	for _, b := range s.bindings {
		if b.hidden {
			continue
		}
		m := t.find(b.relation, name, key)
		if m.certainty == certain && best.certainty == certain && t.dialect == ClickHouse {
			if b.table == nil && b.alias == key {
				best = m // ARRAY JOIN hides the array of that name
			}
			continue // otherwise the left table wins
		}
		t.consider(&best, m, name)
	}
	return best
}

// expand returns the columns of * or of qualifier.*.
func (t *tracer) expand(sc *scope, qualifier syntax.Name) []column {
	if qualifier != nil {
		if b := t.binding(sc, qualifier); b != nil {
			return b.relation.columns
		}
		// The fields of a struct.
		fields := t.resolve(sc, qualifier)
		return []column{{open: true, from: fields.from, computed: true, expression: qualifier.String() + ".*"}}
	}
	if sc == nil {
		return nil
	}
	var columns []column
	if t.sharesFirst() {
		columns = slices.Clone(sc.shared)
	}
	for _, b := range sc.bindings {
		if !b.hidden {
			t.spend(len(b.relation.columns))
			columns = append(columns, t.without(b.relation.columns, b.joined)...)
		}
	}
	return columns
}
