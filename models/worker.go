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

// LiveAmong picks from ids the runs that have not ended, whose folders a worker keeps ready.
func (tx *Tx) LiveAmong(ids []string) ([]string, error) {
	var live []string
	err := tx.db.Model(&Run{}).Where("id IN ? AND ended = 0", ids).Pluck("id", &live).Error
	return live, err
}
