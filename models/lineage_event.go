package models

import "github.com/tideway-dev/tideway/internal/lineage"

// OpenEvent is what another tool has said of a run that has not ended.
type OpenEvent struct {
	RunID   string        `gorm:"primaryKey"`
	Event   lineage.Event `gorm:"serializer:json"`
	Poster  string
	Created Instant
}

// OpenEvent finds what is known of an outside run, or gives nil.
func (tx *Tx) OpenEvent(runID string) (*OpenEvent, error) {
	return optional[OpenEvent](tx.db.Where("run_id = ?", runID))
}

// DeleteOpenEvent forgets an outside run that has ended.
func (tx *Tx) DeleteOpenEvent(runID string) error {
	return remove[OpenEvent](tx.db.Where("run_id = ?", runID))
}

// OutgoingEvent is an OpenLineage event that its receiver has not taken yet.
type OutgoingEvent struct {
	ID       int64
	Body     string
	Rejected bool // it is set aside until the server starts again
	Error    string
}

// NextOutgoingEvents lists the events to send, oldest first.
func (tx *Tx) NextOutgoingEvents(limit int) ([]OutgoingEvent, error) {
	return all[OutgoingEvent](tx.db.Where("NOT rejected").Order("id").Limit(limit))
}

// LastOutgoingEvent finds the newest event to send, or gives nil.
func (tx *Tx) LastOutgoingEvent() (*OutgoingEvent, error) {
	return optional[OutgoingEvent](tx.db.Where("NOT rejected").Order("id DESC"))
}

// DeleteOutgoingEvents forgets events that have been received.
func (tx *Tx) DeleteOutgoingEvents(ids []int64) error {
	return remove[OutgoingEvent](tx.db.Where("id IN ?", ids))
}

// RequeueRejectedEvents puts the events that were set aside back in line.
func (tx *Tx) RequeueRejectedEvents() error {
	return tx.db.Model(&OutgoingEvent{}).Where("rejected").Update("rejected", false).Error
}
