// Package dolphin translates the workflows that DolphinScheduler 1.3, 2.x and 3.x export, or that 3.1 to 3.4 store.
package dolphin

import (
	"cmp"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// translator holds what is common to all the workflows of an import.
type translator struct {
	*draft.Project
	files                 map[string][]byte
	mapping               draft.Mapping
	pipelines, paramNames *draft.Names
	byCode, byName        map[string]*workflowWriter
	// objects holds the names given to data sources and the like, by section and id.
	objects map[[2]string]string
	absent  map[string]*draft.Pipeline
}

// Translate turns exports, by their slash paths, into a draft. Other files
// among them are kept, as resources.
func Translate(files map[string][]byte, mapping draft.Mapping) *draft.Project {
	return translate(files, mapping).Project
}

func translate(files map[string][]byte, mapping draft.Mapping) *translator {
	t := &translator{
		Project: draft.NewProject(), files: files, mapping: mapping, byCode: map[string]*workflowWriter{}, byName: map[string]*workflowWriter{},
		objects: map[[2]string]string{}, absent: map[string]*draft.Pipeline{},
	}
	var writers []*workflowWriter
	for _, name := range derive.Keys(files) {
		if len(files) > 1 && !isExport(name, files[name]) {
			t.Copied = append(t.Copied, name)
			continue
		}
		for _, w := range t.readExport(name, files[name]) {
			writers = append(writers, t.add(w))
		}
	}
	if len(writers) == 0 && len(t.Problems) == 0 {
		t.Refusef(draft.Origin{File: "."}, "no workflows found; give the JSON that DolphinScheduler exports, or a folder or zip of it")
	}
	t.pipelines, t.paramNames = t.PipelineNames(derive.Keys(t.byName)...), t.ParamNames(parameterNames(writers)...)
	calleesFirst, cycle := draft.Order(writers, (*workflowWriter).callees)
	if cycle != nil {
		names := derive.Each(cycle, func(w *workflowWriter) string { return w.name })
		t.Refusef(cycle[0].at, "sub-workflows form a cycle: %s", strings.Join(names, " calls "))
	}
	if len(t.Problems) > 0 {
		return t
	}
	t.AddMappedParams(mapping, t.paramNames)
	for _, w := range calleesFirst {
		w.prepare()
	}
	inherit(calleesFirst)
	for _, w := range calleesFirst {
		w.write()
	}
	return t
}

func (t *translator) add(source *workflow) *workflowWriter {
	w := &workflowWriter{translator: t, workflow: source}
	if first := t.byName[w.name]; first != nil {
		t.Refusef(w.at, "duplicate name, also used at %s:%d; import each project into a folder of its own", first.at.File, first.at.Line)
	}
	t.byName[w.name] = w
	if w.code != "" {
		t.byCode[w.code] = w
	}
	return w
}

func parameterNames(writers []*workflowWriter) (names []string) {
	for _, w := range writers {
		for _, p := range w.globals {
			names = append(names, p.name)
		}
		for _, k := range w.tasks {
			for _, p := range k.locals {
				names = append(names, p.name)
			}
		}
	}
	return names
}

// find returns the workflow of this import that a code, or in 1.3 a name, stands for.
func (t *translator) find(code, name string) *workflowWriter {
	if w := t.byCode[code]; w != nil && (name == "" || w.name == name) {
		return w
	} else if strings.Contains(t.mapping.Workflows[code], "/") && w == nil { // it is another project's, whatever its name
		return nil
	} else if w := cmp.Or(t.byName[name], w); w != nil {
		return w
	}
	return t.byName[t.mapping.Workflows[code]]
}
