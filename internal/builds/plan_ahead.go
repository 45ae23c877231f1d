package builds

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// Repeating earlier builds puts back the rows that a build read, and takes away none that have been added since.

// ahead names the tables in which a repeat of a build would meet rows that came after it, itself or through a source that writes with no last date.
type ahead struct {
	// newer has rows of later dates, which only a read with no last date meets. late has rows of its own date, or earlier ones.
	newer, late string
}

// aheadHold holds a build that would keep such rows as history. In a table that is replaced whole, a later build makes up for them.
func (p *Planner) aheadHold(n *node, out lineage.Output) *Hold {
	switch found := p.readsAhead(n); {
	case found.newer != "" && out.Range.Bounds().To != dates.Latest:
		return &Hold{
			Reason: "it copies " + found.newer + " as it is now into its own date, so a repeat would fill history with today's rows",
			Mend:   "have it read only the rows up to its date, or include it in the repair if today's rows will do",
		}
	case found.late != "" && !out.Range.Whole():
		return &Hold{
			Reason: "later runs have added rows to the dates that it reads of " + found.late + ", so a repeat would not give what it first should have",
			Mend:   "include it in the repair if the added rows will do",
		}
	}
	return nil
}

func (p *Planner) readsAhead(n *node) *ahead {
	if n.ahead != nil {
		return n.ahead
	}
	n.ahead = &ahead{}
	for _, in := range n.next.Inputs {
		open := in.Range.Bounds().To == dates.Latest && in.Pick != lineage.PickByDate
		added, dated := p.addedSince(n, in)
		switch {
		case !open:
		case !dated: // nothing says which of its rows are of which date
			copies := len(p.mended) == 0 || in.Pick == lineage.PickAll
			if in.Dataset == p.target.Dataset && n.Date > p.target.Last && copies {
				n.ahead.newer = in.Dataset.Label()
			}
		case len(added) > 0 && (in.Pick == lineage.PickAll || n.next.Writes(in.Dataset)):
			n.ahead.newer = in.Dataset.Label()
		}
		if slices.ContainsFunc(added, func(rows dates.Range) bool { return isLate(rows, n.Build, in) }) {
			n.ahead.late = in.Dataset.Label()
		}
		for _, source := range p.sourcesOf(n) {
			w := p.node(source.Build)
			if source.Input.Dataset != in.Dataset || !w.planned || source.Output.Range.Bounds().To != dates.Latest {
				continue
			}
			if behind := p.readsAhead(w); open && behind.newer != "" {
				n.ahead.newer = behind.newer
			} else if behind.late != "" && source.Output.Range.Whole() {
				n.ahead.late = behind.late
			}
		}
	}
	return n.ahead
}

// addedSince lists the rows of an input that builds of later dates wrote, and that putting back its sources does not remove.
// It also reports whether any build states which rows it wrote.
func (p *Planner) addedSince(n *node, in lineage.Input) (added []dates.Range, dated bool) {
	for _, w := range p.writersOf(n.next, in) {
		for _, out := range w.Outputs {
			if w.Unbuilt || out.OfRunDate || !feeds(w, out, n.next, in) {
				continue
			}
			dated = true
			if w.Date <= n.Date || out.Empties {
				continue
			}
			rows, some := out.Range.Intersect(in.Range)
			for _, source := range p.sourcesOf(n) {
				if some && source.Output.Dataset == in.Dataset {
					rows, some = remainder(w, out, rows, source.Build)
				}
			}
			if some && !out.Range.Whole() {
				added = append(added, rows)
			} else if some {
				added = append(added, dates.Range{})
			}
		}
	}
	return added, dated
}

// isLate reports whether added rows are sure to be among those that an input takes, up to its reader's date.
func isLate(rows dates.Range, reader *Build, in lineage.Input) bool {
	takesThem := rows.Column == in.Range.Column && in.Pick != lineage.PickByDate || in.Range.Whole() && in.Pick == lineage.PickAll
	return takesThem && !rows.Whole() && rows.Bounds().From < reader.Day().To && rows.Bounds().From != dates.Earliest
}
