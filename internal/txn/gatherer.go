package txn

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// gatherPause lets one piece of work serve all the items that come in quick succession.
	gatherPause = 25 * time.Millisecond
	gatherLimit = 500
)

// Gatherer does background work on the first item of a burst at once, and on the rest in batches. Its zero value is ready.
type Gatherer[Item comparable] struct {
	mu     sync.Mutex
	bursts map[string]*burst[Item]
}

type burst[Item comparable] struct {
	items []Item
	has   map[Item]bool
}

// Add has work done on an item soon, and on none twice in a batch. Items with one key must have the same work.
func (g *Gatherer[Item]) Add(b *Background, what, key string, item Item, work func(context.Context, []Item) error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.bursts == nil {
		g.bursts = map[string]*burst[Item]{}
	}
	if g.bursts[key] == nil {
		g.bursts[key] = &burst[Item]{has: map[Item]bool{}}
		b.Go(func() { g.drain(b, what, key, work) })
	}
	if next := g.bursts[key]; !next.has[item] {
		next.items, next.has[item] = append(next.items, item), true
	}
}

func (g *Gatherer[Item]) drain(b *Background, what, key string, work func(context.Context, []Item) error) {
	for items := g.take(key); len(items) > 0; items = g.take(key) {
		for batch := range slices.Chunk(items, gatherLimit) {
			do := func(ctx context.Context) error { return work(ctx, batch) }
			if !b.tryInTurn(what, do) {
				b.Run(what, do)
			}
		}
		b.Sleep(gatherPause)
	}
}

// take gives what has gathered. With nothing, the burst is over.
func (g *Gatherer[Item]) take(key string) []Item {
	g.mu.Lock()
	defer g.mu.Unlock()
	items := g.bursts[key].items
	if len(items) == 0 {
		delete(g.bursts, key)
	} else {
		g.bursts[key] = &burst[Item]{has: map[Item]bool{}}
	}
	return items
}
