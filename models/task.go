package models

import (
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// TaskKey names a task in a run, or with Item (from 1) one item of its fan-out.
type TaskKey struct {
	RunID string
	Task  string
	Item  int
}

// TaskRun is the progress of a task or an item. A task has no row until something happens to it.
type TaskRun struct {
	RunID string `gorm:"primaryKey"`
	Name  string `gorm:"primaryKey"`
	Item  int    `gorm:"primaryKey;autoIncrement:false"`
	// Position is an item's place in its fan-out's present list, from 1, and 0 once it has left the list.
	// Item never changes, so that attempts and logs stay with their item when a retry changes the list.
	Position int
	State    pipeline.State
	// Effect, when set, is the state that later tasks see: one that was left
	// out or skipped by hand passes on whatever its own needs came to.
	Effect     pipeline.State
	Attempts   int               // begun, over the run's whole life
	Failures   int               // counted against retries since the task was last reset
	Judged     bool              // found fit to run
	Open       bool              // the latest attempt has not ended; for a fan-out, its items exist
	Released   bool              // let past its breakpoint
	Skip       bool              // to be skipped when its turn comes
	Repeat     Repeat            // why a repair has reset it
	Due        Instant           // the end of its delay or retry delay
	ItemValues pipeline.Values   `gorm:"serializer:json"`
	Outputs    pipeline.Values   `gorm:"serializer:json"`
	Secrets    string            // its secret outputs, sealed
	Memo       map[string]string `gorm:"serializer:json"` // what one attempt leaves for the next
	Error      string
	WaitKind   api.WaitKind
	WaitingFor string
	Progress   string // what its running attempt last reported
	Why        string // it executed or did not, under the option Changed
	Unchanged  bool   // an earlier build stood in for it
	Started    Instant
	Ended      Instant
}

// Repeat is why a repair runs a task or an item again.
type Repeat string

// The reasons for a repeat.
const (
	// RepeatToMend gives new rows.
	RepeatToMend Repeat = "mend"
	// RepeatToRestore only puts rows back as they were.
	RepeatToRestore Repeat = "restore"
)

var taskRuns = keyedBy[TaskRun]("run_id", "name", "item")

// Key names the row.
func (t *TaskRun) Key() TaskKey { return TaskKey{t.RunID, t.Name, t.Item} }

// Wait has the task wait for something.
func (t *TaskRun) Wait(kind api.WaitKind, reason string) {
	t.State, t.WaitKind, t.WaitingFor = pipeline.Waiting, kind, reason
}

// Enter puts the task in a state in which it waits for nothing.
func (t *TaskRun) Enter(state pipeline.State) {
	t.State, t.WaitKind, t.WaitingFor, t.Progress = state, "", "", ""
}

// Seen is the state as later tasks see it.
func (t *TaskRun) Seen() pipeline.State {
	if t.Effect != "" {
		return t.Effect
	}
	return t.State
}

// TaskRun finds a task's row, or gives an unsaved pending one.
func (tx *Tx) TaskRun(key TaskKey) (*TaskRun, error) {
	row, err := taskRuns.find(tx, key.RunID, key.Task, key.Item)
	if row == nil && err == nil {
		row = &TaskRun{RunID: key.RunID, Name: key.Task, Item: key.Item, State: pipeline.Pending}
	}
	return row, err
}

// TaskRuns gives a run's task rows by name, without their items.
func (tx *Tx) TaskRuns(runID string) (map[string]*TaskRun, error) {
	return byName(tx.db.Where("run_id = ? AND item = 0", runID))
}

// TaskProgress is like TaskRuns, but leaves out outputs, which may be large. Its rows must not be saved.
func (tx *Tx) TaskProgress(runID string) (map[string]*TaskRun, error) {
	return byName(tx.db.Omit("outputs", "secrets", "memo").Where("run_id = ? AND item = 0", runID))
}

func byName(query *gorm.DB) (map[string]*TaskRun, error) {
	rows, err := all[TaskRun](query)
	named := make(map[string]*TaskRun, len(rows))
	for i := range rows {
		named[rows[i].Name] = &rows[i]
	}
	return named, err
}

var unended = []pipeline.State{pipeline.Pending, pipeline.Waiting, pipeline.Running}

// items selects the items in a fan-out's present list, after a position.
func (tx *Tx) items(runID, task string, after int) *gorm.DB {
	return tx.db.Model(&TaskRun{}).Where("run_id = ? AND name = ? AND position > 0 AND position > ?", runID, task, after)
}

// ItemAt finds the item at a position, or gives nil.
func (tx *Tx) ItemAt(runID, task string, position int) (*TaskRun, error) {
	return optional[TaskRun](tx.items(runID, task, 0).Where("position = ?", position))
}

// EveryItem lists the items that a fan-out has ever had.
func (tx *Tx) EveryItem(runID, task string) ([]TaskRun, error) {
	return all[TaskRun](tx.db.Where("run_id = ? AND name = ? AND item > 0", runID, task).Order("item"))
}

// Items pages through a fan-out's items in order, optionally only those in some states.
func (tx *Tx) Items(runID, task string, after, limit int, states ...pipeline.State) ([]TaskRun, error) {
	query := tx.items(runID, task, after)
	if len(states) > 0 {
		query = query.Where("state IN ?", states)
	}
	return all[TaskRun](query.Order("position").Limit(limit))
}

// UnendedItems pages through the items that still have to run or end.
func (tx *Tx) UnendedItems(runID, task string, after, limit int) ([]TaskRun, error) {
	return tx.Items(runID, task, after, limit, unended...)
}

// OpenItems lists the items of a fan-out that have an attempt under way.
func (tx *Tx) OpenItems(runID, task string) ([]TaskRun, error) {
	return all[TaskRun](tx.items(runID, task, 0).Where("open").Order("position"))
}

// CountItems counts a fan-out's items by state.
func (tx *Tx) CountItems(runID, task string) (map[pipeline.State]int, error) {
	return countByState(tx.items(runID, task, 0))
}

func countByState(query *gorm.DB) (map[pipeline.State]int, error) {
	groups, err := all[struct {
		State pipeline.State
		Total int
	}](query.Select("state, count(*) AS total").Group("state"))
	counts := make(map[pipeline.State]int, len(groups))
	for _, group := range groups {
		counts[group.State] = group.Total
	}
	return counts, err
}

// CancelItems ends the items that never had their turn.
func (tx *Tx) CancelItems(runID, task string, now Instant) error {
	return tx.items(runID, task, 0).Where("state IN ?", unended).Select("state", "wait_kind", "waiting_for", "ended").
		Updates(TaskRun{State: pipeline.Cancelled, Ended: now}).Error
}

// ResetItems makes pending again the items that did not succeed.
func (tx *Tx) ResetItems(runID, task string) error {
	return tx.db.Model(&TaskRun{}).Where("run_id = ? AND name = ? AND item > 0 AND state <> ?", runID, task, pipeline.Succeeded).
		Select("state", "failures", "due", "error", "started", "ended").Updates(TaskRun{State: pipeline.Pending}).Error
}

// ClearItems empties a fan-out's list, and forgets what came of its items, though not their attempts.
func (tx *Tx) ClearItems(runID, task string) error {
	return tx.db.Exec(`UPDATE task_runs SET position = 0, state = 'pending', failures = 0, due = 0, outputs = NULL, secrets = '',
		memo = NULL, repeat = '', error = '', started = 0, ended = 0 WHERE run_id = ? AND name = ? AND item > 0`, runID, task).Error
}

// EarlierSuccesses lists a task's rows in the runs of one series before one in which it succeeded, the latest first.
// For an item, it lists those with the same values or, unless sameValues is set, at the same position.
func (tx *Tx) EarlierSuccesses(run *Run, like *TaskRun, sameValues bool, limit int) ([]TaskRun, error) {
	query := tx.db.Select("task_runs.outputs", "task_runs.item_values").Joins("JOIN runs ON runs.id = task_runs.run_id").
		Where("runs.pipeline_id = ? AND runs.series = ? AND runs.time < ? AND NOT runs.trial", run.PipelineID, run.Series, run.Time).
		Where("task_runs.name = ? AND task_runs.state = ?", like.Name, pipeline.Succeeded)
	switch {
	case like.Item == 0:
		query = query.Where("task_runs.item = 0")
	case sameValues:
		query = query.Where("task_runs.position > 0 AND task_runs.item_values = ?", asJSON{like.ItemValues})
	default:
		query = query.Where("task_runs.position > 0 AND task_runs.position = ?", like.Position)
	}
	return all[TaskRun](query.Order("runs.time DESC, runs.seq DESC").Limit(limit))
}

// LaterSuccesses counts, up to a limit, the runs of a series after one in which a task succeeded.
func (tx *Tx) LaterSuccesses(run *Run, task string, before Instant, limit int) (int, error) {
	var ids []string
	err := tx.db.Model(&Run{}).Joins("JOIN task_runs ON runs.id = task_runs.run_id").
		Where("runs.pipeline_id = ? AND runs.time > ? AND runs.time < ? AND NOT runs.trial", run.PipelineID, run.Time, before).
		Where("runs.series = ?", run.Series).
		Where("task_runs.name = ? AND task_runs.item = 0 AND task_runs.state = ?", task, pipeline.Succeeded).
		Limit(limit).Pluck("runs.id", &ids).Error
	return len(ids), err
}

// TaskState is the little of a [TaskRun] that tells how it stands.
type TaskState struct {
	TaskKey
	State             pipeline.State
	Error, WaitingFor string
	Ended             Instant
}

// TasksOfRuns tells how the tasks of some runs stand.
func (tx *Tx) TasksOfRuns(ids []string) ([]TaskState, error) {
	return inBatches(ids, func(ids []string) ([]TaskState, error) { return tx.taskStates("run_id IN ? AND item = 0", ids) })
}

// TaskStateOf is TasksOfRuns for one task. It gives nil if that has no row.
func (tx *Tx) TaskStateOf(key TaskKey) (*TaskState, error) {
	found, err := tx.taskStates("run_id = ? AND name = ? AND item = 0", key.RunID, key.Task)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

func (tx *Tx) taskStates(where string, args ...any) ([]TaskState, error) {
	t := &TaskState{}
	return scan(tx.db.Table("task_runs").Where(where, args...), "run_id, name, state, error, waiting_for, ended",
		t, &t.RunID, &t.Task, (*string)(&t.State), &t.Error, &t.WaitingFor, (*int64)(&t.Ended))
}
