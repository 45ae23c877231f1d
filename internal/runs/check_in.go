package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// A worker's poll for commands is the one sign of life for all its attempts. It comes at least
// every commandsWait. The worker is overdue after workerOverdue, and counts as gone after workerSilence.
const (
	commandsWait  = 10 * time.Second
	workerOverdue = 15 * time.Second
	workerSilence = 30 * time.Second
	// SilentWorkerInterval is how often the chore of SilentWorkerCheck is to be done.
	SilentWorkerInterval = time.Second
)

func (server localServer) PollCommands(ctx context.Context, status api.WorkerStatus) (commands []api.WorkerCommand, err error) {
	s := server.s
	worker := &models.Worker{ID: status.Worker, Name: status.Name, Serves: status.Groups, Slots: status.Slots, Seen: models.At(s.db.Now())}
	if err := s.db.Store.WriteApart(ctx, func(tx *models.Tx) error { return tx.CheckIn(worker) }); err != nil {
		return nil, err
	}
	rows, holding, stopping := s.db.Store.Read(ctx), setOf(status.Holding), setOf(status.Stopping)
	held, err := rows.HeldAttempts(status.Worker)
	if err != nil {
		return nil, err
	}
	var toStop []models.Attempt
	err = s.db.Notifier.Await(ctx, commandsWait, func() (bool, error) {
		var stopErr, workerErr error
		toStop, stopErr = rows.AttemptsToStop(status.Worker)
		toStop = slices.DeleteFunc(toStop, func(a models.Attempt) bool { return stopping[RefOf(&a)] })
		worker, workerErr = rows.Worker(status.Worker)
		return status.Returning || len(toStop) > 0 || worker != nil && worker.Draining != status.Draining, errors.Join(stopErr, workerErr)
	}, workerKey(status.Worker))
	if err != nil {
		return nil, err
	}
	if worker != nil && worker.Draining != status.Draining {
		commands = append(commands, api.WorkerCommand{Drain: &worker.Draining})
	}
	for _, a := range slices.Concat(toStop, held) {
		command := api.WorkerCommand{Ref: RefOf(&a), Stop: a.Stop != ""}
		if !holding[command.Ref] {
			command.Group = s.slotGroup(ctx, &a)
		}
		if command.Stop || !holding[command.Ref] {
			commands = append(commands, command)
		}
	}
	return commands, nil
}

func setOf(refs []api.Ref) map[api.Ref]bool {
	set := make(map[api.Ref]bool, len(refs))
	for _, ref := range refs {
		set[ref] = true
	}
	return set
}

// slotGroup is the group in which an attempt takes a slot. If that cannot be read now, its claim tells.
func (s *Service) slotGroup(ctx context.Context, a *models.Attempt) string {
	r, err := s.FindRun(s.db.Read(ctx), a.RunID)
	if err != nil || a.Polled || r.Def.Task(a.Task) == nil {
		return ""
	}
	return r.Group(r.Def.Task(a.Task))
}

// SilentWorkerCheck returns a chore that takes attempts away from the workers that no longer check in.
// It counts its own looks rather than the clock, so that a server which was
// frozen, or cut off from its database, does not blame its workers for that time.
func (s *Service) SilentWorkerCheck() func(context.Context) error {
	const fewestLooks = 3 // enough for a worker that is merely reconnecting
	looksToLose := max(int((s.o.WorkerTimeout+commandsWait-workerOverdue)/SilentWorkerInterval), fewestLooks)
	var looks map[string]int
	return func(ctx context.Context) error {
		before := looks
		looks = nil
		overdue, err := s.db.Store.Read(ctx).SilentHolders(models.At(s.db.Now().Add(-workerOverdue)))
		if err != nil {
			return fmt.Errorf("list the silent workers: %w", err)
		}
		now := map[string]int{}
		for _, worker := range overdue {
			now[worker.ID] = before[worker.ID] + 1
			if now[worker.ID] < fewestLooks {
				continue
			}
			if err := s.takeAttemptsFrom(ctx, worker, now[worker.ID] >= looksToLose); err != nil {
				return fmt.Errorf("take the attempts of worker %s: %w", worker.ID, err)
			}
		}
		looks = now
		return nil
	}
}

// takeAttemptsFrom passes a silent worker's polls on and, if it is lost, ends its other attempts.
func (s *Service) takeAttemptsFrom(ctx context.Context, silent models.Worker, lost bool) error {
	held, err := s.db.Store.Read(ctx).HeldAttempts(silent.ID)
	if err != nil {
		return err
	}
	held = slices.DeleteFunc(held, func(a models.Attempt) bool { return !lost && !a.Polled })
	why := fmt.Sprintf("its worker did not return within %s", pipeline.Duration(s.o.WorkerTimeout))
	for batch := range slices.Chunk(held, 200) {
		err := s.db.Write(ctx, func(tx txn.Tx) error {
			if worker, err := tx.Rows.Worker(silent.ID); err != nil || worker == nil || worker.Seen != silent.Seen {
				return err
			}
			return s.takeAway(tx, batch, lost, why)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// LoseAttempts takes attempts away from workers that are gone, unless they have moved on since they were listed.
func (s *Service) LoseAttempts(tx txn.Tx, held []models.Attempt, why string) error {
	return s.takeAway(tx, held, true, why)
}

func (s *Service) takeAway(tx txn.Tx, held []models.Attempt, lost bool, why string) error {
	for _, listed := range held {
		t, err := s.FindTask(tx, RefOf(&listed))
		if err != nil {
			return err
		}
		a, err := t.attempt(listed.Number)
		if err != nil {
			return err
		}
		if a == nil || a.Ended > 0 || a.Worker != listed.Worker {
			continue
		}
		t.Run.NotifyChanged()
		if a.Polled && !t.Run.Def.SameWorker {
			err = t.passPollOn(a)
		} else if lost {
			err = t.loseAttempt(a, why)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passPollOn frees a poll for any worker of its group, at no cost to its task.
func (t Task) passPollOn(a *models.Attempt) error {
	a.Worker = ""
	if err := models.Put(t.Tx.Rows, a); err != nil {
		return err
	}
	return t.wakeIfAwaited(a)
}
