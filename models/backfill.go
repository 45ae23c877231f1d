package models

import "github.com/tideway-dev/tideway/internal/pipeline"

// Backfill runs one version of a pipeline for many dates.
type Backfill struct {
	Seq        int64 `gorm:"primaryKey"`
	ID         string
	PipelineID int64
	Project    string
	Pipeline   string
	VersionID  int64
	State      pipeline.State
	Launch     pipeline.Launch `gorm:"serializer:json"`
	Parallel   int
	Total      int
	Error      string
	Actor      string
	Created    Instant
	Ended      Instant
}

// BackfillTick is a run that a backfill has yet to start or retry.
type BackfillTick struct {
	BackfillID string `gorm:"primaryKey"`
	Position   int    `gorm:"primaryKey;autoIncrement:false"`
	Date       string
	Time       Instant
}

// Backfill finds a backfill by id.
func (tx *Tx) Backfill(id string) (*Backfill, error) { return one[Backfill](tx.db.Where("id = ?", id)) }

// Backfills lists backfills, newest first. Empty names select all.
func (tx *Tx) Backfills(project, name string, page Page) ([]Backfill, error) {
	return all[Backfill](page.of(tx.db.Where(&Backfill{Project: project, Pipeline: name}), "seq"))
}

// LiveBackfills lists the backfills that have not ended.
func (tx *Tx) LiveBackfills() ([]Backfill, error) { return all[Backfill](tx.db.Where("ended = 0")) }

// NextBackfillTicks lists the first ticks in a backfill's line.
func (tx *Tx) NextBackfillTicks(id string, limit int) ([]BackfillTick, error) {
	return all[BackfillTick](tx.db.Where("backfill_id = ?", id).Order("position").Limit(limit))
}

// DeleteBackfillTick takes a tick out of line.
func (tx *Tx) DeleteBackfillTick(tick BackfillTick) error {
	return remove[BackfillTick](tx.db.Where("backfill_id = ? AND position = ?", tick.BackfillID, tick.Position))
}

// CountBackfillRuns counts a backfill's runs by state.
func (tx *Tx) CountBackfillRuns(id string) (map[pipeline.State]int, error) {
	return countByState(tx.db.Model(&Run{}).Where("backfill_id = ?", id))
}
