package models

import (
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Project holds what a project's pipelines share. Its settings are live:
// a change reaches runs that have already started.
type Project struct {
	Name     string            `gorm:"primaryKey"`
	Settings pipeline.Settings `gorm:"serializer:json"`
	Profile  string
	Tree     string // digest of the manifest of all its files but the pipelines'
	Revision int64
	// WrittenPools holds, for each pool that was resized by hand, the size that project.yaml gives it.
	WrittenPools map[string]int `gorm:"serializer:json"`
}

// Pipeline is the part of a pipeline that changes; what it does is in its versions.
type Pipeline struct {
	ID          int64
	Project     string
	Name        string
	Description string
	Version     int   // the newest number; 0 while there is only a draft
	VersionID   int64 // and that version's row
	Revision    int64 // counts edits, for ETags
	Online      bool
	Deleted     bool
	RolledBack  bool    // its newest version has older files than its project, until a folder is next applied
	Ticked      Instant // every tick up to here has been run or recorded as missed
	NextTick    Instant // when its schedule's workflow is next due to act; 0 for never
	Clock       string  // digest of what decides the fire times, to notice a change

	DraftID      int64
	DraftBase    int               // the version whose file the draft was made from
	DraftFiles   map[string]string `gorm:"serializer:json"` // its own files, and the digests that they had in the project
	DraftProblem string            // why the draft does not load among the project's present files
}

// EndDraft leaves the pipeline without a draft.
func (p *Pipeline) EndDraft() { p.DraftID, p.DraftBase, p.DraftFiles, p.DraftProblem = 0, 0, nil, "" }

// Unpublish leaves the pipeline without a newest version. Its versions stay for their runs.
func (p *Pipeline) Unpublish() { p.Version, p.VersionID, p.DraftBase = 0, 0, 0 }

// Label marks a pipeline.
type Label struct {
	PipelineID int64  `gorm:"primaryKey;autoIncrement:false"`
	Label      string `gorm:"primaryKey"`
}

// Version is a pipeline as it was published or drafted. It never changes.
type Version struct {
	ID         int64
	PipelineID int64
	Number     int                  // 0 for a draft
	Definition string               // JSON of the pipeline.Pipeline
	Source     string               // digest of the file as it was written
	Files      string               // digest of the manifest of its resources
	Tree       string               // the same with project.yaml and params.yaml, for export
	Root       string               // instead of those three, the folder that it runs in place
	Refs       *pipeline.References `gorm:"serializer:json"`
	Message    string
	Author     string
	Created    Instant
}

// Project finds a project by name.
func (tx *Tx) Project(name string) (*Project, error) {
	return one[Project](tx.db.Where("name = ?", name))
}

// ProjectRevision is the cheap way to tell whether a project has changed. It is 0 for an unknown one.
func (tx *Tx) ProjectRevision(name string) (revision int64, err error) {
	err = tx.db.Raw("SELECT revision FROM projects WHERE name = ?", name).Scan(&revision).Error
	return revision, err
}

// Projects lists every project by name.
func (tx *Tx) Projects() ([]Project, error) { return all[Project](tx.db.Order("name")) }

// Pipeline finds a pipeline, deleted or not.
func (tx *Tx) Pipeline(project, name string) (*Pipeline, error) {
	return one[Pipeline](tx.db.Where("project = ? AND name = ?", project, name))
}

// PipelineByID finds a pipeline, deleted or not.
func (tx *Tx) PipelineByID(id int64) (*Pipeline, error) {
	return one[Pipeline](tx.db.Where("id = ?", id))
}

// PipelineFilter selects pipelines; its zero value selects all that are not deleted.
type PipelineFilter struct {
	Project, Label string
	// AfterProject and AfterName continue a list.
	AfterProject, AfterName string
	Limit                   int
}

// Pipelines lists pipelines by project and name.
func (tx *Tx) Pipelines(f PipelineFilter) ([]Pipeline, error) {
	query := labelled(tx.db.Where("NOT deleted").Where(&Pipeline{Project: f.Project}), f.Label)
	if f.AfterProject != "" {
		query = query.Where("(project, name) > (?, ?)", f.AfterProject, f.AfterName)
	}
	if f.Limit > 0 {
		query = query.Limit(f.Limit)
	}
	return all[Pipeline](query.Order("project, name"))
}

// labelled narrows a query of pipelines to a label, if there is one.
func labelled(query *gorm.DB, label string) *gorm.DB {
	if label == "" {
		return query
	}
	return query.Where("id IN (SELECT pipeline_id FROM labels WHERE label = ?)", label)
}

// PipelinesDue lists those whose schedule should have acted between two times.
func (tx *Tx) PipelinesDue(after, before Instant, limit int) ([]Pipeline, error) {
	return all[Pipeline](tx.db.Where("next_tick > ? AND next_tick < ?", after, before).Order("next_tick").Limit(limit))
}

// SetLabels replaces a pipeline's labels.
func (tx *Tx) SetLabels(pipelineID int64, labels []string) error {
	if err := remove[Label](tx.db.Where("pipeline_id = ?", pipelineID)); err != nil {
		return err
	}
	for _, label := range labels {
		if err := Put(tx, &Label{PipelineID: pipelineID, Label: label}); err != nil {
			return err
		}
	}
	return nil
}

// VersionByID finds a version or a draft.
func (tx *Tx) VersionByID(id int64) (*Version, error) {
	return one[Version](tx.db.Where("id = ?", id))
}

// Version finds a published version by its number.
func (tx *Tx) Version(pipelineID int64, number int) (*Version, error) {
	return one[Version](tx.db.Where("pipeline_id = ? AND number = ? AND number > 0", pipelineID, number))
}

// LastVersion gives the highest number that a pipeline has had, also before it was deleted.
func (tx *Tx) LastVersion(pipelineID int64) (number int, err error) {
	err = tx.db.Raw("SELECT COALESCE(MAX(number), 0) FROM versions WHERE pipeline_id = ?", pipelineID).Scan(&number).Error
	return number, err
}

// HadSource reports whether any of a pipeline's versions up to some number had a file of this digest.
func (tx *Tx) HadSource(pipelineID int64, source string, upTo int) (bool, error) {
	var count int64
	err := tx.db.Model(&Version{}).
		Where("pipeline_id = ? AND source = ? AND number BETWEEN 1 AND ?", pipelineID, source, upTo).
		Count(&count).
		Error
	return count > 0, err
}

// Versions lists a pipeline's published versions, newest first, without their definitions.
func (tx *Tx) Versions(pipelineID int64, page Page) ([]Version, error) {
	return all[Version](page.of(tx.db.Omit("definition").Where("pipeline_id = ? AND number > 0", pipelineID), "number"))
}

// VersionsWithoutRefs lists some of the versions whose references have not been recorded.
func (tx *Tx) VersionsWithoutRefs(limit int) ([]Version, error) {
	return all[Version](tx.db.Where("refs IS NULL").Order("id").Limit(limit))
}

// SetRefs records a version's references.
func (tx *Tx) SetRefs(versionID int64, refs *pipeline.References) error {
	return tx.db.Exec("UPDATE versions SET refs = ? WHERE id = ?", asJSON{refs}, versionID).Error
}

// DistinctRefs lists the references of a pipeline's versions, once each.
func (tx *Tx) DistinctRefs(pipelineID int64) ([]Version, error) {
	return all[Version](tx.db.Distinct("refs").Where("pipeline_id = ? AND number > 0 AND refs IS NOT NULL", pipelineID))
}
