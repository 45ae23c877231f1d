package repairs

import (
	"encoding/json"
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
)

// A repair runs the newest version, in which a task may have another name, or read and write other ranges.

type revisionKey struct {
	job     lineage.Job
	version int64
}

type revision struct {
	// task is nil if none stands for the old one.
	task    *pipeline.Task
	changed bool
}

// taskOf gives the task that would repeat a build, or nil.
func (t *tasks) taskOf(b *builds.Build) *pipeline.Task { return t.revisionOf(b).task }

func (t *tasks) revisionOf(b *builds.Build) revision {
	def := t.newest(b.Job)
	if def == nil {
		return revision{}
	}
	if b.Version == def.Version.ID || b.Version == 0 {
		return revision{task: def.Task(b.Job.Task)}
	}
	key := revisionKey{b.Job, b.Version}
	found, known := t.revisions[key]
	if !known {
		found = t.compare(b, def)
		t.revisions[key] = found
	}
	return found
}

func (t *tasks) compare(b *builds.Build, def *projects.Definition) revision {
	old, err := t.s.projects.Definition(t.tx, b.Version)
	if err != nil {
		t.keepError(err)
		return revision{}
	}
	if task := def.Task(b.Job.Task); task != nil {
		before, after := t.expected(b, old, b.Job.Task), t.expected(b, def, b.Job.Task)
		return revision{task: task, changed: after != nil && (before == nil || !sameRanges(before, after))}
	}
	for _, task := range def.Tasks {
		if old.Task(task.Name) != nil || len(b.Outputs) == 0 {
			continue
		}
		renamed := t.expected(b, def, task.Name)
		if renamed != nil && !slices.ContainsFunc(b.Outputs, func(out lineage.Output) bool { return !renamed.Writes(out.Dataset) }) {
			return revision{task: task, changed: true}
		}
	}
	return revision{}
}

func sameRanges(a, b *builds.Build) bool {
	first, _ := json.Marshal(a.Ranges) // they hold only text and numbers
	second, _ := json.Marshal(b.Ranges)
	return string(first) == string(second)
}

// expected reads a task of some version as it would run in a build's place. It gives nil if its definition does not tell all.
func (t *tasks) expected(b *builds.Build, def *projects.Definition, name string) *builds.Build {
	r, err := t.expecter.RunOfBuild(b, def)
	if err != nil || def.Task(name) == nil {
		t.keepError(err)
		return nil
	}
	task, err := r.Task(name, b.Item)
	if err != nil {
		t.keepError(err)
		return nil
	}
	found, err := t.expecter.Task(task)
	t.keepError(err)
	if len(found) != 1 || found[0].Unknown {
		return nil
	}
	return found[0]
}

// Revised implements [builds.Pipelines].
func (t *tasks) Revised(b *builds.Build) *builds.Build {
	found := t.revisionOf(b)
	if !found.changed || b.Node != "" { // a definition does not tell a node's ranges
		return b
	}
	expected := t.expected(b, t.newest(b.Job), found.task.Name)
	if expected == nil {
		return b
	}
	next := *b
	next.Ranges = expected.Ranges
	return &next
}
