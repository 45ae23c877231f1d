package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const (
	// lineageWait is how long after a run's end those who ask about it wait for its lineage.
	lineageWait = 5 * time.Second
	recordedKey = "lineage"
	// recordedAtOnce is how many runs have their SQL read at the same time.
	recordedAtOnce = 8
)

// recording knows the runs whose lineage workflow this server is following.
type recording struct {
	mu    sync.Mutex
	again map[string]bool // for each of them, whether an attempt has ended since the workflow was started
	turns chan struct{}
}

// Record sees to it that the evidence of a run's attempts is read soon.
func (s *Service) Record(runID string) {
	r := &s.recording
	r.mu.Lock()
	defer r.mu.Unlock()
	_, followed := r.again[runID]
	r.again[runID] = true
	if followed {
		return
	}
	s.db.Background.Go(func() {
		for r.next(runID) {
			r.turns <- struct{}{}
			s.db.Background.Try("record lineage", func(ctx context.Context) error { return s.runLineageWorkflow(ctx, runID) })
			<-r.turns
		}
	})
}

// next reports whether a run needs its workflow again, and otherwise forgets the run.
func (r *recording) next(runID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.again[runID] {
		delete(r.again, runID)
		return false
	}
	r.again[runID] = false
	return true
}

func (s *Service) runLineageWorkflow(ctx context.Context, runID string) error {
	unread, err := s.db.Store.Read(ctx).AttemptsWithEvidence(runID, 1)
	if len(unread) == 0 {
		return err
	}
	options := txn.WorkflowOptions(workflows.LineageID(runID))
	options.EnableEagerStart = true
	run, err := s.engine.ExecuteWorkflow(ctx, options, workflows.RecordLineage, runID)
	if run == nil {
		return err
	}
	return run.Get(ctx, nil)
}

// RecordLeftLineage makes up for any recording that a crash or a restore cut off.
func (s *Service) RecordLeftLineage(ctx context.Context) error {
	runs, err := s.db.Store.Read(ctx).RunsWithEvidence(s.db.AbandonedBefore(2 * time.Second))
	for _, id := range runs {
		s.Record(id)
	}
	return err
}

// Await lets whoever has seen something end find its lineage, but not at any price.
func (s *Service) Await(ctx context.Context, ended *time.Time) error {
	if ended == nil {
		return nil
	}
	left := ended.Add(lineageWait).Sub(s.db.Now())
	if left <= 0 {
		return nil
	}
	return s.db.Notifier.Await(ctx, min(left, lineageWait), func() (bool, error) {
		runs, err := s.db.Store.Read(ctx).RunsWithEvidence(models.At(*ended))
		return len(runs) == 0, err
	}, recordedKey)
}

// RecordEvidence reads some of the evidence that a run's attempts have left, and reports whether there is more.
func (s *Service) RecordEvidence(ctx context.Context, runID string) (more bool, err error) {
	const batch = 50
	attempts, err := s.db.Store.Read(ctx).AttemptsWithEvidence(runID, batch)
	if err != nil {
		return false, err
	}
	// One at a time, since each may teach the next a table's columns.
	for i := range attempts {
		if err := s.recordAttempt(ctx, &attempts[i]); err != nil {
			return false, err
		}
		s.db.Notifier.Notify(recordedKey)
	}
	return len(attempts) == batch, nil
}

// recordAttempt reads SQL outside the write, which would hold up every task.
// Lineage that can never be stored becomes a gap.
func (s *Service) recordAttempt(ctx context.Context, a *models.Attempt) error {
	r, err := s.runs.FindRun(s.db.Read(ctx), a.RunID)
	if err != nil {
		return err
	}
	report, failure := s.readEvidence(r, a)
	if failure == nil {
		failure = s.runs.WriteRun(ctx, a.RunID, func(r runs.Run) error { return s.storeReport(r, report) })
	}
	if !models.Permanent(failure) && !api.Refused(failure) {
		return failure
	}
	s.log.Error("the lineage of a task cannot be stored", "run", a.RunID, "task", a.Task, "error", failure)
	return s.db.Write(ctx, func(tx txn.Tx) error {
		row := &models.TaskLineage{RunID: a.RunID, Task: a.Task, Item: a.Item, Date: r.Row.Date}
		if a.State == pipeline.Succeeded {
			row.Gaps = []string{"its lineage could not be stored: " + txn.FirstLine(failure)}
		}
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
		return tx.Rows.ClearEvidence(a)
	})
}
