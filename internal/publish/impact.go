package publish

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// impactCheck compares a project's published tasks with those of a release.
type impactCheck struct {
	s       *Service
	tx      txn.Tx
	project string
	// revisions are the tasks that differ, and unknown those of them whose new lineage is not wholly known.
	revisions []lineage.Revision
	unknown   []lineage.Gap
}

// findBreaks finds what a release would break in any project. Under Strict, it refuses a release that breaks anything.
func (s *Service) findBreaks(ctx context.Context, r release, tree fs.FS) (api.Breaks, error) {
	tx := s.db.Read(ctx)
	graph := tx.Rows.Lineage(models.Production)
	anyDataset, err := graph.Datasets("", lineage.Dataset{}, 1)
	if err != nil || len(anyDataset) == 0 {
		return api.Breaks{}, err
	}
	check := &impactCheck{s: s, tx: tx, project: r.loaded.Name}
	if err := check.compareRelease(r, tree); err != nil {
		return api.Breaks{}, err
	}
	breaks, err := catalog.Impact(tx, check.revisions)
	if err != nil {
		return api.Breaks{}, err
	}
	var touched []lineage.Dataset
	for _, revision := range check.revisions {
		touched = append(touched, revision.Before.Targets()...)
	}
	for _, broken := range breaks {
		catalog.RedactEdges(ctx, broken.Edges)
		for _, edge := range broken.Edges {
			touched = append(touched, edge.To.Dataset)
		}
	}
	if r.options.Strict && len(breaks) > 0 {
		lines := strings.Join(derive.Each(breaks, lineage.Break.String), "\n")
		return api.Breaks{}, api.Conflict("nothing was published, since the change would break what lies downstream:\n%s", lines)
	}
	gaps, err := catalog.GapsAlong(graph, lineage.Downstream, nil, touched)
	if err != nil {
		return api.Breaks{}, err
	}
	catalog.RedactGaps(ctx, gaps)
	return api.Breaks{Breaks: breaks, Unknown: append(check.unknown, gaps...)}, nil
}

// compareRelease compares each pipeline that a release adds, changes or prunes.
func (c *impactCheck) compareRelease(r release, tree fs.FS) error {
	replaced, err := c.replacedPipelines(r)
	if err != nil {
		return err
	}
	settings, err := c.s.projects.WithGranted(c.tx, c.project, r.loaded.Settings)
	if err != nil {
		return err
	}
	for _, def := range r.loaded.Pipelines {
		if err := c.compare(replaced[def.Name], catalog.StaticPipeline{Def: def, Settings: settings, Files: tree}); err != nil {
			return err
		}
		delete(replaced, def.Name)
	}
	for _, pruned := range derive.Keys(replaced) {
		if err := c.compare(replaced[pruned], catalog.StaticPipeline{}); err != nil {
			return err
		}
	}
	return nil
}

// replacedPipelines gives, by name, the published pipelines that a release changes or prunes.
func (c *impactCheck) replacedPipelines(r release) (map[string]catalog.StaticPipeline, error) {
	rows, err := c.tx.Rows.Pipelines(models.PipelineFilter{Project: c.project})
	if err != nil {
		return nil, err
	}
	replaced := map[string]catalog.StaticPipeline{}
	for _, row := range rows {
		if row.Version == 0 || !r.replaces(row.Name) {
			continue
		}
		def, err := c.s.projects.Definition(c.tx, row.VersionID)
		if err != nil {
			return nil, err
		}
		replaced[row.Name], err = c.s.catalog.StaticPipelineOf(c.tx, c.project, def)
		if err != nil {
			return nil, err
		}
	}
	return replaced, nil
}

// compare notes the tasks that differ between two versions of a pipeline. Either version may have no Def.
func (c *impactCheck) compare(old, next catalog.StaticPipeline) error {
	var jobs []lineage.Job
	for _, def := range []*pipeline.Pipeline{old.Def, next.Def} {
		if def == nil {
			continue
		}
		for _, task := range def.Tasks {
			jobs = append(jobs, lineage.Job{Project: c.project, Pipeline: def.Name, Task: task.Name})
		}
	}
	for _, job := range lineage.Distinct(jobs) {
		if err := c.compareTask(job, old, next); err != nil {
			return err
		}
	}
	return nil
}

func (c *impactCheck) compareTask(job lineage.Job, old, next catalog.StaticPipeline) error {
	before, err := c.evidence(old, job.Task)
	if err != nil {
		return err
	}
	after, err := c.evidence(next, job.Task)
	if err != nil {
		return err
	}
	if reflect.DeepEqual(before, after) {
		return nil
	}
	var revision lineage.Revision
	revision.Before, err = catalog.Trace(c.tx, models.Production, job, cmp.Or(before, &lineage.Evidence{}))
	if err != nil {
		return err
	}
	revision.After, err = catalog.Trace(c.tx, models.Production, job, cmp.Or(after, &lineage.Evidence{}))
	if err != nil {
		return err
	}
	if after == nil { // all that the task was seen to write goes with it
		edges, err := c.tx.Rows.Lineage(models.Production).JobEdges(job)
		if err != nil {
			return fmt.Errorf("read the edges of %s: %w", job, err)
		}
		revision.Before.Edges = append(revision.Before.Edges, edges...)
	} else if task := next.Def.Task(job.Task); !c.s.o.TaskTypes.HasStaticLineage(task) && len(revision.Before.Edges) > 0 {
		revision.After.Gaps = []string{fmt.Sprintf("what a %s task writes is known only once it has run", task.Kind)}
	}
	c.revisions = append(c.revisions, revision)
	if len(revision.After.Gaps) > 0 {
		c.unknown = append(c.unknown, lineage.Gap{Job: job, Kind: lineage.GapInJob, Reasons: revision.After.Gaps})
	}
	return nil
}

// evidence is nil for a task that the pipeline lacks or has disabled. Both sides of a comparison get the same date.
func (c *impactCheck) evidence(static catalog.StaticPipeline, name string) (*lineage.Evidence, error) {
	if static.Def == nil {
		return nil, nil
	}
	task := static.Def.Task(name)
	if task == nil || task.Disabled {
		return nil, nil
	}
	in := pipeline.Inputs{
		Project:  c.project,
		Pipeline: static.Def.Name,
		Task:     name,
		Date:     calendar.DateOf(c.tx.Now),
		Time:     c.tx.Now,
		Params:   derive.Overlay(static.Def.Params, task.Params),
	}
	return c.s.catalog.StaticEvidence(c.tx, static, task, in)
}
