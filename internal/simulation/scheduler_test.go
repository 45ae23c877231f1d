package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"
)

// scheduler runs everything as coroutines of one workflow, so that only one thing happens at a time.
type scheduler struct {
	random *rand.Rand
	root   workflow.Context
	// current is the coroutine that is running. Code of the server's, which has no such context, parks through it.
	current workflow.Context
	now     time.Time
	timers  []time.Time
	pending []*step
	trace   []string
}

// step is something that may happen next.
type step struct {
	name  string
	taken bool
}

func (s *scheduler) chance(percent int) bool { return s.random.IntN(100) < percent }

func pick[Item any](s *scheduler, items []Item) Item { return items[s.random.IntN(len(items))] }

func (s *scheduler) logf(format string, args ...any) {
	s.trace = append(s.trace, s.now.Format("15:04:05 ")+fmt.Sprintf(format, args...))
}

// until blocks the running coroutine.
func (s *scheduler) until(holds func() bool) {
	ctx := s.current
	_ = workflow.Await(ctx, holds) // no coroutine of the server's is ever cancelled
	s.current = ctx
}

// park blocks the running coroutine until its step is chosen.
func (s *scheduler) park(name string) {
	next := &step{name: name}
	s.pending = append(s.pending, next)
	s.until(func() bool { return next.taken })
}

// spawn has some work begin when its step is chosen.
func (s *scheduler) spawn(name string, work func()) {
	workflow.Go(s.root, func(ctx workflow.Context) {
		s.current = ctx
		s.park(name)
		work()
	})
}

// Go implements txn.Scheduler.
func (s *scheduler) Go(work func()) { s.spawn("background work", work) }

// Sleep implements txn.Scheduler. A short sleep lets others go first, and takes no time.
func (s *scheduler) Sleep(d time.Duration) {
	if d >= time.Second {
		s.until(s.after(d))
	}
	s.park("wake from a sleep")
}

// after gives a condition that holds once some time has passed.
func (s *scheduler) after(d time.Duration) func() bool {
	due := s.now.Add(d)
	s.timers = append(s.timers, due)
	return func() bool { return !s.now.Before(due) }
}

// takeStep takes one of the pending steps. It favours the newer ones, so that some messages come very late.
func (s *scheduler) takeStep() {
	i := s.random.IntN(len(s.pending))
	if s.chance(50) {
		i = max(i, s.random.IntN(len(s.pending)))
	}
	next := s.pending[i]
	s.pending = slices.Delete(s.pending, i, i+1)
	s.logf("%s", next.name)
	next.taken = true
}

// skipTime moves the clock to the next timer, but no further than a limit.
func (s *scheduler) skipTime(limit time.Duration) {
	s.now = slices.MinFunc(append(s.timers, s.now.Add(limit)), time.Time.Compare)
	s.timers = slices.DeleteFunc(s.timers, func(due time.Time) bool { return !due.After(s.now) })
}

// settle gives the other coroutines a few turns, to act on the last step.
func (s *scheduler) settle() {
	for range 3 {
		passed := false
		workflow.Go(s.root, func(workflow.Context) { passed = true })
		_ = workflow.Await(s.root, func() bool { return passed }) // the root is never cancelled
	}
}
