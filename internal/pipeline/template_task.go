package pipeline

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// expandUses returns the pipeline's tasks with each use replaced by its own. It reports false if any are missing.
func (pl *pipelineLoader) expandUses(nodes []*document.Node) (_ []writtenTask, complete bool) {
	e := &expander{pipelineLoader: pl}
	tasks := e.expand(nodes, nil, 0)
	for _, task := range tasks {
		if b := task.binding; b != nil && !e.stopped {
			e.spend(b.at, 0, task.node.WithItems(task.argumentNodes()), b)
		}
	}
	if e.incomplete || e.stopped {
		return nil, false
	}
	pl.groupTasks(tasks)
	return tasks, true
}

// argumentNodes lists the arguments of the task's own template.
func (w writtenTask) argumentNodes() (nodes []*document.Node) {
	if b := w.binding; b != nil && b.template != nil {
		for _, name := range derive.Keys(b.nodes) {
			nodes = append(nodes, b.nodes[name])
		}
	}
	return nodes
}

// arguments returns the parameters that a task of a template gets: that template's arguments, which
// its files and its processes may read, and those of the outer ones that it refers to.
func (w writtenTask) arguments() Values {
	b := w.binding
	if b == nil {
		return nil
	}
	params := b.params(slices.Concat(w.argumentNodes(), w.conditions, []*document.Node{w.node})...)
	for name, value := range b.values {
		params[b.prefix+name] = value
	}
	return params
}

// pasteArguments writes out the arguments in the fields that are not code.
func (tl *taskLoader) pasteArguments() {
	b := tl.written.binding
	if b == nil {
		return
	}
	tl.own = b.pasteInto(tl.own, reflect.TypeFor[taskDefaults]())
	if kind, ok := tl.kinds[tl.t.Kind]; ok {
		tl.own = tl.own.WithEntry(kind.Name, b.pasteInto(tl.own.Get(kind.Name), kind.Options))
	}
}

// addUse tells the task where it came from, and gives it its arguments and its uses' conditions.
func (tl *taskLoader) addUse(arguments Values) {
	t, b := tl.t, tl.written.binding
	if b == nil {
		return
	}
	t.Uses = tl.written.uses
	if len(arguments) > 0 {
		t.Params = derive.Overlay(t.Params, arguments)
		t.ParamTypes = b.types(arguments)
	}
	if b.template != nil && len(t.Uses) > 0 {
		t.Template, t.Arguments = b.template.name, b.prefix
	}
	for _, condition := range tl.written.conditions {
		t.When = "(" + strings.TrimSpace(condition.Text) + ") && (" + t.When + ")"
	}
}

// bindFile returns the text of a file that the task reads as Task.Bind will give it.
func (tl *taskLoader) bindFile(n *document.Node) *document.Node {
	if tl.t.Template == "" {
		return n
	}
	eachReference(n.Text, func(ref *reference) {
		if _, _, ok := tl.written.binding.siblings.split(ref.name); ok && ref.isOutput() {
			tl.t.Siblings = withName(tl.t.Siblings, ref.name)
		}
	})
	return tl.t.bindNode(n)
}

// checkArguments checks, once for each use, the arguments that no field has taken whole, since a process
// may read them unseen. It also notes the secrets in all of them, which the task's process is given.
func (tl *taskLoader) checkArguments(u *usage) {
	b := tl.written.binding
	if b == nil {
		return
	}
	for _, name := range derive.Keys(b.nodes) {
		if !b.placed[name] {
			b.placed[name] = true
			b.nodes[name].Scalars(func(n *document.Node) { u.checkSegments(n, 0, scan(n.Text)) })
		}
		_ = u.follow(b.prefix+name, b.values[name]) // a problem matters only where the argument is read
	}
}

// withShortNames gives a process the arguments of its template under the names that they were written with.
// They hide the pipeline's parameters, but not the task's own.
func (s *Scope) withShortNames(params Values) Values {
	// In this order, those of the innermost template come last.
	for _, name := range derive.Keys(params) {
		if !isArgument(name) {
			continue
		}
		if short := shortName(name); strings.HasPrefix(name, "task.with") && !slices.Contains(s.in.OwnParams, short) {
			params[short] = params[name]
		}
		delete(params, name)
	}
	return params
}
