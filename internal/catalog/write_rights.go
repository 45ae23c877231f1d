package catalog

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// A dataset belongs to the project that first writes it. Every record passes through
// limitTaskRecord or limitPostedRecord before it is stored, so what is stored already
// leaves out the writes that do not count.

// limitTaskRecord makes the run's project the owner of the unowned datasets that an attempt
// wrote, and takes out of its record what it did to other projects' datasets without a grant.
func (s *Service) limitTaskRecord(r runs.Run, rec *newRecord) (warnings []string, err error) {
	if rec.debug {
		return nil, nil
	}
	written := rec.writtenDatasets()
	for _, dataset := range rec.alteredDatasets() {
		row, err := r.Tx.Rows.Lineage(models.Production).Dataset(dataset)
		if err != nil {
			return nil, err
		}
		wrote := !rec.failed && slices.Contains(written, dataset)
		if wrote && row.Owner == "" {
			row.Owner, row.OwnedSince = r.Row.Project, r.Tx.Instant()
			if err := models.Put(r.Tx.Rows, row); err != nil {
				return nil, err
			}
		}
		allowed, err := s.projects.MayWrite(r.Tx, r.Row.Project, row.Owner)
		if err != nil {
			return nil, err
		}
		if wrote && !allowed {
			allowed, err = s.grantThroughPublisher(r, row.Owner)
			if err != nil {
				return nil, err
			}
		}
		if allowed {
			continue
		}
		rec.foreign = append(rec.foreign, dataset)
		rec.uncounted = append(rec.uncounted, dataset)
		if wrote {
			const format = "its write of %s counts for no trigger, wait or alert, since that belongs to project %s; " +
				"an owner of it can run `tideway projects grant %[2]s %s`"
			warnings = append(warnings, fmt.Sprintf(format, dataset.Label(), row.Owner, r.Row.Project))
		}
	}
	rec.Edges = lineage.WithoutWrites(rec.Edges, rec.foreign)
	return warnings, nil
}

// grantThroughPublisher lets the run's project write another project's datasets,
// if the run does what an owner of that project published. It reports whether it did.
func (s *Service) grantThroughPublisher(r runs.Run, owner string) (bool, error) {
	covered, err := publishedByOwner(r, owner)
	if err != nil || !covered {
		return false, err
	}
	return true, s.projects.GrantWrites(r.Tx, r.Row.Project, owner)
}

func publishedByOwner(r runs.Run, owner string) (bool, error) {
	if r.Def.Version.Root != "" { // whoever runs a folder in place has the whole data folder
		return true, nil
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
	if len(r.Row.Launch.Params) == 0 || r.Row.Actor == publisher.Actor {
		return true, nil
	}
	// A parameter may name the dataset, so parameters that another user has chosen are not covered.
	user, err := r.Tx.Rows.User(r.Row.Actor)
	if err != nil {
		return false, err
	}
	return user == nil || user.Admin, nil
}

func (rec newRecord) writtenDatasets() []lineage.Dataset {
	datasets := slices.Concat(rec.Datasets(lineage.Written), rec.Targets())
	if rec.build != nil && !rec.failed { // a drop changes rows, and is no use of them
		for _, out := range rec.build.Outputs {
			datasets = append(datasets, out.Dataset)
		}
	}
	return lineage.Distinct(datasets)
}

// alteredDatasets are those that a task wrote, or says that it changed.
// What a reader saw in a database's own catalogue is not among them, since reading is free.
func (rec newRecord) alteredDatasets() []lineage.Dataset {
	datasets := rec.writtenDatasets()
	for _, snapshot := range rec.Snapshots {
		if snapshot.Own || snapshot.Source != lineage.ByCatalogue {
			datasets = append(datasets, snapshot.Dataset)
		}
	}
	return lineage.Distinct(datasets)
}

// limitPostedRecord narrows the record of an event or a logged statement to the projects that its poster operates.
// The record starts and releases only their pipelines, and changes what is known of a dataset or
// a job only if no other project relies on that. The notes tell the poster what was left unchanged.
func limitPostedRecord(tx txn.Tx, rec *newRecord, poster *api.Caller) (notes []string, err error) {
	rec.audience = projects.ProjectsWhere(poster, api.Operator)
	if rec.audience == nil { // the poster operates every project
		return nil, nil
	}
	note := func(what string, others []string) {
		notes = append(notes, fmt.Sprintf("%s was not changed, since %s is not an operator of %s", what, poster.User, txn.Abridge(others)))
	}
	graph := tx.Rows.Lineage(models.Production)
	datasets := rec.alteredDatasets()
	for _, check := range rec.Checks {
		datasets = append(datasets, check.Dataset)
	}
	var unrelated []lineage.Dataset // to every project of the poster's
	for _, dataset := range lineage.Distinct(datasets) {
		relying, err := projectsRelyingOnDataset(graph, dataset)
		if err != nil {
			return nil, err
		}
		others := slices.DeleteFunc(slices.Clone(relying), rec.audience.Has)
		if len(others) == 0 {
			continue
		}
		rec.foreign = append(rec.foreign, dataset)
		if len(others) == len(relying) {
			unrelated = append(unrelated, dataset)
		}
		note("what is known of "+dataset.Label(), others)
	}
	rec.Edges = lineage.WithoutWrites(rec.Edges, unrelated)
	rec.Checks = slices.DeleteFunc(rec.Checks, func(check lineage.Check) bool { return slices.Contains(rec.foreign, check.Dataset) })

	relying, err := projectsRelyingOnJob(graph, rec.Job)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(relying, rec.audience.Has)
	if len(others) > 0 {
		rec.keepsEdges = true
		note("the lineage of "+rec.Job.Phrase(), others)
	}
	return notes, nil
}

// projectsRelyingOnDataset gives a dataset's owner or, if it has none, the projects that use it.
func projectsRelyingOnDataset(graph models.Lineage, dataset lineage.Dataset) ([]string, error) {
	row, err := graph.Dataset(dataset)
	if err != nil {
		return nil, err
	}
	if row.Owner != "" {
		return []string{row.Owner}, nil
	}
	return graph.ProjectsUsing(dataset)
}

// projectsRelyingOnJob lists the projects for which another tool's job is the producer of a dataset that they use.
func projectsRelyingOnJob(graph models.Lineage, job lineage.Job) ([]string, error) {
	row, err := graph.Job(job)
	if err != nil {
		return nil, err
	}
	edges, err := graph.TableEdgesOf([]lineage.Job{job})
	if err != nil {
		return nil, err
	}
	var relying []string
	for _, dataset := range (&lineage.Record{Edges: edges}).Targets() {
		users, err := graph.ProjectsUsing(dataset)
		if err != nil {
			return nil, err
		}
		if len(users) > 0 { // a nil set would mean every project
			relying = append(relying, row.Audience.Intersection(users)...)
		}
	}
	return lineage.Distinct(relying), nil
}
