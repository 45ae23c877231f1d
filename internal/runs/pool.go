package runs

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// AcquireSlots lines all the tasks up before it grants any a slot, so that priority decides among them.
func (c *Control) AcquireSlots(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	statuses := make([]api.Status, len(refs))
	return statuses, c.writeRun(ctx, refs[0].Run, func(r Run) (err error) {
		tasks, asking := make([]Task, len(refs)), map[models.TaskKey]bool{}
		var pools []models.PoolKey
		for i, ref := range refs {
			if tasks[i], err = r.Task(ref.Task, ref.Item); err != nil {
				return err
			}
			pool, err := c.s.poolKey(r.Tx, r.Row.Project, tasks[i].Def.Pool)
			if err != nil {
				return err
			}
			if err := tasks[i].joinLine(pool); err != nil {
				return err
			}
			asking[tasks[i].Row.Key()] = true
			if !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
		for _, pool := range pools {
			if err := c.s.grantSlots(r.Tx, pool, asking); err != nil {
				return err
			}
		}
		for i, t := range tasks {
			if statuses[i].State, err = t.slotState(); err != nil {
				return err
			}
		}
		return nil
	})
}

// poolKey names a project's pool; a shared one belongs to no project.
func (s *Service) poolKey(tx txn.Tx, project, name string) (models.PoolKey, error) {
	shared, err := s.projects.Granted(tx, project, "pool", name)
	if shared {
		project = ""
	}
	return models.PoolKey{Project: project, Pool: name}, err
}

func (t Task) joinLine(pool models.PoolKey) error {
	if lease, err := t.Tx.Rows.Lease(t.Row.Key()); lease != nil || err != nil || t.Row.State.Ended() {
		return err
	}
	return models.Put(t.Tx.Rows, &models.Lease{
		Project: pool.Project, Pool: pool.Pool, RunID: t.Run.Row.ID, Task: t.Row.Name, Item: t.Row.Item,
		Priority: 10*t.Run.rank() + t.Def.Priority.Rank(), WorkerGroup: t.Run.Group(t.Def), Created: t.Tx.Instant(),
	})
}

// slotState is Running if the task may be sent to a worker, and Pending while it is in line.
func (t Task) slotState() (pipeline.State, error) {
	lease, err := t.Tx.Rows.Lease(t.Row.Key())
	if lease == nil || lease.Claimed { // the claim will tell what became of it
		return pipeline.Running, err
	}
	t.Row.Judged = true
	if !lease.Granted {
		return pipeline.Pending, t.wait(api.WaitPool, fmt.Sprintf("a slot in pool %q", lease.Pool))
	}
	if t.Row.State == pipeline.Waiting {
		t.Row.Enter(pipeline.Pending)
		err = t.Save()
	}
	if err != nil {
		return "", err
	}
	return pipeline.Running, t.Tx.Rows.DeleteWaiter(t.Row.Key())
}

// takeSlot turns the task's grant into a claim, if it still has one.
func (t Task) takeSlot() (bool, error) {
	lease, err := t.Tx.Rows.Lease(t.Row.Key())
	if lease == nil || !lease.Granted {
		return false, err
	}
	lease.Claimed = true
	if err := models.Put(t.Tx.Rows, lease); err != nil {
		return false, err
	}
	return true, t.Tx.Rows.DeleteWaiter(t.Row.Key())
}

// grantSlots grants a pool's free slots, and wakes the new holders that are not asking
// right now. A task whose group has no worker neither gets a slot nor keeps one unused.
func (s *Service) grantSlots(tx txn.Tx, pool models.PoolKey, asking map[models.TaskKey]bool) error {
	settings, err := s.projects.Settings(tx, pool.Project)
	if err != nil {
		return err
	}
	free, ok := settings.Pools[pool.Pool]
	if !ok { // it has left the project since these runs began
		free = math.MaxInt32
	}
	slots, err := s.liveSlots(tx)
	if err != nil {
		return err
	}
	holders, err := tx.Rows.Holders(pool)
	if err != nil {
		return err
	}
	var changed []models.Lease
	for _, lease := range holders {
		if lease.Claimed || slots[lease.WorkerGroup] > 0 {
			free--
		} else {
			changed = append(changed, lease)
		}
	}
	if free > 0 {
		next, err := tx.Rows.NextInLine(pool, slices.Collect(maps.Keys(slots)), free)
		if err != nil {
			return err
		}
		changed = append(changed, next...)
	}
	for _, lease := range changed {
		lease.Granted = !lease.Granted
		if err := models.Put(tx.Rows, &lease); err != nil {
			return err
		}
		if lease.Granted && !asking[lease.Key()] {
			if err := s.queueWake(tx, lease.Key()); err != nil {
				return err
			}
		}
	}
	return nil
}

// releaseLeases ends leases, and passes their slots on.
func (s *Service) releaseLeases(tx txn.Tx, leases ...models.Lease) error {
	var freed []models.PoolKey
	for _, lease := range leases {
		if err := tx.Rows.DeleteLease(lease.ID); err != nil {
			return err
		}
		if pool := (models.PoolKey{Project: lease.Project, Pool: lease.Pool}); lease.Granted && !slices.Contains(freed, pool) {
			freed = append(freed, pool)
		}
		if !lease.Claimed {
			if err := tx.Rows.DeleteWaiter(lease.Key()); err != nil {
				return err
			}
		}
	}
	return s.grantSlotsIn(tx, freed)
}

func (s *Service) grantSlotsIn(tx txn.Tx, pools []models.PoolKey) error {
	for _, pool := range pools {
		if err := s.grantSlots(tx, pool, nil); err != nil {
			return err
		}
	}
	return nil
}

// leavePools gives up the run's places in line, and the slots that it has not begun to use.
func (r Run) leavePools() error {
	leases, err := r.Tx.Rows.UnclaimedLeases(r.Row.ID)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		row, err := r.Tx.Rows.TaskRun(lease.Key())
		if err == nil && row.State == pipeline.Waiting {
			row.Enter(pipeline.Pending)
			err = models.Put(r.Tx.Rows, row)
		}
		if err != nil {
			return err
		}
	}
	return r.s.releaseLeases(r.Tx, leases...)
}

// RefillPools follows changes that no lease announces: workers that come and go, and new sizes.
func (s *Service) RefillPools(tx txn.Tx) error {
	pools, err := tx.Rows.PoolsWithLines()
	if err != nil {
		return err
	}
	return s.grantSlotsIn(tx, pools)
}

// Pools lists a project's pools, with who holds them and who waits.
func (s *Service) Pools(ctx context.Context, project string) ([]api.Pool, error) {
	tx := s.db.Read(ctx)
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return nil, err
	}
	pools := []api.Pool{}
	for _, name := range derive.Keys(settings.Pools) {
		key, err := s.poolKey(tx, project, name)
		if err != nil {
			return nil, err
		}
		pool, err := s.describePool(tx, key, settings.Pools[name])
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func (s *Service) describePool(tx txn.Tx, key models.PoolKey, size int) (api.Pool, error) {
	pool := api.Pool{Name: key.Pool, Size: size, Holders: []api.PoolTask{}, Waiting: []api.PoolTask{}}
	leases, err := tx.Rows.Leases(key)
	for _, lease := range leases {
		position, err := s.PositionOf(tx, lease.Key())
		if err != nil {
			return pool, err
		}
		task := api.PoolTask{Run: lease.RunID, Task: lease.Task, Item: position, Since: lease.Created.Time()}
		if lease.Granted {
			pool.Holders = append(pool.Holders, task)
		} else {
			pool.Waiting = append(pool.Waiting, task)
		}
	}
	return pool, err
}

// ResizePool changes a pool's size by hand; see withResizedPools for how long. Holders keep their slots.
func (s *Service) ResizePool(ctx context.Context, project, name string, size int) (pool api.Pool, err error) {
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		row, err := s.projects.FindProject(tx, project)
		if err != nil {
			return err
		}
		if _, ok := row.Settings.Pools[name]; !ok {
			return api.NotFound(
				"project %q has no pool of its own named %q%s",
				project,
				name,
				pipeline.Suggest(name, derive.Keys(row.Settings.Pools)),
			)
		}
		row.WrittenPools = derive.Overlay(map[string]int{name: row.Settings.Pools[name]}, row.WrittenPools)
		if row.WrittenPools[name] == 0 { // it was closed before written sizes were kept
			delete(row.WrittenPools, name)
		}
		row.Settings.Pools[name] = size
		row.Revision++
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
		key := models.PoolKey{Project: project, Pool: name}
		if err := s.grantSlots(tx, key, nil); err != nil {
			return err
		}
		pool, err = s.describePool(tx, key, size)
		return err
	})
	return pool, err
}
