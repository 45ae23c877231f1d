package lineage

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/ranges"
)

// addRanges adds the rows that an event's job read and wrote. Where nothing says more, an output replaces the run's date.
func (e Event) addRanges(r *recorder) {
	shown := e.sqlRanges()
	var inputs []Input
	for _, d := range e.Inputs {
		inputs = append(inputs, Input{Dataset: folded(d.Dataset), Range: locate(d.Dataset).rows})
	}
	for _, d := range r.Datasets(Read) {
		if !slices.ContainsFunc(inputs, func(i Input) bool { return i.Dataset == d }) {
			inputs = append(inputs, Input{Dataset: d})
		}
	}
	for _, input := range inputs {
		r.addInputs(shownOr(input, shown.Inputs, func(i Input) Dataset { return i.Dataset }))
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
		r.addOutputs(shownOr(output, shown.Outputs, func(o Output) Dataset { return o.Dataset }))
	}
	r.Ranges.ByClock = shown.ByClock
}

// shownOr gives what the SQL shows of a use's dataset, or else the use.
func shownOr[T Input | Output](use T, shown []T, dataset func(T) Dataset) []T {
	found := slices.DeleteFunc(slices.Clone(shown), func(other T) bool { return dataset(other) != dataset(use) })
	if len(found) == 0 {
		return []T{use}
	}
	return found
}

// sqlRanges reads the SQL that the event gives for its job, if all of it can be read.
func (e Event) sqlRanges() Ranges {
	query, datasets := cmp.Or(e.Job, &eventJob{}).Facets.SQL.Query, slices.Concat(e.Outputs, e.Inputs)
	if query == "" || len(datasets) == 0 {
		return Ranges{}
	}
	dialect := dialectOf(datasets[0].Dataset)
	if !sqlparse.Analyze(query, dialect, nil).Complete() {
		return Ranges{}
	}
	var job ranges.Job
	job.Follow(query, dialect, eventCatalog{datasets: datasets})
	return rangesOf(&job)
}

// eventCatalog finds the tables of an event's SQL among its datasets.
type eventCatalog struct {
	ranges.BareNames
	datasets []eventDataset
}

func (c eventCatalog) Table(name string) ranges.Dataset {
	var found set[Dataset]
	for _, d := range c.datasets {
		if d.Answers(name) {
			found.add(folded(d.Dataset))
		}
	}
	if len(found.items) != 1 {
		return c.BareNames.Table(name)
	}
	return ranges.Dataset(found.items[0])
}

func (c eventCatalog) Describe(dataset ranges.Dataset) ranges.Description {
	for _, d := range c.datasets {
		if folded(d.Dataset) == Dataset(dataset) {
			return ranges.Description{Columns: derive.Each(d.Facets.Schema.Fields, func(f Field) sqlparse.Field { return sqlparse.Field(f) })}
		}
	}
	return ranges.Description{}
}
