package builds

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// A table that is written by its day of loading and read by the day of its events may hold, for a repeat,
// rows that later dates loaded. Nothing takes those away, so they must at least be mended before they are read.

// Crossing is a table that is written by one column and read by another.
type Crossing struct {
	Dataset           lineage.Dataset
	WrittenBy, ReadBy string
}

func crossings(writer, reader *Build) (found []Crossing) {
	for _, in := range reader.Inputs {
		for _, out := range writer.Outputs {
			if out.Dataset == in.Dataset && out.Range.Column != "" && in.Range.Column != "" && out.Range.Column != in.Range.Column {
				found = append(found, Crossing{in.Dataset, out.Range.Column, in.Range.Column})
			}
		}
	}
	return found
}

// lateRowsOf lists the crossings through which some repeats may meet the rows of later dates.
func (p *Planner) lateRowsOf(nodes []*node) (found []Crossing) {
	for _, n := range nodes {
		for _, in := range n.next.Inputs {
			if in.Range.Whole() || len(n.next.Outputs) == 0 ||
				slices.ContainsFunc(found, func(c Crossing) bool { return c.Dataset == in.Dataset }) {
				continue
			}
			for _, w := range p.writersOf(n.next, in) {
				if w.Date > n.Date {
					found = lineage.Distinct(append(found, crossings(w, n.next)...))
				}
			}
		}
	}
	return found
}

// mayAddLateRows reports whether a build of a later date bears on a reader only by such rows.
func mayAddLateRows(writer, reader *Build) bool {
	return writer.Date > reader.Date && len(crossings(writer, reader)) > 0 && !feedsAny(reader, writer) && !clash(reader, writer)
}

// putLateRowsFirst has each reader wait for the builds that mend its late rows, other than those that must wait for it.
func putLateRowsFirst(sorted []*node, before, lateRows map[*node][]*node) {
	after := map[*node][]*node{}
	for _, n := range sorted {
		for _, earlier := range before[n] {
			after[earlier] = append(after[earlier], n)
		}
	}
	for _, reader := range sorted {
		if len(lateRows[reader]) == 0 {
			continue
		}
		waits := map[*node]bool{}
		for queue := []*node{reader}; len(queue) > 0; queue = queue[1:] {
			for _, next := range after[queue[0]] {
				if !waits[next] {
					waits[next] = true
					queue = append(queue, next)
				}
			}
		}
		for _, writer := range lateRows[reader] {
			if !waits[writer] {
				before[reader], after[writer] = append(before[reader], writer), append(after[writer], reader)
			}
		}
	}
}
