package models

// Worker is a machine that runs tasks.
type Worker struct {
	ID       string
	Name     string
	Serves   []string `gorm:"serializer:json"` // its groups
	Slots    int
	Draining bool // it is to take nothing new
	Seen     Instant
}

// Worker finds a worker by id, or gives nil.
func (tx *Tx) Worker(id string) (*Worker, error) { return optional[Worker](tx.db.Where("id = ?", id)) }

// WorkersSeenSince lists the workers that have been in contact since a time.
func (tx *Tx) WorkersSeenSince(since Instant) ([]Worker, error) {
	return all[Worker](tx.db.Where("seen >= ?", since).Order("name"))
}
