package azkaban

import (
	"cmp"
	"maps"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// writeCall writes an embedded flow as a call of a pipeline. That is the flow's
// own if the call's parameters can say all that differs, and otherwise a copy.
func (j *jobWriter) writeCall() {
	if !j.fits(j.inner) {
		return
	}
	config := j.flow.config.with(j.own)
	maps.DeleteFunc(config, func(key string, _ *property) bool { return nodeKey.MatchString(key) })
	passed := map[string]bool{}
	if !j.isFlow2 && j.standalone(j.inner).takes(config) {
		j.child = j.standalone(j.inner)
		for key := range config {
			passed[key] = true
		}
	} else {
		j.child = j.writeFlow(j.inner, j.pipelines.New(j.flow.out.Name+"."+j.task.Name), config)
		j.child.out.Fields.Set("description", draft.Text("The flow that "+j.task.Name+" embeds in "+j.flow.out.Name+"."))
	}
	for key := range j.child.required {
		passed[key] = true
	}
	for key, p := range j.child.uses {
		if j.own[key] == nil && !j.child.setByATask(key) &&
			(len(knownProducers(j.parents, key)) > 0 || (j.inherited(key) == p && j.sameInChild(p, map[*property]bool{}))) {
			passed[key] = true // so that a launch value reaches it
		}
	}
	params := &draft.Map{}
	for _, key := range derive.Keys(passed) {
		at := cmp.Or(j.child.required[key], j.at)
		p := cmp.Or(j.own[key], &property{key, "${" + key + "}", at})
		params.Set(j.params.Of(key, at), j.definition(p))
	}
	j.task.Do(pipeline.KindPipeline, draft.Text(j.child.out.Name))
	if len(passed) > 0 {
		j.task.Do(pipeline.KindPipeline, draft.Fields("name", j.child.out.Name).Set("params", params))
	}
	for _, leaf := range j.child.leaves() {
		j.habits.add(leaf.habits)
	}
}

// takes reports whether launch values can stand for these inherited properties.
// Unlike them, a launch value overrides a job's own.
func (w *flowWriter) takes(config properties) bool {
	for key := range config {
		if _, required := w.required[key]; (!required && w.uses[key] == nil) || w.setByATask(key) {
			return false
		}
	}
	return true
}

// sameInChild reports whether a property has one value for the call and for all the jobs under it.
func (j *jobWriter) sameInChild(p *property, seen map[*property]bool) bool {
	if p == nil || seen[p] {
		return true
	}
	seen[p] = true
	for _, match := range propertyReference.FindAllStringSubmatch(p.value, -1) {
		key := match[1]
		if strings.HasPrefix(key, "azkaban.job.") || j.child.setByATask(key) || j.child.lookup(key) != j.inherited(key) ||
			!j.sameInChild(j.inherited(key), seen) {
			return false
		}
	}
	return true
}
