package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// takePublishersGrant grants the run's project an owner's datasets, if the run does what an owner of those published.
func (s *Service) takePublishersGrant(r runs.Run, owner string) (bool, error) {
	if r.Def.Version.Root != "" { // whoever runs a folder in place has the whole data folder
		return true, s.projects.GrantWrites(r.Tx, r.Row.Project, owner)
	}
	publishers, err := r.Tx.Rows.Publishers(r.Row.Project, r.Row.Pipeline)
	if err != nil || len(publishers) == 0 {
		return false, err
	}
	publisher := publishers[0]
	if !publisher.Owns.Has(owner) || slices.Contains(publisher.Revoked, owner) {
		return false, nil
	}
	row, err := r.Tx.Rows.PipelineByID(r.Row.PipelineID)
	if err != nil || row.VersionID != r.Row.VersionID {
		return false, err
	}
	// A parameter may name the dataset, so those that someone else has chosen are not covered.
	if len(r.Row.Launch.Params) > 0 && r.Row.Actor != publisher.Actor {
		user, err := r.Tx.Rows.User(r.Row.Actor)
		if err != nil || user != nil && !user.Admin {
			return false, err
		}
	}
	return true, s.projects.GrantWrites(r.Tx, r.Row.Project, owner)
}

// A dataset belongs to the project that first writes it. Every record passes
// through admit or admitPosted before it is filed, so what is stored already
// leaves out the writes that do not count.

// admit makes the run's project the owner of the unowned datasets that an attempt
// wrote, and takes out of its record what it did to others' without a grant.
func (s *Service) admit(r runs.Run, f *entry) (warnings []string, err error) {
	if f.trial {
		return nil, nil
	}
	written := f.writtenDatasets()
	for _, dataset := range f.alteredDatasets() {
		row, err := r.Tx.Rows.Lineage(models.Production).Dataset(dataset)
		if err != nil {
			return nil, err
		}
		if row.Owner == "" && !f.failed && slices.Contains(written, dataset) {
			row.Owner, row.OwnedSince = r.Row.Project, r.Tx.Instant()
			if err := models.Put(r.Tx.Rows, row); err != nil {
				return nil, err
			}
		}
		allowed, err := s.projects.MayWrite(r.Tx, r.Row.Project, row.Owner)
		if err == nil && !allowed && !f.failed && slices.Contains(written, dataset) {
			allowed, err = s.takePublishersGrant(r, row.Owner)
		}
		if err != nil {
			return nil, err
		}
		if allowed {
			continue
		}
		f.foreign = append(f.foreign, dataset)
		f.uncounted = append(f.uncounted, dataset)
		if !f.failed && slices.Contains(written, dataset) {
			warnings = append(warnings, fmt.Sprintf(
				"its write of %s counts for no trigger, wait or alert, since that belongs to project %s; an owner of it can run `tideway projects grant %[2]s %s`",
				dataset.Label(),
				row.Owner,
				r.Row.Project,
			))
		}
	}
	f.Edges = lineage.WithoutWrites(f.Edges, f.foreign)
	return warnings, nil
}

func (f entry) writtenDatasets() []lineage.Dataset {
	return lineage.Distinct(slices.Concat(f.Datasets(lineage.Written), f.Targets()))
}

// alteredDatasets are those that a task wrote, or says that it changed.
// What a reader saw in a database's own catalogue is not among them, since reading is free.
func (f entry) alteredDatasets() []lineage.Dataset {
	datasets := f.writtenDatasets()
	for _, sight := range f.Snapshots {
		if sight.Own || sight.Source != lineage.ByCatalogue {
			datasets = append(datasets, sight.Dataset)
		}
	}
	return lineage.Distinct(datasets)
}

// admitPosted narrows the record of an event or a logged statement to the projects that its poster operates.
// It starts and releases only their pipelines, and changes what is known of a dataset only if no other project relies on that.
func (s *Service) admitPosted(tx txn.Tx, f *entry, poster *api.Caller) (notes []string, err error) {
	f.audience = projects.ProjectsWhere(poster, api.Operator)
	if f.audience == nil {
		return nil, nil
	}
	datasets := f.alteredDatasets()
	for _, check := range f.Checks {
		datasets = append(datasets, check.Dataset)
	}
	var unrelated []lineage.Dataset // to every project of the poster's
	for _, dataset := range lineage.Distinct(datasets) {
		row, err := tx.Rows.Lineage(models.Production).Dataset(dataset)
		if err != nil {
			return nil, err
		}
		keepers := []string{row.Owner}
		if row.Owner == "" {
			if keepers, err = tx.Rows.Lineage(models.Production).ProjectsUsing(dataset); err != nil {
				return nil, err
			}
		}
		others := slices.DeleteFunc(slices.Clone(keepers), f.audience.Has)
		if len(others) == 0 {
			continue
		}
		f.foreign = append(f.foreign, dataset)
		if len(others) == len(keepers) {
			unrelated = append(unrelated, dataset)
		}
		notes = append(
			notes,
			fmt.Sprintf(
				"what is known of %s was not changed, since %s is not an operator of %s",
				dataset.Label(),
				poster.User,
				txn.Abridge(others),
			),
		)
	}
	f.Edges = lineage.WithoutWrites(f.Edges, unrelated)
	f.Checks = slices.DeleteFunc(f.Checks, func(c lineage.Check) bool { return slices.Contains(f.foreign, c.Dataset) })

	others, err := s.projectsRelyingOn(tx, f.Job)
	if err != nil {
		return nil, err
	}
	others = slices.DeleteFunc(others, f.audience.Has)
	if len(others) > 0 {
		f.keepsEdges = true
		notes = append(
			notes,
			fmt.Sprintf("the lineage of %s was not changed, since %s is not an operator of %s", f.Job.Phrase(), poster.User, txn.Abridge(others)),
		)
	}
	return notes, nil
}

// projectsRelyingOn lists the projects for which another tool's job is the producer of a dataset that they use.
func (s *Service) projectsRelyingOn(tx txn.Tx, job lineage.Job) (projects []string, err error) {
	atlas := tx.Rows.Lineage(models.Production)
	known, err := atlas.Job(job)
	if err != nil {
		return nil, err
	}
	edges, err := atlas.TableEdgesOf([]lineage.Job{job})
	if err != nil {
		return nil, err
	}
	for _, dataset := range (&lineage.Record{Edges: edges}).Targets() {
		users, err := atlas.ProjectsUsing(dataset)
		if err != nil {
			return nil, err
		}
		projects = append(projects, known.Audience.Intersection(append(models.ProjectSet{}, users...))...)
	}
	return lineage.Distinct(projects), nil
}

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
