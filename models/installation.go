package models

import "github.com/tideway-dev/tideway/internal/pipeline"

// Installation is the one row that ties a database to the key, the storage and
// the engine that all its servers must share.
type Installation struct {
	ID            string `gorm:"primaryKey"`
	KeyCheck      string // the id, sealed
	StorageMarked bool   // a server has left the id in the storage
	Engine        string // identifies a namespace for as long as it keeps its workflows
	EngineSeen    Instant
	// WorkflowsVersion is that of the code which made the histories of the live workflows.
	WorkflowsVersion int
}

// Installation finds the row, or gives nil before the first server has made it.
func (tx *Tx) Installation() (*Installation, error) { return optional[Installation](tx.db) }

func (tx *Tx) resealKeyCheck(reseal func(string) (string, error)) error {
	row, err := tx.Installation()
	if row == nil {
		return err
	}
	if row.KeyCheck, err = reseal(row.KeyCheck); err != nil {
		return err
	}
	return Put(tx, row)
}

// AnySealed gives some sealed values, of secrets and of secret outputs.
func (tx *Tx) AnySealed(limit int) (sealed []string, err error) {
	err = tx.db.Raw("SELECT sealed FROM secrets UNION ALL SELECT secrets FROM task_runs WHERE secrets <> '' AND run_id IN (SELECT id FROM runs WHERE ended = 0) LIMIT ?", limit).
		Scan(&sealed).
		Error
	return sealed, err
}

// ForgetRunWorkflows notes that no workflow is in charge of any run.
func (tx *Tx) ForgetRunWorkflows() error {
	return tx.db.Model(&Run{}).Where("ended = 0").Update("execution", "").Error
}

// ForgetOtherWorkflows has the reconciler start the workflows of the schedules and the unsent alerts.
func (tx *Tx) ForgetOtherWorkflows() error {
	if err := tx.db.Model(&Pipeline{}).Where("online").Update("next_tick", 1).Error; err != nil {
		return err
	}
	return tx.db.Model(&Alert{}).Where("state = ?", pipeline.Running).Update("state", pipeline.Pending).Error
}
