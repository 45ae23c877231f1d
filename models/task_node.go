package models

import (
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// TaskNode is how a node of a task or an item last stood. See [api.Node].
type TaskNode struct {
	RunID string `gorm:"primaryKey"`
	Task  string `gorm:"primaryKey"`
	Item  int    `gorm:"primaryKey;autoIncrement:false"`
	ID    string `gorm:"primaryKey"`
	// Position is its place, from 1, in the order in which the task's nodes were first reported.
	Position int
	Name     string
	Kind     string
	Needs    []string `gorm:"serializer:json"`
	State    pipeline.State
	// Attempt is the task's attempt that last reported it, and Attempts how many have.
	Attempt  int
	Attempts int
	Error    string
	RowCount *int64
	Log      string
	Started  Instant
	Ended    Instant
}

func (tx *Tx) nodesOf(key TaskKey) *gorm.DB { return tx.ofTask(key).Model(&TaskNode{}) }

// Nodes lists those after a position, in order and without their logs. With no states, it takes all.
func (tx *Tx) Nodes(key TaskKey, after, limit int, states ...pipeline.State) ([]TaskNode, error) {
	query := tx.nodesOf(key).Omit("log").Where("position > ?", after)
	if len(states) > 0 {
		query = query.Where("state IN ?", states)
	}
	return all[TaskNode](query.Order("position").Limit(limit))
}

// NamedNodes finds some by their ids, without their logs.
func (tx *Tx) NamedNodes(key TaskKey, ids []string) ([]TaskNode, error) {
	return all[TaskNode](tx.nodesOf(key).Omit("log").Where("id IN ?", ids))
}

// NodeAt finds the one at a position, or gives nil.
func (tx *Tx) NodeAt(key TaskKey, position int) (*TaskNode, error) {
	return optional[TaskNode](tx.nodesOf(key).Where("position = ?", position))
}

// CountNodes counts them by state.
func (tx *Tx) CountNodes(key TaskKey) (map[pipeline.State]int, error) {
	return countByState(tx.nodesOf(key))
}

// CancelNodes ends those that were running when their attempt ended.
func (tx *Tx) CancelNodes(key TaskKey, now Instant) error {
	return tx.nodesOf(key).Where("state = ?", pipeline.Running).Updates(TaskNode{State: pipeline.Cancelled, Ended: now}).Error
}

// ClearNodes forgets those of a task and of its items.
func (tx *Tx) ClearNodes(runID, task string) error {
	return remove[TaskNode](tx.db.Where("run_id = ? AND task = ?", runID, task))
}
