package control

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Acquire lines all the tasks up before it grants any a slot, so that priority decides among them.
func (b *books) Acquire(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	statuses := make([]api.Status, len(refs))
	return statuses, b.writeRun(ctx, refs[0].Run, func(l ledger) (err error) {
		entries, asking := make([]entry, len(refs)), map[models.TaskKey]bool{}
		var pools []models.PoolKey
		for i, ref := range refs {
			if entries[i], err = l.entry(ref.Task, ref.Item); err != nil {
				return err
			}
			pool, err := l.poolKey(l.run.Project, entries[i].task.Pool)
			if err != nil {
				return err
			}
			if err := entries[i].lineUp(pool); err != nil {
				return err
			}
			if asking[entries[i].row.Key()] = true; !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
		for _, pool := range pools {
			if err := l.fill(pool, asking); err != nil {
				return err
			}
		}
		for i, e := range entries {
			if statuses[i].State, err = e.standing(); err != nil {
				return err
			}
		}
		return nil
	})
}

// poolKey names a project's pool; a shared one belongs to no project.
func (d desk) poolKey(project, name string) (models.PoolKey, error) {
	shared, err := d.granted(project, "pool", name)
	if shared {
		project = ""
	}
	return models.PoolKey{Project: project, Pool: name}, err
}

func (e entry) lineUp(pool models.PoolKey) error {
	if lease, err := e.tx.Lease(e.row.Key()); lease != nil || err != nil || e.row.State.Ended() {
		return err
	}
	return models.Put(e.tx, &models.Lease{
		Project: pool.Project, Pool: pool.Pool, RunID: e.run.ID, Task: e.row.Name, Item: e.row.Item,
		Priority: 10*e.rank() + e.task.Priority.Rank(), WorkerGroup: e.group(e.task), Created: e.instant(),
	})
}

// standing is Running if the task may be sent to a worker, and Pending while it is in line.
func (e entry) standing() (pipeline.State, error) {
	lease, err := e.tx.Lease(e.row.Key())
	if lease == nil || lease.Claimed { // the claim will tell what became of it
		return pipeline.Running, err
	}
	if e.row.Judged = true; !lease.Granted {
		return pipeline.Pending, e.wait(poolReason(lease.Pool))
	}
	if e.row.State == pipeline.Waiting {
		e.row.State, e.row.WaitingFor = pipeline.Pending, ""
		err = e.save()
	}
	if err != nil {
		return "", err
	}
	return pipeline.Running, e.tx.DeleteWaiter(e.row.Key())
}

func poolReason(pool string) string { return fmt.Sprintf("a slot in pool %q", pool) }

// takeSlot turns the task's grant into a claim, if it still has one.
func (e entry) takeSlot() (bool, error) {
	lease, err := e.tx.Lease(e.row.Key())
	if lease == nil || !lease.Granted {
		return false, err
	}
	lease.Claimed = true
	if err := models.Put(e.tx, lease); err != nil {
		return false, err
	}
	return true, e.tx.DeleteWaiter(e.row.Key())
}

// fill grants a pool's free slots, and wakes the new holders that are not asking
// right now. A task whose group has no worker neither gets a slot nor keeps one unused.
func (d desk) fill(pool models.PoolKey, asking map[models.TaskKey]bool) error {
	settings, err := d.settingsOf(pool.Project)
	if err != nil {
		return err
	}
	free, ok := settings.Pools[pool.Pool]
	if !ok { // it has left the project since these runs began
		free = math.MaxInt32
	}
	slots, err := d.liveSlots()
	if err != nil {
		return err
	}
	holders, err := d.tx.Holders(pool)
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
		next, err := d.tx.NextInLine(pool, slices.Collect(maps.Keys(slots)), free)
		if err != nil {
			return err
		}
		changed = append(changed, next...)
	}
	for _, lease := range changed {
		lease.Granted = !lease.Granted
		if err := models.Put(d.tx, &lease); err != nil {
			return err
		}
		if lease.Granted && !asking[lease.Key()] {
			if err := d.owe(lease.Key()); err != nil {
				return err
			}
		}
	}
	return nil
}

// release ends leases, and passes their slots on.
func (d desk) release(leases ...models.Lease) error {
	var freed []models.PoolKey
	for _, lease := range leases {
		if err := d.tx.DeleteLease(lease.ID); err != nil {
			return err
		}
		if pool := (models.PoolKey{Project: lease.Project, Pool: lease.Pool}); lease.Granted && !slices.Contains(freed, pool) {
			freed = append(freed, pool)
		}
		if !lease.Claimed {
			if err := d.tx.DeleteWaiter(lease.Key()); err != nil {
				return err
			}
		}
	}
	return d.fillAll(freed)
}

func (d desk) fillAll(pools []models.PoolKey) error {
	for _, pool := range pools {
		if err := d.fill(pool, nil); err != nil {
			return err
		}
	}
	return nil
}

// leavePools gives up the run's places in line, and the slots that it has not begun to use.
func (l ledger) leavePools() error {
	leases, err := l.tx.UnclaimedLeases(l.run.ID)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		row, err := l.tx.TaskRun(lease.Key())
		if err == nil && row.State == pipeline.Waiting {
			row.State, row.WaitingFor = pipeline.Pending, ""
			err = models.Put(l.tx, row)
		}
		if err != nil {
			return err
		}
	}
	return l.release(leases...)
}

// refillPools follows changes that no lease announces: workers that come and go, and new sizes.
func (d desk) refillPools() error {
	pools, err := d.tx.PoolsWithLines()
	if err != nil {
		return err
	}
	return d.fillAll(pools)
}

// Pools lists a project's pools, with who holds them and who waits.
func (s *Service) Pools(ctx context.Context, project string) ([]api.Pool, error) {
	d := s.read(ctx)
	settings, err := d.settingsOf(project)
	if err != nil {
		return nil, err
	}
	pools := []api.Pool{}
	for _, name := range derive.Keys(settings.Pools) {
		key, err := d.poolKey(project, name)
		if err != nil {
			return nil, err
		}
		pool, err := d.describePool(key, settings.Pools[name])
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func (d desk) describePool(key models.PoolKey, size int) (api.Pool, error) {
	pool := api.Pool{Name: key.Pool, Size: size, Holders: []api.PoolTask{}, Waiting: []api.PoolTask{}}
	leases, err := d.tx.Leases(key)
	for _, lease := range leases {
		position, err := d.positionOf(lease.Key())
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
	err = s.write(ctx, func(d desk) error {
		row, err := d.project(project)
		if err != nil {
			return err
		}
		if _, ok := row.Settings.Pools[name]; !ok {
			return api.NotFound("project %q has no pool of its own named %q%s", project, name, pipeline.Suggest(name, derive.Keys(row.Settings.Pools)))
		}
		row.WrittenPools = derive.Overlay(map[string]int{name: row.Settings.Pools[name]}, row.WrittenPools)
		if row.WrittenPools[name] == 0 { // it was closed before written sizes were kept
			delete(row.WrittenPools, name)
		}
		row.Settings.Pools[name] = size
		row.Revision++
		if err := models.Put(d.tx, row); err != nil {
			return err
		}
		key := models.PoolKey{Project: project, Pool: name}
		if err := d.fill(key, nil); err != nil {
			return err
		}
		pool, err = d.describePool(key, size)
		return err
	})
	return pool, err
}
