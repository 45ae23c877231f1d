package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

var everyRow = models.Page{Limit: math.MaxInt32}

// recoverFromBackup fails as lost the attempts that were under way, and gives all live work new workflows.
func (s *Service) recoverFromBackup(ctx context.Context) error {
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		held, err := tx.Rows.HeldAttempts("")
		if err != nil {
			return err
		}
		return s.runs.LoseAttempts(tx, held, "it was running when the backup was made")
	})
	if err != nil {
		return fmt.Errorf("take up the restored database: %w", err)
	}
	return s.renewWorkflows(ctx, true)
}

// renewWorkflows ends the workflows of all live work, for the reconciler to start new ones. Attempts carry on.
// Unless the server is alone, another server may have done so already. So it then ends only the
// executions that the runs had when it looked, and spares those that have replaced them.
func (s *Service) renewWorkflows(ctx context.Context, alone bool) error {
	rows := s.db.Store.Read(ctx)
	// The runs are read before the version, so that none of them can have a new workflow yet.
	live, err := rows.LiveRuns(everyRow)
	if err != nil {
		return fmt.Errorf("list the live runs: %w", err)
	}
	installation, err := rows.Installation()
	if err != nil {
		return fmt.Errorf("read the version of the workflows: %w", err)
	}
	if !alone && installation.WorkflowsVersion >= workflows.Version {
		return nil
	}
	executions, err := s.otherWorkflows(ctx)
	if err != nil {
		return fmt.Errorf("list the workflows to replace: %w", err)
	}
	for _, run := range live {
		if alone {
			executions[workflows.RunID(run.ID)] = ""
		} else if run.Execution != "" {
			executions[workflows.RunID(run.ID)] = run.Execution
		}
	}
	for id, execution := range executions {
		err := s.engine.TerminateWorkflow(ctx, id, execution, "a new workflow carries its work on")
		if err != nil && !txn.IsGone(err) {
			return fmt.Errorf("replace the workflow %s: %w", id, err)
		}
	}
	return s.changeInstallation(ctx, func(tx txn.Tx, row *models.Installation) error {
		if alone || row.WorkflowsVersion < workflows.Version {
			if err := tx.Rows.ForgetRunWorkflows(); err != nil {
				return err
			}
		}
		row.WorkflowsVersion = workflows.Version
		return tx.Rows.ForgetOtherWorkflows()
	})
}

// otherWorkflows gives the workflows that may be open for anything but a live run.
// It maps the id of each to an execution, where "" stands for whichever is open.
func (s *Service) otherWorkflows(ctx context.Context) (map[string]string, error) {
	tx := s.db.Store.Read(ctx)
	pipelines, pipelinesErr := tx.PipelinesDue(0, math.MaxInt64, everyRow.Limit)
	backfills, backfillsErr := tx.LiveBackfills()
	repairs, repairsErr := tx.LiveRepairs("")
	pending, pendingErr := tx.Alerts(models.Alert{State: pipeline.Pending}, everyRow)
	retried, retriedErr := tx.Alerts(models.Alert{State: pipeline.Running}, everyRow)
	unrecorded, unrecordedErr := tx.RunsWithEvidence(math.MaxInt64)
	if err := errors.Join(pipelinesErr, backfillsErr, repairsErr, pendingErr, retriedErr, unrecordedErr); err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for _, p := range pipelines {
		ids[workflows.ScheduleID(p.Project, p.Name)] = ""
	}
	for _, b := range backfills {
		ids[workflows.BackfillID(b.ID)] = ""
	}
	for _, id := range repairs {
		ids[workflows.RepairID(id)] = ""
	}
	for _, a := range append(pending, retried...) {
		ids[workflows.AlertID(a.ID)] = ""
	}
	for _, id := range unrecorded {
		ids[workflows.LineageID(id)] = ""
		if run, err := tx.Run(id); err == nil && run.Ended > 0 {
			ids[workflows.RunID(id)] = run.Execution
		}
	}
	return ids, nil
}

// restartLostWorkflows gives all live work a workflow now, without waiting for the reconciler to notice the loss.
func (s *Service) restartLostWorkflows(ctx context.Context) error {
	if err := s.db.Write(ctx, func(tx txn.Tx) error { return tx.Rows.ForgetOtherWorkflows() }); err != nil {
		return err
	}
	live, err := s.db.Store.Read(ctx).LiveRuns(everyRow)
	if err != nil {
		return fmt.Errorf("list the live runs: %w", err)
	}
	for i := range live {
		if live[i].Execution == "" {
			err = s.runs.StartWorkflow(ctx, live[i].ID)
		} else {
			err = s.runs.RestartIfLost(ctx, &live[i])
		}
		if err != nil {
			return fmt.Errorf("give run %s a workflow: %w", live[i].ID, err)
		}
	}
	return errors.Join(s.schedules.WakeBackfills(ctx), s.repairs.WakeRepairs(ctx))
}
