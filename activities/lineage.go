package activities

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// forLineage gathers evidence in a way that cannot fail a task whose work is done.
func (a *attempt) forLineage(gather func()) {
	defer func() {
		if cause := recover(); cause != nil {
			a.logf("lineage is incomplete: %v", cause)
		}
	}()
	gather()
}

// declaredLineage adds the task's reads and writes to its evidence. A dataset
// that cannot be named is logged and left out, as lineage never fails a task.
func (a *attempt) declaredLineage() {
	name := func(declared []pipeline.Dataset) (datasets []lineage.Dataset) {
		for _, d := range declared {
			if dataset, err := a.dataset(d); err != nil {
				a.logf("lineage is incomplete: %v", err)
				a.evidence.Gaps = append(a.evidence.Gaps, err.Error())
			} else {
				datasets = append(datasets, dataset)
			}
		}
		return datasets
	}
	a.evidence.Reads = append(a.evidence.Reads, name(a.spec.Task.Reads)...)
	a.evidence.Writes = append(a.evidence.Writes, name(a.spec.Task.Writes)...)
}

func (a *attempt) dataset(d pipeline.Dataset) (lineage.Dataset, error) {
	if d.URI != "" {
		address, err := a.Text(d.URI)
		return lineage.DatasetAt(address), err
	}
	address, err := a.connection(d.Connection)
	if err != nil {
		return lineage.Dataset{}, err
	}
	table, err := a.Text(d.Table)
	return tableAt(lineage.PlaceOf(address), table), err
}

// tableAt names a table as SQL's lineage would.
func tableAt(place lineage.Place, name string) lineage.Dataset {
	return place.Table(strings.ToLower(unquoted.Replace(name)))
}

var unquoted = strings.NewReplacer("`", "", `"`, "", "[", "", "]", "")

// end is one end of a data mover's job, as its configuration tells.
type end struct {
	jdbc, user      string
	tables, queries []string
	// uri is set for files and topics.
	uri string
}

// moves adds an end to the job's evidence.
func (j *job) moves(e end, writes bool) {
	datasets := &j.evidence.Reads
	if writes {
		datasets = &j.evidence.Writes
	}
	address := fromJDBC(e.jdbc, e.user)
	if address == nil {
		if e.uri != "" {
			*datasets = append(*datasets, lineage.DatasetAt(e.uri))
		}
		return
	}
	place := lineage.PlaceOf(address)
	for _, table := range e.tables {
		if table != "" {
			*datasets = append(*datasets, tableAt(place, table))
		}
	}
	for _, query := range e.queries {
		if dialect, ok := pipeline.DialectOf(address.Scheme); ok && query != "" {
			j.ranSQL(query, dialect, place)
		}
	}
}

// metastore is where the tables of the task's Hive and Spark are.
func (r *renderer) metastore() lineage.Place {
	return lineage.Metastore(r.keep(r.variable("HIVE_METASTORE")), "")
}

// ranSQL adds a script to the job's evidence.
func (j *job) ranSQL(script string, dialect sqlparse.Dialect, place lineage.Place) {
	j.evidence.Scripts = append(j.evidence.Scripts, lineage.Script{SQL: script, Dialect: dialect, Place: place})
}
