package catalog

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// newRecord is a lineage record on its way into a graph, with all that decides how it is stored.
type newRecord struct {
	lineage.Record
	ref       api.Ref
	date      string
	at        models.Instant // when the attempt, event or statement ended
	versionID int64
	debug     bool
	// failed stores only what the attempt saw of columns and quality.
	failed bool
	// describesOnly says that nothing ran, so no data is new.
	describesOnly bool
	merge         mergeRule
	// build is nil where the record is of no build in production. repeat says why a repair ran it again.
	build  *builds.Build
	repeat models.Repeat
	// nodes, if there are any, are stored in the place of build.
	nodes []nodeBuild
	// unbuilt are the tables of its job that the attempt did not write. Their edges stay.
	unbuilt map[lineage.Dataset]bool
	// viewGaps counts those of its Gaps that are about views upstream, and not about the job.
	viewGaps int

	// The rest is set from the writer's rights; see write_rights.go.

	// audience holds the projects for which the record counts.
	audience models.ProjectSet
	// foreign are the datasets whose columns and last write the record may not change.
	foreign []lineage.Dataset
	// uncounted are those of the foreign datasets whose writes count for no project.
	uncounted []lineage.Dataset
	// keepsEdges leaves the job's stored edges as they are.
	keepsEdges bool
}

func (rec newRecord) graph(tx txn.Tx) models.Lineage {
	return tx.Rows.Lineage(models.ScopeOf(rec.debug))
}

func (rec newRecord) moment() lineage.Moment {
	return lineage.Moment{Run: rec.ref.Run, At: rec.at.Time()}
}

// storeRecord stores a record. Storing it again changes nothing.
func (s *Service) storeRecord(tx txn.Tx, rec newRecord) error {
	uses := rec.useRows()
	if err := s.storeDatasets(tx, rec, uses); err != nil {
		return err
	}
	if err := storeChecks(tx, rec); err != nil {
		return err
	}
	if err := s.storeBuild(tx, rec); err != nil {
		return err
	}
	if rec.failed || rec.Job.Task == "" {
		return nil
	}
	if err := models.PutAll(tx.Rows, rec.withoutForeign(uses)); err != nil {
		return err
	}
	if rec.keepsEdges {
		return nil
	}
	return s.storeEdges(tx, rec)
}

// useRows gives the record's uses of datasets as rows. Only something that ran and succeeded has any.
func (rec newRecord) useRows() []models.DatasetUse {
	if rec.failed || rec.describesOnly {
		return nil
	}
	rows := make([]models.DatasetUse, len(rec.Uses))
	for i, use := range rec.Uses {
		rows[i] = models.DatasetUse{
			RunID: rec.ref.Run, Task: rec.Job.Task, Item: rec.ref.Item, Attempt: rec.ref.Attempt, Position: i,
			Debug: rec.debug, Project: rec.Job.Project, Pipeline: rec.Job.Pipeline, Use: use, Date: rec.date, Ended: rec.at,
		}
	}
	return rows
}

// withoutForeign drops another tool's uses of foreign datasets. A task's use of one stays, as part of its run, but without columns.
func (rec newRecord) withoutForeign(uses []models.DatasetUse) []models.DatasetUse {
	var kept []models.DatasetUse
	for _, use := range uses {
		if slices.Contains(rec.foreign, use.Use.Dataset) {
			if rec.Job.Outside() {
				continue
			}
			use.Use.Columns = nil
		}
		kept = append(kept, use)
	}
	return kept
}

// namedDatasets lists every dataset that the record mentions, once.
func (rec newRecord) namedDatasets() []lineage.Dataset {
	used := derive.Each(rec.Uses, func(use lineage.Use) lineage.Dataset { return use.Dataset })
	seen := derive.Each(rec.Snapshots, func(snapshot lineage.SchemaSnapshot) lineage.Dataset { return snapshot.Dataset })
	checked := derive.Each(rec.Checks, func(check lineage.Check) lineage.Dataset { return check.Dataset })
	return lineage.Distinct(slices.Concat(used, seen, checked))
}

// storeDatasets updates the columns and the last write of each dataset that the record mentions.
func (s *Service) storeDatasets(tx txn.Tx, rec newRecord, uses []models.DatasetUse) error {
	datasets := rec.namedDatasets()
	rows := make(map[lineage.Dataset]*models.Dataset, len(datasets))
	before := make(map[lineage.Dataset]models.Dataset, len(datasets))
	for _, dataset := range datasets {
		row, err := rec.graph(tx).Dataset(dataset)
		if err != nil {
			return err
		}
		before[dataset] = *row
		row.Used = max(row.Used, rec.at)
		rows[dataset] = row
	}
	for _, snapshot := range rec.Snapshots {
		if slices.Contains(rec.foreign, snapshot.Dataset) {
			continue
		}
		if err := s.applySnapshot(tx, rec, rows[snapshot.Dataset], snapshot); err != nil {
			return err
		}
	}
	setLastWrites(rec, uses, rows)
	for _, row := range rows {
		if err := outdateDeclared(tx, before[row.Key()], row); err != nil {
			return err
		}
	}
	return models.PutAll(tx.Rows, derive.Each(datasets, func(dataset lineage.Dataset) models.Dataset { return *rows[dataset] }))
}

// setLastWrites sets the last write of each dataset that the record may change. The caller saves the datasets.
func setLastWrites(rec newRecord, uses []models.DatasetUse, datasets map[lineage.Dataset]*models.Dataset) {
	for _, use := range uses {
		row := datasets[use.Use.Dataset]
		isLatest := row.Written == nil || !row.Written.At.After(rec.at.Time())
		if use.Use.Access == lineage.Written && isLatest && !slices.Contains(rec.foreign, row.Key()) {
			row.Written = new(describeUse(use))
			row.Written.Columns = nil
		}
	}
}

// outdateDeclared has the tasks that name a table read again, if a run has shown that the name means a view,
// a partition, or a table in a SQLite file whose place was only guessed.
func outdateDeclared(tx txn.Tx, before models.Dataset, now *models.Dataset) error {
	redefined := before.Definition != now.Definition || (before.Parent == nil) != (now.Parent == nil)
	newInSQLite := before.Used == 0 && strings.HasPrefix(now.Namespace, "sqlite:")
	if now.Debug || !redefined && !newInSQLite {
		return nil
	}
	return tx.Rows.OutdateDeclaredUses(now.Key(), !redefined)
}

// storeChecks replaces the job's results for each dataset that the record checked.
func storeChecks(tx txn.Tx, rec newRecord) error {
	byDataset := map[lineage.Dataset][]lineage.Check{}
	for _, check := range rec.Checks {
		byDataset[check.Dataset] = append(byDataset[check.Dataset], check)
	}
	for dataset, results := range byDataset {
		if len(rec.nodes) > 0 && rec.merge == mergeAlways {
			var err error
			results, err = withEarlierChecks(tx, rec, dataset, results)
			if err != nil {
				return err
			}
		}
		row := &models.DatasetCheck{
			Debug: rec.debug, Name: dataset.Name, Namespace: dataset.Namespace,
			Project: rec.Job.Project, Pipeline: rec.Job.Pipeline, Task: rec.Job.Task,
			Results: results, RunID: rec.ref.Run, Date: rec.date, Ended: rec.at,
		}
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
	}
	return nil
}
