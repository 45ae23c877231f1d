package models

import "gorm.io/gorm/clause"

// Worker is a machine that runs tasks.
type Worker struct {
	ID       string
	Name     string
	Serves   []string `gorm:"serializer:json"` // its groups
	Slots    int
	Draining bool // it is to take nothing new
	Seen     Instant
}

// Worker finds a worker by id, or gives nil.
func (tx *Tx) Worker(id string) (*Worker, error) { return optional[Worker](tx.db.Where("id = ?", id)) }

// WorkersSeenSince lists the workers that have been in contact since a time.
func (tx *Tx) WorkersSeenSince(since Instant) ([]Worker, error) {
	return all[Worker](tx.db.Where("seen >= ?", since).Order("name"))
}

// LiveAmong picks from ids the runs that have not ended, whose folders a worker keeps ready.
func (tx *Tx) LiveAmong(ids []string) ([]string, error) {
	var live []string
	err := tx.db.Model(&Run{}).Where("id IN ? AND ended = 0", ids).Pluck("id", &live).Error
	return live, err
}

// SilentHolders lists the workers that hold an attempt and have not been in contact since a time.
func (tx *Tx) SilentHolders(since Instant) ([]Worker, error) {
	holding := tx.db.Table("attempts").Select("1").Where("attempts.worker = workers.id AND attempts.ended = 0")
	return all[Worker](tx.db.Where("seen < ? AND EXISTS (?)", since, holding).Order("id"))
}

// CheckIn stores what a worker says of itself, and leaves whether it is draining.
func (tx *Tx) CheckIn(worker *Worker) error {
	own := clause.AssignmentColumns([]string{"name", "serves", "slots", "seen"})
	return tx.db.Clauses(clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: own}).Create(worker).Error
}

// SetDraining changes only that of a worker, which may be checking in meanwhile.
func (tx *Tx) SetDraining(id string, draining bool) error {
	return tx.db.Model(&Worker{}).Where("id = ?", id).Update("draining", draining).Error
}
