package catalog

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Trace reads evidence with the help of the columns, views and partitions that earlier runs have seen.
func Trace(tx txn.Tx, scope models.Scope, job lineage.Job, evidence *lineage.Evidence) (lineage.Record, error) {
	known := knownColumns{tx: tx, scope: scope}
	record := lineage.Trace(job, evidence, known.of)
	return record, known.err
}

// Impact finds what some revised tasks would break in production.
func Impact(tx txn.Tx, revisions []lineage.Revision) ([]lineage.Break, error) {
	known := knownColumns{tx: tx, scope: models.Production}
	breaks, err := lineage.Impact(revisions, tx.Rows.Lineage(models.Production).Edges, known.of)
	if err != nil {
		return nil, fmt.Errorf("look downstream of the changed tasks: %w", err)
	}
	return breaks, known.err
}

// knownColumns is the database as a [lineage.Memory]. A Memory cannot return an error, so err keeps it.
type knownColumns struct {
	tx    txn.Tx
	scope models.Scope
	err   error
}

// of gives what is known of a dataset. A debug run falls back on production's.
func (k *knownColumns) of(dataset lineage.Dataset) lineage.Known {
	for _, scope := range slices.Compact([]models.Scope{k.scope, models.Production}) {
		row, err := k.tx.Rows.Lineage(scope).Dataset(dataset)
		if err != nil {
			k.err = fmt.Errorf("read the columns of %s: %w", dataset, err)
			break
		}
		if row.Columns != nil || row.Definition != "" || row.Parent != nil {
			return lineage.Known{Columns: row.Columns, Definition: row.Definition, Parent: row.Parent}
		}
	}
	return lineage.Known{}
}
