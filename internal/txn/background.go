package txn

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Background runs a server's work that no caller waits for.
type Background struct {
	// Ctx ends when the server stops.
	Ctx context.Context
	// Scheduler, if set, takes the place of goroutines and of the clock, so that a simulation can choose the order of work.
	Scheduler Scheduler

	cancel context.CancelFunc
	log    *slog.Logger
	turns  chan struct{} // keeps a burst from swamping the engine

	mu      sync.Mutex
	running sync.WaitGroup
}

// Scheduler decides when background work runs.
type Scheduler interface {
	Go(work func())
	Sleep(time.Duration)
}

func (b *Background) open(log *slog.Logger) {
	b.Ctx, b.cancel = context.WithCancel(context.Background())
	b.log, b.turns = log, make(chan struct{}, 8)
}

// Close ends the work, and waits for it.
func (b *Background) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}

// Go starts some work, unless the server is stopping.
func (b *Background) Go(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.Ctx.Err() != nil:
	case b.Scheduler != nil:
		b.Scheduler.Go(work)
	default:
		b.running.Go(work)
	}
}

// Run does some work soon, and tries a few times. The reconciler makes up for work that never succeeds.
func (b *Background) Run(what string, do func(context.Context) error) {
	b.Go(func() {
		for _, wait := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 0} {
			if b.tryInTurn(what, do) || !b.Sleep(wait) {
				return
			}
		}
	})
}

func (b *Background) tryInTurn(what string, do func(context.Context) error) bool {
	if b.Scheduler == nil {
		b.turns <- struct{}{}
		defer func() { <-b.turns }()
	}
	return b.Try(what, do)
}

// Every does some work now, and then at an interval; after a failure, within five seconds.
func (b *Background) Every(interval time.Duration, what string, do func(context.Context) error) {
	b.Go(func() {
		for {
			wait := interval
			if !b.Try(what, do) {
				wait = min(interval, 5*time.Second)
			}
			if !b.Sleep(wait) {
				return
			}
		}
	})
}

// Try does some work once, logs a failure, and reports whether it succeeded.
func (b *Background) Try(what string, do func(context.Context) error) bool {
	if b.Ctx.Err() != nil {
		return false
	}
	err := do(b.Ctx)
	if err != nil && b.Ctx.Err() == nil {
		b.log.Warn("could not "+what+"; will try again", "error", err)
	}
	return err == nil
}

// Sleep waits, and reports whether the server is still running.
func (b *Background) Sleep(d time.Duration) bool {
	if b.Scheduler != nil {
		b.Scheduler.Sleep(d)
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-b.Ctx.Done():
		return false
	}
}
