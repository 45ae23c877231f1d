package models

import "github.com/tideway-dev/tideway/internal/api"

// Event is something that a person, or a parent run, did to a run.
type Event struct {
	ID        int64
	RunID     string
	Key       string // the command's identity, so that a repeat is known
	Action    api.Action
	Task      string
	Detail    string
	Actor     string
	Execution string // the workflow execution that took the command
	Created   Instant
}

// Events lists a run's events in order.
func (tx *Tx) Events(runID string) ([]Event, error) {
	return all[Event](tx.db.Where("run_id = ?", runID).Order("id"))
}

// Event finds the event of a command, or gives nil.
func (tx *Tx) Event(runID, key string) (*Event, error) {
	return optional[Event](tx.db.Where("run_id = ? AND key = ?", runID, key))
}

// LastEvent is a run's latest event, optionally among some actions, or nil.
func (tx *Tx) LastEvent(runID string, actions ...api.Action) (*Event, error) {
	query := tx.db.Where("run_id = ?", runID)
	if len(actions) > 0 {
		query = query.Where("action IN ?", actions)
	}
	return optional[Event](query.Order("id DESC"))
}

// Command is a command on its way to a run's workflow. It is kept until the
// workflow has answered, so that a crash cannot leave it half done.
type Command struct {
	RunID   string      `gorm:"primaryKey"`
	Key     string      `gorm:"primaryKey"`
	Command api.Command `gorm:"serializer:json"`
	Created Instant
}

// UnansweredCommands lists the commands from before a time, oldest first.
func (tx *Tx) UnansweredCommands(before Instant) ([]Command, error) {
	return all[Command](tx.db.Where("created < ?", before).Order("created"))
}

// DeleteCommand forgets a command that has been answered.
func (tx *Tx) DeleteCommand(runID, key string) error {
	return remove[Command](tx.db.Where("run_id = ? AND key = ?", runID, key))
}

// Commands lists the commands that a run's workflow has yet to answer.
func (tx *Tx) Commands(runID string) ([]Command, error) {
	return all[Command](tx.db.Where("run_id = ?", runID).Order("created"))
}
