package builds

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// feeds reports whether an output may hold rows of a reader's input. An output that states no range
// may be a day behind, so it also feeds whatever is read on its own date.
func feeds(writer *Build, out lineage.Output, reader *Build, in lineage.Input) bool {
	return out.Dataset == in.Dataset && (out.Range.Overlaps(in.Range) || out.OfRunDate && writer.Date == reader.Date)
}

// feedsAny reports whether anything that one build writes is read by another.
func feedsAny(writer, reader *Build) bool {
	return slices.ContainsFunc(reader.Inputs, func(in lineage.Input) bool { return Feeds(writer, reader, in) })
}

// Feeds reports whether a build may write rows of another's input.
func Feeds(writer, reader *Build, in lineage.Input) bool {
	return slices.ContainsFunc(writer.Outputs, func(out lineage.Output) bool { return feeds(writer, out, reader, in) })
}

func sameTask(a, b *Build) bool { return a.Job == b.Job && a.Part == b.Part }

// otherTickOfDate reports whether two builds are for different ticks of one date of a sub-daily schedule.
func otherTickOfDate(a, b *Build) bool {
	return a.Date == b.Date && a.Tick != b.Tick && (a.SubDaily || b.SubDaily)
}

// clears reports whether one output, within its range, removes all the rows of another.
// A replace with a further condition removes only what its own job wrote under the same condition.
func clears(by *Build, over lineage.Output, b *Build, out lineage.Output) bool {
	switch {
	case over.Dataset != out.Dataset || over.Kind != lineage.Replace:
		return false
	case over.OfRunDate && (otherTickOfDate(by, b) || !sameTask(by, b)):
		return false // each may have written only its own share of the date
	}
	return over.Slice == "" || by.Job == b.Job && over.Slice == out.Slice
}

// remainder is what another build leaves of the rows that an output has in a range, and false if that is nothing.
func remainder(b *Build, out lineage.Output, rows dates.Range, by *Build) (dates.Range, bool) {
	for _, over := range by.Outputs {
		if !clears(by, over, b, out) {
			continue
		}
		left, some := rows.Subtract(over.Range)
		if !some {
			return left, false
		}
		rows = left
	}
	return rows, true
}

// disturbs reports whether one output may remove or change rows that another has in a range.
func disturbs(by *Build, over lineage.Output, b *Build, out lineage.Output, rows dates.Range) bool {
	switch {
	case over.Dataset != out.Dataset || !over.Range.Overlaps(rows) || !over.Range.Overlaps(out.Range): // the two may be on different columns
		return false
	case over.Kind == lineage.Append:
		return false
	case over.Kind == lineage.Patch:
		return true
	case over.Slice != "" && out.Kind == lineage.Patch:
		return true // it takes away what the patch has set in its rows
	case over.Slice != "" && (over.Empties || out.Empties):
		return true // a delete of some rows bears on the rows of any job
	}
	return clears(by, over, b, out)
}

// disturbsAny is disturbs for any output of a build.
func disturbsAny(by, b *Build, out lineage.Output, rows dates.Range) bool {
	return slices.ContainsFunc(by.Outputs, func(over lineage.Output) bool { return disturbs(by, over, b, out, rows) })
}

// clash reports whether it matters which of two builds runs first, because of what both write.
func clash(a, b *Build) bool {
	oneWay := func(by, b *Build) bool {
		return slices.ContainsFunc(b.Outputs, func(out lineage.Output) bool { return disturbsAny(by, b, out, out.Range) })
	}
	return oneWay(a, b) || oneWay(b, a)
}

// Conflict names a dataset that keeps two builds from running side by side, since one writes what the other uses.
// A build that only looks, such as a check, conflicts with none.
func Conflict(a, b *Build) (lineage.Dataset, bool) {
	for _, pair := range [][2]*Build{{a, b}, {b, a}} {
		writer, other := pair[0], pair[1]
		for _, out := range other.Outputs {
			if disturbsAny(writer, other, out, out.Range) {
				return out.Dataset, true
			}
		}
		if dataset, reads := ReadsFrom(other, writer); reads {
			return dataset, true
		}
	}
	return lineage.Dataset{}, false
}

// ReadsFrom names a dataset of which a build makes its own rows from what another writes.
func ReadsFrom(reader, writer *Build) (lineage.Dataset, bool) {
	for _, in := range reader.Inputs {
		if len(reader.Outputs) > 0 && Feeds(writer, reader, in) {
			return in.Dataset, true
		}
	}
	return lineage.Dataset{}, false
}

// ReadsEarlier names a dataset of which a build makes its rows from those that another job of its run wrote at earlier ticks.
func ReadsEarlier(reader, writer *Build) (lineage.Dataset, bool) {
	for _, in := range reader.Inputs {
		for _, out := range writer.Outputs {
			if len(reader.Outputs) > 0 && out.Dataset == in.Dataset && !out.OfRunDate && in.Range.Bounds().From < out.Range.Bounds().From {
				return in.Dataset, true
			}
		}
	}
	return lineage.Dataset{}, false
}
