package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// transfer follows rows that pass between tables with no query.
func (s *session) transfer(st *syntax.Transfer) {
	if t := s.temporary(st.From); t != nil && st.Kind == syntax.Rename {
		t.unread = false
		s.setTemporary(st.From, nil)
		t.unread = true
		s.setTemporary(st.To, t)
		return
	}
	switch from, to := s.table(st.From), s.table(st.To); st.Kind {
	case syntax.Rename:
		s.rename(from, to)
	case syntax.Swap:
		s.swap(st, from, to)
	case syntax.Move:
		s.move(st)
	}
	s.endStatement()
}

func (s *session) rename(from, to *table) {
	if v := s.viewOf(from); v != nil {
		to.Definition, to.view, to.parsed, to.redefined = from.Definition, v, true, true
		from.Definition, from.view, from.redefined = "", nil, true
		if !s.stored(v.Create) {
			return
		}
	}
	if from.Columns == nil {
		from.Columns = to.Columns
	}
	rows, pending := s.takeRows(from)
	s.giveRows(to, rows, pending)
	if from.Columns != nil {
		to.Columns = from.Columns
	}
	// A name that an older table had is no scratch name, even if the job has freed it first.
	to.made = !to.freed
	from.freed = from.freed || !from.made
	s.remove(from)
	from.made = false
}

// takeRows gives all of a table's rows, and the scans of them that count as read if the rows are kept.
func (s *session) takeRows(t *table) (rows *relation, pending []*scan) {
	pending, t.renamed = t.renamed, nil
	rows = s.scanOf(t)
	rows.empty = t.held != nil && len(t.held.columns) == 0 && !slices.ContainsFunc(t.writes, func(w *write) bool { return w.filled })
	return rows, append(pending, rows.scans...)
}

func (s *session) giveRows(t *table, rows *relation, pending []*scan) {
	to := s.partOf(t)
	s.empty(to, &write{rows: to.bounds})
	if !rows.empty {
		s.put(to, change{kind: Append, adds: true, sources: rows.scans})
	}
	to.table.held, to.table.renamed = nil, append(to.table.renamed, pending...)
}

func (s *session) swap(st *syntax.Transfer, from, to *table) {
	fromRows, fromPending := s.takeRows(from)
	toRows, toPending := s.takeRows(to)
	if st.Partitions == nil {
		s.giveRows(to, fromRows, fromPending)
	} else {
		d := s.destination(st.To, "")
		s.empty(d.target, s.partitionWrite(d, st.Partitions, &syntax.Expr{}, nil))
		s.record(fromPending)
		s.put(d.target, change{kind: Append, adds: !fromRows.empty, sources: fromRows.scans})
		d.table.held = nil
	}
	s.giveRows(from, toRows, toPending)
}

// move follows a partition, or all rows, from one table to another.
func (s *session) move(st *syntax.Transfer) {
	from, to := s.destination(st.From, ""), s.destination(st.To, "")
	if from.temporary != nil || to.temporary != nil {
		s.assumeWorst([]syntax.Name{st.From}, []syntax.Name{st.To})
		return
	}
	taken := s.partitionWrite(from, st.Partitions, &syntax.Expr{}, nil)
	s.record(from.rows.scans)
	if st.Replaces {
		s.empty(to.target, s.partitionWrite(to, st.Partitions, &syntax.Expr{}, nil))
	}
	s.put(to.target, change{kind: Append, rows: box{}.with(taken.rows), adds: true, sources: from.rows.scans})
	to.table.held = nil
	if !st.Copies {
		s.empty(from.target, taken)
	}
}
