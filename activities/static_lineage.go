package activities

import (
	"io/fs"
	"net/url"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// LineageDeclarer is implemented by the options of a type that can tell
// what it reads and writes before it runs.
type LineageDeclarer interface {
	// HasStaticLineage reports whether these options tell it.
	HasStaticLineage() bool
	// StaticLineage adds it to the task's evidence. It runs on the server, and must only render.
	StaticLineage(*StaticTask) error
}

// Locator names the database behind a connection, without signing in to it.
type Locator func(pipeline.ConnectionName) (*url.URL, error)

// StaticTask is what a task type may use to tell its lineage with nothing run.
type StaticTask struct {
	*Task
	Locate   Locator
	Evidence lineage.Evidence
}

// HasStaticLineage reports whether a task's lineage can be told from its definition.
func (r Registry) HasStaticLineage(t *pipeline.Task) bool {
	options, ok := optionsAs[LineageDeclarer](r, t)
	return ok && options.HasStaticLineage() || len(t.Reads)+len(t.Writes) > 0
}

// StaticLineage gives the evidence that a task would leave, as far as its definition tells.
func (r Registry) StaticLineage(spec api.Spec, source pipeline.Source, files fs.FS, locate Locator) *lineage.Evidence {
	spec.Inputs.DryRun = true
	task := &Task{Scope: pipeline.NewScope(spec.Inputs, source, nil), Spec: &spec, files: files, secrets: &masker{}}
	t := &StaticTask{Task: task, Locate: locate}
	if err := r.addStaticLineage(t); err != nil {
		return &lineage.Evidence{Gaps: []string{"it cannot be read before it runs: " + err.Error()}}
	}
	return &t.Evidence
}

func (r Registry) addStaticLineage(t *StaticTask) error {
	stated := &StaticTask{Task: t.Task, Locate: t.Locate}
	if err := stated.Declare(lineage.Read, t.Spec.Task.Reads...); err != nil {
		return err
	}
	if err := stated.Declare(lineage.Written, t.Spec.Task.Writes...); err != nil {
		return err
	}
	defer t.Evidence.Overrule(&stated.Evidence)
	options, ok := optionsAs[LineageDeclarer](r, t.Spec.Task)
	if !ok || !options.HasStaticLineage() {
		return nil
	}
	return options.StaticLineage(t)
}

// Declare adds to the evidence that the task reads or writes some datasets that its definition mentions.
func (t *StaticTask) Declare(access lineage.Access, declared ...pipeline.Dataset) error {
	for _, d := range declared {
		if err := t.declare(&t.Evidence, d, access, t.Locate); err != nil {
			return err
		}
	}
	return nil
}

// ShowsAllItUses reports whether a task's own options tell all that it takes from the tasks before it, as SQL does and a script does not.
func (r Registry) ShowsAllItUses(t *pipeline.Task) bool {
	options, ok := optionsAs[LineageDeclarer](r, t)
	return ok && options.HasStaticLineage() || r.HasNodes(t)
}

// GuardDeclarer is implemented by the options of a type that checks rows which others have written.
type GuardDeclarer interface {
	// Guards reports whether a broken rule fails the task, which then holds back the readers of those rows.
	Guards() bool
}

// Guards reports whether a task is a check that fails on a broken rule.
func (r Registry) Guards(t *pipeline.Task) bool {
	options, ok := optionsAs[GuardDeclarer](r, t)
	return ok && options.Guards()
}
