package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

func (s *session) merge(st *syntax.Merge, outer *scope) *relation {
	inserts := slices.ContainsFunc(st.Actions, func(a syntax.MergeAction) bool { return a.Unmatched && !a.Idle })
	d := s.destination(st.Target.Table, st.Target.File)
	from := &scope{outer: outer}
	joins := s.bindAll(st.Using, from, nil)
	own := s.bind(&st.Target, &scope{}, d.rows)
	both := &scope{outer: outer, sources: append(slices.Clone(from.sources), own), shared: from.shared}
	on := s.condition(both, &st.On)
	on.right, on.keepsLeft = own, inserts
	sources := slices.Concat(from.scans(), filter(append(joins, on)...))

	m := merger{session: s, to: d, set: assigned{columns: map[string]value{}}}
	for i := range st.Actions {
		switch a := &st.Actions[i]; {
		case a.Unmatched:
			m.unmatched(a, from)
		case a.BySource:
			m.bySource(a, st, outer)
		default:
			m.matched(a, both, from)
		}
	}
	sources = append(sources, m.scans...)
	if d.temporary != nil {
		s.disturb(d.temporary, sources)
		return unknownRows(nil)
	}
	s.record(sources)
	// With nothing to do to the rows that match, it is the old rows that decide which come in.
	m.set.dependent = m.set.dependent || !m.alters
	if len(m.touched) > 0 {
		rows := m.touched[0]
		for _, other := range m.touched[1:] {
			rows = rows.join(other)
		}
		s.alterRows(d, m.set, change{rows: rows, adds: inserts, sources: sources})
	}
	return unknownRows(s.clone(d.rows).scans)
}

// merger gathers what the actions of a MERGE do.
type merger struct {
	*session
	to      destination
	set     assigned
	touched []box
	scans   []*scan
	alters  bool
}

func (m *merger) unmatched(a *syntax.MergeAction, from *scope) {
	r := m.reader(from)
	r.subqueries(&a.Condition)
	given, aim := &relation{}, &syntax.Insert{Columns: a.Columns}
	if a.Star != nil {
		given.columns, aim.ByName = r.star(a.Star), true
	} else {
		given.columns = r.items(a.Values)
	}
	m.scans = append(m.scans, r.scans...)
	if !a.Idle && m.to.temporary == nil {
		m.touched = append(m.touched, m.changeOf(m.to, m.aimed(given, aim, m.to), nil).rows)
	}
}

func (m *merger) matched(a *syntax.MergeAction, both, from *scope) {
	r := m.reader(both)
	r.subqueries(&a.Condition)
	m.add(r.assignments(m.to, a.Set))
	for _, t := range a.Condition.Terms {
		m.set.dependent = m.set.dependent || r.dependsOnOld(m.to, t, nil)
	}
	m.scans = append(m.scans, r.scans...)
	if a.Idle || m.to.temporary != nil {
		return
	}
	rows := m.to.own.rows
	if a.Star != nil {
		given := &relation{columns: m.reader(from).star(a.Star)}
		rows = rows.join(m.changeOf(m.to, given, nil).rows)
	}
	m.touched, m.alters = append(m.touched, rows), true
}

// bySource follows an action on the rows that have no match, which ON does not bound.
func (m *merger) bySource(a *syntax.MergeAction, st *syntax.Merge, outer *scope) {
	d := m.destination(st.Target.Table, st.Target.File)
	c := m.condition(&scope{outer: outer, sources: []*source{m.bind(&st.Target, &scope{}, d.rows)}}, &a.Condition)
	filter(c)
	m.add(c.assignments(d, a.Set))
	m.scans = append(m.scans, c.scans...)
	if !a.Idle && d.temporary == nil {
		m.touched = append(m.touched, d.own.rows)
		if m.set.dependent {
			m.scans = append(m.scans, d.own)
		}
	}
}

func (m *merger) add(set assigned) {
	m.set.dependent, m.set.accumulates = m.set.dependent || set.dependent, m.set.accumulates || set.accumulates
	for name, v := range set.columns {
		if old, ok := m.set.columns[name]; ok {
			v = v.or(old)
		}
		m.set.columns[name] = v
	}
}
