package models

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// ExpiredRuns pages through the runs that ended before a time, leaving out the
// children of live runs and the runs of live backfills.
func (tx *Tx) ExpiredRuns(before Instant, page Page) ([]Run, error) {
	query := tx.db.Where("ended > 0 AND ended < ?", before).
		Where("parent_id NOT IN (SELECT id FROM runs WHERE ended = 0)").
		Where("backfill_id NOT IN (SELECT id FROM backfills WHERE ended = 0)").
		Where("NOT EXISTS (SELECT 1 FROM attempts WHERE evidence IS NOT NULL AND run_id = runs.id)")
	return all[Run](page.of(query, "seq"))
}

// ExpiredLog names a pruned run whose logs are still to be deleted from the storage.
type ExpiredLog struct {
	RunID string `gorm:"primaryKey"`
}

// ExpiredLogs lists some of them.
func (tx *Tx) ExpiredLogs(limit int) ([]ExpiredLog, error) {
	return all[ExpiredLog](tx.db.Limit(limit))
}

// DeleteExpiredLogs notes that the logs are gone.
func (tx *Tx) DeleteExpiredLogs(logs []ExpiredLog) error { return tx.db.Delete(&logs).Error }

// PruneRun deletes a run's details, and keeps its row and the rows of the named tasks.
// Those that are compared with keep their items too. Its key may start another run.
func (tx *Tx) PruneRun(id string, awaited, compared []string) error {
	tasks := tx.db.Where("run_id = ?", id)
	if len(awaited) > 0 {
		tasks = tasks.Where("item > 0 OR name NOT IN ?", awaited)
	}
	if len(compared) > 0 {
		tasks = tasks.Where("name NOT IN ?", compared)
	}
	if err := remove[TaskRun](tasks); err != nil {
		return err
	}
	for _, table := range []string{"attempts", "events", "commands", "alerts", "task_lineages", "task_nodes", "dataset_uses"} {
		if err := tx.db.Exec("DELETE FROM "+table+" WHERE run_id = ?", id).Error; err != nil {
			return err
		}
	}
	if err := tx.db.Exec("INSERT INTO expired_logs (run_id) VALUES (?) ON CONFLICT DO NOTHING", id).Error; err != nil {
		return err
	}
	return tx.db.Exec(
		"UPDATE runs SET pruned = TRUE, start_key = CASE origin WHEN ? THEN '' ELSE start_key END WHERE id = ?",
		api.OriginManual,
		id,
	).Error
}

// DeleteRun deletes a run and all its details.
func (tx *Tx) DeleteRun(id string) error {
	if err := tx.PruneRun(id, nil, nil); err != nil {
		return err
	}
	return remove[Run](tx.db.Where("id = ?", id))
}

// PruneRecords deletes the missed ticks and deadlines, delivered alerts and emptied backfills from before a time.
func (tx *Tx) PruneRecords(before Instant) error {
	if err := remove[MissedTick](tx.db.Where("last < ?", before)); err != nil {
		return err
	}
	if err := remove[MissedDeadline](tx.db.Where("due < ?", before)); err != nil {
		return err
	}
	if err := remove[Alert](
		tx.db.Where("created < ? AND state IN ?", before, []pipeline.State{pipeline.Succeeded, pipeline.Failed}),
	); err != nil {
		return err
	}
	if err := remove[Backfill](tx.db.Where("ended > 0 AND ended < ?", before)); err != nil {
		return err
	}
	if err := remove[BackfillResult](tx.db.Where("backfill_id NOT IN (SELECT id FROM backfills)")); err != nil {
		return err
	}
	return remove[BackfillTick](tx.db.Where("backfill_id NOT IN (SELECT id FROM backfills)"))
}

// PruneAudits deletes the audit trail from before a time.
func (tx *Tx) PruneAudits(before Instant) error {
	return remove[Audit](tx.db.Where("created < ?", before))
}

// WholeRuns picks from ids the runs that exist and have not been pruned.
func (tx *Tx) WholeRuns(ids []string) ([]string, error) {
	var whole []string
	err := tx.db.Model(&Run{}).Where("id IN ? AND NOT pruned", ids).Pluck("id", &whole).Error
	return whole, err
}

// OldestLiveTime is the earliest time of a pipeline's live runs, or 0.
func (tx *Tx) OldestLiveTime(pipelineID int64) (Instant, error) {
	run, err := optional[Run](tx.rivals(pipelineID).Order("time"))
	if run == nil {
		return 0, err
	}
	return run.Time, nil
}

// PruneLineage deletes the details from before one time, and the graph's past from before an earlier one.
func (tx *Tx) PruneLineage(details, past Instant) error {
	for _, step := range []struct {
		sql    string
		before Instant
	}{
		{"dataset_uses WHERE pipeline = '' AND ended < ?", details},
		{"open_events WHERE created < ?", details},
		{"repair_steps WHERE repair_id IN (SELECT id FROM repairs WHERE ended > 0 AND ended < ?)", details},
		{"repairs WHERE ended > 0 AND ended < ?", details},
		{"lineage_edges WHERE until > 0 AND until < ?", past},
		{"pending_triggers WHERE created < ?", details},
		{"dataset_checks WHERE ended < ?", past},
		{"schema_changes WHERE noticed < ?", past},
		{`datasets WHERE used < ? AND NOT EXISTS (SELECT 1 FROM lineage_edges WHERE from_name = datasets.name)
			AND NOT EXISTS (SELECT 1 FROM lineage_edges WHERE to_name = datasets.name)`, past},
	} {
		if err := tx.db.Exec("DELETE FROM "+step.sql, step.before).Error; err != nil {
			return err
		}
	}
	return nil
}
