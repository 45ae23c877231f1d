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
	Launch     pipeline.Launch  `gorm:"serializer:json"`
	Downstream []BackfillMember `gorm:"serializer:json"` // the further pipelines that it runs, upstream first
	FirstDate  string
	LastDate   string
	Parallel   int
	Total      int
	// SkipSucceeded has the runs of its own pipeline keep what partial runs have done.
	SkipSucceeded bool
	Error         string
	Actor         string
	StartKey      string // the digest of the key that it was started with, if any
	Created       Instant
	Ended         Instant
}

// BackfillMember is a pipeline that a backfill runs.
type BackfillMember struct {
	PipelineID int64           `json:"pipeline_id"`
	Path       string          `json:"path"`
	VersionID  int64           `json:"version_id"`
	Launch     pipeline.Launch `json:"launch"`
}

// Members lists the backfill's own pipeline, and then those downstream.
func (b *Backfill) Members() []BackfillMember {
	return append([]BackfillMember{{b.PipelineID, b.Project + "/" + b.Pipeline, b.VersionID, b.Launch}}, b.Downstream...)
}

// BackfillTick is a run that a backfill has yet to start or retry.
type BackfillTick struct {
	BackfillID string `gorm:"primaryKey"`
	Position   int    `gorm:"primaryKey;autoIncrement:false"`
	PipelineID int64
	Date       string
	Time       Instant
	RunID      string // the run to retry, or to make in place of a pruned one; empty for a tick that has had none
}

// BackfillResult is what came of a backfill's run that retention has removed.
type BackfillResult struct {
	BackfillID string  `gorm:"primaryKey"`
	PipelineID int64   `gorm:"primaryKey;autoIncrement:false"`
	Time       Instant `gorm:"primaryKey;autoIncrement:false"`
	Date       string
	Seq        int64 // the run's
	State      pipeline.State
}

// Backfill finds a backfill by id.
func (tx *Tx) Backfill(id string) (*Backfill, error) { return one[Backfill](tx.db.Where("id = ?", id)) }

// BackfillByStartKey finds the backfill that a key started, or gives nil.
func (tx *Tx) BackfillByStartKey(key string) (*Backfill, error) {
	return optional[Backfill](tx.db.Where("start_key = ?", key))
}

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

// DeleteBackfillTick takes a tick that has got its run out of line.
func (tx *Tx) DeleteBackfillTick(tick BackfillTick) error {
	result := tx.db.Where("backfill_id = ? AND pipeline_id = ? AND time = ?", tick.BackfillID, tick.PipelineID, tick.Time)
	if err := remove[BackfillResult](result); err != nil {
		return err
	}
	return remove[BackfillTick](tx.db.Where("backfill_id = ? AND position = ?", tick.BackfillID, tick.Position))
}

// BackfillResults lists what came of a backfill's pruned runs.
func (tx *Tx) BackfillResults(id string) ([]BackfillResult, error) {
	return all[BackfillResult](tx.db.Where("backfill_id = ?", id))
}

// CountBackfillRuns counts a backfill's runs by state, the pruned ones too.
func (tx *Tx) CountBackfillRuns(id string) (map[pipeline.State]int, error) {
	return countByState(tx.db.Table(`(SELECT state FROM runs WHERE backfill_id = ? AND NOT pruned
		UNION ALL SELECT state FROM backfill_results WHERE backfill_id = ?) AS every_run`, id, id))
}

// InDownstreamBackfill reports whether a live backfill of another pipeline runs one for a date, or is yet to.
func (tx *Tx) InDownstreamBackfill(pipelineID int64, date string) (bool, error) {
	const ofOthers = "backfill_id IN (SELECT id FROM backfills WHERE ended = 0 AND pipeline_id <> ?) AND pipeline_id = ? AND date = ?"
	tick, err := optional[BackfillTick](tx.db.Where(ofOthers, pipelineID, pipelineID, date))
	if tick != nil || err != nil {
		return true, err
	}
	run, err := optional[Run](tx.db.Select("seq").Where(ofOthers, pipelineID, pipelineID, date))
	return run != nil, err
}

// HasRunToCome reports whether a pipeline has, for a date, a run that is live or has lineage to record, or one in a live backfill's line.
func (tx *Tx) HasRunToCome(pipelineID int64, date string) (bool, error) {
	const unfinished = "ended = 0 OR id IN (SELECT run_id FROM attempts WHERE evidence IS NOT NULL)"
	run, err := optional[Run](tx.counted(pipelineID).Select("seq").Where("date = ?", date).Where(unfinished))
	if run != nil || err != nil {
		return true, err
	}
	const inLine = "backfill_id IN (SELECT id FROM backfills WHERE ended = 0) AND pipeline_id = ? AND date = ?"
	tick, err := optional[BackfillTick](tx.db.Where(inLine, pipelineID, date))
	return tick != nil, err
}
