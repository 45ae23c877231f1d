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
	// Parents are what its tool says that it reads. They count where its SQL does not show them.
	Parents  []Dataset `json:"parents,omitempty"`
	Evidence *Evidence `json:"evidence"`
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
		if len(unshown) > 0 && (len(record.Gaps) > 0 || len(shown) == 0) {
			evidence := *node.Evidence
			evidence.Reads = slices.Concat(evidence.Reads, unshown)
			record = Trace(job, &evidence, recall)
		}
		for _, snapshot := range record.Snapshots {
			learned[snapshot.Dataset] = Known{Columns: snapshot.Columns, Definition: snapshot.Definition, Parent: snapshot.Parent}
		}
		return record
	})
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
