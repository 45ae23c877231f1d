package models

import (
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Alarm is a time at which to see whether a run, task or attempt is late.
type Alarm struct {
	Key        string `gorm:"primaryKey"`
	Due        Instant
	Event      pipeline.Event
	PipelineID int64
	Date       string
	RunID      string // empty for a tick that started no run
	Task       string
	Item       int
	Attempt    int
}

// DueAlarms lists the alarms whose time has come.
func (tx *Tx) DueAlarms(now Instant, limit int) ([]Alarm, error) {
	return all[Alarm](tx.db.Where("due <= ?", now).Order("due").Limit(limit))
}

// DeleteAlarm removes an alarm.
func (tx *Tx) DeleteAlarm(key string) error { return remove[Alarm](tx.db.Where("key = ?", key)) }

// Alert is one message for one channel. It is pending until its first try,
// running while more tries are to come, and then succeeded or failed.
type Alert struct {
	ID         int64
	Project    string
	AlertGroup string
	Channel    pipeline.Channel `gorm:"serializer:json"` // with its secrets still by name
	RunID      string
	Message    alert.Message `gorm:"serializer:json"`
	QuotedLog  *api.Ref      `gorm:"serializer:json"` // the attempt whose last lines the message gets as it is first sent
	State      pipeline.State
	Tries      int
	Error      string
	Created    Instant
}

// Alert finds an alert by id.
func (tx *Tx) Alert(id int64) (*Alert, error) { return one[Alert](tx.db.Where("id = ?", id)) }

// Alerts lists the alerts like an example, newest first.
func (tx *Tx) Alerts(like Alert, page Page) ([]Alert, error) {
	return all[Alert](page.of(tx.db.Where(&like), "id"))
}
