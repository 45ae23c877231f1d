package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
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
		for i := range held {
			t, err := s.runs.FindTask(tx, runs.RefOf(&held[i]))
			if err != nil {
				return err
			}
			if err := t.LoseAttempt(&held[i], "it was running when the backup was made"); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("take up the restored database: %w", err)
	}
	return s.renewWorkflows(ctx, true)
}

// renewWorkflows ends the workflows of all live work, for the reconciler to start new ones. Attempts carry on.
// Unless the server is alone, another may have done so already, and the runs' new workflows are left be.
func (s *Service) renewWorkflows(ctx context.Context, alone bool) error {
	rows := s.db.Store.Read(ctx)
	runs, err := rows.LiveRuns(everyRow)
	if err != nil {
		return err
	}
	installation, err := rows.Installation()
	if err != nil || !alone && installation.WorkflowsVersion >= workflows.Version {
		return err
	}
	executions, err := s.otherWorkflows(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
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

// otherWorkflows names those that may be open for anything but a live run, with no execution.
func (s *Service) otherWorkflows(ctx context.Context) (map[string]string, error) {
	tx := s.db.Store.Read(ctx)
	pipelines, pipelinesErr := tx.PipelinesDue(0, math.MaxInt64, everyRow.Limit)
	backfills, backfillsErr := tx.LiveBackfills()
	repairs, repairsErr := tx.LiveRepairs("")
	pending, pendingErr := tx.Alerts(models.Alert{State: pipeline.Pending}, everyRow)
	retried, retriedErr := tx.Alerts(models.Alert{State: pipeline.Running}, everyRow)
	unrecorded, unrecordedErr := tx.RunsWithEvidence(math.MaxInt64)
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
	return ids, errors.Join(pipelinesErr, backfillsErr, repairsErr, pendingErr, retriedErr, unrecordedErr)
}

// restartLostWorkflows does at once what the reconciler would get round to.
func (s *Service) restartLostWorkflows(ctx context.Context) error {
	if err := s.db.Write(ctx, func(tx txn.Tx) error { return tx.Rows.ForgetOtherWorkflows() }); err != nil {
		return err
	}
	runs, err := s.db.Store.Read(ctx).LiveRuns(everyRow)
	if err != nil {
		return err
	}
	for i := range runs {
		if runs[i].Execution == "" {
			err = s.runs.StartWorkflow(ctx, runs[i].ID)
		} else {
			err = s.runs.RestartIfLost(ctx, &runs[i])
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.schedules.WakeBackfills(ctx), s.repairs.WakeRepairs(ctx))
}

// recordMissingRefs loads again the versions that were stored without a record of what they refer to.
func (s *Service) recordMissingRefs(ctx context.Context) error {
	defer s.projects.ForgetCached()
	for {
		versions, err := s.db.Store.Read(ctx).VersionsWithoutRefs(100)
		if len(versions) == 0 {
			return err
		}
		for i := range versions {
			if versions[i].Refs, err = s.refsOf(ctx, versions[i].ID); err != nil {
				return fmt.Errorf("read what version %d refers to: %w", versions[i].ID, err)
			}
		}
		err = s.db.Write(ctx, func(tx txn.Tx) error {
			for _, version := range versions {
				if err := tx.Rows.SetRefs(version.ID, version.Refs); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// refsOf takes a version that no longer loads to read ${prev}, which errs towards keeping its watermark.
func (s *Service) refsOf(ctx context.Context, versionID int64) (*pipeline.References, error) {
	tx := s.db.Read(ctx)
	def, err := s.projects.Definition(tx, versionID)
	if err != nil {
		return nil, err
	}
	row, err := tx.Rows.PipelineByID(def.Version.PipelineID)
	if err != nil {
		return nil, err
	}
	project, err := s.projects.FindProject(tx, row.Project)
	if err != nil {
		return nil, err
	}
	tree := os.DirFS(def.Version.Root)
	if def.Version.Root == "" {
		manifest, err := s.o.Blobs.Manifest(def.Version.Tree)
		if errors.Is(err, os.ErrNotExist) {
			return &pipeline.References{Prev: true}, nil
		}
		if err != nil {
			return nil, err
		}
		manifest[def.File] = files.Entry{Digest: def.Version.Source}
		tree = s.o.Blobs.Tree(manifest)
	}
	loaded, _, err := s.publish.Load(ctx, project.Name, tree, api.ApplyOptions{Profile: project.Profile, Entry: def.File})
	if err != nil {
		return nil, err
	}
	if len(loaded.Pipelines) == 0 || len(loaded.Pipelines[0].Tasks) != len(def.Tasks) {
		return &pipeline.References{Prev: true}, nil
	}
	return &loaded.Pipelines[0].Refs, nil
}
