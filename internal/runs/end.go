package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// End implements [workflows.RunControl].
func (c *Control) End(ctx context.Context, ending workflows.Ending) error {
	return c.writeRun(ctx, ending.Run, func(r Run) (err error) {
		run := r.Row
		if run.Ended > 0 || run.Execution != ending.Execution {
			return nil
		}
		if run.State == pipeline.Cancelling { // even if a crash kept the cancel from its workflow
			ending.State = pipeline.Cancelled
		}
		run.State, run.Ended, run.Paused, run.WaitingFor = ending.State, r.Tx.Instant(), false, ""
		var culprit Task
		switch {
		case run.State == pipeline.Succeeded:
			err = r.collectOutputs()
		case run.State == pipeline.Failed && ending.TimedOut:
			run.Error = fmt.Sprintf("timed out after %s", r.Def.Timeout.After)
		case run.State == pipeline.Failed:
			culprit, err = r.FirstFailure()
		}
		if err != nil {
			return err
		}
		if err := r.afterEnd(); err != nil {
			return err
		}
		return r.alertOfRun(culprit, ending.TimedOut)
	})
}

// collectOutputs expands the pipeline's outputs. One that cannot be expanded
// fails a full run; a partial or dry one goes without it.
func (r Run) collectOutputs() error {
	if len(r.Def.Outputs) == 0 {
		return nil
	}
	settings, err := r.Settings()
	if err != nil {
		return err
	}
	outputs := pipeline.Values{}
	err = evaluateWith(r.inputs(settings), r.lookup, func(scope *pipeline.Scope) error {
		for _, key := range derive.Keys(r.Def.Outputs) {
			if value, err := scope.Value(r.Def.Outputs[key]); err == nil {
				outputs[key] = value
			} else if !r.Row.Partial && !r.Row.Debug {
				return fmt.Errorf("output %q: %w", key, err)
			}
		}
		return nil
	})
	if reason, ok := asUserError(err); ok {
		r.Row.State, r.Row.Error = pipeline.Failed, reason
		return nil
	}
	r.Row.Outputs = outputs
	return err
}

// FirstFailure names, as the run's error, the task that failed first.
func (r Run) FirstFailure() (first Task, err error) {
	rows, err := r.Tx.Rows.TaskProgress(r.Row.ID)
	for _, t := range r.Def.Tasks {
		row := rows[t.Name]
		if row != nil && row.State == pipeline.Failed && !t.AllowFailure && (first.Row == nil || row.Ended < first.Row.Ended) {
			first = r.taskWith(t, row)
			r.Row.Error = fmt.Sprintf("task %q failed: %s", t.Name, row.Error)
		}
	}
	return first, err
}

// Drain waits a while for what follows a run's end: its lineage, and a first try at each alert.
func (s *Service) Drain(ctx context.Context, runID string) error {
	const timeout, interval = 40 * time.Second, 20 * time.Millisecond
	tx := s.db.Store.Read(ctx)
	for range timeout / interval {
		unrecorded, lineageErr := tx.AttemptsWithEvidence(runID, 1)
		unsent, alertsErr := tx.Alerts(models.Alert{State: pipeline.Pending}, models.Page{Limit: 1})
		if err := errors.Join(lineageErr, alertsErr); err != nil || len(unrecorded)+len(unsent) == 0 {
			return err
		}
		time.Sleep(interval)
	}
	return nil
}

// afterEnd stores an ended run, and lets on whatever waited for it.
func (r Run) afterEnd() error {
	if err := r.Save(); err != nil {
		return err
	}
	if err := r.leavePools(); err != nil {
		return err
	}
	if err := r.Tx.Rows.DeleteWaiters(r.Row.ID); err != nil {
		return err
	}
	r.Tx.Notify(endKey(r.Row.ID))
	r.s.TopicChanged(r.Tx, PipelineTopic(r.Row.PipelineID))
	if r.Row.ParentID != "" {
		r.s.TopicChanged(r.Tx, runTopic(r.Row.ID))
	}
	if err := r.callHooks(r.s.hooks.Ended); err != nil {
		return err
	}
	return r.passTurn()
}
