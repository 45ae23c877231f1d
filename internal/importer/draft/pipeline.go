package draft

import (
	"slices"
	"strings"
)

// Pipeline is a pipeline that is being written.
type Pipeline struct {
	Name string
	// Dir is its folder in the project.
	Dir    string
	Origin Origin
	Params Map
	// Fields are all its other keys.
	Fields Map
	Tasks  []*Task
}

// Task is a task that is being written.
type Task struct {
	Name   string
	Origin Origin
	Needs  []string
	When   string
	Params Map
	// Fields are all its other keys, but for its type.
	Fields  Map
	Kind    string
	Options Node
	// Comment stands below it.
	Comment string

	plainKind    string
	plainOptions Node
}

// KindFail is the type of a task that fails with a message.
const KindFail = "fail"

// Do sets the task's type, unless it has already been found untranslatable.
func (t *Task) Do(kind string, options Node) {
	if t.Kind != KindFail {
		t.Kind, t.Options = kind, options
	}
}

// Prefer gives the task a more telling type than the plain one that it has,
// and keeps that for [Task.FallBack].
func (t *Task) Prefer(kind string, options Node) {
	if t.Kind != KindFail {
		t.plainKind, t.plainOptions, t.Kind, t.Options = t.Kind, t.Options, kind, options
	}
}

// FallBack undoes Prefer, if there is that to undo.
func (t *Task) FallBack() bool {
	if t.plainKind == "" || t.Kind == KindFail {
		return false
	}
	t.Kind, t.Options, t.plainKind = t.plainKind, t.plainOptions, ""
	return true
}

// Need adds needs that the task does not have yet.
func (t *Task) Need(names ...string) {
	for _, name := range names {
		if !slices.Contains(t.Needs, name) {
			t.Needs = append(t.Needs, name)
		}
	}
}

var (
	pipelineKeys = []string{
		"name",
		"description",
		"schedule",
		"timezone",
		"concurrency",
		"on_failure",
		"timeout",
		"notify",
		"params",
		"param_docs",
		"outputs",
		"defaults",
	}
	taskKeys = []string{"name", "description", "needs", "when", "disabled", "allow_failure", "retries", "retry_delay", "timeout", "delay",
		"priority", "worker_group", "environment", "pool", "params", "env", "dir", "resources", "outputs", "foreach"}
	sharedKeys = []string{"retries", "retry_delay", "timeout", "priority", "worker_group", "environment", "env"}
	// keptOnFailure leaves out whatever would delay or replace a failing task's message.
	keptOnFailure = []string{"name", "description", "needs", "when", "disabled", "allow_failure", "params"}
)

// YAML returns the pipeline's file.
func (p *Pipeline) YAML() string {
	var tasks writer
	defaults := p.defaults()
	for i, t := range p.Tasks {
		if i > 0 {
			tasks.WriteByte('\n')
		}
		t.write(&tasks, defaults)
	}
	head := p.Fields.Pruned().Set("name", Text(p.Name)).Set("params", &p.Params).Set("defaults", defaults)
	if strings.Contains(tasks.String()+YAML(head), "${"+dollarSign) {
		p.Params.Set(dollarSign, Text("$"))
	}
	return YAML(head.Pruned(pipelineKeys...)) + "\ntasks:\n" + tasks.String()
}

// defaults returns the fields that all of several tasks have alike.
func (p *Pipeline) defaults() *Map {
	shared := &Map{}
	for _, key := range sharedKeys {
		written := func(t *Task) string { return YAML(new(Map).Add(key, t.Fields.Get(key))) }
		if len(p.Tasks) > 1 &&
			!slices.ContainsFunc(p.Tasks, func(t *Task) bool { return t.Kind == KindFail || written(t) != written(p.Tasks[0]) }) {
			shared.Add(key, p.Tasks[0].Fields.Get(key))
		}
	}
	return shared
}

func (t *Task) write(w *writer, defaults *Map) {
	fields := t.Fields.Pruned().
		Set("name", Text(t.Name)).
		Set("needs", OneOrMore(t.Needs...)).
		Set("when", Text(t.When)).
		Set("params", &t.Params)
	fields = fields.Pruned(taskKeys...)
	idle := &Map{}
	for _, key := range fields.Keys() {
		if defaults.Has(key) {
			fields.Delete(key)
		} else if t.Kind == KindFail && !slices.Contains(keptOnFailure, key) {
			idle.Set(key, fields.Get(key))
			fields.Delete(key)
		}
	}
	w.entries(fields.Set(t.Kind, t.Options), "  - ", "    ")
	w.comment(YAML(idle)+t.Comment, "    ")
}

// sortTasks puts every task after its needs, and otherwise keeps their order.
func (p *Pipeline) sortTasks() {
	byName := map[string]*Task{}
	for _, t := range p.Tasks {
		byName[t.Name] = t
	}
	p.Tasks, _ = Order(p.Tasks, func(t *Task) (needs []*Task) {
		for _, name := range t.Needs {
			needs = append(needs, byName[name])
		}
		return needs
	})
}

// Order returns nodes with each after those that it needs, adding any of those
// that are missing. The cycle, if there is one, starts and ends with the same node.
func Order[T comparable](nodes []T, needs func(T) []T) (ordered, cycle []T) {
	done := map[T]bool{} // false while the node is on the path
	var path []T
	var visit func(T)
	visit = func(node T) {
		if finished, seen := done[node]; seen {
			if !finished && cycle == nil {
				cycle = append(slices.Clone(path[slices.Index(path, node):]), node)
			}
			return
		}
		done[node], path = false, append(path, node)
		for _, need := range needs(node) {
			visit(need)
		}
		done[node], path, ordered = true, path[:len(path)-1], append(ordered, node)
	}
	for _, node := range nodes {
		visit(node)
	}
	return ordered, cycle
}
