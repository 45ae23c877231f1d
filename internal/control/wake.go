package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// A task that waits on the server has a row for each topic that could end its
// wait. When a topic is stirred the server looks again, and signals the run only
// if the wait is over, so that waiting adds nothing to its history.

func runTopic(id string) string              { return "run/" + id }
func pipelineTopic(id int64) string          { return fmt.Sprintf("pipeline/%d", id) }
func taskTopic(id int64, task string) string { return fmt.Sprintf("pipeline/%d/%s", id, task) }
func projectTopic(name string) string        { return "project/" + name }

// owedTopic marks a task whose wait is over, until its workflow has come to ask.
const owedTopic = "owed"

func (d desk) waitOn(key models.TaskKey, topics ...string) error {
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	return models.PutAll(d.tx, derive.Each(topics, func(topic string) models.Waiter {
		return models.Waiter{RunID: key.RunID, Task: key.Task, Item: key.Item, Topic: topic}
	}))
}

// owe wakes a task, or with no task a queued run.
func (d desk) owe(key models.TaskKey) error {
	d.afterwards("wake a run", func(ctx context.Context) error { return d.wake(ctx, key) })
	return d.waitOn(key, owedTopic)
}

func (s *Service) wake(ctx context.Context, key models.TaskKey) error {
	err := s.o.Temporal.SignalWorkflow(ctx, workflows.RunID(key.RunID), "", workflows.Wake, api.Ref{Run: key.RunID, Task: key.Task, Item: key.Item})
	if isGone(err) { // its next workflow will ask by itself
		return nil
	}
	return err
}

// wakeOwed repeats the signals that have not been answered.
func (s *Service) wakeOwed(ctx context.Context) error {
	waiters, err := s.o.Store.Read(ctx).Waiters([]string{owedTopic})
	for _, waiter := range waiters {
		err = errors.Join(err, s.wake(ctx, waiter.Key()))
	}
	return err
}

// stirPause lets one look serve all the tasks that end in quick succession.
const stirPause = 25 * time.Millisecond

// stirred gathers topics while an earlier batch is being looked at.
type stirred struct {
	mu     sync.Mutex
	topics map[string]bool
	busy   bool
}

// stir has those that wait on a topic looked at again, once the write has committed.
func (d desk) stir(topic string) { d.tx.OnCommit(func() { d.stirNow(topic) }) }

func (s *Service) stirNow(topics ...string) {
	s.stirred.mu.Lock()
	defer s.stirred.mu.Unlock()
	if s.stirred.topics == nil {
		s.stirred.topics = map[string]bool{}
	}
	for _, topic := range topics {
		s.stirred.topics[topic] = true
	}
	if !s.stirred.busy {
		s.stirred.busy = true
		s.errands.spawn(s.reviewStirred)
	}
}

func (s *stirred) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	topics := slices.Collect(maps.Keys(s.topics))
	s.topics, s.busy = nil, len(topics) > 0
	return topics
}

func (s *Service) reviewStirred() {
	for topics := s.stirred.take(); len(topics) > 0; topics = s.stirred.take() {
		for batch := range slices.Chunk(topics, 500) {
			review := func(ctx context.Context) error { return s.review(ctx, batch) }
			if !s.errands.try("look at waiting tasks", review) {
				s.errands.run("look at waiting tasks", review)
			}
		}
		s.errands.rest(stirPause)
	}
}

func (s *Service) review(ctx context.Context, topics []string) error {
	waiters, err := s.o.Store.Read(ctx).Waiters(topics)
	if err != nil {
		return err
	}
	var failures []error
	for batch := range slices.Chunk(waiters, 25) {
		failures = append(failures, s.reviewWaiters(ctx, batch))
	}
	return errors.Join(failures...)
}

func (s *Service) reviewWaiters(ctx context.Context, waiters []models.Waiter) error {
	inputs := make([][]lineage.Dataset, len(waiters))
	for i, waiter := range waiters {
		var err error
		if inputs[i], err = s.read(ctx).awaitedInputs(waiter.Key()); err != nil && !api.Refused(err) {
			return err
		}
	}
	return s.write(ctx, func(d desk) error {
		for i, waiter := range waiters {
			err := d.try(func() error { return d.reviewWaiter(waiter.Key(), inputs[i]) })
			if api.Refused(err) { // its own workflow will meet that too, and knows what to do about it
				err = d.owe(waiter.Key())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (d desk) reviewWaiter(key models.TaskKey, inputs []lineage.Dataset) error {
	e, err := d.entryOf(api.Ref{Run: key.RunID, Task: key.Task, Item: key.Item})
	if api.Refused(err) {
		return d.tx.DeleteWaiter(key)
	} else if err != nil {
		return err
	}
	if e.awaitsInputs(e.task) && !e.row.Open && key.Item == 0 {
		return e.reviewInputs(inputs)
	}
	a, err := e.attempt(e.row.Attempts)
	if a == nil || a.Ended > 0 {
		return err
	}
	e.announce()
	if err := e.attend(a); err != nil || a.Ended == 0 {
		return err
	}
	return d.owe(key)
}

// reviewAll makes up for any stir that a crash cut off.
func (s *Service) reviewAll(ctx context.Context) error {
	topics, err := s.o.Store.Read(ctx).Topics()
	s.stirNow(slices.DeleteFunc(topics, func(topic string) bool { return topic == owedTopic })...)
	return err
}
