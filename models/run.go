package models

import (
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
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
	Retried    bool            // it had ended, and was taken up again
	Round      int             // how often that has happened; a command is for one round
	StartKey   string          // the digest of the key that it was started with, if any
	Debug      bool            `gorm:"column:trial"` // a debug run or a dry run: no other run, alert or trigger counts it
	Partial    bool
	Origin     string
	Actor      string
	ParentID   string
	StarterID  string // the run that called it, or whose write started it
	// Series tells a called run from those of other calls, and Callers are the tasks that led to it, the outermost first.
	Series     string
	Callers    []builds.Caller `gorm:"serializer:json"`
	BackfillID string
	Depth      int
	Outputs    pipeline.Values   `gorm:"serializer:json"`
	Pins       map[string]string `gorm:"serializer:json"` // the digests and commits of its resources
	Error      string
	WaitingFor string
	Pruned     bool // only what dependencies need is left
	Created    Instant
	Started    Instant
	Ended      Instant
}

var runs = keyedBy[Run]("id")

// Run finds a run by id.
func (tx *Tx) Run(id string) (*Run, error) {
	run, err := runs.find(tx, id)
	if run == nil && err == nil {
		return nil, ErrNotFound
	}
	return run, err
}

// RunByStartKey finds the run that a key started, or gives nil.
func (tx *Tx) RunByStartKey(key string) (*Run, error) {
	return optional[Run](tx.db.Where("start_key <> '' AND start_key = ?", key))
}

// RunFilter selects runs. Empty fields select all.
type RunFilter struct {
	Project, Pipeline, Label string
	BackfillID, ParentID     string
	States                   []pipeline.State
	FirstDate, LastDate      string
	Asking                   bool // a task waits for an approval, or at a breakpoint
	Production               bool // it is no debug run or dry run
}

// Runs lists runs that have not been pruned, newest first.
func (tx *Tx) Runs(f RunFilter, page Page) ([]Run, error) {
	query := tx.db.Where("NOT pruned").Where(&Run{Project: f.Project, BackfillID: f.BackfillID, ParentID: f.ParentID})
	if f.Pipeline != "" || f.Label != "" {
		// Given the ids themselves, a planner can tell a rare pipeline from a busy one.
		var ids []int64
		named := labelled(tx.db.Model(&Pipeline{}).Where(&Pipeline{Project: f.Project, Name: f.Pipeline}), f.Label)
		if err := named.Pluck("id", &ids).Error; err != nil || len(ids) == 0 {
			return nil, err
		}
		query = query.Where("pipeline_id IN ?", ids)
	}
	if len(f.States) > 0 {
		query = query.Where("state IN ?", f.States)
	}
	if f.Production {
		query = query.Where("NOT trial")
	}
	if f.Asking {
		query = query.Where(`seq IN (SELECT seq FROM runs AS live WHERE ended = 0 AND EXISTS (
			SELECT 1 FROM task_runs WHERE run_id = live.id AND wait_kind IN (?, ?)))`, api.WaitApproval, api.WaitBreakpoint)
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

// CountLiveRuns counts the runs that have not ended.
func (tx *Tx) CountLiveRuns() (count int64, err error) {
	err = tx.db.Model(&Run{}).Where("ended = 0").Count(&count).Error
	return count, err
}

// CountRuns counts, by state, the runs that are live or have ended since a time.
func (tx *Tx) CountRuns(since Instant) (map[pipeline.State]int, error) {
	return countByState(tx.db.Model(&Run{}).Where("ended = 0 OR ended >= ?", since))
}

// RunsWithoutWorkflow lists live runs from before a time that no workflow execution has taken up.
func (tx *Tx) RunsWithoutWorkflow(before Instant, limit int) ([]Run, error) {
	return all[Run](tx.db.Where("ended = 0 AND execution = '' AND created < ?", before).Limit(limit))
}

func (tx *Tx) rivals(pipelineID int64) *gorm.DB {
	return tx.db.Where("ended = 0 AND pipeline_id = ? AND NOT trial", pipelineID)
}

// EarlierRivals lists the live runs of a run's pipeline that were made before it, debug runs aside.
func (tx *Tx) EarlierRivals(run *Run) ([]Run, error) {
	return all[Run](tx.rivals(run.PipelineID).Where("seq < ?", run.Seq).Order("seq"))
}

// FirstRival is the run of a pipeline whose turn it is, or nil: one that has
// begun, or else the first in line. Backfills go last, and a paused run stands aside.
// With a time, only the runs from before it count.
func (tx *Tx) FirstRival(pipelineID int64, before Instant) (*Run, error) {
	query := tx.rivals(pipelineID).Where("started > 0 OR NOT paused")
	if before != 0 {
		query = query.Where("time < ?", before)
	}
	return optional[Run](query.Order("started = 0, backfill_id <> '', seq"))
}

// EarliestWaitingRival is the earliest live run of a pipeline that waits on a topic, or nil.
func (tx *Tx) EarliestWaitingRival(pipelineID int64, topic string) (*Run, error) {
	return optional[Run](tx.rivals(pipelineID).Where("id IN (SELECT run_id FROM waiters WHERE topic = ?)", topic).Order("time"))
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

// PreviousSuccess is the latest full, successful run of a series before a time, or nil.
func (tx *Tx) PreviousSuccess(pipelineID int64, series string, before Instant) (*Run, error) {
	query := tx.counted(pipelineID).Where("series = ?", series)
	if series != "" {
		query = query.Where("series <> ''") // lets the planner take the partial index
	}
	return optional[Run](query.Where("NOT partial AND state = ? AND time < ?", pipeline.Succeeded, before).Order("time DESC, seq DESC"))
}

// RunsThatDid lists the newest runs of a pipeline in which all of some tasks succeeded and still have their outputs.
// Those of one date come first.
func (tx *Tx) RunsThatDid(pipelineID int64, date string, tasks []string) ([]Run, error) {
	const most = 200
	query := tx.db.Select("id", "launch").Where("pipeline_id = ? AND NOT pruned", pipelineID)
	const did = "(SELECT COUNT(*) FROM task_runs t WHERE t.run_id = runs.id AND t.item = 0 AND t.name IN ? AND t.state = ?) = ?"
	order := clause.OrderBy{Expression: gorm.Expr("date = ? DESC, seq DESC", date)}
	return all[Run](query.Where(did, tasks, pipeline.Succeeded, len(tasks)).Order(order).Limit(most))
}

// RunsOfPipelines lists the counted runs that some pipelines have on some dates, each
// pipeline's oldest first. It leaves out some fields, so its rows must not be saved.
func (tx *Tx) RunsOfPipelines(ids []int64, first, last string) ([]Run, error) {
	return inBatches(ids, func(ids []int64) ([]Run, error) {
		return all[Run](
			tx.db.Select("seq, id, pipeline_id, version_id, state, date, time, launch, partial, error, waiting_for, pruned, ended, series, parent_id").
				Where("pipeline_id IN ? AND date BETWEEN ? AND ? AND NOT trial AND state <> 'skipped'", ids, first, last).
				Order("seq"),
		)
	})
}

// LatestRuns lists the counted run that each of some pipelines began last, backfills aside.
func (tx *Tx) LatestRuns(ids []int64) ([]Run, error) {
	return inBatches(ids, func(ids []int64) ([]Run, error) {
		return all[Run](tx.db.Select("seq, date, state").Where(`seq IN (SELECT (SELECT seq FROM runs
			WHERE pipeline_id = p.id AND NOT trial AND backfill_id = '' ORDER BY seq DESC LIMIT 1) FROM pipelines p WHERE id IN ?)`, ids))
	})
}

// TroubledRuns lists the counted runs on some dates that have not succeeded.
func (tx *Tx) TroubledRuns(first, last string) ([]Run, error) {
	const unsucceeded = "date BETWEEN ? AND ? AND state NOT IN ('succeeded', 'skipped') AND NOT trial AND NOT pruned"
	return all[Run](tx.db.Where(unsucceeded, first, last).Order("seq"))
}

// FirstRunDate is the earliest date for which a pipeline has a counted run, or nothing.
func (tx *Tx) FirstRunDate(pipelineID int64) (string, error) { return tx.runDate(pipelineID, "date") }

// LastRunDate is the latest such date.
func (tx *Tx) LastRunDate(pipelineID int64) (string, error) {
	return tx.runDate(pipelineID, "date DESC")
}

func (tx *Tx) runDate(pipelineID int64, order string) (string, error) {
	run, err := optional[Run](tx.counted(pipelineID).Select("date").Order(order))
	if run == nil {
		return "", err
	}
	return run.Date, nil
}

// LatestRunDate is the latest date, up to one, that has a counted run of a project, or with no name of any.
func (tx *Tx) LatestRunDate(project, until string) (date string, err error) {
	query := tx.db.Model(&Run{}).Where(&Run{Project: project}).Where("date <= ? AND NOT trial", until)
	err = query.Select("date").Order("date DESC").Limit(1).Scan(&date).Error
	return date, err
}

// CalledUnder lists the pipelines and series of the runs that a run has called, directly or not.
func (tx *Tx) CalledUnder(id string) (called []Run, err error) {
	const query = `WITH RECURSIVE under (id, project, pipeline, series) AS (
		SELECT id, project, pipeline, series FROM runs WHERE parent_id = ?
		UNION ALL SELECT r.id, r.project, r.pipeline, r.series FROM runs r JOIN under ON r.parent_id = under.id)
		SELECT DISTINCT project, pipeline, series FROM under`
	err = tx.db.Raw(query, id).Scan(&called).Error
	return called, err
}
