package runs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Workers lists the workers that have been in contact in the last week.
func (s *Service) Workers(ctx context.Context) ([]api.Worker, error) {
	tx := s.db.Read(ctx)
	workers, err := tx.Rows.WorkersSeenSince(models.At(tx.Now.Add(-7 * 24 * time.Hour)))
	if err != nil {
		return nil, err
	}
	held, err := tx.Rows.HeldAttempts("")
	running := map[string]int{}
	for _, a := range held {
		if !a.Polled {
			running[a.Worker]++
		}
	}
	return derive.Each(workers, func(w models.Worker) api.Worker {
		return api.Worker{
			ID: w.ID, Name: w.Name, Groups: w.Serves, Slots: w.Slots, Running: running[w.ID],
			Live: tx.Now.Sub(w.Seen.Time()) < workerSilence, Draining: w.Draining, LastContact: w.Seen.Time(),
		}
	}), err
}

// DrainWorker has a worker finish what it has and take nothing new, or undoes that.
func (s *Service) DrainWorker(ctx context.Context, id string, draining bool) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		worker, err := tx.Rows.Worker(id)
		if worker == nil {
			return cmp.Or(err, api.NotFound("unknown worker %q", id))
		}
		tx.Notify(workerKey(id))
		return tx.Rows.SetDraining(id, draining)
	})
}

// workerGone reports whether a worker has stayed away, though it has had a fair chance to return.
func (s *Service) workerGone(tx txn.Tx, id string) (bool, error) {
	worker, err := tx.Rows.Worker(id)
	silent := worker == nil || tx.Now.Sub(worker.Seen.Time()) >= max(s.o.WorkerTimeout, workerOverdue)
	return silent && err == nil && tx.Now.Sub(s.db.Started) >= s.o.WorkerTimeout, err
}

// boundWorker is the worker to which same_worker binds the task's group: the first that claimed any of it.
// If that one is gone the error is a userError, and a retry is bound anew.
func (t Task) boundWorker(claimant string) (string, error) {
	if !t.Run.Def.SameWorker || claimant == "" {
		return claimant, nil
	}
	key := "worker:" + t.Run.Group(t.Def)
	home, pinned := t.Run.Row.Pins[key]
	if !pinned {
		t.Run.Row.Pins = derive.Overlay(t.Run.Row.Pins, map[string]string{key: claimant})
		return claimant, t.Run.Save()
	} else if home == claimant {
		return home, nil
	}
	if gone, err := t.s.workerGone(t.Tx, home); !gone || err != nil {
		return home, err
	}
	delete(t.Run.Row.Pins, key)
	return claimant, cmp.Or[error](t.Run.Save(), userError{fmt.Errorf(
		"lost: same_worker binds it to worker %s, which did not return within %s", home, pipeline.Duration(t.s.o.WorkerTimeout))})
}
