package models

import "github.com/tideway-dev/tideway/internal/lineage"

// DatasetTrigger leads from a dataset's name to a pipeline that may start on its update.
type DatasetTrigger struct {
	LastPart   string `gorm:"primaryKey"`
	PipelineID int64  `gorm:"primaryKey;autoIncrement:false"`
}

// SetTriggers replaces a pipeline's triggers.
func (tx *Tx) SetTriggers(pipelineID int64, triggers []DatasetTrigger) error {
	if err := remove[DatasetTrigger](tx.db.Where("pipeline_id = ?", pipelineID)); err != nil {
		return err
	}
	return PutAll(tx, lineage.Distinct(triggers))
}

// TriggeredPipelines lists the online pipelines that may start on an update of a dataset.
func (tx *Tx) TriggeredPipelines(d lineage.Dataset) ([]Pipeline, error) {
	const triggered = "online AND id IN (SELECT pipeline_id FROM dataset_triggers WHERE last_part = ?)"
	return all[Pipeline](tx.db.Where(triggered, lineage.LastPart(d.Name)))
}

// PendingTrigger says that a pipeline has had an update for a date, and should be looked at again when a topic changes.
type PendingTrigger struct {
	PipelineID int64  `gorm:"primaryKey;autoIncrement:false"`
	Date       string `gorm:"primaryKey"`
	Topic      string `gorm:"primaryKey"`
	Cause      Update `gorm:"serializer:json"`
	Created    Instant
}

// Update is the write that a trigger goes by.
type Update struct {
	Dataset lineage.Dataset `json:"dataset"`
	Job     lineage.Job     `json:"job"`
	Run     string          `json:"run"`
	Item    int             `json:"item,omitempty"`
}

// PendingTriggers lists those that wait on any of some topics.
func (tx *Tx) PendingTriggers(topics []string) ([]PendingTrigger, error) {
	return all[PendingTrigger](tx.db.Where("topic IN ?", topics).Order("date"))
}

// SetPendingTrigger replaces what a pipeline waits on for a date.
func (tx *Tx) SetPendingTrigger(pipelineID int64, date string, waits []PendingTrigger) error {
	if err := remove[PendingTrigger](tx.db.Where("pipeline_id = ? AND date = ?", pipelineID, date)); err != nil {
		return err
	}
	return PutAll(tx, waits)
}
