package runs

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// maxRetryDelay keeps a long back-off from overflowing.
const maxRetryDelay = 365 * 24 * time.Hour

func (t Task) attempt(number int) (*models.Attempt, error) {
	return t.Tx.Rows.Attempt(t.Row.Key(), number)
}

// status tells where an attempt stands; a nil one has not begun.
func (t Task) status(a *models.Attempt) api.Status {
	switch {
	case a == nil && t.Row.State.Ended():
		return api.Status{State: t.Row.State}
	case a == nil:
		return api.Status{State: pipeline.Pending}
	case a.Ended == 0:
		return api.Status{State: pipeline.Running, Worker: a.Worker}
	case t.Row.State.Ended():
		return api.Status{State: t.Row.State}
	}
	return api.Status{State: pipeline.Waiting, RetryAfter: t.s.delayLeft(t.Tx, t.Row)}
}

// delayLeft is what remains of a task's delay or retry delay.
func (s *Service) delayLeft(tx txn.Tx, row *models.TaskRun) time.Duration {
	if row.Due == 0 {
		return 0
	}
	return max(row.Due.Time().Sub(tx.Now), 0)
}

// beginAttempt opens an attempt, on a worker or with none.
func (t Task) beginAttempt(number int, worker string) (*models.Attempt, error) {
	row := t.Row
	row.Enter(pipeline.Running)
	row.Error, row.Due = "", 0
	if row.Unchanged {
		row.Unchanged, row.Why = false, "it was asked for again"
	}
	row.Attempts, row.Open, row.Judged, row.Started = number, true, true, cmp.Or(row.Started, t.Tx.Instant())
	a := &models.Attempt{
		RunID: row.RunID, Task: row.Name, Item: row.Item, Number: number,
		Worker: worker, Polled: worker != "" && t.polled(), State: pipeline.Running, Started: t.Tx.Instant(),
	}
	if timeout := t.Def.Timeout; timeout.AlertsOnly() {
		if err := t.Run.setAlarm(pipeline.EventTimeout, t.attemptRef(), t.Tx.Now.Add(time.Duration(timeout.After))); err != nil {
			return nil, err
		}
	}
	if err := t.Tx.Rows.InsertAttempt(a); err != nil {
		return nil, err
	}
	return a, t.Save()
}

// endAttempt ends an attempt, and either ends its task or sets it to wait for a retry.
func (t Task) endAttempt(a *models.Attempt, outcome api.Outcome) error {
	if err := t.storeOutcome(a, outcome); err != nil {
		return err
	}
	return t.wakeIfAwaited(a)
}

func (t Task) wakeIfAwaited(a *models.Attempt) error {
	if !a.Awaited {
		return nil
	}
	return t.s.queueWake(t.Tx, a.Key())
}

func (t Task) storeOutcome(a *models.Attempt, outcome api.Outcome) (err error) {
	a.State, a.Error, a.Evidence, a.Stop, a.Ended = outcome.State, outcome.Error, outcome.Evidence, "", t.Tx.Instant()
	a.Rendered = cmp.Or(outcome.Rendered, a.Rendered)
	if err := models.Put(t.Tx.Rows, a); err != nil {
		return err
	}
	if a.Evidence != nil {
		t.Tx.Rows.OnCommit(func() { t.s.hooks.Lineage.Record(a.RunID) })
	}
	if t.s.o.TaskTypes.HasNodes(t.Def) {
		if err := t.Tx.Rows.CancelNodes(t.Row.Key(), a.Ended); err != nil {
			return err
		}
	}
	if err := t.sendNotices(outcome); err != nil {
		return err
	}
	row := t.Row
	row.Open, row.Error, row.Outputs = false, outcome.Error, outcome.Outputs
	if row.Secrets, err = t.s.projects.Seal(outcome.Secrets); err != nil {
		return err
	}
	if outcome.State != pipeline.Failed || outcome.Final || row.Failures >= t.Def.Retries {
		return t.end(outcome.State)
	}
	growth := math.Pow(max(t.Def.RetryBackoff, 1), float64(row.Failures))
	delay := time.Duration(min(float64(t.Def.RetryDelay)*min(growth, 1e18), float64(maxRetryDelay)))
	row.Failures++
	row.Due = models.At(t.Tx.Now.Add(delay))
	row.Wait(api.WaitRetry, fmt.Sprintf("retry %d of %d, after a delay of %s", row.Failures, t.Def.Retries, pipeline.Duration(delay)))
	if err := t.releaseWaits(); err != nil {
		return err
	}
	return t.Save()
}

// end ends a task or an item.
func (t Task) end(state pipeline.State) error {
	row := t.Row
	row.Enter(state)
	row.Ended, row.Due, row.Open = t.Tx.Instant(), 0, false
	if err := t.releaseWaits(); err != nil {
		return err
	}
	if err := t.Save(); err != nil || row.Item > 0 {
		return err
	}
	t.s.TopicChanged(t.Tx, TaskTopic(t.Run.Row.PipelineID, row.Name))
	return t.alertOfTask()
}

// fail ends a task for a reason that another attempt would not change.
func (t Task) fail(reason string) error {
	t.Row.Error = reason
	return t.end(pipeline.Failed)
}

// releaseWaits gives up the task's place in its pool, and whatever it waited on.
func (t Task) releaseWaits() error {
	if t.s.Mode(t.Def) == workflows.OnServer || t.Def.WaitForInputs && t.Run.pool(t.Def) == "" {
		return t.Tx.Rows.DeleteWaiter(t.Row.Key())
	}
	if t.Run.pool(t.Def) == "" {
		return nil
	}
	lease, err := t.Tx.Rows.Lease(t.Row.Key())
	if lease == nil {
		return err
	}
	return t.s.releaseLeases(t.Tx, *lease)
}

// wait notes what an open attempt is waiting for.
func (t Task) wait(kind api.WaitKind, reason string) error {
	if t.Row.State == pipeline.Waiting && t.Row.WaitingFor == reason {
		return nil
	}
	t.Row.Wait(kind, reason)
	return t.Save()
}

// stopped is the outcome of an attempt that was told to end in a state.
func (t Task) stopped(state pipeline.State) api.Outcome {
	if state == pipeline.Cancelled {
		return api.Outcome{State: state}
	}
	reason := fmt.Sprintf("timed out after %s", t.Def.Timeout.After)
	if t.Row.WaitingFor != "" {
		reason += ", waiting for " + t.Row.WaitingFor
	}
	return api.Outcome{State: state, Error: reason, TimedOut: true}
}
