package control

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// maxRetryDelay keeps a long back-off from overflowing.
const maxRetryDelay = 365 * 24 * time.Hour

func (e entry) attempt(number int) (*models.Attempt, error) { return e.tx.Attempt(e.row.Key(), number) }

// status tells where an attempt stands; a nil one has not begun.
func (e entry) status(a *models.Attempt) api.Status {
	switch {
	case a == nil && e.row.State.Ended():
		return api.Status{State: e.row.State}
	case a == nil:
		return api.Status{State: pipeline.Pending}
	case a.Ended == 0:
		return api.Status{State: pipeline.Running, Worker: a.Worker}
	case e.row.State.Ended():
		return api.Status{State: e.row.State}
	}
	return api.Status{State: pipeline.Waiting, RetryAfter: e.left(e.row)}
}

// left is what remains of a task's delay or retry delay.
func (d desk) left(row *models.TaskRun) time.Duration {
	if row.Due == 0 {
		return 0
	}
	return max(row.Due.Time().Sub(d.now), 0)
}

// begin opens an attempt, on a worker or with none.
func (e entry) begin(number int, worker string) (*models.Attempt, error) {
	row := e.row
	row.State, row.WaitingFor, row.Error, row.Due = pipeline.Running, "", "", 0
	row.Attempts, row.Open, row.Judged, row.Started = number, true, true, cmp.Or(row.Started, e.instant())
	a := &models.Attempt{
		RunID: row.RunID, Task: row.Name, Item: row.Item, Number: number,
		Worker: worker, State: pipeline.Running, Started: e.instant(),
	}
	if timeout := e.task.Timeout; timeout.AlertsOnly() {
		if err := e.setAlarm(pipeline.EventTimeout, e.ref(), e.now.Add(time.Duration(timeout.After))); err != nil {
			return nil, err
		}
	}
	if err := models.Put(e.tx, a); err != nil {
		return nil, err
	}
	return a, e.save()
}

// conclude ends an attempt, and either ends its task or sets it to wait for a retry.
func (e entry) conclude(a *models.Attempt, outcome api.Outcome) (err error) {
	a.State, a.Error, a.Evidence, a.Stop, a.Ended = outcome.State, outcome.Error, outcome.Evidence, "", e.instant()
	if err := models.Put(e.tx, a); err != nil {
		return err
	}
	if a.Evidence != nil {
		e.tx.OnCommit(func() { e.recordLineage(a.RunID) })
	}
	if err := e.notify(outcome); err != nil {
		return err
	}
	row := e.row
	row.Open, row.Error, row.Outputs = false, outcome.Error, outcome.Outputs
	if row.Secrets, err = e.seal(outcome.Secrets); err != nil {
		return err
	}
	if outcome.State != pipeline.Failed || outcome.Final || row.Failures >= e.task.Retries {
		return e.finish(outcome.State)
	}
	growth := math.Pow(max(e.task.RetryBackoff, 1), float64(row.Failures))
	delay := time.Duration(min(float64(e.task.RetryDelay)*min(growth, 1e18), float64(maxRetryDelay)))
	row.Failures++
	row.State, row.Due = pipeline.Waiting, models.At(e.now.Add(delay))
	row.WaitingFor = fmt.Sprintf("retry %d of %d, after a delay of %s", row.Failures, e.task.Retries, pipeline.Duration(delay))
	if err := e.letGo(); err != nil {
		return err
	}
	return e.save()
}

// finish ends a task or an item.
func (e entry) finish(state pipeline.State) error {
	row := e.row
	row.State, row.Ended, row.WaitingFor, row.Due, row.Open = state, e.instant(), "", 0, false
	if err := e.letGo(); err != nil {
		return err
	}
	if err := e.save(); err != nil || row.Item > 0 {
		return err
	}
	e.stir(taskTopic(e.run.PipelineID, row.Name))
	return e.alertOfTask()
}

// fail ends a task for a reason that another attempt would not change.
func (e entry) fail(reason string) error {
	e.row.Error = reason
	return e.finish(pipeline.Failed)
}

// letGo gives up the task's place in its pool, and whatever it waited on.
func (e entry) letGo() error {
	if e.mode(e.task) == workflows.OnServer || e.task.WaitForInputs && e.pool(e.task) == "" {
		return e.tx.DeleteWaiter(e.row.Key())
	}
	if e.pool(e.task) == "" {
		return nil
	}
	lease, err := e.tx.Lease(e.row.Key())
	if lease == nil {
		return err
	}
	return e.release(*lease)
}

// wait notes what an open attempt is waiting for.
func (e entry) wait(reason string) error {
	if e.row.State == pipeline.Waiting && e.row.WaitingFor == reason {
		return nil
	}
	e.row.State, e.row.WaitingFor = pipeline.Waiting, reason
	return e.save()
}

// stopped is the outcome of an attempt that was told to end in a state.
func (e entry) stopped(state pipeline.State) api.Outcome {
	if state == pipeline.Cancelled {
		return api.Outcome{State: state}
	}
	reason := fmt.Sprintf("timed out after %s", e.task.Timeout.After)
	if e.row.WaitingFor != "" {
		reason += ", waiting for " + e.row.WaitingFor
	}
	return api.Outcome{State: state, Error: reason, TimedOut: true}
}
