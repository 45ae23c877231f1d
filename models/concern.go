package models

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// MissedDeadline is a deadline that passed before its run or task had ended, whether or not anyone was alerted.
type MissedDeadline struct {
	ID                int64
	Project, Pipeline string
	Date              string
	RunID, Task       string // empty for a date that got no run
	Reason            string
	Due               Instant
}

// MissedDeadlines lists those that were due since some time, or whose runs are still live, newest first.
func (tx *Tx) MissedDeadlines(since Instant) ([]MissedDeadline, error) {
	return all[MissedDeadline](tx.db.Where("(due >= ? OR run_id IN (SELECT id FROM runs WHERE ended = 0))", since).Order("due DESC"))
}

// FailedRuns lists the counted runs that have failed since some time, the latest first.
// Among them are those whose retry was cancelled before it had mended a failed task.
func (tx *Tx) FailedRuns(since Instant) ([]Run, error) {
	const failed = `(state = 'failed' OR retried AND EXISTS (
		SELECT 1 FROM attempts a WHERE a.run_id = runs.id AND a.state = 'failed' AND NOT EXISTS (
			SELECT 1 FROM task_runs t WHERE t.run_id = runs.id AND t.name = a.task AND t.item = a.item AND t.state = 'succeeded')))`
	ended := tx.db.Where("state IN ('failed', 'cancelled') AND ended >= ? AND NOT trial AND NOT pruned", since)
	return all[Run](ended.Where(failed).Order("ended DESC"))
}

// LingeringRuns lists the live runs that were made before some time, are paused, or wait for a person, oldest first.
func (tx *Tx) LingeringRuns(before Instant) ([]Run, error) {
	const lingers = `ended = 0 AND (created < ? OR state = ? OR
		EXISTS (SELECT 1 FROM task_runs WHERE run_id = runs.id AND wait_kind IN (?, ?)))`
	return all[Run](tx.db.Where(lingers, before, pipeline.Paused, api.WaitApproval, api.WaitBreakpoint).Order("seq"))
}
