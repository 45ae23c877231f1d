package catalog

import (
	"cmp"
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// MissingDependencies finds, in a project or a pipeline or everywhere, the readers that nothing orders after their writers.
func (s *Service) MissingDependencies(ctx context.Context, project, name string) (found api.Dependencies, err error) {
	tx := s.db.Read(ctx)
	if err := auth.Authorize(ctx, project, api.Viewer); err != nil && project != "" {
		return found, err
	}
	if name != "" {
		_, err = s.projects.FindPipeline(tx, project, name)
	} else if project != "" {
		_, err = s.projects.FindProject(tx, project)
	}
	if err != nil {
		return found, err
	}
	chosen := func(job lineage.Job) bool {
		return maySee(ctx, job) && cmp.Or(project, job.Project) == job.Project && cmp.Or(name, job.Pipeline) == job.Pipeline
	}
	survey, atlas := s.NewSurvey(tx, "", ""), tx.Rows.Lineage(models.Production)
	names := survey.EveryPipeline()
	order := lineage.NewOrder(names, survey.Pipelines)
	for _, whole := range names {
		for _, wanted := range survey.Pipelines(whole).OnUpdate {
			datasets, err := s.Matching(tx, survey.Row(whole), wanted)
			survey.Check(err)
			for _, e := range survey.Producers(atlas.Edges, datasets...) {
				order.Add(e.Job, whole)
			}
		}
	}
	edges, err := atlas.TableEdges()
	survey.Check(err)
	found.Missing = lineage.FindMissing(edges, order, survey.Pipelines, chosen)
	gaps, err := atlas.JobsWithGaps()
	for _, row := range gaps {
		if chosen(row.Job()) && !row.Job().Outside() {
			found.Unknown = append(found.Unknown, lineage.Gap{Job: row.Job(), Reasons: row.Gaps})
		}
	}
	return found, cmp.Or(err, survey.Err)
}
