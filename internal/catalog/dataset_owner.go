package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// ofOneOwner narrows the datasets that answer to a short name, so that another project
// cannot add to them by writing a namesake: to the project's own, or else to the first owner's.
func ofOneOwner(rows []models.Dataset, project string) []models.Dataset {
	owned := slices.DeleteFunc(slices.Clone(rows), func(row models.Dataset) bool { return row.Owner == "" })
	if len(owned) == 0 {
		return rows
	}
	owner := project
	if !slices.ContainsFunc(owned, func(row models.Dataset) bool { return row.Owner == project }) {
		owner = slices.MinFunc(owned, func(a, b models.Dataset) int { return cmp.Compare(a.OwnedSince, b.OwnedSince) }).Owner
	}
	return slices.DeleteFunc(rows, func(row models.Dataset) bool { return row.Owner != "" && row.Owner != owner })
}

// SetDatasetOwner hands a dataset to a project. It takes an owner of both that project and the present one.
func (s *Service) SetDatasetOwner(ctx context.Context, name, project string) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		node, err := s.Resolve(tx, api.DatasetQuery{Dataset: name})
		if err != nil {
			return err
		}
		row, err := tx.Rows.Lineage(models.Production).Dataset(node.Dataset)
		if err != nil {
			return err
		}
		if row.Owner == "" && !auth.CallerOf(ctx).Admin {
			return api.Forbidden("%s belongs to no project, so only an administrator may give it to one", node.Dataset.Label())
		}
		if err := cmp.Or(auth.Authorize(ctx, row.Owner, api.Owner), auth.Authorize(ctx, project, api.Owner)); err != nil {
			return err
		}
		if _, err := s.projects.FindProject(tx, project); err != nil {
			return err
		}
		row.Owner, row.OwnedSince = project, tx.Instant()
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
		s.runs.TopicChanged(tx, datasetTopic(node.Dataset))
		return tx.Rows.EndUngrantedWrites(project, tx.Instant())
	})
}
