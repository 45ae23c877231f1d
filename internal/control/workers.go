package control

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Workers lists the workers that have been in contact in the last week.
func (s *Service) Workers(ctx context.Context) ([]api.Worker, error) {
	d := s.read(ctx)
	workers, err := d.tx.WorkersSeenSince(models.At(d.now.Add(-7 * 24 * time.Hour)))
	if err != nil {
		return nil, err
	}
	held, err := d.tx.HeldAttempts("")
	running := map[string]int{}
	for _, a := range held {
		running[a.Worker]++
	}
	return derive.Each(workers, func(w models.Worker) api.Worker {
		return api.Worker{
			ID: w.ID, Name: w.Name, Groups: w.Serves, Slots: w.Slots, Running: running[w.ID],
			Live: d.now.Sub(w.Seen.Time()) < workerSilence, Draining: w.Draining, LastContact: w.Seen.Time(),
		}
	}), err
}

// DrainWorker has a worker finish what it has and take nothing new, or undoes that.
func (s *Service) DrainWorker(ctx context.Context, id string, draining bool) error {
	return s.write(ctx, func(d desk) error {
		worker, err := d.tx.Worker(id)
		if worker == nil {
			return cmp.Or(err, api.NotFound("unknown worker %q", id))
		}
		worker.Draining = draining
		d.tx.OnCommit(func() { d.bells.ring(workerBell(id)) })
		return models.Put(d.tx, worker)
	})
}

// gone reports whether a worker has stayed away, though it has had a fair chance to return.
func (d desk) gone(id string) (bool, error) {
	worker, err := d.tx.Worker(id)
	silent := worker == nil || d.now.Sub(worker.Seen.Time()) >= max(d.o.WorkerPatience, workerSilence/2)
	return silent && err == nil && d.now.Sub(d.started) >= d.o.WorkerPatience, err
}

// home is the worker to which same_worker binds the task's group: the first that claimed any of it.
// If that one is gone the error is a mistake, and a retry finds a new home.
func (e entry) home(claimant string) (string, error) {
	if !e.def.SameWorker || claimant == "" {
		return claimant, nil
	}
	key := "worker:" + e.group(e.task)
	home, pinned := e.run.Pins[key]
	if !pinned {
		e.run.Pins = derive.Overlay(e.run.Pins, map[string]string{key: claimant})
		return claimant, e.ledger.save()
	} else if home == claimant {
		return home, nil
	}
	if gone, err := e.gone(home); !gone || err != nil {
		return home, err
	}
	delete(e.run.Pins, key)
	return claimant, cmp.Or[error](e.ledger.save(), mistake{fmt.Errorf(
		"lost: same_worker binds it to worker %s, which did not return within %s", home, pipeline.Duration(e.o.WorkerPatience))})
}
