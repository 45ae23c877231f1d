package models

import "github.com/tideway-dev/tideway/internal/pipeline"

// AbortRun ends a live run and all that it has under way, and tells workers to stop its attempts.
// It reads no row, so that nothing which is stored can keep it from working.
func (tx *Tx) AbortRun(id string, state pipeline.State, reason string, now Instant) (wasLive bool, err error) {
	ended := tx.db.Exec("UPDATE runs SET state = ?, error = ?, ended = ?, paused = FALSE, waiting_for = '' WHERE id = ? AND ended = 0",
		state, reason, now, id)
	if ended.Error != nil || ended.RowsAffected == 0 {
		return false, ended.Error
	}
	for _, update := range []string{
		`UPDATE attempts SET state = 'cancelled', stop = CASE worker WHEN '' THEN '' ELSE 'cancelled' END, ended = ?
			WHERE run_id = ? AND ended = 0`,
		`UPDATE task_runs SET state = 'cancelled', open = FALSE, due = 0, wait_kind = '', waiting_for = '', ended = ?
			WHERE run_id = ? AND state IN ('pending', 'waiting', 'running')`,
	} {
		if err := tx.db.Exec(update, now, id).Error; err != nil {
			return false, err
		}
	}
	if err := remove[Lease](tx.db.Where("run_id = ?", id)); err != nil {
		return false, err
	}
	return true, tx.DeleteWaiters(id)
}
