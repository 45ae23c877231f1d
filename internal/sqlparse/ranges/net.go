package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
)

// write is one part of the job's net effect on a table.
type write struct {
	kind  Kind
	rows  dates.Range
	slice string
	// conditions are those of a DELETE that its slice is made of.
	conditions []string
	// turn counts the table's emptyings up to this one.
	turn int
	// emptying marks a write that began by taking rows away, and filled one that has had rows put in since.
	emptying, filled bool
	// keyed says that other tables chose the rows to take away, and purge that they are all those before some time.
	keyed, purge bool
	// uncertain says that it may not have happened, and defines that the table was new, so that it had no rows to lose.
	uncertain, defines bool
	// partition is the slice of the name that it was written through.
	partition string
	// sources are the scans that its rows, or the choice of them, came from.
	sources []*scan
}

// clears reports whether none of the old rows of its range are left.
func (w *write) clears() bool { return w.emptying && w.slice == "" && !w.uncertain }

// empty notes that rows are taken away.
func (s *session) empty(to target, w *write) {
	t := to.table
	s.spend(len(t.writes))
	w.kind, w.emptying, w.uncertain, w.partition = Replace, true, s.uncertain, to.slice
	w.filled = slices.Contains(s.filling, t)
	w.slice, w.turn = sliceOf(w.slice, to.slice), t.turns+1
	s.emptied = append(s.emptied, func() { t.turns++ })
	if w.clears() {
		t.writes = slices.DeleteFunc(t.writes, func(old *write) bool { return w.rows.Covers(old.rows) })
		s.emptied = append(s.emptied, func() { t.noteReplaced(w.rows) })
		if w.rows.Whole() {
			t.held, t.renamed = &relation{}, nil
		}
	}
	t.fed = append(t.fed, w.sources...)
	for _, old := range t.writes {
		if old.clears() && old.rows.Covers(w.rows) {
			old.sources = append(old.sources, w.sources...)
			return
		}
	}
	t.add(w)
}

// ownRows finds the write by which the job has replaced, under further conditions, all the rows that a statement picks.
func (t *table) ownRows(picked *write) *write {
	for _, w := range t.writes {
		lacks := slices.ContainsFunc(w.conditions, func(c string) bool { return !slices.Contains(picked.conditions, c) })
		if w.slice != "" && w.slice == sliceOf(w.conditions...) && !w.keyed && !w.uncertain && !lacks && w.rows.Covers(picked.rows) {
			return w
		}
	}
	return nil
}

// maxWrites and maxSpans keep the record of a script with very many statements small.
const (
	maxWrites = 500
	maxSpans  = 1000
)

// add notes a write. Too many become one that holds them all, and promises least.
func (t *table) add(w *write) {
	for _, old := range t.writes {
		if !w.emptying && !old.emptying && old.kind == w.kind && old.rows.Column == w.rows.Column {
			old.rows = coarse(old.rows.Union(w.rows))
			return
		}
	}
	t.writes = append(t.writes, w)
	if len(t.writes) <= maxWrites {
		return
	}
	all := &write{kind: Patch, rows: w.rows}
	for _, old := range t.writes {
		all.rows = coarse(all.rows.Union(old.rows))
		if old.kind == Append {
			all.kind = Append
		}
	}
	t.writes = []*write{all}
}

// coarse closes the holes of a range that has too many.
func coarse(r dates.Range) dates.Range {
	if len(r.Spans) > maxSpans {
		return dates.Of(r.Column, r.Bounds())
	}
	return r
}

func (t *table) noteReplaced(r dates.Range) {
	if r.Column == "" && !r.Whole() {
		return // it may be of another column than a reader's filter
	}
	t.replaced = slices.Clone(t.replaced)
	for i, old := range t.replaced {
		if old.Column == r.Column {
			if len(old.Spans) < maxSpans {
				t.replaced[i] = old.Union(r)
			}
			return
		}
	}
	t.replaced = append(t.replaced, r)
}

// change is rows that a statement adds or alters.
type change struct {
	kind Kind
	rows box
	// loose lists the columns whose ranges may be much wider than the rows.
	loose []string
	// adds says that it may put rows in, and alters that it may change old ones.
	adds, alters bool
	sources      []*scan
}

// put notes a change. What falls into a range that the job has emptied is part of that write.
func (s *session) put(to target, c change) {
	t := to.table
	s.spend(len(t.writes))
	t.fed, s.filling = append(t.fed, c.sources...), append(s.filling, t)
	placed, _ := c.rows.within(to.bounds)
	left, some := c.rows, true
	for _, w := range t.writes {
		known := c.rows.on(w.rows.Column)
		apart := !placed.overlaps(w.rows) || to.slice != "" && w.partition != "" && to.slice != w.partition
		if !w.emptying || apart || w.purge && (known.Whole() || w.rows.Whole()) {
			continue
		}
		w.filled, w.sources = w.filled || c.adds, append(w.sources, c.sources...)
		switch {
		case !some:
		case !c.alters && (known.Whole() || slices.Contains(c.loose, known.Column)):
			some = false
		case !c.alters || w.clears():
			left, some = left.without(w.rows)
			some = some && !onlyAfterMidnight(left.on(w.rows.Column))
		}
	}
	if !some {
		return
	}
	left, some = left.within(to.bounds)
	if some || len(t.writes) == 0 {
		t.add(&write{kind: c.kind, rows: coarse(left.narrowest(day))})
	}
}

// onlyAfterMidnight reports whether a range is only what day > '2027-03-01' holds of that day, which is nothing in a column of dates.
func onlyAfterMidnight(r dates.Range) bool {
	return !r.Whole() &&
		!slices.ContainsFunc(r.Spans, func(s dates.Span) bool { return s.From != midnight(s.From)+1 || s.To != s.From-1+day })
}

// readsOld reports whether some scans, or those behind them, read rows of a range that the table had before the job.
// Only scans from before a turn count.
func (t *table) readsOld(scans []*scan, r dates.Range, turn int) bool {
	followed := map[*table]int{} // what is behind a later scan begins with what is behind an earlier one
	for queue := slices.Clone(scans); t.read && len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if n := followed[s.table]; n < len(s.behind) {
			followed[s.table], queue = len(s.behind), append(queue, s.behind[n:]...)
		}
		if s.table != t || s.turn >= turn {
			continue
		}
		if rows, some := s.remaining(); some && rows.overlaps(r) {
			return true
		}
	}
	return false
}

// netWrites joins the writes that are alike.
func (t *table) netWrites() []Write {
	type alike struct {
		kind          Kind
		column, slice string
		empties       bool
	}
	var order []alike
	ranges := map[alike][]dates.Span{}
	// To delete the keys that a source has lost is part of an upsert.
	patched := slices.ContainsFunc(t.writes, func(w *write) bool { return w.kind == Patch })
	for _, w := range t.writes {
		if w.defines && !w.filled {
			continue
		}
		key := alike{w.kind, w.rows.Column, w.slice, w.kind == Replace && !w.filled}
		if w.kind == Replace && (w.uncertain || w.keyed && (w.filled || patched) || t.readsOld(w.sources, w.rows, w.turn)) {
			key = alike{kind: Patch, column: w.rows.Column}
		}
		if _, seen := ranges[key]; !seen {
			order = append(order, key)
		}
		ranges[key] = append(ranges[key], w.rows.Spans...)
		if w.rows.Whole() {
			ranges[key] = append(ranges[key], w.rows.Bounds())
		}
	}
	writes := make([]Write, len(order))
	for i, key := range order {
		writes[i] = Write{Part{t.dataset, dates.Of(key.column, ranges[key]...), key.slice}, key.kind, key.empties}
	}
	return writes
}
