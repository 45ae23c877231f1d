package catalog

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// MissingDependencies finds, in a project or a pipeline or everywhere, the readers that nothing orders after their writers.
func (s *Service) MissingDependencies(ctx context.Context, project, name string) (api.Dependencies, error) {
	if err := s.ReadDeclarations(ctx); err != nil {
		return api.Dependencies{}, err
	}
	tx := s.db.Read(ctx)
	if err := s.checkViewable(ctx, tx, project, name); err != nil {
		return api.Dependencies{}, err
	}
	chosen := func(job lineage.Job) bool {
		return maySee(ctx, job) && (project == "" || project == job.Project) && (name == "" || name == job.Pipeline)
	}
	stored := s.NewRecord(tx)
	lookup := stored.JobLookup
	names := lookup.LoadPipelines()
	uses, err := s.taskUses(stored)
	if err != nil {
		return api.Dependencies{}, err
	}
	order, err := s.declaredOrder(lookup, names, uses)
	if err != nil {
		return api.Dependencies{}, err
	}
	graph := tx.Rows.Lineage(models.Production)
	result := api.Dependencies{Missing: lineage.FindMissing(uses, order, lookup.Pipeline, chosen)}
	withGaps, err := graph.JobsWithGaps()
	if err != nil {
		return api.Dependencies{}, fmt.Errorf("list the jobs with gaps: %w", err)
	}
	for _, row := range withGaps {
		if chosen(row.Job()) && !row.Job().Outside() {
			result.Unknown = append(result.Unknown, row.Gap())
		}
	}
	return result, lookup.Err()
}

// checkViewable refuses a project or a pipeline that does not exist, or that the caller may not view. Either name may be empty.
func (s *Service) checkViewable(ctx context.Context, tx txn.Tx, project, name string) error {
	if project != "" {
		if err := auth.Authorize(ctx, project, api.Viewer); err != nil {
			return err
		}
	}
	var err error
	if name != "" {
		_, err = s.projects.FindPipeline(tx, project, name)
	} else if project != "" {
		_, err = s.projects.FindProject(tx, project)
	}
	return err
}

// declaredOrder is the order that the published pipelines give their tasks: by needs, waits, calls and on_update.
func (s *Service) declaredOrder(lookup *JobLookup, names []lineage.Job, uses []lineage.TaskUse) (*lineage.Order, error) {
	suppliers := map[lineage.Dataset][]lineage.Job{}
	for _, use := range uses {
		if use.Writes || use.Guards {
			suppliers[use.Dataset] = append(suppliers[use.Dataset], use.Task)
		}
	}
	order := lineage.NewOrder(names, lookup.Pipeline)
	for _, name := range names {
		for _, wanted := range lookup.Pipeline(name).OnUpdate {
			datasets, err := s.awaitedDatasets(lookup.tx, lookup.PipelineRow(name), wanted)
			if err != nil {
				return nil, err
			}
			for _, dataset := range datasets {
				for _, task := range suppliers[dataset] {
					if task.Whole() != name {
						order.Add(task, name)
					}
				}
			}
		}
	}
	return order, nil
}
