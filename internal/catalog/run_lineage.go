package catalog

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
)

// AddToTasks adds to each task what it, or its items, read and wrote, and the warnings about that.
func (s *Service) AddToTasks(r runs.Run, tasks map[string]*api.Task) error {
	rows, err := r.Tx.Rows.TaskLineages(r.Row.ID)
	if err != nil || len(rows) == 0 {
		return err
	}
	for _, row := range rows {
		if task := tasks[row.Task]; task != nil {
			task.LineageUnknown = task.LineageUnknown || len(row.Gaps) > 0
			task.Warnings = append(task.Warnings, row.Warnings...)
		}
	}
	uses, err := r.Tx.Rows.RunUses(r.Row.ID)
	if err != nil {
		return err
	}
	for _, use := range uses {
		task := tasks[use.Task]
		if task == nil {
			continue
		}
		if use.Use.Access == lineage.Read {
			task.Reads = append(task.Reads, use.Use.Dataset)
		} else {
			task.Writes = append(task.Writes, use.Use.Dataset)
		}
	}
	for _, task := range tasks {
		task.Reads = lineage.Distinct(task.Reads)
		task.Writes = lineage.Distinct(task.Writes)
		task.Warnings = lineage.Distinct(task.Warnings)
	}
	return nil
}

// RunLineage lists what each attempt of a run read and wrote.
func (s *Service) RunLineage(ctx context.Context, runID string) ([]api.DatasetUse, error) {
	r, err := s.runs.FindRun(s.db.Read(ctx), runID)
	if err != nil {
		return nil, err
	}
	uses, err := r.Tx.Rows.RunUses(runID)
	if err != nil {
		return nil, err
	}
	for i, use := range uses {
		position, err := s.runs.PositionOf(r.Tx, models.TaskKey{RunID: runID, Task: use.Task, Item: use.Item})
		if err != nil {
			return nil, err
		}
		uses[i].Item = position
	}
	return derive.Each(uses, describeUse), nil
}
