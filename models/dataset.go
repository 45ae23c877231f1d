package models

import (
	"database/sql"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// Dataset is what is known of a dataset now.
type Dataset struct {
	Debug        bool   `gorm:"primaryKey;column:trial"`
	Name         string `gorm:"primaryKey"`
	Namespace    string `gorm:"primaryKey"`
	LastPart     string
	Columns      []lineage.Field      `gorm:"serializer:json"`
	SchemaSource lineage.SchemaSource `gorm:"column:witness"`
	SchemaSeen   lineage.Moment       `gorm:"serializer:json;column:sighted"` // when its columns were last seen
	Written      *api.DatasetUse      `gorm:"serializer:json"`                // its last write, which outlasts the run
	Used         Instant
	Owner        string // the project that first wrote it, if any has
	OwnedSince   Instant
	Definition   string             // a view's query
	Parent       *lineage.Partition `gorm:"serializer:json"`
	StaleAlerted bool               // it has been stale ever since an alert said so
}

// Key names the dataset.
func (d Dataset) Key() lineage.Dataset { return lineage.Dataset{Namespace: d.Namespace, Name: d.Name} }

func ofDataset(query *gorm.DB, d lineage.Dataset) *gorm.DB {
	return query.Where("name = ? AND namespace = ?", d.Name, d.Namespace)
}

func (l Lineage) datasets() *gorm.DB { return l.tx.db.Model(&Dataset{}).Where("trial = ?", l.debug()) }

// Dataset finds a dataset, or gives an unsaved one.
func (l Lineage) Dataset(d lineage.Dataset) (*Dataset, error) {
	row, err := optional[Dataset](ofDataset(l.datasets(), d))
	if row == nil {
		row = &Dataset{Debug: l.debug(), Name: d.Name, Namespace: d.Namespace, LastPart: lineage.LastPart(d.Name)}
	}
	return row, err
}

// DatasetsEndingIn lists the datasets whose names have a last part.
func (l Lineage) DatasetsEndingIn(lastPart string) ([]Dataset, error) {
	rows, err := all[Dataset](l.rows().Where("last_part = ?", lastPart))
	slices.SortFunc(rows, func(a, b Dataset) int { return a.Key().Compare(b.Key()) })
	return rows, err
}

// LastParts lists the last parts of about some length.
func (l Lineage) LastParts(length int) (parts []string, err error) {
	err = l.datasets().Distinct().Where("length(last_part) BETWEEN ? AND ?", length-3, length+3).Pluck("last_part", &parts).Error
	return parts, err
}

// SQLiteNamespaces lists the SQLite databases that runs have used.
func (l Lineage) SQLiteNamespaces() (namespaces []string, err error) {
	err = l.datasets().Distinct().Where("namespace LIKE 'sqlite:%'").Pluck("namespace", &namespaces).Error
	return namespaces, err
}

// Datasets pages by name through the datasets whose names hold some text in lower case.
func (l Lineage) Datasets(text string, after lineage.Dataset, limit int) ([]Dataset, error) {
	return pageOfDatasets(l.datasets(), text, after, limit)
}

// WrittenDatasets is Datasets for those that have been written, and with an owner only for that project's.
func (l Lineage) WrittenDatasets(text, owner string, after lineage.Dataset, limit int) ([]Dataset, error) {
	query := l.datasets().Select("name, namespace, owner").Where("written IS NOT NULL").Where(&Dataset{Owner: owner})
	return pageOfDatasets(query, text, after, limit)
}

func pageOfDatasets(query *gorm.DB, text string, after lineage.Dataset, limit int) ([]Dataset, error) {
	query = query.Where("(name, namespace) > (?, ?)", after.Name, after.Namespace)
	if text != "" {
		query = query.Where("replace(lower(name), ?, '') <> lower(name)", text)
	}
	return all[Dataset](query.Order("name, namespace").Limit(limit))
}

// DatasetsUsedBy lists the datasets that a project's kept runs have used, in production and in debug runs.
func (tx *Tx) DatasetsUsedBy(project string) ([]Dataset, error) {
	const used = "EXISTS (SELECT 1 FROM dataset_uses u WHERE u.name = datasets.name AND u.namespace = datasets.namespace AND u.project = ?)"
	return all[Dataset](tx.db.Select("name", "namespace", "columns").Where(used, project))
}

// DatasetUse is one dataset's part in one attempt.
type DatasetUse struct {
	RunID             string `gorm:"primaryKey"`
	Task              string `gorm:"primaryKey"`
	Item              int    `gorm:"primaryKey;autoIncrement:false"`
	Attempt           int    `gorm:"primaryKey;autoIncrement:false"`
	Position          int    `gorm:"primaryKey;autoIncrement:false"`
	Debug             bool   `gorm:"column:trial"`
	Project, Pipeline string
	Use               lineage.Use `gorm:"embedded"`
	Date              string
	Ended             Instant
}

// RunUses lists what a run's attempts used, in order.
func (tx *Tx) RunUses(runID string) ([]DatasetUse, error) {
	return all[DatasetUse](tx.db.Where("run_id = ?", runID).Order("task, item, attempt, position"))
}

// Uses lists a dataset's latest uses.
func (l Lineage) Uses(d lineage.Dataset, limit int) ([]DatasetUse, error) {
	return all[DatasetUse](ofDataset(l.rows(), d).Order("ended DESC").Limit(limit))
}

// DatasetCheck holds one job's latest findings on the quality of a dataset.
type DatasetCheck struct {
	Debug     bool            `gorm:"primaryKey;column:trial"`
	Name      string          `gorm:"primaryKey"`
	Namespace string          `gorm:"primaryKey"`
	Project   string          `gorm:"primaryKey"`
	Pipeline  string          `gorm:"primaryKey"`
	Task      string          `gorm:"primaryKey"`
	Results   []lineage.Check `gorm:"serializer:json"`
	RunID     string
	Date      string
	Ended     Instant
}

// Checks lists the findings on some datasets, and on others of their names.
func (l Lineage) Checks(datasets []lineage.Dataset) ([]DatasetCheck, error) {
	names, _ := namesOf(datasets)
	return inBatches(names, func(names []string) ([]DatasetCheck, error) {
		return all[DatasetCheck](l.tx.db.Where("trial = ? AND name IN ?", l.debug(), names).Order("ended DESC"))
	})
}

// SchemaChange is a change of a column that was noticed in production.
type SchemaChange struct {
	ID              int64
	Namespace, Name string
	Date            string // of the run that noticed it
	Noticed         Instant
	Change          lineage.SchemaChange `gorm:"serializer:json"`
}

// SchemaChanges lists changes, newest first: one dataset's, or with an empty one, all.
func (tx *Tx) SchemaChanges(d lineage.Dataset, page Page) ([]SchemaChange, error) {
	return all[SchemaChange](page.of(tx.db.Where(&SchemaChange{Namespace: d.Namespace, Name: d.Name}), "id"))
}

// SchemaChangesOn lists the changes that the runs of a date noticed.
func (tx *Tx) SchemaChangesOn(date string) ([]SchemaChange, error) {
	return all[SchemaChange](tx.db.Where("date = ?", date).Order("id"))
}

// OverwrittenSince names the datasets that a task or an item has written, and that any other has written since some time.
func (tx *Tx) OverwrittenSince(key TaskKey, since Instant) (names []string, err error) {
	const query = `SELECT DISTINCT name FROM dataset_uses own
		WHERE run_id = @run AND task = @task AND item = @item AND access <> 'read' AND EXISTS (
			SELECT 1 FROM dataset_uses other
			WHERE other.name = own.name AND other.ended > @since AND other.namespace = own.namespace AND other.access <> 'read'
				AND NOT (other.run_id = @run AND other.task = @task AND other.item = @item))`
	err = tx.db.Raw(query, sql.Named("run", key.RunID), sql.Named("task", key.Task), sql.Named("item", key.Item), sql.Named("since", since)).
		Scan(&names).Error
	return names, err
}
