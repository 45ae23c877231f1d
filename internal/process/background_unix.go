//go:build linux || darwin

package process

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// namedLeftovers is how many processes a BackgroundError names.
const namedLeftovers = 5

// settleBackground waits for what an ended program left in its session. What
// outlasts the grace is ended, and named in a *BackgroundError.
func (p *Process) settleBackground(ctx context.Context, r record, recent bool) error {
	left := r.left
	if sessionLives(p.pid, p.started) {
		t := &tree{process: p, owned: recent, sessionOnly: true}
		if len(left) == 0 {
			members, err := t.await(ctx, time.Now().Add(r.grace))
			if err != nil || len(members) == 0 {
				return err
			}
			// A Stop that came meanwhile has its own grace, and its own outcome.
			if latest, _ := readRecord(p.path); !latest.killAt.IsZero() {
				return t.end(latest.killAt)
			}
			left = p.noteLeftovers(members)
		}
		// One that we may not signal is named all the same.
		_ = t.stop(time.Now().Add(leftoverGrace))
	}
	if len(left) == 0 {
		return nil
	}
	return &BackgroundError{Left: left, Grace: r.grace}
}

// noteLeftovers records them before they are ended, so that a later worker does not take their absence for success.
func (p *Process) noteLeftovers(members []entry) (names []string) {
	slices.SortFunc(members, func(a, b entry) int { return a.pid - b.pid })
	for _, e := range members[:min(len(members), namedLeftovers)] {
		// Not its arguments, which may hold a secret.
		name := fmt.Sprintf("%s (pid %d)", strconv.Quote(e.name), e.pid)
		_ = appendRecord(p.path, "left", name) // this call's result names it regardless
		names = append(names, name)
	}
	return names
}
