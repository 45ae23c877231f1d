package catalog

import (
	"context"
	"fmt"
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
	// recordedKey is notified whenever an attempt's lineage has been stored.
	recordedKey = "lineage"
	// recordedAtOnce is how many runs have their SQL read at the same time.
	recordedAtOnce = 8
	// recordPause lets one workflow serve the attempts of a run that end in quick succession.
	recordPause = 100 * time.Millisecond
)

// recording knows the runs whose lineage workflow this server is following.
type recording struct {
	mu    sync.Mutex
	again map[string]bool // for each of those runs, whether an attempt has ended since its workflow was started
	slots chan struct{}   // bounds the workflows to recordedAtOnce
}

// Record has the evidence of a run's attempts read soon. It does not block.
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
			r.slots <- struct{}{}
			s.db.Background.Try("record lineage", func(ctx context.Context) error { return s.runLineageWorkflow(ctx, runID) })
			<-r.slots
			s.db.Background.Sleep(recordPause)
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

// runLineageWorkflow starts a run's lineage workflow, if the run has unread evidence, and waits for its end.
func (s *Service) runLineageWorkflow(ctx context.Context, runID string) error {
	unread, err := s.db.Store.Read(ctx).AttemptsWithEvidence(runID, 1)
	if err != nil || len(unread) == 0 {
		return err
	}
	options := txn.WorkflowOptions(workflows.LineageID(runID))
	options.EnableEagerStart = true
	execution, err := s.engine.ExecuteWorkflow(ctx, options, workflows.RecordLineage, runID)
	if err != nil {
		return fmt.Errorf("start the lineage workflow of run %s: %w", runID, err)
	}
	if execution == nil { // there is no engine
		return nil
	}
	return execution.Get(ctx, nil)
}

// RecordLeftLineage makes up for any recording that a crash or a restore cut off.
func (s *Service) RecordLeftLineage(ctx context.Context) error {
	runIDs, err := s.db.Store.Read(ctx).RunsWithEvidence(s.db.AbandonedBefore(2 * time.Second))
	if err != nil {
		return err
	}
	for _, id := range runIDs {
		s.Record(id)
	}
	return nil
}

// Await waits until the attempts that had ended by some time have their lineage stored.
// It gives up, with no error, lineageWait after that time. With nil it does not wait.
func (s *Service) Await(ctx context.Context, ended *time.Time) error {
	if ended == nil {
		return nil
	}
	left := ended.Add(lineageWait).Sub(s.db.Now())
	if left <= 0 {
		return nil
	}
	allRecorded := func() (bool, error) {
		runIDs, err := s.db.Store.Read(ctx).RunsWithEvidence(models.At(*ended))
		return len(runIDs) == 0, err
	}
	return s.db.Notifier.Await(ctx, min(left, lineageWait), allRecorded, recordedKey)
}

// RecordEvidence reads some of the evidence that a run's attempts have left, and reports whether there is more.
func (s *Service) RecordEvidence(ctx context.Context, runID string) (more bool, err error) {
	const batch = 50
	attempts, err := s.db.Store.Read(ctx).AttemptsWithEvidence(runID, batch)
	if err != nil {
		return false, err
	}
	if err := s.ReadDeclarations(ctx); err != nil {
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

// recordAttempt stores an attempt's lineage. Lineage that can never be stored becomes a gap.
func (s *Service) recordAttempt(ctx context.Context, attempt *models.Attempt) error {
	r, err := s.runs.FindRun(s.db.Read(ctx), attempt.RunID)
	if err != nil {
		return err
	}
	err = s.traceAndStore(ctx, r, attempt)
	if models.Permanent(err) || api.Refused(err) {
		return s.storeAsGap(ctx, attempt, r.Row.Date, err)
	}
	return err
}

// traceAndStore reads SQL before the write begins, since a write holds up every task.
func (s *Service) traceAndStore(ctx context.Context, r runs.Run, attempt *models.Attempt) error {
	traced, err := s.readEvidence(r, attempt)
	if err != nil {
		return err
	}
	return s.runs.WriteRun(ctx, attempt.RunID, func(r runs.Run) error { return s.storeAttempt(r, traced) })
}

// storeAsGap drops an attempt's evidence, and notes why its lineage is unknown.
func (s *Service) storeAsGap(ctx context.Context, attempt *models.Attempt, date string, cause error) error {
	s.log.Error("the lineage of a task cannot be stored", "run", attempt.RunID, "task", attempt.Task, "error", cause)
	row := &models.TaskLineage{RunID: attempt.RunID, Task: attempt.Task, Item: attempt.Item, Date: date}
	if attempt.State == pipeline.Succeeded {
		row.Gaps = []string{"its lineage could not be stored: " + txn.FirstLine(cause)}
	}
	return s.runs.WriteRun(ctx, attempt.RunID, func(r runs.Run) error {
		if err := models.Put(r.Tx.Rows, row); err != nil {
			return err
		}
		if err := r.Tx.Rows.ClearEvidence(attempt); err != nil {
			return err
		}
		return s.announceRecorded(r)
	})
}
