package sqlparse

import "github.com/tideway-dev/tideway/internal/sqlparse/syntax"

// cte is a common table expression. Under RECURSIVE it may be needed before
// its turn, or while it is being traced.
type cte struct {
	rows
	definition *syntax.CTE
	scope      *scope
	started    bool
	recursed   bool
}

// with returns the scope that a WITH clause makes.
func (t *tracer) with(w *syntax.With, outer *scope) *scope {
	if w == nil {
		return outer
	}
	sc := &scope{outer: outer, ctes: make(map[string]*cte, len(w.Tables))}
	// These dialects need no RECURSIVE for a query to refer to itself.
	implicit := t.dialect == SQLite || t.dialect == SQLServer || t.dialect == Oracle || t.dialect == ANSI && t.variant != BigQuery
	all := make([]cte, len(w.Tables))
	for i := range all {
		all[i] = cte{definition: &w.Tables[i], scope: sc}
		if w.Recursive {
			sc.ctes[w.Tables[i].Name.Key()] = &all[i]
		}
	}
	for i := range all {
		if _, union := w.Tables[i].Query.Body.(*syntax.SetOperation); implicit && union {
			sc.ctes[w.Tables[i].Name.Key()] = &all[i]
		}
		t.traceCTE(&all[i])
		sc.ctes[w.Tables[i].Name.Key()] = &all[i]
	}
	sc.scalars = w.Scalars
	return sc
}

// findCTE returns the common table expression that a name means, or nil.
func (t *tracer) findCTE(sc *scope, name syntax.Name) *cte {
	if len(name) != 1 {
		return nil
	}
	key := name[0].Key()
	for s := sc; s != nil; s = s.outer {
		// Within its own first term, the name is still a table's.
		if c := s.ctes[key]; c != nil && (!c.started || c.relation != nil) {
			t.traceCTE(c)
			c.recursed = true
			return c
		}
	}
	return nil
}

func (t *tracer) traceCTE(c *cte) {
	if c.started {
		return
	}
	c.started, c.reads = true, &reads{}
	q, names := c.definition.Query, c.definition.Columns
	set, ok := q.Body.(*syntax.SetOperation)
	if !ok || c.scope.ctes[c.definition.Name.Key()] != c {
		c.relation = t.renamed(t.query(q, c.scope, c.reads), names, false)
		return
	}
	// Start from the first term, and go round until no column gains an origin.
	first := &syntax.Query{With: q.With, Body: set.Arms[0]}
	c.relation = t.renamed(t.query(first, c.scope, &reads{}), names, false)
	for before := -1; before < countOrigins(c.relation); {
		before, *c.reads = countOrigins(c.relation), reads{}
		c.relation = t.renamed(t.query(q, c.scope, c.reads), names, false)
		if !c.recursed {
			return
		}
	}
}

// countOrigins counts the pairs of a column's name and one of its origins.
func countOrigins(r *relation) int {
	type pair struct {
		key string
		id  originID
	}
	pairs := map[pair]bool{}
	for _, c := range r.columns {
		for _, id := range c.from {
			pairs[pair{c.key, id}] = true
		}
	}
	return len(pairs)
}

// scalars defines ClickHouse's WITH expression AS name for one select. Such an
// expression may use that select's columns.
func (t *tracer) scalars(from, sc *scope, rd *reads) {
	if from == nil || t.dialect != ClickHouse {
		return
	}
	t.scalars(from.outer, sc, rd)
	items := from.scalars
	from.scalars = nil // a subquery among them does not see them
	t.items(items, sc, rd)
	from.scalars = items
}
