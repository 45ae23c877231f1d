package builds

import (
	"slices"
	"sync"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// Undoing is a build whose rows another has overwritten out of order.
type Undoing struct {
	Build   *Build
	Trouble *Trouble
}

// Undoes lists the later builds whose rows were still there until a build ran, as when an old date is run again over a snapshot.
func (s State) Undoes(w *Build) []Undoing {
	var undone []Undoing
	takesPresent := sync.OnceValue(func() bool { return s.takesPresent(w) })
	for _, over := range w.Outputs {
		if over.Kind == lineage.Append || over.Kind == lineage.Patch && w.Reads(over.Dataset) {
			continue // one that goes by the rows that are there does not turn them back
		}
		for _, later := range s.laterWriters(w, over) {
			if later.Ended > w.Ended || later.Undone != nil || !w.CountsFor(later.Job.Project) || sameTask(w, later) && takesPresent() {
				continue
			}
			if s.overwrites(w, over, later) && !s.isWorkTable(later, over.Dataset) {
				undone = append(undone, Undoing{later, troubleFrom(Overwritten, over.Dataset, w, w.Ended)})
			}
		}
	}
	return undone
}

// overwrites reports whether an output disturbs rows that a later build still has in the table.
func (s State) overwrites(w *Build, over lineage.Output, later *Build) bool {
	return slices.ContainsFunc(later.Outputs, func(out lineage.Output) bool {
		if !disturbs(w, over, later, out, out.Range) {
			return false
		}
		rows, lasts := s.Lasting(later, out)
		return lasts && rows.Overlaps(over.Range)
	})
}

// isWorkTable reports whether a build's rows of a dataset served only to make other rows in its own run.
func (s State) isWorkTable(w *Build, dataset lineage.Dataset) bool {
	used := false
	for _, reader := range s.Dependents(w) {
		if !reader.Reads(dataset) || len(reader.Outputs) == 0 {
			continue
		}
		if slices.ContainsFunc(s.Sources(reader), func(source Source) bool { return source.ID == w.ID }) {
			if reader.RootRun() != w.RootRun() {
				return false
			}
			used = true
		}
	}
	return used && s.holdsOneDay(w)
}

// holdsOneDay reports whether a build took no more than a day's rows. One that took more, such as a balance, is a table in its own right.
func (s State) holdsOneDay(w *Build) bool {
	wide := func(in lineage.Input) bool {
		rows := in.Range.Bounds()
		return in.Pick == lineage.PickByDate || !in.Range.Whole() && rows.To-rows.From > w.Day().To-w.Day().From
	}
	return !slices.ContainsFunc(w.Inputs, wide) &&
		!slices.ContainsFunc(s.wholeSources(w), func(source Source) bool { return source.Run == w.Run && !s.holdsOneDay(source.Build) })
}

// takesPresent reports whether a build gave the newest rows, whatever its date: it is timeless, and so are the tables that it met.
func (s State) takesPresent(w *Build) bool {
	rolledBack := func(source Source) bool {
		overwritten := func(later *Build) bool { return later.Ended < source.Ended }
		return slices.ContainsFunc(s.laterWriters(source.Build, source.Output), overwritten) && !s.takesPresent(source.Build)
	}
	return w.Timeless() && !slices.ContainsFunc(s.wholeSources(w), rolledBack)
}

// wholeSources lists the sources of a build that replaced a whole table on its date, before it began.
func (s State) wholeSources(w *Build) []Source {
	return slices.DeleteFunc(s.Sources(w), func(source Source) bool {
		return source.Date != w.Date || source.Ended > w.Began || source.Ended == w.Ended ||
			!refills(source.Build, lineage.Input{Dataset: source.Input.Dataset})
	})
}
