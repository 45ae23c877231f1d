package control

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

func (b *books) Begin(ctx context.Context, runID string) (state pipeline.State, err error) {
	var replaced []models.Run
	err = b.writeRun(ctx, runID, func(l ledger) error {
		if state = pipeline.Running; l.run.Started > 0 || l.run.Ended > 0 {
			return nil
		}
		if state, replaced, err = l.turn(); err != nil {
			return err
		}
		if state == pipeline.Running {
			return l.start()
		}
		return l.save()
	})
	if err != nil {
		return "", err
	}
	return state, b.s.tell(ctx, api.Cancel, runActor(runID), replaced)
}

// standsAlone reports whether a run is its own purpose. The others, of a
// backfill or a caller, are never skipped or replaced, nor cause that: they queue.
func standsAlone(run *models.Run) bool { return run.BackfillID == "" && run.ParentID == "" }

func (l ledger) takesTurns() bool {
	return !l.run.Trial && l.def.Concurrency != "" && l.def.Concurrency != pipeline.Parallel
}

// firstInLine is the run whose turn it is. One that waits for its own pipeline
// lends its turn to the earlier runs, or they could never make up what it lacks.
func (l ledger) firstInLine() (*models.Run, error) {
	id := l.run.PipelineID
	lender, err := l.tx.EarliestWaitingRival(id, pipelineTopic(id))
	if err != nil {
		return nil, err
	} else if lender == nil {
		return l.tx.FirstRival(id, 0)
	}
	first, err := l.tx.FirstRival(id, lender.Time)
	return cmp.Or(first, lender), err
}

// turnIsLent reports whether an earlier run has taken the turn that this one lent, and still has it.
func (l ledger) turnIsLent() (bool, error) {
	if !l.takesTurns() {
		return false, nil
	}
	earlier, err := l.tx.FirstRival(l.run.PipelineID, l.run.Time)
	return earlier != nil && earlier.Started > l.run.Started, err
}

// turn applies the pipeline's concurrency rule, and names the runs that this one replaces.
func (l ledger) turn() (state pipeline.State, replaced []models.Run, err error) {
	run, rule := l.run, l.def.Concurrency
	if !l.takesTurns() {
		return pipeline.Running, nil, nil
	}
	if err := l.tx.DeleteWaiter(models.TaskKey{RunID: run.ID}); err != nil {
		return "", nil, err
	}
	if rule != pipeline.Queue && standsAlone(run) && !run.Retried {
		rivals, err := l.tx.EarlierRivals(run)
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
	first, err := l.firstInLine()
	if first == nil || first.ID == run.ID {
		return pipeline.Running, replaced, err
	}
	run.WaitingFor = fmt.Sprintf("its turn, as the pipeline's concurrency is %s", rule)
	return pipeline.Pending, replaced, nil
}

func (l ledger) start() error {
	run, date := l.run, l.run.Date
	run.State, run.Started, run.WaitingFor = pipeline.Running, l.instant(), ""
	// A run that queued takes the business date that the one before it left.
	if err := l.takeBusinessDate(); err != nil && !api.Refused(err) {
		return err
	}
	if run.Date != date {
		if err := l.setDeadlines(); err != nil {
			return err
		}
	}
	if timeout := l.def.Timeout; timeout.AlertsOnly() {
		if err := l.setAlarm(pipeline.EventTimeout, api.Ref{Run: run.ID}, l.now.Add(time.Duration(timeout.After))); err != nil {
			return err
		}
	}
	return l.save()
}

// passTurn wakes the run that is next in line, now that this one is out of its way.
func (l ledger) passTurn() error {
	next, err := l.firstInLine()
	if next == nil || next.WaitingFor == "" {
		return err
	}
	return l.owe(models.TaskKey{RunID: next.ID})
}
