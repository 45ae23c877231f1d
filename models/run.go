package models

import (
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Run is one execution of a version. It is live until Ended is set.
type Run struct {
	Seq        int64 `gorm:"primaryKey"`
	ID         string
	PipelineID int64
	Project    string
	Pipeline   string
	Version    int
	VersionID  int64
	State      pipeline.State
	Paused     bool   // by a person or a breakpoint; an approval may hold it too
	Execution  string // the workflow execution in charge, if one has begun; others are refused
	Date       string
	Time       Instant
	Timezone   string
	Launch     pipeline.Launch `gorm:"serializer:json"`
	Borrow     string          // the run that lends outputs to the tasks left out
	Trial      bool            // a debug or dry run, which nothing else counts
	Partial    bool
	Priority   int
	Origin     string
	Actor      string
	ParentID   string
	BackfillID string
	Depth      int
	Outputs    pipeline.Values `gorm:"serializer:json"`
	Error      string
	WaitingFor string
	Pruned     bool // only what dependencies need is left
	Created    Instant
	Started    Instant
	Ended      Instant
}

// Run finds a run by id.
func (tx *Tx) Run(id string) (*Run, error) { return one[Run](tx.db.Where("id = ?", id)) }

// RunFilter selects runs. Empty fields select all.
type RunFilter struct {
	Project, Pipeline, Label string
	BackfillID, ParentID     string
	States                   []pipeline.State
	FirstDate, LastDate      string
}

// Runs lists runs, newest first.
func (tx *Tx) Runs(f RunFilter, page Page) ([]Run, error) {
	query := tx.db.Where(&Run{BackfillID: f.BackfillID, ParentID: f.ParentID})
	switch {
	case f.Pipeline != "" && f.Project != "":
		query = query.Where("pipeline_id = (SELECT id FROM pipelines WHERE project = ? AND name = ?)", f.Project, f.Pipeline)
	default:
		query = query.Where(&Run{Project: f.Project, Pipeline: f.Pipeline})
	}
	if f.Label != "" {
		query = query.Where("pipeline_id IN (SELECT pipeline_id FROM labels WHERE label = ?)", f.Label)
	}
	if len(f.States) > 0 {
		query = query.Where("state IN ?", f.States)
	}
	if f.FirstDate != "" {
		query = query.Where("date >= ?", f.FirstDate)
	}
	if f.LastDate != "" {
		query = query.Where("date <= ?", f.LastDate)
	}
	return all[Run](page.of(query, "seq"))
}

// LiveRuns pages through the runs that have not ended.
func (tx *Tx) LiveRuns(page Page) ([]Run, error) {
	return all[Run](page.of(tx.db.Where("ended = 0"), "seq"))
}

// RunsWithoutWorkflow lists live runs that no workflow execution has taken up.
func (tx *Tx) RunsWithoutWorkflow(limit int) ([]Run, error) {
	return all[Run](tx.db.Where("ended = 0 AND execution = ''").Limit(limit))
}

// Rivals lists a pipeline's live runs, trials aside, oldest first.
func (tx *Tx) Rivals(pipelineID int64) ([]Run, error) {
	return all[Run](tx.db.Where("ended = 0 AND pipeline_id = ? AND NOT trial", pipelineID).Order("seq"))
}

// LiveChildren lists the live runs that a run's tasks have called.
func (tx *Tx) LiveChildren(parentID string) ([]Run, error) {
	return all[Run](tx.db.Where("parent_id = ? AND ended = 0", parentID))
}

// counted selects the runs of a pipeline that dependencies may rely on.
func (tx *Tx) counted(pipelineID int64) *gorm.DB {
	return tx.db.Where("pipeline_id = ? AND NOT trial AND state <> ?", pipelineID, pipeline.Skipped)
}

// RunsOnDates lists the counted runs with a date from first to last, oldest first.
func (tx *Tx) RunsOnDates(pipelineID int64, first, last string) ([]Run, error) {
	return all[Run](tx.counted(pipelineID).Where("date BETWEEN ? AND ?", first, last).Order("seq"))
}

// RunsBetween lists the counted runs with a time in [start, end), oldest first.
func (tx *Tx) RunsBetween(pipelineID int64, start, end Instant) ([]Run, error) {
	return all[Run](tx.counted(pipelineID).Where("time >= ? AND time < ?", start, end).Order("seq"))
}

// EarliestRun is the counted run with the earliest time, or nil.
func (tx *Tx) EarliestRun(pipelineID int64) (*Run, error) {
	return optional[Run](tx.counted(pipelineID).Order("time"))
}

// PreviousSuccess is the latest full, successful run before a time, or nil.
func (tx *Tx) PreviousSuccess(pipelineID int64, before Instant) (*Run, error) {
	return optional[Run](tx.counted(pipelineID).
		Where("NOT partial AND state = ? AND time < ?", pipeline.Succeeded, before).Order("time DESC, seq DESC"))
}

// Event is something that a person, or a parent run, did to a run.
type Event struct {
	ID      int64
	RunID   string
	Key     string // the command's identity, so that a repeat is known
	Action  string
	Task    string
	Detail  string
	Actor   string
	Created Instant
}

// Events lists a run's events in order.
func (tx *Tx) Events(runID string) ([]Event, error) {
	return all[Event](tx.db.Where("run_id = ?", runID).Order("id"))
}

// Event finds the event of a command, or gives nil.
func (tx *Tx) Event(runID, key string) (*Event, error) {
	return optional[Event](tx.db.Where("run_id = ? AND key = ?", runID, key))
}

// LastEvent is a run's latest event, or nil.
func (tx *Tx) LastEvent(runID string) (*Event, error) {
	return optional[Event](tx.db.Where("run_id = ?", runID).Order("id DESC"))
}
