package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

func (b *books) End(ctx context.Context, ending workflows.Ending) error {
	return b.writeRun(ctx, ending.Run, func(l ledger) (err error) {
		run := l.run
		if run.Ended > 0 || run.Execution != ending.Execution {
			return nil
		}
		if run.State == pipeline.Cancelling { // even if a crash kept the cancel from its workflow
			ending.State = pipeline.Cancelled
		}
		run.State, run.Ended, run.Paused, run.WaitingFor = ending.State, l.instant(), false, ""
		var culprit entry
		switch {
		case run.State == pipeline.Succeeded:
			err = l.collectOutputs()
		case run.State == pipeline.Failed && ending.TimedOut:
			run.Error = fmt.Sprintf("timed out after %s", l.def.Timeout.After)
		case run.State == pipeline.Failed:
			culprit, err = l.blame()
		}
		if err != nil {
			return err
		}
		if err := l.close(); err != nil {
			return err
		}
		return l.alertOfRun(culprit, ending.TimedOut)
	})
}

// collectOutputs expands the pipeline's outputs. One that cannot be expanded
// fails a full run; a partial or dry one goes without it.
func (l ledger) collectOutputs() error {
	if len(l.def.Outputs) == 0 {
		return nil
	}
	settings, err := l.settings()
	if err != nil {
		return err
	}
	outputs := pipeline.Values{}
	err = l.evaluateWith(l.inputs(settings), func(scope *pipeline.Scope) error {
		for _, key := range derive.Keys(l.def.Outputs) {
			if value, err := scope.Value(l.def.Outputs[key]); err == nil {
				outputs[key] = value
			} else if !l.run.Partial && !l.run.Trial {
				return fmt.Errorf("output %q: %w", key, err)
			}
		}
		return nil
	})
	if reason, ok := asMistake(err); ok {
		l.run.State, l.run.Error = pipeline.Failed, reason
		return nil
	}
	l.run.Outputs = outputs
	return err
}

// blame names, as the run's error, the task that failed first.
func (l ledger) blame() (first entry, err error) {
	rows, err := l.tx.TaskProgress(l.run.ID)
	for _, t := range l.def.Tasks {
		row := rows[t.Name]
		if row != nil && row.State == pipeline.Failed && !t.AllowFailure && (first.row == nil || row.Ended < first.row.Ended) {
			first = entry{l, t, row}
			l.run.Error = fmt.Sprintf("task %q failed: %s", t.Name, row.Error)
		}
	}
	return first, err
}

// Drain waits a while for what follows a run's end: its lineage, and a first try at each alert.
func (s *Service) Drain(ctx context.Context, runID string) error {
	const patience, interval = 40 * time.Second, 20 * time.Millisecond
	tx := s.o.Store.Read(ctx)
	for range patience / interval {
		unrecorded, lineageErr := tx.AttemptsWithEvidence(runID, 1)
		unsent, alertsErr := tx.Alerts(models.Alert{State: pipeline.Pending}, models.Page{Limit: 1})
		if err := errors.Join(lineageErr, alertsErr); err != nil || len(unrecorded)+len(unsent) == 0 {
			return err
		}
		time.Sleep(interval)
	}
	return nil
}

// close stores an ended run, and lets on whatever waited for it.
func (l ledger) close() error {
	if err := l.save(); err != nil {
		return err
	}
	if err := l.leavePools(); err != nil {
		return err
	}
	if err := l.tx.DeleteWaiters(l.run.ID); err != nil {
		return err
	}
	l.tx.OnCommit(func() { l.bells.ring(endBell(l.run.ID)) })
	l.stir(pipelineTopic(l.run.PipelineID))
	if l.run.ParentID != "" {
		l.stir(runTopic(l.run.ID))
	}
	if l.run.BackfillID != "" {
		l.nudgeBackfill(l.run.BackfillID)
	}
	// Lineage never fails a run.
	if err := l.try(l.closeLineage); err != nil && !api.Refused(err) {
		return err
	}
	return l.passTurn()
}
