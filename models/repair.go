package models

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Repair reruns the tasks that consumed bad data.
type Repair struct {
	Seq     int64 `gorm:"primaryKey"`
	ID      string
	State   pipeline.State
	Plan    api.RepairPlan  `gorm:"serializer:json"`
	Wrong   []api.WrongData `gorm:"serializer:json"` // what it had left wrong when it ended
	Error   string
	Actor   string
	Created Instant
	Ended   Instant
}

// RepairStep is how far one step of a repair's plan has come.
type RepairStep struct {
	RepairID string `gorm:"primaryKey"`
	Position int    `gorm:"primaryKey;autoIncrement:false"`
	State    pipeline.State
	RunID    string
	Error    string
	Finished Instant // when the last of its tasks ended
}

// Repair finds a repair by id.
func (tx *Tx) Repair(id string) (*Repair, error) { return one[Repair](tx.db.Where("id = ?", id)) }

// Repairs lists repairs, newest first.
func (tx *Tx) Repairs(page Page) ([]Repair, error) { return all[Repair](page.of(tx.db, "seq")) }

// SaveRepairState stores all of a repair but its plan, which never changes.
func (tx *Tx) SaveRepairState(r *Repair) error {
	return tx.db.Model(r).Select("state", "wrong", "error", "ended").Updates(r).Error
}

// RepairSteps lists a repair's steps in order.
func (tx *Tx) RepairSteps(id string) ([]RepairStep, error) {
	return all[RepairStep](tx.db.Where("repair_id = ?", id).Order("position"))
}

// LiveRepairs lists the ids of the repairs that have not ended: all, or those with a step in one run.
func (tx *Tx) LiveRepairs(runID string) (ids []string, err error) {
	query := tx.db.Model(&Repair{}).Where("ended = 0")
	if runID != "" {
		query = query.Where("id IN (SELECT repair_id FROM repair_steps WHERE run_id = ?)", runID)
	}
	err = query.Pluck("id", &ids).Error
	return ids, err
}
