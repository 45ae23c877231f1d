package runs

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// These let the catalog read what a task would do. They store nothing.

// PendingTask gives a task of the run as it is before anything has happened to it.
func (r Run) PendingTask(def *pipeline.Task) Task {
	return r.taskWith(def, &models.TaskRun{RunID: r.Row.ID, Name: def.Name, State: pipeline.Pending})
}

// AsItems gives the items that a fan-out would have with some values.
func (t Task) AsItems(values []pipeline.Values) []Task {
	items := make([]Task, len(values))
	for i := range values {
		items[i] = t.Run.PendingTask(t.Def)
		items[i].Row.Item, items[i].Row.ItemValues = i+1, values[i]
	}
	return items
}

// ExpectedChild gives the run that a call would start, and false if the call would fail.
func (t Task) ExpectedChild(scope *pipeline.Scope) (child Run, known bool, err error) {
	parent := t.Run.Row
	params, problem := scope.CallParams(t.Def.Call.Params)
	if problem != nil || parent.Depth >= pipeline.MaxDepth {
		return Run{}, false, nil
	}
	row, err := t.Run.linked(t.Def.Call.Name)
	if api.Refused(err) || err == nil && row.Version == 0 {
		return Run{}, false, nil
	}
	if err != nil {
		return Run{}, false, err
	}
	def, err := t.s.projects.Version(t.Tx, row, 0)
	if err != nil {
		return Run{}, false, err
	}
	run := &models.Run{
		PipelineID: row.ID, Project: row.Project, Pipeline: row.Name, VersionID: def.Version.ID,
		Date: parent.Date, Time: parent.Time, Timezone: parent.Timezone, Launch: pipeline.Launch{Params: params},
	}
	t.Adopt(run)
	return t.s.NewRun(t.Tx, run, def), true, nil
}

// Adopt makes a run that has its parameters the child of the task's call.
func (t Task) Adopt(child *models.Run) {
	parent := t.Run.Row
	child.Origin, child.Actor = api.OriginParent, RunActor(parent.ID)
	child.ParentID, child.StarterID, child.Depth = parent.ID, parent.ID, parent.Depth+1
	child.Series = t.asCaller().CallSeries(child.Launch.Params)
	child.Callers = append(slices.Clone(parent.Callers), builds.Caller{Job: t.Run.Job(t.Def.Name), Run: parent.ID})
}

// Result gives what a task of the run, or the run before it, has come to.
func (r Run) Result(subject api.Subject, name string) (api.Found, error) {
	found, err := r.lookup(subject, name)
	if found.Task != nil {
		found.Task.Secrets = nil
	}
	return found, err
}
