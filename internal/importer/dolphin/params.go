package dolphin

import (
	"encoding/json"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// output is a name that a task passes to its descendants.
type output struct {
	parameter
	// key is the task's output that holds it.
	key string
}

func named(params []parameter, name string, keep func(parameter) bool) (parameter, bool) {
	for _, p := range slices.Backward(params) {
		if p.name == name && keep(p) {
			return p, true
		}
	}
	return parameter{}, false
}

func (w *workflowWriter) global(name string) (parameter, bool) {
	return named(w.globals, name, func(parameter) bool { return true })
}

// shared returns a name that all the workflow's tasks see.
func (w *workflowWriter) shared(name string) (parameter, bool) {
	if p, ok := w.global(name); ok {
		return p, true
	}
	_, inherited := w.inherited[name]
	return parameter{name: name, value: "${" + name + "}"}, inherited || w.mapping.Params[name] != nil
}

func (w *workflowWriter) sharedScope(at draft.Origin) scope {
	return scope{workflowWriter: w, lookup: w.shared, at: at}
}

// inherit finds the names that each workflow gets only from its callers.
func inherit(calleesFirst []*workflowWriter) {
	for _, w := range slices.Backward(calleesFirst) {
		for name := range w.mentions {
			givers := 0
			for _, caller := range w.callers {
				if caller.sees(name) {
					givers++
				}
			}
			if _, own := w.shared(name); givers > 0 && !own {
				w.inherited[name] = givers == len(w.callers) && w.schedule.text(w.scheduleKey("crontab")) == ""
			}
		}
	}
}

func (w *workflowWriter) writeParams() {
	s := w.sharedScope(w.at)
	for _, p := range w.globals {
		if p.value == "${"+p.name+"}" && w.mapping.Params[p.name] != nil {
			continue
		}
		s.own = p.name
		w.out.Params.Set(w.paramNames.Of(p.name, w.at), s.value(p))
		if from := w.producers[p.name]; p.isOut && len(from) > 0 {
			w.out.Fields.Section("outputs").Set(p.name, draft.Text(w.firstOutput(from, p.name, s.plain(p.value))))
		} else if p.isOut {
			w.out.Fields.Section("outputs").Set(p.name, draft.Text("${"+w.paramNames.Of(p.name, w.at)+"}"))
		}
	}
	for _, name := range derive.Keys(w.inherited) {
		var value draft.Node = draft.Null{}
		if !w.inherited[name] { // then, as in DolphinScheduler, it stays as written
			value = draft.Text(pipeline.Escape("${" + name + "}"))
		}
		w.out.Params.Set(w.paramNames.Of(name, w.at), value)
	}
}

// value translates a parameter's value.
func (s scope) value(p parameter) draft.Node {
	var list pipeline.Value
	if p.kind == "FILE" {
		s.Notef(draft.LeftOut, s.at, "the file of parameter %s is not passed between tasks; set same_worker, and use its path", p.name)
	} else if p.kind == "LIST" && json.Unmarshal([]byte(p.value), &list) == nil {
		if items, ok := list.List(); ok {
			texts := draft.List{}
			for _, item := range items {
				texts = append(texts, draft.Text(s.plain(item.String())))
			}
			return texts
		}
	}
	return draft.Text(s.definitionOf(p.value))
}

// firstOutput refers to the output of the last of some tasks that has one.
func (w *workflowWriter) firstOutput(from []*taskWriter, name, otherwise string) string {
	var outputs []string
	for _, k := range slices.Backward(from) {
		outputs = append(outputs, k.out.Name+":"+k.outputs[name].key)
		if declared := k.outputs[name].value; declared != "" && declared != "${"+name+"}" {
			otherwise = w.sharedScope(k.at).plain(declared)
		}
	}
	return draft.Output(outputs, &otherwise)
}

// local returns an input that the task gives a value. One that is blank or
// names itself only says that the value comes from elsewhere.
func (k *taskWriter) local(name string) (parameter, bool) {
	p, ok := named(k.locals, name, func(p parameter) bool { return !p.isOut })
	if _, shared := k.shared(name); p.value == "${"+name+"}" && shared {
		return p, false
	}
	return p, ok && (len(k.upstream(name)) == 0 || (p.value != "" && p.value != "${"+name+"}"))
}

// upstream returns the ancestors that output a name, in their order.
func (k *taskWriter) upstream(name string) []*taskWriter {
	if len(k.producers[name]) == 0 {
		return nil
	}
	if k.ancestors == nil {
		k.ancestors = ancestorsOf(k.task)
	}
	return slices.DeleteFunc(slices.Clone(k.producers[name]), func(other *taskWriter) bool { return !k.ancestors[other.task] })
}

func ancestorsOf(k *task) map[*task]bool {
	all, _ := draft.Order(k.parents, parentsOf)
	set := map[*task]bool{}
	for _, ancestor := range all {
		set[ancestor] = true
	}
	return set
}

// sees reports whether a name has a value in the task, or in the sub-workflow that it starts.
func (k *taskWriter) sees(name string) bool {
	_, local := k.local(name)
	_, shared := k.shared(name)
	return local || shared || len(k.upstream(name)) > 0 || slices.Contains(k.itemNames(), name)
}

// lookup finds a name from the strongest source: the task's own inputs, its
// ancestors' outputs, then the workflow's parameters.
func (k *taskWriter) lookup(name string) (parameter, bool) {
	if p, ok := k.local(name); ok {
		return p, true
	}
	from := k.upstream(name)
	if len(from) == 0 {
		return k.shared(name)
	}
	k.out.Params.Set(k.paramNames.Of(name, k.at), draft.Text(k.outer(name)))
	return parameter{name: name, kind: from[len(from)-1].outputs[name].kind, value: "${" + name + "}"}, true
}

// outer returns what a name means around the task, without referring to it.
func (k *taskWriter) outer(name string) string {
	p, _ := k.global(name)
	value := k.sharedScope(k.at).definitionOf(p.value)
	if from := k.upstream(name); len(from) > 0 {
		return k.firstOutput(from, name, value)
	}
	return value
}

func (k *taskWriter) writeParams() {
	for _, p := range k.locals {
		if _, ok := k.local(p.name); !ok || p.isOut {
			continue
		}
		s := k.scope
		s.own, s.outer = p.name, k.outer(p.name)
		k.out.Params.Set(k.paramNames.Of(p.name, k.at), s.value(p))
	}
}
