package catalog

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// entry is a record on its way into a graph.
type entry struct {
	lineage.Record
	ref       api.Ref
	date      string
	at        models.Instant
	versionID int64
	trial     bool
	// failed leaves only what it saw of columns and quality.
	failed bool
	// joins adds its edges to those from the same run, and adds to those from any.
	joins, adds bool
	// describes says that nothing ran, so no data is new.
	describes bool
	// audience holds the projects for which it counts.
	audience models.ProjectSet
	// foreign are the datasets whose columns and last write it may not change.
	// Of those, the writes of the uncounted ones count for no project.
	foreign, uncounted []lineage.Dataset
	// keepsEdges leaves the job's edges as they are.
	keepsEdges bool
}

// storeRecord stores a record. Filing it again changes nothing.
func (s *Service) storeRecord(tx txn.Tx, f entry) error {
	uses := make([]models.DatasetUse, len(f.Uses))
	for i, use := range f.Uses {
		uses[i] = models.DatasetUse{
			RunID: f.ref.Run, Task: f.Job.Task, Item: f.ref.Item, Attempt: f.ref.Attempt, Position: i,
			Debug: f.trial, Project: f.Job.Project, Pipeline: f.Job.Pipeline, Use: use, Date: f.date, Ended: f.at,
		}
	}
	if f.failed || f.describes {
		uses = nil
	}
	if err := s.storeDatasets(tx, f, uses); err != nil {
		return err
	}
	if err := s.storeChecks(tx, f); err != nil || f.failed || f.Job.Task == "" {
		return err
	}
	if err := models.PutAll(tx.Rows, f.shown(uses)); err != nil || f.keepsEdges {
		return err
	}
	return s.storeEdges(tx, f)
}

// shown gives the uses that a dataset's record lists. A task's use of a foreign dataset stays, as part of its run.
func (f entry) shown(uses []models.DatasetUse) (shown []models.DatasetUse) {
	for _, use := range uses {
		if slices.Contains(f.foreign, use.Use.Dataset) {
			if f.Job.Outside() {
				continue
			}
			use.Use.Columns = nil
		}
		shown = append(shown, use)
	}
	return shown
}

func (s *Service) storeDatasets(tx txn.Tx, f entry, uses []models.DatasetUse) error {
	atlas, rows := tx.Rows.Lineage(models.ScopeOf(f.trial)), map[lineage.Dataset]*models.Dataset{}
	seen := derive.Each(f.Snapshots, func(item lineage.SchemaSnapshot) lineage.Dataset { return item.Dataset })
	named := derive.Each(f.Uses, func(u lineage.Use) lineage.Dataset { return u.Dataset })
	checked := derive.Each(f.Checks, func(c lineage.Check) lineage.Dataset { return c.Dataset })
	datasets := lineage.Distinct(slices.Concat(named, seen, checked))
	for _, dataset := range datasets {
		row, err := atlas.Dataset(dataset)
		if err != nil {
			return err
		}
		rows[dataset], row.Used = row, max(row.Used, f.at)
	}
	for _, sight := range f.Snapshots {
		if slices.Contains(f.foreign, sight.Dataset) {
			continue
		}
		if err := s.compareSchema(tx, f, rows[sight.Dataset], sight); err != nil {
			return err
		}
	}
	var writes []models.DatasetWrite
	for _, use := range uses {
		row := rows[use.Use.Dataset]
		if use.Use.Access != lineage.Written || slices.Contains(f.uncounted, row.Key()) {
			continue
		}
		isLatest := row.Written == nil || !row.Written.At.After(f.at.Time())
		if isLatest && !slices.Contains(f.foreign, row.Key()) {
			row.Written = new(describeUse(use))
			row.Written.Columns = nil
		}
		if f.trial {
			continue
		}
		audience, err := s.audienceOfWrite(tx, f, row.Key())
		if err != nil {
			return err
		}
		writes = append(writes, models.DatasetWrite{
			Name: row.Name, Namespace: row.Namespace, Date: f.date, Audience: audience,
			Project: f.Job.Project, Pipeline: f.Job.Pipeline, Task: f.Job.Task, RunID: f.ref.Run, Ended: f.at,
		})
	}
	if err := models.PutAll(tx.Rows, writes); err != nil {
		return err
	}
	return models.PutAll(tx.Rows, derive.Each(datasets, func(dataset lineage.Dataset) models.Dataset { return *rows[dataset] }))
}

// audienceOfWrite keeps a job's write counting for the projects for which its earlier one on the date did.
func (s *Service) audienceOfWrite(tx txn.Tx, f entry, dataset lineage.Dataset) (models.ProjectSet, error) {
	if f.audience == nil {
		return nil, nil
	}
	earlier, err := tx.Rows.WritesOf(dataset, f.date)
	for _, w := range earlier {
		if (lineage.Job{Project: w.Project, Pipeline: w.Pipeline, Task: w.Task}) == f.Job {
			return f.audience.Union(w.Audience), err
		}
	}
	return f.audience, err
}

func (s *Service) storeChecks(tx txn.Tx, f entry) error {
	byDataset := map[lineage.Dataset][]lineage.Check{}
	for _, check := range f.Checks {
		byDataset[check.Dataset] = append(byDataset[check.Dataset], check)
	}
	for dataset, results := range byDataset {
		err := models.Put(tx.Rows, &models.DatasetCheck{
			Debug: f.trial, Name: dataset.Name, Namespace: dataset.Namespace, Project: f.Job.Project, Pipeline: f.Job.Pipeline, Task: f.Job.Task,
			Results: results, RunID: f.ref.Run, Date: f.date, Ended: f.at,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storeEdges makes the record's edges the job's present ones, unless it has newer ones.
func (s *Service) storeEdges(tx txn.Tx, f entry) error {
	atlas := tx.Rows.Lineage(models.ScopeOf(f.trial))
	job, err := atlas.Job(f.Job)
	if err != nil {
		return err
	}
	edited := job.VersionID != f.versionID
	joining := f.adds || f.joins && job.RunID == f.ref.Run && !edited
	if f.versionID < job.VersionID && !f.trial || f.at < job.Revised && !edited && !joining {
		return nil
	}
	if gone, err := s.hasLeft(tx, f); gone || err != nil {
		return err
	}
	var near []lineage.Dataset
	if joining {
		near = f.Datasets(lineage.Read, lineage.Written)
	}
	old, err := atlas.RevisableEdges(job, near)
	if err != nil {
		return err
	}
	if joining {
		f.Gaps = lineage.Distinct(slices.Concat(job.Gaps, f.Gaps))
	} else {
		old = slices.DeleteFunc(old, func(e models.LineageEdge) bool { return e.Until > 0 })
		job.VersionID, job.RunID, job.Revised = f.versionID, f.ref.Run, f.at
	}
	job.Audience = f.audience
	const maxGaps = 20
	job.Gaps = f.Gaps[:min(len(f.Gaps), maxGaps)]
	if err := models.Put(tx.Rows, job); err != nil {
		return err
	}
	changed, begun := f.revise(old, joining, edited)
	if err := models.PutAll(tx.Rows, changed); err != nil {
		return err
	}
	return models.PutAll(tx.Rows, begun)
}

// hasLeft reports whether the task is in no published pipeline any more.
func (s *Service) hasLeft(tx txn.Tx, f entry) (bool, error) {
	if f.trial || f.Job.Outside() {
		return false, nil
	}
	sv := s.NewSurvey(tx, "", "")
	return sv.Pipelines.Task(f.Job) == nil, sv.Err
}

// revise compares the record's edges with old ones. The first item of a fan-out
// ends the edges of the others, and each of those takes its own up again.
func (f entry) revise(old []models.LineageEdge, joining, edited bool) (changed, begun []models.LineageEdge) {
	fresh := make(map[lineage.Edge]lineage.Edge, len(f.Edges))
	for _, e := range f.Edges {
		fresh[e.Key()] = e
	}
	for _, row := range old {
		e, kept := fresh[row.Edge.Key()]
		switch {
		case kept && e == row.Edge && row.Until == 0:
		case kept && (joining || !edited): // an expression may hold the date
			row.Edge, row.Until = e, 0
			changed = append(changed, row)
		case !joining:
			row.Until = f.at
			changed = append(changed, row)
			continue
		}
		delete(fresh, row.Edge.Key())
	}
	for _, e := range f.Edges {
		if _, isNew := fresh[e.Key()]; isNew {
			begun = append(begun, models.LineageEdge{Debug: f.trial, Edge: e, Since: f.at})
		}
	}
	return changed, begun
}
