package models

import "gorm.io/gorm"

// Lease is a task's place in a pool: in line, then granted, then claimed by a worker.
type Lease struct {
	ID          int64
	Project     string
	Pool        string
	RunID       string
	Task        string
	Item        int
	Priority    int // lower goes first
	WorkerGroup string
	Granted     bool
	Claimed     bool
	Created     Instant
}

// Key names the lease's holder.
func (l *Lease) Key() TaskKey { return TaskKey{l.RunID, l.Task, l.Item} }

// PoolKey names a pool.
type PoolKey struct{ Project, Pool string }

func (tx *Tx) inPool(pool PoolKey) *gorm.DB {
	return tx.db.Where("project = ? AND pool = ?", pool.Project, pool.Pool)
}

// Lease finds a task's lease, or gives nil.
func (tx *Tx) Lease(key TaskKey) (*Lease, error) { return optional[Lease](tx.ofTask(key)) }

// Leases lists a pool's holders, and then its line in order.
func (tx *Tx) Leases(pool PoolKey) ([]Lease, error) {
	return all[Lease](tx.inPool(pool).Order("granted DESC, priority, id"))
}

// Holders lists a pool's granted leases.
func (tx *Tx) Holders(pool PoolKey) ([]Lease, error) {
	return all[Lease](tx.inPool(pool).Where("granted = ?", true))
}

// NextInLine lists the first leases in a pool's line that one of the groups can run.
func (tx *Tx) NextInLine(pool PoolKey, groups []string, limit int) ([]Lease, error) {
	return all[Lease](tx.inPool(pool).Where("granted = ? AND worker_group IN ?", false, groups).Order("priority, id").Limit(limit))
}

// UnclaimedLeases lists a run's leases that no attempt is using.
func (tx *Tx) UnclaimedLeases(runID string) ([]Lease, error) {
	return all[Lease](tx.db.Where("run_id = ? AND NOT claimed", runID))
}

// DeleteLease gives up a lease.
func (tx *Tx) DeleteLease(id int64) error { return remove[Lease](tx.db.Where("id = ?", id)) }

// PoolsWithLines lists the pools that someone waits for.
func (tx *Tx) PoolsWithLines() ([]PoolKey, error) {
	return all[PoolKey](tx.db.Model(&Lease{}).Distinct("project", "pool").Where("NOT granted"))
}
