package lineage

import (
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
)

// NodeEvidence is the evidence of one piece of an attempt's work, such as a model of dbt. It counts even if the attempt fails.
type NodeEvidence struct {
	ID string `json:"id"`
	// Began and Ended are by the worker's clock.
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	// Guard says that it is a check whose failure rejects what it read, and Failed that it did fail.
	Guard  bool `json:"guard,omitempty"`
	Failed bool `json:"failed,omitempty"`
	// KeepsOld says that what it writes goes by the rows that are there, and ByClock is as in [Ranges]. Its SQL may show neither.
	KeepsOld bool `json:"keeps_old,omitempty"`
	ByClock  bool `json:"by_clock,omitempty"`
	// Parents are what its tool says that it reads. They count where its SQL does not show them.
	Parents  []Dataset `json:"parents,omitempty"`
	Evidence *Evidence `json:"evidence"`
}

// UnbuiltTable is the table of a node that an attempt did not build. Its task is its producer all the same.
type UnbuiltTable struct {
	Dataset Dataset   `json:"dataset"`
	Parents []Dataset `json:"parents,omitempty"`
	// Selected says that the node failed or was skipped. Otherwise only other runs of the task may select it.
	Selected bool `json:"selected,omitempty"`
}

// HasNodes reports whether the evidence is that of an attempt with nodes.
func (e *Evidence) HasNodes() bool { return len(e.Nodes)+len(e.Unbuilt) > 0 }

// TraceUnbuilt gives the edges between tables that the selected ones would have had.
func TraceUnbuilt(job Job, tables []UnbuiltTable) Record {
	r := newRecorder(job)
	for _, table := range tables {
		if !table.Selected {
			continue
		}
		if len(table.Parents) == 0 {
			r.feed(Dataset{}, table.Dataset)
		}
		for _, parent := range table.Parents {
			r.feed(parent, table.Dataset)
		}
	}
	return r.Record
}

// TraceNodes reads the evidence of each node, in order. Each finds the tables and views as those before it left them.
func TraceNodes(job Job, nodes []NodeEvidence, memory Memory) []Record {
	memory, learned := memory.cached(), map[Dataset]Known{}
	recall := func(d Dataset) Known {
		if known, ok := learned[d]; ok {
			return known
		}
		return memory(d)
	}
	return derive.Each(nodes, func(node NodeEvidence) Record {
		record := Trace(job, node.Evidence, recall)
		shown := record.Datasets(Read)
		unshown := slices.DeleteFunc(slices.Clone(node.Parents), func(d Dataset) bool { return slices.Contains(shown, d) })
		if len(unshown) > 0 {
			evidence := *node.Evidence
			evidence.Reads = slices.Concat(evidence.Reads, unshown)
			record = Trace(job, &evidence, recall)
		}
		record.Ranges.ByClock = record.Ranges.ByClock || node.ByClock
		if node.KeepsOld {
			record.Ranges.readOwnRows()
		}
		for _, snapshot := range record.Snapshots {
			learned[snapshot.Dataset] = Known{Columns: snapshot.Columns, Definition: snapshot.Definition, Parent: snapshot.Parent}
		}
		return record
	})
}

// readOwnRows makes the whole of each output an input.
func (r *Ranges) readOwnRows() {
	for _, out := range r.Outputs {
		r.Inputs = slices.DeleteFunc(r.Inputs, func(in Input) bool { return in.Dataset == out.Dataset })
		r.Inputs = append(r.Inputs, Input{Dataset: out.Dataset})
	}
}

// Join gives one record for all that some records of one job did, in order.
func Join(job Job, records []Record) Record {
	r := newRecorder(job)
	for _, record := range records {
		for _, use := range record.Uses {
			*r.use(use.Dataset, use.Access) = use
		}
		for _, edge := range record.Edges {
			r.link(edge.From, edge.To, edge.Role, edge.Expression)
		}
		for _, snapshot := range record.Snapshots {
			r.see(snapshot)
		}
		for _, gap := range record.Gaps {
			r.gaps.add(gap)
		}
		r.Checks = append(r.Checks, record.Checks...)
		r.Ranges.Inputs = append(r.Ranges.Inputs, record.Ranges.Inputs...)
		r.Ranges.Outputs = append(r.Ranges.Outputs, record.Ranges.Outputs...)
	}
	r.Gaps = r.gaps.items
	return r.Record
}

// Without leaves out the stated reads and writes of some datasets.
func (e Evidence) Without(datasets []Dataset) *Evidence {
	among := func(d Dataset) bool { return slices.Contains(datasets, d) }
	e.Reads, e.Writes = slices.DeleteFunc(slices.Clone(e.Reads), among), slices.DeleteFunc(slices.Clone(e.Writes), among)
	e.Inputs = slices.DeleteFunc(slices.Clone(e.Inputs), func(in Input) bool { return among(in.Dataset) })
	e.Outputs = slices.DeleteFunc(slices.Clone(e.Outputs), func(out Output) bool { return among(out.Dataset) })
	return &e
}
