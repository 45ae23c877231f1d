package builds

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// sortWriters puts the writers of one dataset in logical order: by date, and on a date as they first ran.
// Where any of a date's writers is sub-daily, their ticks come before that.
func sortWriters(writers []*Build) {
	var byTick map[string]bool
	for _, w := range writers {
		if w.SubDaily {
			if byTick == nil {
				byTick = map[string]bool{}
			}
			byTick[w.Date] = true
		}
	}
	slices.SortFunc(writers, func(a, b *Build) int {
		switch {
		case a.Date != b.Date:
			return cmp.Compare(a.Date, b.Date)
		case a.Tick != b.Tick && byTick[a.Date]:
			return cmp.Compare(a.Tick, b.Tick)
		}
		return cmp.Or(cmp.Compare(a.FirstEnded, b.FirstEnded), cmp.Compare(a.ID, b.ID))
	})
}

// comesBefore reports whether a write is before a read in logical order: by date, and on one date the writer first.
// The time of day decides only where the reader has a later tick, or where it read a whole table and neither waited
// for the write nor saw it. So a dimension that is refreshed at 23:00 does not come before that morning's facts.
func (s State) comesBefore(w, reader *Build, in lineage.Input) bool {
	switch {
	case w.Date != reader.Date:
		return w.Date < reader.Date
	case reader.LaterTick && w.Tick > reader.Tick:
		return false
	case w.Job.Whole() == reader.Job.Whole() && w.Tick != reader.Tick && (reader.SubDaily || w.FirstEnded > reader.FirstBegan):
		return w.Tick < reader.Tick
	case s.declared(reader, w):
		return false
	case w.FirstEnded <= reader.FirstBegan || s.declared(w, reader):
		return true
	case s.leadsTo(reader, w, in.Dataset):
		return false
	case in.Range.Whole() && !reader.Waits && w.FirstEnded > reader.Looked:
		return w.Tick <= reader.Tick
	}
	return true
}

// declared reports whether needs or waits put one build before another of its date.
func (s State) declared(first, then *Build) bool {
	if len(first.Callers)+len(then.Callers) == 0 {
		samePipeline := first.Job.Whole() == then.Job.Whole()
		return (!samePipeline || first.Tick == then.Tick) && s.Ordered(first.Job, then.Job)
	}
	for _, a := range first.Chain() {
		for _, b := range then.Chain() {
			otherCall := a.Job.Whole() == b.Job.Whole() && a.Run != b.Run
			if !otherCall && s.Ordered(a.Job, b.Job) {
				return true
			}
		}
	}
	return false
}

// leadsTo reports whether a writer that a reader did not see is itself downstream of that reader, on their date.
// The reader then takes the writer's rows of earlier dates, and the two make no circle.
func (s State) leadsTo(reader, w *Build, dataset lineage.Dataset) bool {
	if reader.Writes(dataset) || feedsAny(reader, w) {
		return true
	}
	queue, met := []*Build{w}, map[int64]bool{w.ID: true}
	for ; len(queue) > 0; queue = queue[1:] {
		b := queue[0]
		for _, in := range b.Inputs {
			for _, earlier := range s.writersOf(b, in) {
				saw := earlier.Date == b.Date && earlier.FirstEnded <= b.FirstBegan
				if saw && earlier.ID == reader.ID {
					return true
				}
				if saw && earlier.FirstBegan >= reader.FirstEnded && !met[earlier.ID] {
					met[earlier.ID] = true
					queue = append(queue, earlier)
				}
			}
		}
	}
	return false
}
