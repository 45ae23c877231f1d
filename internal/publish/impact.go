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
	s         *Service
	tx        txn.Tx
	project   string
	revisions []lineage.Revision
	unknown   []lineage.Gap
	err       error
}

// warnOfBreaks finds what a release would break in any project, and under Strict refuses it for that.
func (s *Service) warnOfBreaks(ctx context.Context, r release, tree fs.FS) (found api.Breaks, err error) {
	v := &impactCheck{s: s, tx: s.db.Read(ctx), project: r.loaded.Name}
	atlas := v.tx.Rows.Lineage(models.Production)
	if some, err := atlas.Datasets("", lineage.Dataset{}, 1); len(some) == 0 {
		return found, err
	}
	v.compareRelease(r, tree)
	found.Breaks, err = lineage.Impact(v.revisions, atlas.Edges, s.catalog.KnownColumns(v.tx, false, &v.err))
	if cmp.Or(err, v.err) != nil {
		return found, cmp.Or(err, v.err)
	}
	var lines []string
	var touched []lineage.Dataset
	for _, revision := range v.revisions {
		touched = append(touched, revision.Before.Targets()...)
	}
	for _, b := range found.Breaks {
		catalog.ScreenEdges(ctx, b.Edges)
		lines = append(lines, b.String())
		touched = append(touched, derive.Each(b.Edges, func(e lineage.Edge) lineage.Dataset { return e.To.Dataset })...)
	}
	gaps, err := catalog.GapsAlong(atlas, lineage.Downstream, nil, touched)
	catalog.ScreenGaps(ctx, gaps)
	found.Unknown = append(v.unknown, gaps...)
	if err == nil && r.Strict && len(lines) > 0 {
		err = api.Conflict("nothing was published, since the change would break what lies downstream:\n%s", strings.Join(lines, "\n"))
	}
	return found, err
}

func (v *impactCheck) compareRelease(r release, tree fs.FS) {
	rows, err := v.tx.Rows.Pipelines(models.PipelineFilter{Project: v.project})
	v.err = cmp.Or(v.err, err)
	published := map[string]catalog.StaticPipeline{}
	for _, row := range rows {
		if row.Version > 0 && (r.Prune || r.loaded.Pipeline(row.Name) != nil) {
			if published[row.Name], err = v.s.catalog.StaticPipelineOf(v.tx, &row); err != nil {
				v.err = err
				return
			}
		}
	}
	settings, err := v.s.projects.WithGranted(v.tx, v.project, r.loaded.Settings)
	v.err = cmp.Or(v.err, err)
	for _, p := range r.loaded.Pipelines {
		v.compare(published[p.Name], catalog.StaticPipeline{Pipeline: p, Settings: settings, Files: tree})
		delete(published, p.Name)
	}
	for _, name := range derive.Keys(published) {
		v.compare(published[name], catalog.StaticPipeline{})
	}
}

// evidence is nil for a task that the pipeline lacks. Both sides of a comparison get the same date.
func (v *impactCheck) evidence(f catalog.StaticPipeline, task string) *lineage.Evidence {
	if f.Pipeline == nil || f.Task(task) == nil || f.Task(task).Disabled {
		return nil
	}
	t := f.Task(task)
	in := pipeline.Inputs{
		Project:  v.project,
		Pipeline: f.Name,
		Task:     task,
		Date:     calendar.DateOf(v.tx.Now),
		Time:     v.tx.Now,
		Params:   derive.Overlay(f.Params, t.Params),
	}
	return v.s.catalog.StaticEvidence(v.tx, f, t, in, &v.err)
}

// compare notes the tasks that differ. Either pipeline may be absent.
func (v *impactCheck) compare(old, fresh catalog.StaticPipeline) {
	whole := lineage.Job{Project: v.project, Pipeline: cmp.Or(old.Pipeline, fresh.Pipeline).Name}
	var names []string
	for _, p := range []*pipeline.Pipeline{old.Pipeline, fresh.Pipeline} {
		for i := 0; p != nil && i < len(p.Tasks); i++ {
			names = append(names, p.Tasks[i].Name)
		}
	}
	for _, name := range lineage.Distinct(names) {
		job, before, after := whole.Sibling(name), v.evidence(old, name), v.evidence(fresh, name)
		if reflect.DeepEqual(before, after) {
			continue
		}
		trace := func(e *lineage.Evidence) lineage.Record {
			return lineage.Trace(job, cmp.Or(e, &lineage.Evidence{}), v.s.catalog.KnownColumns(v.tx, false, &v.err))
		}
		revision := lineage.Revision{Before: trace(before), After: trace(after)}
		if after == nil { // all that it was seen to write goes with it
			edges, err := v.tx.Rows.Lineage(models.Production).JobEdges(job)
			v.err, revision.Before.Edges = cmp.Or(v.err, err), append(revision.Before.Edges, edges...)
		} else if !v.s.o.TaskTypes.HasStaticLineage(fresh.Task(name)) && len(revision.Before.Edges) > 0 {
			revision.After.Gaps = []string{fmt.Sprintf("what a %s task writes is known only once it has run", fresh.Task(name).Kind)}
		}
		v.revisions = append(v.revisions, revision)
		if len(revision.After.Gaps) > 0 {
			v.unknown = append(v.unknown, lineage.Gap{Job: job, Reasons: revision.After.Gaps})
		}
	}
}
