package txn

import (
	"context"
	"sync"
	"time"
)

// Notifier wake the long polls of this server. Those also look again every
// second, so they notice what another server does.
type Notifier struct {
	mu        sync.Mutex
	listeners map[string]map[chan struct{}]bool
}

func (b *Notifier) Notify(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for listener := range b.listeners[name] {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

func (b *Notifier) Listen(rung chan struct{}, name string) (stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners == nil {
		b.listeners = map[string]map[chan struct{}]bool{}
	}
	if b.listeners[name] == nil {
		b.listeners[name] = map[chan struct{}]bool{}
	}
	b.listeners[name][rung] = true
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.listeners[name], rung)
		if len(b.listeners[name]) == 0 {
			delete(b.listeners, name)
		}
	}
}

// Await calls done until it says yes or fails, or patience runs out, which is no error.
func (b *Notifier) Await(ctx context.Context, patience time.Duration, done func() (bool, error), names ...string) error {
	rung := make(chan struct{}, 1)
	for _, name := range names {
		defer b.Listen(rung, name)()
	}
	for enough := time.After(patience); ; {
		if ok, err := done(); ok || err != nil || patience <= 0 {
			return err
		}
		select {
		case <-rung:
		case <-time.After(time.Second):
		case <-enough:
			_, err := done() // so that what it saw is fresh
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
