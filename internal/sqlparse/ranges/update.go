package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// chosen is the rows that an UPDATE or a DELETE picks.
type chosen struct {
	scope *scope
	// destinations has one for each of its targets that is a table or a file.
	destinations []destination
	targets      []*source
	conditions   []*condition
	// others are the scans of all else that it reads.
	others []*scan
}

// choose binds the targets and the tables that are joined to them, and applies the conditions.
func (s *session) choose(targets, from []syntax.Source, where *syntax.Expr, outer *scope) chosen {
	all := slices.DeleteFunc(slices.Clone(targets), func(target syntax.Source) bool { return s.mentionOf(&target, from) >= 0 })
	own := len(all)
	all = append(all, from...)
	result := chosen{scope: &scope{outer: outer}}
	written, next := map[*syntax.Source]*relation{}, 0
	var at []int
	for i := range targets {
		index := own + s.mentionOf(&targets[i], from)
		if index < own {
			index = next
			next++
		}
		entry := &all[index]
		if entry.Table == nil && entry.File == "" || s.dialect == sqlparse.SQLServer && s.fromCTE(outer, entry.Table) != nil {
			continue
		}
		d := s.destination(entry.Table, entry.File)
		if entry.Partitions != nil {
			d.slice = sliceOf(d.slice, s.partitionNames(entry.Partitions))
		}
		written[entry], result.destinations, at = d.rows, append(result.destinations, d), append(at, index)
	}
	result.conditions = append(s.bindAll(all, result.scope, written), s.condition(result.scope, where))
	for _, c := range result.conditions {
		c.onWallClock = true
	}
	result.others = filter(result.conditions...)
	for _, index := range at {
		result.targets = append(result.targets, result.scope.sources[index])
	}
	for _, src := range result.scope.sources {
		if !slices.Contains(result.targets, src) {
			result.others = append(result.others, src.scans...)
		}
	}
	return result
}

// mentionOf gives the index of the source that a target names, or -1.
func (s *session) mentionOf(target *syntax.Source, from []syntax.Source) int {
	if target.Table == nil || target.Alias.Text != "" {
		return -1
	}
	name := target.Table.String()
	i := slices.IndexFunc(from, func(src syntax.Source) bool {
		if src.Alias.Text != "" {
			return src.Alias.Key() == name
		}
		return src.Table != nil && (src.Table.String() == name || s.dialect == sqlparse.MySQL && src.Table.Last().Key() == name)
	})
	if i < 0 && s.dialect == sqlparse.SQLServer {
		return slices.IndexFunc(from, func(src syntax.Source) bool { return src.Table != nil && src.Table.String() == name })
	}
	return i
}

// writeBlindly stands for a write through a subquery, which may change any table in it.
func (s *session) writeBlindly(scans []*scan) {
	for _, through := range scans {
		through.table.held = nil
		s.put(target{table: through.table}, change{kind: Patch, alters: true, sources: scans})
	}
	s.record(scans)
}

func (s *session) update(st *syntax.Update, outer *scope) *relation {
	rows := s.choose(st.Tables, st.From, &st.Where, outer)
	if len(rows.destinations) == 0 {
		s.writeBlindly(rows.others)
		return unknownRows(nil)
	}
	r := s.reader(rows.scope)
	sets := make([]assigned, len(rows.destinations))
	for i, d := range rows.destinations {
		own := slices.DeleteFunc(slices.Clone(st.Set), func(a syntax.Assignment) bool { return !rows.mayAssign(i, a.Columns[0]) })
		sets[i] = r.assignments(d, own)
		if len(own) == 0 {
			rows.others = append(rows.others, d.rows.scans...)
		}
	}
	sources := slices.Concat(rows.others, r.scans)
	s.record(sources)
	var returned []*scan
	for i, d := range rows.destinations {
		if len(sets[i].columns) == 0 {
			continue
		}
		for _, c := range rows.conditions {
			for _, part := range c.parts {
				sets[i].dependent = sets[i].dependent || c.dependsOnOld(d, part, sets[i].targets)
			}
		}
		returned = append(returned, s.clone(d.rows).scans...)
		if d.temporary != nil {
			s.disturb(d.temporary, sources)
			continue
		}
		if w := d.table.ownRows(s.deletion(d, rows.conditions)); w != nil {
			w.sources, d.table.fed, d.table.held = append(w.sources, sources...), append(d.table.fed, sources...), nil
			continue
		}
		s.alterRows(d, sets[i], change{rows: d.own.rows, sources: sources})
	}
	return unknownRows(returned)
}

// mayAssign reports whether a column that is set may be of one of the targets.
func (c chosen) mayAssign(target int, name syntax.Name) bool {
	src := c.targets[target]
	switch {
	case len(c.targets) == 1:
		return true
	case len(name) > 1:
		return slices.Contains(c.scope.answering(name[:len(name)-1]), src)
	}
	has := func(src *source) bool { return src.closed() && src.named(name[0].Key()) != nil }
	return has(src) || target == 0 && !slices.ContainsFunc(c.targets, has)
}

// alterRows notes a change to old rows.
func (s *session) alterRows(d destination, set assigned, c change) {
	c.kind, c.alters, c.rows = Patch, true, set.widened(c.rows)
	if set.accumulates {
		c.kind = Append
	}
	if set.dependent {
		s.record([]*scan{d.own})
		c.sources = append(slices.Clip(c.sources), d.own)
	}
	s.put(d.target, c)
	if held := d.table.held; held != nil && !c.adds {
		held.columns = slices.DeleteFunc(held.columns, func(c *column) bool { _, changed := set.columns[c.name]; return changed })
		held.columns = append(held.columns, &column{open: true})
	} else {
		d.table.held = nil
	}
}
