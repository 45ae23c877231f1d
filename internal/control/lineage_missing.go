package control

import (
	"cmp"
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// MissingDependencies finds, in a project or a pipeline or everywhere, the readers that nothing orders after their writers.
func (s *Service) MissingDependencies(ctx context.Context, project, name string) (found api.Dependencies, err error) {
	d := s.read(ctx)
	if err := Authorize(ctx, project, api.Viewer); err != nil && project != "" {
		return found, err
	}
	if name != "" {
		_, err = d.pipeline(project, name)
	} else if project != "" {
		_, err = d.project(project)
	}
	if err != nil {
		return found, err
	}
	chosen := func(job lineage.Job) bool {
		return maySee(ctx, job) && cmp.Or(project, job.Project) == job.Project && cmp.Or(name, job.Pipeline) == job.Pipeline
	}
	survey, atlas := d.survey("", ""), d.tx.Atlas(false)
	names := survey.everyPipeline()
	order := lineage.NewOrder(names, survey.pipelines)
	for _, whole := range names {
		for _, wanted := range survey.pipelines(whole).OnUpdate {
			datasets, err := d.matching(survey.row(whole), wanted)
			survey.note(err)
			for _, e := range survey.producers(atlas.Edges, datasets...) {
				order.Add(e.Job, whole)
			}
		}
	}
	edges, err := atlas.TableEdges()
	survey.note(err)
	found.Missing = lineage.FindMissing(edges, order, survey.pipelines, chosen)
	gaps, err := atlas.JobsWithGaps()
	for _, row := range gaps {
		if chosen(row.Job()) && !row.Job().Outside() {
			found.Unknown = append(found.Unknown, lineage.Gap{Job: row.Job(), Reasons: row.Gaps})
		}
	}
	return found, cmp.Or(err, survey.err)
}
