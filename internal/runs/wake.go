package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// A task that waits on the server has a row for each topic that could end its
// wait. When a topic changes, the server looks again, and signals the run only
// if the wait is over, so that waiting adds nothing to its history.

func runTopic(id string) string { return "run/" + id }

// PipelineTopic changes when a run of a pipeline is made, ends or is taken up again.
func PipelineTopic(id int64) string { return fmt.Sprintf("pipeline/%d", id) }

// TaskTopic changes when a task ends in any run of its pipeline.
func TaskTopic(id int64, task string) string { return fmt.Sprintf("pipeline/%d/%s", id, task) }

// ProjectTopic changes when a project is published.
func ProjectTopic(name string) string { return "project/" + name }

// wakeTopic marks a task whose wait is over, until its workflow has come to ask.
const wakeTopic = "owed" // the word is stored

func (s *Service) waitOn(tx txn.Tx, key models.TaskKey, topics ...string) error {
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	return models.PutAll(tx.Rows, derive.Each(topics, func(topic string) models.Waiter {
		return models.Waiter{RunID: key.RunID, Task: key.Task, Item: key.Item, Topic: topic}
	}))
}

// queueWake wakes a task, or with no task a queued run.
func (s *Service) queueWake(tx txn.Tx, key models.TaskKey) error {
	tx.Rows.OnCommit(func() { s.wake(key) })
	return s.waitOn(tx, key, wakeTopic)
}

// wake has a run signalled soon.
func (s *Service) wake(key models.TaskKey) {
	ref := api.Ref{Run: key.RunID, Task: key.Task, Item: key.Item}
	s.wakes.Add(&s.db.Background, "wake a run", key.RunID, ref, func(ctx context.Context, refs []api.Ref) error {
		err := s.engine.SignalWorkflow(ctx, workflows.RunID(key.RunID), "", workflows.Wake, refs)
		if txn.IsGone(err) { // its next workflow will ask by itself
			return nil
		}
		return err
	})
}

// RepeatWakes repeats the signals that have not been answered.
func (s *Service) RepeatWakes(ctx context.Context) error {
	waiters, err := s.db.Store.Read(ctx).Waiters([]string{wakeTopic})
	for _, waiter := range waiters {
		s.wake(waiter.Key())
	}
	return err
}

// TopicChanged has those that wait on a topic looked at again, once the write has committed.
func (s *Service) TopicChanged(tx txn.Tx, topic string) {
	tx.Rows.OnCommit(func() { s.reviewSoon(topic) })
}

func (s *Service) reviewSoon(topic string) {
	s.changed.Add(&s.db.Background, "look at waiting tasks", "", topic, s.review)
}

func (s *Service) review(ctx context.Context, topics []string) error {
	waiters, err := s.db.Store.Read(ctx).Waiters(topics)
	if err != nil {
		return err
	}
	failures := []error{s.hooks.Lineage.ReviewTriggers(ctx, topics)}
	for batch := range slices.Chunk(waiters, 25) {
		failures = append(failures, s.reviewWaiters(ctx, batch))
	}
	return errors.Join(failures...)
}

func (s *Service) reviewWaiters(ctx context.Context, waiters []models.Waiter) error {
	inputs := make([]*builds.Build, len(waiters))
	for i, waiter := range waiters {
		var err error
		inputs[i], err = s.hooks.Lineage.AwaitedInputs(ctx, waiter.Key())
		if err != nil && !api.Refused(err) {
			return err
		}
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		for i, waiter := range waiters {
			err := tx.Try(func() error { return s.reviewWaiter(tx, waiter.Key(), inputs[i]) })
			if api.Refused(err) { // its own workflow will meet that too, and knows what to do about it
				err = s.queueWake(tx, waiter.Key())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) reviewWaiter(tx txn.Tx, key models.TaskKey, inputs *builds.Build) error {
	t, err := s.FindTask(tx, api.Ref{Run: key.RunID, Task: key.Task, Item: key.Item})
	if api.Refused(err) {
		return tx.Rows.DeleteWaiter(key)
	} else if err != nil {
		return err
	}
	if t.Run.AwaitsInputs(t.Def) && !t.Row.Open && key.Item == 0 {
		return t.reviewInputs(inputs)
	}
	a, err := t.attempt(t.Row.Attempts)
	if a == nil || a.Ended > 0 {
		return err
	}
	t.Run.NotifyChanged()
	if err := t.advanceOnServer(a); err != nil || a.Ended == 0 {
		return err
	}
	return s.queueWake(tx, key)
}

// ReviewAll makes up for any review that a crash cut off.
func (s *Service) ReviewAll(ctx context.Context) error {
	topics, err := s.db.Store.Read(ctx).Topics()
	for _, topic := range topics {
		if topic != wakeTopic {
			s.reviewSoon(topic)
		}
	}
	return err
}
