package runs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// TakeTurn implements [workflows.RunControl].
func (c *Control) TakeTurn(ctx context.Context, runID string) (state pipeline.State, err error) {
	var replaced []models.Run
	err = c.writeRun(ctx, runID, func(r Run) error {
		state = pipeline.Running
		if r.Row.Started > 0 || r.Row.Ended > 0 {
			return nil
		}
		if state, replaced, err = r.turn(); err != nil {
			return err
		}
		if state == pipeline.Running {
			return r.start()
		}
		return r.Save()
	})
	if err != nil {
		return "", err
	}
	return state, c.s.Signal(ctx, api.Cancel, RunActor(runID), replaced)
}

// standsAlone reports whether a run is its own purpose. The others, of a
// backfill or a caller, are never skipped or replaced, nor cause that: they queue.
func standsAlone(run *models.Run) bool { return run.BackfillID == "" && run.ParentID == "" }

func (r Run) takesTurns() bool {
	return !r.Row.Debug && r.Def.Concurrency != "" && r.Def.Concurrency != pipeline.Parallel
}

// firstInLine is the run whose turn it is. One that waits for its own pipeline
// lends its turn to the earlier runs, or they could never make up what it lacks.
func (r Run) firstInLine() (*models.Run, error) {
	id := r.Row.PipelineID
	lender, err := r.Tx.Rows.EarliestWaitingRival(id, PipelineTopic(id))
	if err != nil {
		return nil, err
	} else if lender == nil {
		return r.Tx.Rows.FirstRival(id, 0)
	}
	first, err := r.Tx.Rows.FirstRival(id, lender.Time)
	return cmp.Or(first, lender), err
}

// turnIsLent reports whether an earlier run has taken the turn that this one lent, and still has it.
func (r Run) turnIsLent() (bool, error) {
	if !r.takesTurns() {
		return false, nil
	}
	earlier, err := r.Tx.Rows.FirstRival(r.Row.PipelineID, r.Row.Time)
	return earlier != nil && earlier.Started > r.Row.Started, err
}

// turn applies the pipeline's concurrency rule, and names the runs that this one replaces.
func (r Run) turn() (state pipeline.State, replaced []models.Run, err error) {
	run, rule := r.Row, r.Def.Concurrency
	if !r.takesTurns() {
		return pipeline.Running, nil, nil
	}
	if err := r.Tx.Rows.DeleteWaiter(models.TaskKey{RunID: run.ID}); err != nil {
		return "", nil, err
	}
	if rule != pipeline.Queue && standsAlone(run) && !run.Retried {
		rivals, err := r.Tx.Rows.EarlierRivals(run)
		if err != nil {
			return "", nil, err
		}
		for _, rival := range rivals {
			switch {
			case !standsAlone(&rival):
			case rule == pipeline.Skip:
				run.Error = fmt.Sprintf("run %s was still active", rival.ID)
				return pipeline.Skipped, nil, nil
			case rival.State != pipeline.Cancelling:
				replaced = append(replaced, rival)
			}
		}
	}
	first, err := r.firstInLine()
	if first == nil || first.ID == run.ID {
		return pipeline.Running, replaced, err
	}
	run.WaitingFor = fmt.Sprintf("its turn, as the pipeline's concurrency is %s", rule)
	return pipeline.Pending, replaced, nil
}

func (r Run) start() error {
	run, date := r.Row, r.Row.Date
	run.State, run.Started, run.WaitingFor = pipeline.Running, r.Tx.Instant(), ""
	// A run that queued takes the business date that the one before it left.
	if err := r.takeBusinessDate(); err != nil && !api.Refused(err) {
		return err
	}
	if run.Date != date {
		if err := r.setDeadlines(); err != nil {
			return err
		}
	}
	if timeout := r.Def.Timeout; timeout.AlertsOnly() {
		if err := r.setAlarm(pipeline.EventTimeout, api.Ref{Run: run.ID}, r.Tx.Now.Add(time.Duration(timeout.After))); err != nil {
			return err
		}
	}
	return r.Save()
}

// passTurn wakes the run that is next in line, now that this one is out of its way.
func (r Run) passTurn() error {
	next, err := r.firstInLine()
	if next == nil || next.WaitingFor == "" {
		return err
	}
	return r.s.queueWake(r.Tx, models.TaskKey{RunID: next.ID})
}
