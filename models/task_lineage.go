package models

import "github.com/tideway-dev/tideway/internal/lineage"

// TaskLineage is what there is to say of the latest attempt of a task or item, besides its datasets.
type TaskLineage struct {
	RunID    string `gorm:"primaryKey"`
	Task     string `gorm:"primaryKey"`
	Item     int    `gorm:"primaryKey;autoIncrement:false"`
	Date     string
	Gaps     []string `gorm:"serializer:json"`
	Warnings []string `gorm:"serializer:json"`
	// Tried are the edges that a failed attempt would have made. They are no part of the graph.
	Tried []lineage.Edge `gorm:"serializer:json"`
}

// TaskLineages lists those of a run's tasks and items.
func (tx *Tx) TaskLineages(runID string) ([]TaskLineage, error) {
	return all[TaskLineage](tx.db.Omit("tried").Where("run_id = ?", runID).Order("task, item"))
}

// TriedEdges lists the edges of the attempts that failed, and have not succeeded since, on some dates.
func (tx *Tx) TriedEdges(first, last string) (edges []lineage.Edge, err error) {
	rows, err := all[TaskLineage](tx.db.Where("tried IS NOT NULL AND date BETWEEN ? AND ?", first, last))
	for _, row := range rows {
		edges = append(edges, row.Tried...)
	}
	return edges, err
}

// TaskLineage finds that of one task or item, or gives nil.
func (tx *Tx) TaskLineage(key TaskKey) (*TaskLineage, error) {
	return optional[TaskLineage](tx.ofTask(key))
}
