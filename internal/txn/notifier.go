package txn

import (
	"context"
	"sync"
	"time"
)

// Notifier wakes the long polls of this server. Those also look again every
// second, so they notice what another server does.
type Notifier struct {
	mu        sync.Mutex
	listeners map[string]map[chan struct{}]bool
}

// Notify wakes those who listen for a key.
func (n *Notifier) Notify(key string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for listener := range n.listeners[key] {
		select {
		case listener <- struct{}{}:
		default:
		}
	}
}

// Listen sends to a channel, if that has room, whenever a key is notified.
func (n *Notifier) Listen(notified chan struct{}, key string) (stop func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners == nil {
		n.listeners = map[string]map[chan struct{}]bool{}
	}
	if n.listeners[key] == nil {
		n.listeners[key] = map[chan struct{}]bool{}
	}
	n.listeners[key][notified] = true
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.listeners[key], notified)
		if len(n.listeners[key]) == 0 {
			delete(n.listeners, key)
		}
	}
}

// Await calls done until it says yes or fails, or the timeout passes, which is no error.
func (n *Notifier) Await(ctx context.Context, timeout time.Duration, done func() (bool, error), keys ...string) error {
	notified := make(chan struct{}, 1)
	for _, key := range keys {
		defer n.Listen(notified, key)()
	}
	expired := time.After(timeout)
	for {
		if ok, err := done(); ok || err != nil || timeout <= 0 {
			return err
		}
		select {
		case <-notified:
		case <-time.After(time.Second):
		case <-expired:
			_, err := done() // so that what it saw is fresh
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
