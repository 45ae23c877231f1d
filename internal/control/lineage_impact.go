package control

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// foresight is a pipeline with all that it takes to read its tasks before they run.
type foresight struct {
	*pipeline.Pipeline
	settings pipeline.Settings
	files    fs.FS
	root     string // of a pipeline that runs in place
}

// sourceOf answers references from some settings, outside any run.
func (d desk) sourceOf(project string, settings pipeline.Settings) pipeline.Source {
	return activities.Source(func(subject api.Subject, name string) (found api.Found, err error) {
		ok := true
		switch subject {
		case api.SubjectSecret:
			// One that is not stored yet is most likely a password, which no dataset's name holds.
			if found.Secret, err = d.secret(project, name); api.Refused(err) {
				found.Secret, err = "unset", nil
			}
		case api.SubjectTask: // its outputs get stand-ins, as in a dry run
			found.Task = &pipeline.Result{State: pipeline.Succeeded}
		case api.SubjectConnection:
			found.Connection, ok = settings.Connections[name]
		case api.SubjectCalendar:
			found.Calendar, ok = settings.Calendars[name]
		}
		if !ok {
			err = api.NotFound("there is no %s %q", subject, name)
		}
		return found, err
	})
}

// locate gives a connection's address. A relative SQLite path is on a worker, so it is looked for among those that runs have used.
func (d desk) locate(f foresight, in pipeline.Inputs, name pipeline.ConnectionName, failure *error) (*url.URL, error) {
	address, err := pipeline.NewScope(in, d.sourceOf(in.Project, f.settings), func(string) {}).Connection(name)
	if err != nil || !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, err
	}
	file := pipeline.DatabaseOf(address)
	if filepath.IsAbs(file) {
		return &url.URL{Scheme: "sqlite", Path: file}, nil
	} else if f.root != "" {
		return &url.URL{Scheme: "sqlite", Path: path.Join(filepath.ToSlash(f.root), file)}, nil
	}
	file = path.Join("/projects", in.Project, file)
	namespaces, err := d.tx.Atlas(false).SQLiteNamespaces()
	*failure = cmp.Or(*failure, err)
	if i := slices.IndexFunc(namespaces, func(namespace string) bool { return strings.HasSuffix(namespace, file) }); i >= 0 {
		file = strings.TrimPrefix(namespaces[i], "sqlite:")
	}
	return &url.URL{Scheme: "sqlite", Path: file}, nil
}

func (d desk) evidenceOf(f foresight, t *pipeline.Task, in pipeline.Inputs, failure *error) *lineage.Evidence {
	spec := api.Spec{Task: t, Inputs: in, Folder: path.Dir(f.File), Environment: f.settings.Environments[cmp.Or(t.Environment, f.Environment)]}
	return activities.Foresee(spec, d.sourceOf(in.Project, f.settings), f.files, func(name pipeline.ConnectionName) (*url.URL, error) {
		return d.locate(f, in, name, failure)
	})
}

// foresee tells from a task's definition what it would read and write. A fault is left in failure.
func (d desk) foresee(f foresight, t *pipeline.Task, in pipeline.Inputs, failure *error) lineage.Record {
	job := lineage.Job{Project: in.Project, Pipeline: f.Name, Task: t.Name}
	return lineage.Trace(job, d.evidenceOf(f, t, in, failure), d.memory(false, failure))
}

// review compares a project's published tasks with those of a release.
type review struct {
	desk
	project   string
	revisions []lineage.Revision
	unknown   []lineage.Gap
	err       error
}

// warnOfBreaks finds what a release would break in any project, and under Strict refuses it for that.
func (s *Service) warnOfBreaks(ctx context.Context, r release, tree fs.FS) (found api.Breaks, err error) {
	v := &review{desk: s.read(ctx), project: r.loaded.Name}
	atlas := v.tx.Atlas(false)
	if some, err := atlas.Datasets("", lineage.Dataset{}, 1); len(some) == 0 {
		return found, err
	}
	v.compareRelease(r, tree)
	if found.Breaks, err = lineage.Impact(v.revisions, atlas.Edges, v.memory(false, &v.err)); cmp.Or(err, v.err) != nil {
		return found, cmp.Or(err, v.err)
	}
	var lines []string
	var touched []lineage.Dataset
	for _, revision := range v.revisions {
		touched = append(touched, revision.Before.Targets()...)
	}
	for _, b := range found.Breaks {
		screenEdges(ctx, b.Edges)
		lines = append(lines, b.String())
		touched = append(touched, mapSlice(b.Edges, func(e *lineage.Edge) lineage.Dataset { return e.To.Dataset })...)
	}
	gaps, err := gapsAlong(atlas, lineage.Downstream, nil, touched)
	screenGaps(ctx, gaps)
	if found.Unknown = append(v.unknown, gaps...); err == nil && r.Strict && len(lines) > 0 {
		err = api.Conflict("nothing was published, since the change would break what lies downstream:\n%s", strings.Join(lines, "\n"))
	}
	return found, err
}

func (v *review) compareRelease(r release, tree fs.FS) {
	rows, err := v.tx.Pipelines(models.PipelineFilter{Project: v.project})
	v.err = cmp.Or(v.err, err)
	published := map[string]foresight{}
	for _, row := range rows {
		if row.Version > 0 && (r.Prune || r.loaded.Pipeline(row.Name) != nil) {
			if published[row.Name], err = v.foresightOf(&row); err != nil {
				v.err = err
				return
			}
		}
	}
	settings, err := v.withGranted(v.project, r.loaded.Settings)
	v.err = cmp.Or(v.err, err)
	for _, p := range r.loaded.Pipelines {
		v.compare(published[p.Name], foresight{p, settings, tree, ""})
		delete(published, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(published)) {
		v.compare(published[name], foresight{})
	}
}

func (d desk) foresightOf(row *models.Pipeline) (f foresight, err error) {
	def, err := d.definition(row.VersionID)
	if err != nil {
		return f, err
	}
	if f.settings, err = d.settingsOf(row.Project); err != nil {
		return f, err
	}
	f.Pipeline, f.root = def.Pipeline, def.version.Root
	f.files, err = d.resources(def)
	return f, err
}

// evidence is nil for a task that the pipeline lacks. Both sides of a comparison get the same date.
func (v *review) evidence(f foresight, task string) *lineage.Evidence {
	if f.Pipeline == nil || f.Task(task) == nil || f.Task(task).Disabled {
		return nil
	}
	t := f.Task(task)
	in := pipeline.Inputs{Project: v.project, Pipeline: f.Name, Task: task, Date: calendar.DateOf(v.now), Time: v.now, Params: derive.Overlay(f.Params, t.Params)}
	return v.evidenceOf(f, t, in, &v.err)
}

// compare notes the tasks that differ. Either pipeline may be absent.
func (v *review) compare(old, fresh foresight) {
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
			return lineage.Trace(job, cmp.Or(e, &lineage.Evidence{}), v.memory(false, &v.err))
		}
		revision := lineage.Revision{Before: trace(before), After: trace(after)}
		if after == nil { // all that it was seen to write goes with it
			edges, err := v.tx.Atlas(false).JobEdges(job)
			v.err, revision.Before.Edges = cmp.Or(v.err, err), append(revision.Before.Edges, edges...)
		} else if !activities.Legible(fresh.Task(name)) && len(revision.Before.Edges) > 0 {
			revision.After.Gaps = []string{fmt.Sprintf("what a %s task writes is known only once it has run", fresh.Task(name).Kind)}
		}
		if v.revisions = append(v.revisions, revision); len(revision.After.Gaps) > 0 {
			v.unknown = append(v.unknown, lineage.Gap{Job: job, Reasons: revision.After.Gaps})
		}
	}
}
