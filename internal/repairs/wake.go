package repairs

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/workflows"
)

// repairKey is notified whenever a repair has been advanced.
func repairKey(id string) string { return "repair/" + id }

// wake has a repair's workflow call AdvanceRepair.
func (s *Service) wake(ctx context.Context, id string) error {
	return txn.WakeLoop(ctx, s.engine, workflows.RepairID(id), workflows.RunRepair, id)
}

func (s *Service) wakeAfterCommit(tx txn.Tx, id string) {
	tx.AfterCommit("wake a repair", func(ctx context.Context) error { return s.wake(ctx, id) })
}

// WakeRepairs wakes every repair that has not ended, in case a crash cut off a wake.
func (s *Service) WakeRepairs(ctx context.Context) error {
	ids, err := s.db.Store.Read(ctx).LiveRepairs("")
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := s.wake(ctx, id); err != nil {
			return fmt.Errorf("wake repair %s: %w", id, err)
		}
	}
	return nil
}

// RunEnded wakes the repairs that have a step in a run, or in one that called it.
func (s *Service) RunEnded(r runs.Run) error {
	if r.Row.Ended == 0 {
		return nil
	}
	for _, link := range append([]builds.Caller{{Run: r.Row.ID}}, r.Row.Callers...) {
		ids, err := r.Tx.Rows.LiveRepairs(link.Run)
		if err != nil {
			return err
		}
		for _, id := range ids {
			s.wakeAfterCommit(r.Tx, id)
		}
	}
	return nil
}
