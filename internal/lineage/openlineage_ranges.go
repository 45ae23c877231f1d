package lineage

import "slices"

// addRanges adds the rows that an event's job read and wrote. Where nothing says more, an output replaces the run's date.
func (e Event) addRanges(r *recorder) {
	for _, d := range e.Inputs {
		r.addInputs([]Input{{Dataset: folded(d.Dataset), Range: locate(d.Dataset).rows}})
	}
	for _, d := range r.Datasets(Read) {
		if !slices.ContainsFunc(r.Ranges.Inputs, func(i Input) bool { return i.Dataset == d }) {
			r.addInputs([]Input{{Dataset: d}})
		}
	}
	for _, d := range e.Outputs {
		at := locate(d.Dataset)
		output := Output{Dataset: folded(d.Dataset), Range: at.rows, Kind: Replace, Slice: at.slice, OfRunDate: at.rows.Whole()}
		// OVERWRITE is also said of one partition, so it tells no range.
		switch d.Facets.Lifecycle.Change {
		case "DROP", "TRUNCATE":
			output.Empties, output.OfRunDate = true, false
		case "ALTER":
			continue
		}
		r.addOutputs([]Output{output})
	}
}
