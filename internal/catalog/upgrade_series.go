package catalog

import (
	"context"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// recordPastSeries gives the called runs of format 1 their series, so that each call finds its own watermark.
func (s *Service) recordPastSeries(ctx context.Context) error {
	for after, more := int64(0), true; more; {
		err := s.db.Write(ctx, func(tx txn.Tx) error {
			children, err := tx.Rows.CalledRunsWithoutCallers(after, 200)
			if err != nil {
				return err
			}
			lookup := s.NewJobLookup(tx, "", "")
			for i := range children {
				child := &children[i]
				after = child.Seq
				call, found, err := s.callOf(lookup, child)
				if err != nil {
					return err
				}
				if !found {
					continue
				}
				call.Adopt(child)
				if err := tx.Rows.SetSeries(child); err != nil {
					return err
				}
			}
			more = len(children) > 0
			return lookup.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// callOf finds the task that called a run or, if retention has taken that, a published one that would call it in the same way.
func (s *Service) callOf(lookup *JobLookup, child *models.Run) (call runs.Task, found bool, err error) {
	tx := lookup.tx
	attempt, err := tx.Rows.AttemptThatCalled(child)
	if err != nil {
		return call, false, err
	}
	if attempt != nil {
		call, err = s.runs.FindTask(tx, api.Ref{Run: attempt.RunID, Task: attempt.Task, Item: attempt.Item})
		return call, err == nil, err
	}
	called := lineage.Job{Project: child.Project, Pipeline: child.Pipeline}
	for _, name := range lookup.LoadPipelines() {
		def := lookup.version(lookup.PipelineRow(name).VersionID)
		for _, link := range def.Links() {
			task := def.Task(link.Task)
			if link.Call && lineage.Target(name, link) == called &&
				slices.Equal(derive.Keys(task.Call.Params), derive.Keys(child.Launch.Params)) {
				parent := &models.Run{ID: child.ParentID, Project: name.Project, Pipeline: name.Pipeline}
				return s.runs.NewRun(tx, parent, def).PendingTask(task), true, nil
			}
		}
	}
	return call, false, nil
}
