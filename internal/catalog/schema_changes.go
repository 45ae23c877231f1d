package catalog

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// applySnapshot updates a dataset's columns from a snapshot, and reports what has changed. The caller saves the row.
func (s *Service) applySnapshot(tx txn.Tx, rec newRecord, row *models.Dataset, snapshot lineage.SchemaSnapshot) error {
	outdated := row.SchemaSeen.At.After(rec.at.Time())
	// What a failed script meant to do to a table may not have happened.
	unconfirmed := rec.failed && snapshot.Source == lineage.ByScript
	if outdated || unconfirmed {
		return nil
	}
	if snapshot.Source != lineage.ByEvent {
		row.Definition, row.Parent = snapshot.Definition, snapshot.Parent
	}
	if snapshot.Gone {
		return s.handleMissingTable(tx, rec, row, snapshot)
	}
	// Each source spells types in its own way, so types compare only within one.
	sameSource := row.SchemaSource == snapshot.Source || row.SchemaSource == lineage.BeforeDrop && snapshot.Source == lineage.ByCatalogue
	trusted := snapshot.Source == lineage.ByCatalogue || row.Columns == nil || !rec.failed && (snapshot.Own || sameSource)
	if !trusted {
		return nil
	}
	before := *row
	row.Columns, row.SchemaSource, row.SchemaSeen = snapshot.Columns, snapshot.Source, rec.moment()
	if rec.debug || before.Columns == nil || snapshot.Columns == nil {
		return nil
	}
	return s.reportChanges(tx, rec, snapshot, before.SchemaSeen, lineage.Diff(before.Columns, snapshot.Columns, sameSource))
}

// handleMissingTable reports a table that a failed task has missed, unless some job is known to have dropped it.
func (s *Service) handleMissingTable(tx txn.Tx, rec newRecord, row *models.Dataset, snapshot lineage.SchemaSnapshot) error {
	if row.SchemaSource != lineage.ByCatalogue || row.Columns == nil {
		return nil
	}
	if snapshot.Own { // its columns are kept, to be compared with those that it is made with next
		row.SchemaSource = lineage.BeforeDrop
		return nil
	}
	if !rec.failed || rec.debug {
		return nil
	}
	lastSeen := row.SchemaSeen
	row.Columns, row.SchemaSeen = nil, rec.moment()
	return s.reportChanges(tx, rec, snapshot, lastSeen, []lineage.ColumnChange{{Kind: lineage.Gone}})
}

// reportChanges stores the differences that a snapshot has shown, and alerts the pipelines that they concern.
func (s *Service) reportChanges(
	tx txn.Tx, rec newRecord, snapshot lineage.SchemaSnapshot, lastSeen lineage.Moment, differences []lineage.ColumnChange,
) error {
	dataset := snapshot.Dataset
	var changes []lineage.SchemaChange
	for _, difference := range differences {
		change := lineage.SchemaChange{Dataset: dataset, ColumnChange: difference, Before: lastSeen, After: rec.moment()}
		if snapshot.Own {
			change.By = rec.Job
		}
		changes = append(changes, change)
		row := &models.SchemaChange{Namespace: dataset.Namespace, Name: dataset.Name, Date: rec.date, Noticed: rec.at, Change: change}
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
	}
	return s.alertPipelines(tx, changes, rec.audience)
}

// SchemaChanges lists the changes of columns, newest first: one dataset's, or with no name, all.
func (s *Service) SchemaChanges(ctx context.Context, name string, paging api.Paging) (api.List[lineage.SchemaChange], error) {
	tx := s.db.Read(ctx)
	var dataset lineage.Dataset
	if name != "" {
		node, err := s.Resolve(tx, api.DatasetQuery{Dataset: name})
		if err != nil {
			return api.List[lineage.SchemaChange]{}, err
		}
		dataset = node.Dataset
	}
	fetch := func(page models.Page) ([]models.SchemaChange, error) { return tx.Rows.SchemaChanges(dataset, page) }
	describe := func(row *models.SchemaChange) (lineage.SchemaChange, int64) { return row.Change, row.ID }
	return txn.List(paging, fetch, describe)
}
