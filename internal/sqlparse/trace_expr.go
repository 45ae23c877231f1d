package sqlparse

import "github.com/tideway-dev/tideway/internal/sqlparse/syntax"

// value returns the unnamed column that an expression gives.
func (t *tracer) value(e *syntax.Expr, sc *scope, rd *reads) column {
	if e.Plain && len(e.Subqueries)+len(e.Variables) == 0 {
		c := t.reference(e.Refs[0], sc)
		if !c.computed || c.expression == "" {
			c.expression = e.Text
		}
		return column{from: c.from, expression: c.expression, computed: c.computed}
	}
	return column{from: t.mentions(e, sc, rd), expression: e.Text, computed: true}
}

// mentions returns the origins of all that an expression mentions.
func (t *tracer) mentions(e *syntax.Expr, sc *scope, rd *reads) origins {
	t.enter()
	defer t.leave()
	var ids []originID
	add := func(from origins) {
		t.spend(len(from))
		ids = append(ids, from...)
	}
	t.defineAliases(e, sc, rd)
	for _, ref := range e.Refs {
		if b := t.wholeRow(ref, sc); b != nil {
			add(t.allOf(b.relation.columns))
		} else {
			add(t.reference(ref, sc).from)
		}
	}
	for _, name := range e.Variables {
		add(t.recall(name, rd))
	}
	if e.Routine != "" {
		t.called = e.Routine
	}
	for _, sub := range e.Subqueries {
		if r := t.query(sub.Query, sc, rd); !sub.Exists {
			add(t.allOf(r.columns))
		}
	}
	for _, name := range e.Windows {
		add(t.windowKeys(name, sc, rd))
	}
	return normalized(ids)
}

func (t *tracer) defineAliases(e *syntax.Expr, sc *scope, rd *reads) {
	for i := range e.Defines {
		if part := &e.Defines[i]; sc != nil {
			sc.alias(t.value(&part.Expr, sc, rd).named(part.Aliases[0]))
		}
	}
}

func (t *tracer) reference(ref syntax.Ref, sc *scope) column {
	if ref.Aggregated && sc != nil && t.dialect != ClickHouse {
		// In SUM(a) AS b, SUM(b) the second b is the table's.
		defer func(rank certainty) { sc.aliasRank = rank }(sc.aliasRank)
		sc.aliasRank = absent
	}
	switch {
	case ref.Columns != nil:
		return column{from: t.allOf(t.starColumns(ref.Columns, sc, &reads{}))}
	case ref.Field && t.binding(sc, ref.Name[:1]) == nil:
		return column{from: t.resolveBare(sc, ref.Name[0]).from, computed: true}
	case ref.Star:
		return column{from: t.allOf(t.expand(sc, ref.Name))}
	case ref.Inserted && sc != nil && sc.inserted != nil:
		return t.find(sc.inserted, ref.Name.Last(), ref.Name.Last().Key()).column
	}
	return t.resolve(sc, ref.Name)
}

// wholeRow returns the source that a bare alias stands for, as in row_to_json(t).
func (t *tracer) wholeRow(ref syntax.Ref, sc *scope) *binding {
	if len(ref.Name) != 1 || ref.Star || sc == nil || !ref.Row && t.dialect != Postgres && t.dialect != DuckDB {
		return nil
	}
	b := t.binding(sc, ref.Name)
	if b == nil || !ref.Row && !b.aliased && !b.relation.closed() || b.alias != ref.Name[0].Key() ||
		t.findBare(sc, ref.Name[0], b.alias).certainty == certain {
		return nil
	}
	if _, ok := sc.aliases[b.alias]; ok {
		return nil
	}
	return b
}

func (t *tracer) allOf(columns []column) origins {
	if len(columns) == 1 {
		return columns[0].from
	}
	var ids []originID
	for _, c := range columns {
		t.spend(len(c.from))
		if !c.implied {
			ids = append(ids, c.from...)
		}
	}
	return normalized(ids)
}

func (t *tracer) windowKeys(name syntax.Ident, sc *scope, rd *reads) origins {
	for s := sc; s != nil; s = s.outer {
		t.spend(len(s.windows))
		for i := range s.windows {
			if s.windows[i].Name.Key() == name.Key() {
				return t.mentions(&s.windows[i].Keys, sc, rd)
			}
		}
	}
	return nil
}

// clause notes the columns of a WHERE, ON, GROUP BY or ORDER BY clause.
// Its ordinals refer to the selected columns.
func (t *tracer) clause(e *syntax.Expr, role Role, sc *scope, rd *reads, selected []column) {
	if !e.Constant() || len(e.Windows) > 0 {
		rd.influence(t.mentions(e, sc, rd), role)
	}
	for _, n := range e.Ordinals {
		if 0 < n && n <= len(selected) && !selected[n-1].open {
			rd.influence(selected[n-1].from, role)
		}
	}
}
