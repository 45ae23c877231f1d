package sqlparse

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

func (t *tracer) update(s *syntax.Update, outer *scope) *rows {
	rd, sc := &reads{}, &scope{outer: outer}
	candidates := t.bindTargets(s.Tables, s.From, sc, rd)
	var targets []*binding
	columns := map[*binding][]column{}
	for i := range s.Set {
		target := t.assignee(s.Set[i], candidates)
		if _, ok := columns[target]; !ok {
			targets = append(targets, target)
		}
		columns[target] = append(columns[target], t.assigned(&s.Set[i], target, sc, rd)...)
	}
	t.clause(&s.Where, RoleFilter, sc, rd, nil)
	t.noteOthers(targets, sc, rd)
	for _, target := range targets {
		t.writeThrough(target, OpUpdate, columns[target], rd)
	}
	return t.returning(s.Returning, targets[0], sc)
}

func (t *tracer) delete(s *syntax.Delete, outer *scope) *rows {
	rd, sc := &reads{}, &scope{outer: outer}
	targets := t.bindTargets(s.Targets, s.From, sc, rd)
	t.clause(&s.Where, RoleFilter, sc, rd, nil)
	t.noteOthers(targets, sc, rd)
	for _, target := range targets {
		t.writeThrough(target, OpDelete, nil, rd)
	}
	return t.returning(s.Returning, targets[0], sc)
}

// bindTargets binds the tables that a statement may write, and those that it
// joins to them. A target that from mentions again is bound once.
func (t *tracer) bindTargets(targets, from []syntax.Source, sc *scope, rd *reads) []*binding {
	var own []syntax.Source
	again := make([]int, len(targets))
	for i := range targets {
		t.spend(len(from))
		again[i] = t.mentionOf(&targets[i], from)
		if again[i] < 0 {
			own = append(own, targets[i])
		}
	}
	if len(own) > 0 && t.dialect != SQLServer {
		// A common table expression never hides the table that is written.
		if own[0].Table != nil && t.findCTE(sc, own[0].Table) != nil {
			outer := sc.outer
			sc.outer = nil
			t.bindAll(own[:1], sc, rd)
			sc.outer = outer
		}
	}
	t.bindAll(slices.Concat(own, from)[len(sc.bindings):], sc, rd)
	bound, next := make([]*binding, len(targets)), 0
	for i, at := range again {
		if at < 0 {
			bound[i] = sc.bindings[next]
			next++
		} else {
			bound[i] = sc.bindings[len(own)+at]
		}
	}
	return bound
}

// mentionOf returns the index of the source that a target names, or -1.
func (t *tracer) mentionOf(target *syntax.Source, from []syntax.Source) int {
	if target.Table == nil || target.Alias.Text != "" {
		return -1
	}
	name := target.Table.String()
	i := slices.IndexFunc(from, func(s syntax.Source) bool {
		if s.Alias.Text != "" {
			return s.Alias.Key() == name
		}
		return s.Table != nil && (s.Table.String() == name || t.dialect == MySQL && s.Table.Last().Key() == name)
	})
	if i < 0 && t.dialect == SQLServer {
		return slices.IndexFunc(from, func(s syntax.Source) bool { return s.Table != nil && s.Table.String() == name })
	}
	return i
}

// noteOthers counts the tables of a scope as read, but for the targets.
func (t *tracer) noteOthers(targets []*binding, sc *scope, rd *reads) {
	t.spend(len(targets) * len(sc.bindings))
	t.noteReads(slices.DeleteFunc(slices.Clone(sc.bindings), func(b *binding) bool { return slices.Contains(targets, b) }), rd)
}

func (t *tracer) writeThrough(target *binding, operation Operation, columns []column, rd *reads) {
	if target.table == nil && target.file == "" {
		t.opaque("writes through a subquery")
	}
	t.write(target.table, Write{Operation: operation, File: target.file}, columns, rd)
}

// assignee returns the table whose column is assigned: the one named, else one
// known to have the column, else the first.
func (t *tracer) assignee(a syntax.Assignment, candidates []*binding) *binding {
	t.spend(len(candidates))
	for _, name := range a.Columns[:min(1, len(a.Columns))] {
		for _, b := range candidates {
			if len(name) > 1 && b.answers(name[:len(name)-1]) || len(name) == 1 && b.table != nil && b.relation.position(name[0].Key()) >= 0 {
				return b
			}
		}
	}
	return candidates[max(slices.IndexFunc(candidates, func(b *binding) bool { return b.table != nil }), 0)]
}

// assigned returns the columns of the target that an assignment sets.
func (t *tracer) assigned(a *syntax.Assignment, target *binding, sc *scope, rd *reads) []column {
	// The target has the assigned column, so in SET n = n + 1 it means no other table's.
	if name := a.Columns[0].Last(); target.table != nil && t.findBare(sc, name, name.Key()).certainty == possible {
		defer func(shared []column) { sc.shared = shared }(sc.shared)
		sc.shared = append(slices.Clip(sc.shared), t.member(target, name).named(name))
	}
	var columns []column
	if n := len(a.Columns); n > 1 && len(a.Value.Subqueries) == 1 && len(a.Value.Refs) == 0 {
		columns = t.placed(t.query(a.Value.Subqueries[0].Query, sc, rd), n, true)
	} else {
		columns = slices.Repeat([]column{t.value(&a.Value, sc, rd)}, n)
	}
	for i, name := range a.Columns {
		// What follows the column is a field of it.
		at := 0
		for n := 1; n < len(name); n++ {
			if target.answers(name[:n]) || !t.hasStructs() && t.dialect != Postgres {
				at = n
			}
		}
		columns[i] = columns[i].named(name[at])
		if len(name) == 1 {
			t.noteMember(name[0], target.table)
		}
	}
	return columns
}

func (t *tracer) merge(s *syntax.Merge, outer *scope) *rows {
	rd, both := &reads{}, &scope{outer: outer}
	target := t.bindTargets([]syntax.Source{s.Target}, nil, both, rd)[0]
	source := &scope{outer: outer}
	t.bindAll(s.Using, source, rd)
	t.noteReads(source.bindings, rd)
	both.bindings = append(both.bindings, source.bindings...)
	t.clause(&s.On, RoleJoin, both, rd, nil)
	var columns []column
	for i := range s.Actions {
		action, sc := &s.Actions[i], both
		// A bare name can only mean the side that has a row.
		if action.Unmatched {
			sc = &scope{outer: both, bindings: source.bindings}
		} else if action.BySource {
			sc = &scope{outer: both, bindings: both.bindings[:1]}
		}
		t.clause(&action.Condition, RoleFilter, sc, rd, nil)
		for j := range action.Set {
			columns = append(columns, t.assigned(&action.Set[j], target, sc, rd)...)
		}
		switch {
		case action.Star != nil:
			columns = append(columns, t.matching(t.starColumns(action.Star, source, rd), target)...)
		case action.Values != nil && target.table != nil:
			given := t.relation(t.items(action.Values, &scope{outer: sc}, rd))
			columns = append(columns, t.aimed(given, action.Columns, nil, target.table).columns...)
		}
	}
	t.writeThrough(target, OpMerge, columns, rd)
	return t.returning(s.Returning, target, both)
}

// matching leaves out the columns that the target is known not to have.
func (t *tracer) matching(columns []column, target *binding) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return !c.open && target.relation.closed() && target.relation.position(c.key) < 0
	})
}
