package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
)

// Heartbeat keeps an activity known to be alive until the returned function is called.
func Heartbeat(ctx context.Context) (stop func()) {
	return every(time.Second, func() { activity.RecordHeartbeat(ctx) })
}

// every calls do at an interval until stop, which waits for a call under way.
func every(interval time.Duration, do func()) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	// Work that ends within the first interval is spared the goroutine.
	first := time.AfterFunc(interval, func() {
		defer close(done)
		for ticks := time.Tick(interval); ; {
			do()
			select {
			case <-ticks:
			case <-quit:
				return
			}
		}
	})
	return func() {
		close(quit)
		if !first.Stop() {
			<-done
		}
	}
}
