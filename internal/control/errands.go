package control

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// errands is the service's background work.
type errands struct {
	ctx    context.Context
	cancel context.CancelFunc
	logger *slog.Logger
	turns  chan struct{} // keeps a burst from swamping the engine

	mu      sync.Mutex
	running sync.WaitGroup
}

func (e *errands) open(logger *slog.Logger) {
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.logger, e.turns = logger, make(chan struct{}, 8)
}

func (e *errands) close() {
	e.mu.Lock()
	e.cancel()
	e.mu.Unlock()
	e.running.Wait()
}

func (e *errands) spawn(work func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() == nil {
		e.running.Go(work)
	}
}

// run does an errand soon, and tries a few times. The reconciler makes up for one that never succeeds.
func (e *errands) run(what string, do func(context.Context) error) {
	e.spawn(func() {
		for wait := time.Second; wait < 10*time.Second; wait *= 2 {
			e.turns <- struct{}{}
			done := e.try(what, do)
			<-e.turns
			if done || !e.rest(wait) {
				return
			}
		}
	})
}

// every does a chore now, and then at an interval.
func (e *errands) every(interval time.Duration, what string, do func(context.Context) error) {
	e.spawn(func() {
		for {
			wait := interval
			if !e.try(what, do) {
				wait = min(interval, 5*time.Second)
			}
			if !e.rest(wait) {
				return
			}
		}
	})
}

func (e *errands) try(what string, do func(context.Context) error) bool {
	err := e.ctx.Err()
	if err == nil {
		err = do(e.ctx)
	}
	if err != nil && e.ctx.Err() == nil {
		e.logger.Warn("could not "+what+"; will try again", "error", err)
	}
	return err == nil
}

func (e *errands) rest(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-e.ctx.Done():
		return false
	}
}

// afterwards runs an errand once the write has committed.
func (d desk) afterwards(what string, do func(context.Context) error) {
	d.tx.OnCommit(func() { d.errands.run(what, do) })
}
