package control

import (
	"context"
	"time"

	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Reconcile starts the chores that keep Temporal in step with the database.
// Each may run on several servers at once.
func (s *Service) Reconcile() {
	background := &s.DB.Background
	background.Every(time.Second, "look at deadlines", s.Runs.FireAlarms)
	background.Every(2*time.Second, "start accepted runs", s.Runs.StartAccepted)
	background.Every(2*time.Second, "wake overdue schedules", s.Schedules.WakeOverdue)
	background.Every(2*time.Second, "start unsent alerts", s.Notify.StartUnsent)
	background.Every(2*time.Second, "send stored commands", s.Runs.ResendCommands)
	background.Every(2*time.Second, "record lineage", s.Catalog.RecordLeftLineage)
	background.Every(2*time.Second, "judge what is stale", s.Catalog.Settle)
	background.Every(5*time.Second, "read what published tasks use", s.Catalog.ReadDeclarations)
	background.Every(2*time.Second, "look at live runs", s.Runs.LostWorkflowCheck())
	background.Every(5*time.Second, "hand out pool slots", func(ctx context.Context) error {
		return s.DB.Write(ctx, func(tx txn.Tx) error { return s.Runs.RefillPools(tx) })
	})
	background.Every(runs.SilentWorkerInterval, "look for silent workers", s.Runs.SilentWorkerCheck())
	background.Every(30*time.Second, "wake runs", s.Runs.RepeatWakes)
	background.Every(5*time.Minute, "look at waiting tasks", s.Runs.ReviewAll)
	background.Every(5*time.Minute, "wake backfills", s.Schedules.WakeBackfills)
	background.Every(time.Minute, "alert on what is left stale", s.Catalog.AlertLeftStale)
	background.Every(time.Minute, "wake repairs", s.Repairs.WakeRepairs)
	background.Go(s.Publish.SweepFilesWhenDue)
	if s.o.OpenLineage != nil {
		background.Go(s.Catalog.ExportLineage)
	}
	if s.o.Retention > 0 {
		background.Every(runs.PruneInterval(s.o.Retention), "prune old runs", s.Runs.Prune)
	}
	if s.o.AuditRetention > 0 {
		background.Every(runs.PruneInterval(s.o.AuditRetention), "prune the audit trail", s.Auth.PruneAudits)
	}
}
