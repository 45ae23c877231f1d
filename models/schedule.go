package models

// BusinessDate is where a named date stands, once it has moved from its start.
type BusinessDate struct {
	Project string `gorm:"primaryKey"`
	Name    string `gorm:"primaryKey"`
	Date    string
	Actor   string
	Updated Instant
}

// BusinessDate finds a business date that has moved, or gives nil.
func (tx *Tx) BusinessDate(project, name string) (*BusinessDate, error) {
	return optional[BusinessDate](tx.db.Where("project = ? AND name = ?", project, name))
}

// MissedTick records consecutive ticks that started no run.
type MissedTick struct {
	ID          int64
	PipelineID  int64
	First, Last Instant
	Count       int
	Reason      string
}

// MissedTicks lists a pipeline's missed ticks, newest first.
func (tx *Tx) MissedTicks(pipelineID int64, page Page) ([]MissedTick, error) {
	return all[MissedTick](page.of(tx.db.Where("pipeline_id = ?", pipelineID), "id"))
}

// KeepBusinessDates forgets where a project's business dates stood, but for the named ones.
func (tx *Tx) KeepBusinessDates(project string, names []string) error {
	return remove[BusinessDate](tx.db.Where("project = ? AND name NOT IN ?", project, append(names, "")))
}
