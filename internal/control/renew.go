package control

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

var everyRow = models.Page{Limit: math.MaxInt32}

// recoverFromBackup fails as lost the attempts that were under way, and gives all live work new workflows.
func (s *Service) recoverFromBackup(ctx context.Context) error {
	err := s.write(ctx, func(d desk) error {
		held, err := d.tx.HeldAttempts("")
		if err != nil {
			return err
		}
		for i := range held {
			e, err := d.entryOf(refOf(&held[i]))
			if err != nil {
				return err
			}
			if err := e.lose(&held[i], "it was running when the backup was made"); err != nil {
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
	tx := s.o.Store.Read(ctx)
	runs, err := tx.LiveRuns(everyRow)
	if err != nil {
		return err
	}
	installation, err := tx.Installation()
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
		err := s.o.Temporal.TerminateWorkflow(ctx, id, execution, "a new workflow carries its work on")
		if err != nil && !isGone(err) {
			return fmt.Errorf("replace the workflow %s: %w", id, err)
		}
	}
	return s.changeInstallation(ctx, func(d desk, row *models.Installation) error {
		if alone || row.WorkflowsVersion < workflows.Version {
			if err := d.tx.ForgetRunWorkflows(); err != nil {
				return err
			}
		}
		row.WorkflowsVersion = workflows.Version
		return d.tx.ForgetOtherWorkflows()
	})
}

// otherWorkflows names those that may be open for anything but a live run, with no execution.
func (s *Service) otherWorkflows(ctx context.Context) (map[string]string, error) {
	tx := s.o.Store.Read(ctx)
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
	if err := s.write(ctx, func(d desk) error { return d.tx.ForgetOtherWorkflows() }); err != nil {
		return err
	}
	runs, err := s.o.Store.Read(ctx).LiveRuns(everyRow)
	if err != nil {
		return err
	}
	for i := range runs {
		if runs[i].Execution == "" {
			err = s.startWorkflow(ctx, runs[i].ID)
		} else {
			err = s.adopt(ctx, &runs[i])
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.wakeBackfills(ctx), s.wakeRepairs(ctx))
}

// recordMissingRefs loads again the versions that were stored without a record of what they refer to.
func (s *Service) recordMissingRefs(ctx context.Context) error {
	defer s.definitions.Purge()
	for {
		versions, err := s.o.Store.Read(ctx).VersionsWithoutRefs(100)
		if len(versions) == 0 {
			return err
		}
		for i := range versions {
			if versions[i].Refs, err = s.refsOf(ctx, versions[i].ID); err != nil {
				return fmt.Errorf("read what version %d refers to: %w", versions[i].ID, err)
			}
		}
		err = s.write(ctx, func(d desk) error {
			for _, version := range versions {
				if err := d.tx.SetRefs(version.ID, version.Refs); err != nil {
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
	d := s.read(ctx)
	def, err := d.definition(versionID)
	if err != nil {
		return nil, err
	}
	row, err := d.tx.PipelineByID(def.version.PipelineID)
	if err != nil {
		return nil, err
	}
	project, err := d.project(row.Project)
	if err != nil {
		return nil, err
	}
	tree := os.DirFS(def.version.Root)
	if def.version.Root == "" {
		manifest, err := s.o.Blobs.Manifest(def.version.Tree)
		if errors.Is(err, os.ErrNotExist) {
			return &pipeline.References{Prev: true}, nil
		}
		if err != nil {
			return nil, err
		}
		manifest[def.File] = files.Entry{Digest: def.version.Source}
		tree = s.o.Blobs.Tree(manifest)
	}
	loaded, _, err := s.load(ctx, project.Name, tree, api.ApplyOptions{Profile: project.Profile, Entry: def.File})
	if err != nil {
		return nil, err
	}
	if len(loaded.Pipelines) == 0 || len(loaded.Pipelines[0].Tasks) != len(def.Tasks) {
		return &pipeline.References{Prev: true}, nil
	}
	return &loaded.Pipelines[0].Refs, nil
}
