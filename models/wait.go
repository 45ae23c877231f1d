package models

// Waiter says that a task, or with no task a queued run, should be looked at
// again when something happens to its topic.
type Waiter struct {
	RunID string `gorm:"primaryKey"`
	Task  string `gorm:"primaryKey"`
	Item  int    `gorm:"primaryKey;autoIncrement:false"`
	Topic string `gorm:"primaryKey"`
}

// Key names the task that waits.
func (w *Waiter) Key() TaskKey { return TaskKey{w.RunID, w.Task, w.Item} }

// Waiters lists those that wait on any of the topics.
func (tx *Tx) Waiters(topics []string) ([]Waiter, error) {
	return all[Waiter](tx.db.Distinct("run_id", "task", "item").Where("topic IN ?", topics))
}

// Topics lists everything that is waited on.
func (tx *Tx) Topics() ([]string, error) {
	var topics []string
	err := tx.db.Raw("SELECT topic FROM waiters UNION SELECT topic FROM pending_triggers").Scan(&topics).Error
	return topics, err
}

// DeleteWaiter ends a task's wait.
func (tx *Tx) DeleteWaiter(key TaskKey) error { return remove[Waiter](tx.ofTask(key)) }

// DeleteWaiters ends all of a run's waits.
func (tx *Tx) DeleteWaiters(runID string) error {
	return remove[Waiter](tx.db.Where("run_id = ?", runID))
}

// DeleteWaitersOn ends those of a run's waits that are on one topic.
func (tx *Tx) DeleteWaitersOn(runID, topic string) error {
	return remove[Waiter](tx.db.Where("run_id = ? AND topic = ?", runID, topic))
}
