package control

import (
	"context"
	"errors"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Reconcile starts the chores that keep Temporal in step with the database.
// Each may run on several servers at once.
func (s *Service) Reconcile() {
	e := &s.errands
	e.every(time.Second, "look at deadlines", s.RingAlarms)
	e.every(2*time.Second, "start accepted work", s.startAccepted)
	e.every(2*time.Second, "send stored commands", s.resend)
	e.every(2*time.Second, "record lineage", s.recordLeftLineage)
	e.every(2*time.Second, "look at live runs", s.patrol())
	e.every(5*time.Second, "hand out pool slots", func(ctx context.Context) error { return s.write(ctx, desk.refillPools) })
	e.every(30*time.Second, "wake runs", s.wakeOwed)
	e.every(5*time.Minute, "look at waiting tasks", s.reviewAll)
	e.every(5*time.Minute, "wake backfills", s.wakeBackfills)
	e.every(time.Minute, "wake repairs", s.wakeRepairs)
	e.spawn(s.sweepFilesWhenDue)
	if s.o.OpenLineage != nil {
		e.spawn(s.exportLineage)
	}
	if s.o.Retention > 0 {
		e.every(PruneInterval(s.o.Retention), "prune old runs", s.prune)
	}
	if s.o.AuditRetention > 0 {
		e.every(PruneInterval(s.o.AuditRetention), "prune the audit trail", s.pruneAudits)
	}
}

// longAgo is the instant before which work is no longer in the hands of whoever accepted it.
func (s *Service) longAgo(patience time.Duration) models.Instant {
	return max(models.At(s.o.Now().Add(-patience)), models.At(s.started))
}

// startAccepted starts the workflows of the runs, schedules and alerts that should have one.
func (s *Service) startAccepted(ctx context.Context) error {
	const batch = 200
	tx, before := s.o.Store.Read(ctx), s.longAgo(20*time.Second)
	runs, runsErr := tx.RunsWithoutWorkflow(before, batch)
	pipelines, pipelinesErr := tx.PipelinesDue(0, models.At(s.o.Now().Add(-20*time.Second)), batch)
	alerts, alertsErr := tx.Alerts(models.Alert{State: pipeline.Pending}, models.Page{Limit: batch})
	err := errors.Join(runsErr, pipelinesErr, alertsErr)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = s.startWorkflow(ctx, runs[i].ID)
	}
	for i := 0; i < len(pipelines) && err == nil; i++ {
		err = s.wakeSchedule(ctx, &pipelines[i])
	}
	for i := 0; i < len(alerts) && err == nil; i++ {
		if alerts[i].Created < before {
			err = s.startDelivery(ctx, alerts[i].ID)
		}
	}
	return err
}

func (s *Service) wakeBackfills(ctx context.Context) error {
	backfills, err := s.o.Store.Read(ctx).LiveBackfills()
	for i := 0; i < len(backfills) && err == nil; i++ {
		err = s.wakeBackfill(ctx, backfills[i].ID)
	}
	return err
}

// patrol returns a chore that goes round the live runs, a few at a time, to
// find those whose workflow was ended from outside.
func (s *Service) patrol() func(context.Context) error {
	page := models.Page{Limit: 20}
	return func(ctx context.Context) error {
		runs, err := s.o.Store.Read(ctx).LiveRuns(page)
		if page.Before = 0; len(runs) == page.Limit {
			page.Before = runs[len(runs)-1].Seq
		}
		for i := 0; i < len(runs) && err == nil; i++ {
			if runs[i].Execution != "" {
				err = s.adopt(ctx, &runs[i])
			}
		}
		return err
	}
}

// adopt gives a run whose workflow is gone a new one. If the old one was
// terminated, the new one cancels the run, and so ends its processes and leases.
func (s *Service) adopt(ctx context.Context, run *models.Run) error {
	description, err := s.o.Temporal.DescribeWorkflowExecution(ctx, workflows.RunID(run.ID), "")
	status := description.GetWorkflowExecutionInfo().GetStatus()
	if err != nil && !isGone(err) || status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return err
	}
	return s.writeRun(ctx, run.ID, func(l ledger) error {
		if l.run.Ended > 0 || l.run.Execution != run.Execution {
			return nil
		}
		l.run.Execution = ""
		l.startAfterwards(run.ID)
		if status == enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
			l.run.State = pipeline.Cancelling
			terminated := api.Command{Action: api.Cancel, Actor: "temporal", Key: randomID(), Steering: api.Steering{Comment: "its workflow was terminated"}}
			if err := l.note(terminated); err != nil {
				return err
			}
		}
		return l.save()
	})
}
