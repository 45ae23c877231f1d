package models

import "github.com/tideway-dev/tideway/internal/lineage"

// TaskLineage is what the last successful attempt of a task or item read and wrote.
type TaskLineage struct {
	RunID   string            `gorm:"primaryKey"`
	Task    string            `gorm:"primaryKey"`
	Item    int               `gorm:"primaryKey;autoIncrement:false"`
	Reads   []lineage.Dataset `gorm:"serializer:json"`
	Writes  []lineage.Dataset `gorm:"serializer:json"`
	Unknown bool              // some of its SQL could not be read
}

// TaskLineages lists the lineage of a run's tasks and items.
func (tx *Tx) TaskLineages(runID string) ([]TaskLineage, error) {
	return all[TaskLineage](tx.db.Where("run_id = ?", runID))
}
