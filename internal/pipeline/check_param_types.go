package pipeline

import (
	"maps"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// soundTypes reports the types that no value could have, and returns the others.
func (l *loader) soundTypes(types ParamTypes, n *document.Node) ParamTypes {
	sound := maps.Clone(types)
	for name, t := range types {
		if key, err := t.check(); err != nil {
			l.errorf(n.Get(name).Find(key), "param-type", "the type of parameter %q: %v", name, err)
			delete(sound, name)
		}
	}
	return sound
}

// checkDescribed reports the keys of param_types or param_docs that name no parameter.
func (l *loader) checkDescribed(owner *document.Node, section string, params Values) {
	for _, entry := range entriesOf(owner.Get(section)) {
		if _, ok := params[entry.Key.Text]; !ok {
			hint := l.suggest(entry.Key.Text, func() []string { return derive.Keys(params) })
			l.errorf(entry.Key, "unknown-parameter", "%s describes unknown parameter %q%s", section, entry.Key.Text, hint)
		}
	}
}

// loadParamTypes gives the pipeline the types of the parameters that it has, and checks the values in its files.
func (pl *pipelineLoader) loadParamTypes(inherited folder) {
	declared := pl.p.DeclaredParams()
	pl.checkDescribed(pl.root, "param_types", declared)
	types := derive.Overlay(inherited.types, pl.soundTypes(pl.p.ParamTypes, pl.root.Get("param_types")))
	maps.DeleteFunc(types, func(name string, _ ParamType) bool {
		_, ok := declared[name]
		return !ok
	})
	pl.p.ParamTypes = nil
	if len(types) == 0 {
		return
	}
	pl.p.ParamTypes = types
	for name, n := range pl.paramNodes {
		pl.checkParamValue(types, name, pl.p.Params, n)
	}
	for _, task := range pl.tasks {
		for _, entry := range entriesOf(task.node.Get("params")) {
			pl.checkParamValue(types, entry.Key.Text, derive.Overlay(pl.p.Params, task.t.Params), entry.Value)
		}
	}
}

// checkParamValue checks one of some parameters against its type, if the files alone give its value.
// Any other is checked by each task that reads it.
func (l *loader) checkParamValue(types ParamTypes, name string, params Values, n *document.Node) {
	if _, typed := types[name]; !typed {
		return
	}
	value, _, known := knownValue(params[name], params)
	if _, err := types.convert(name, value); known && err != nil {
		l.errorf(n, "param-type", "%v", err)
	}
}
