package pipeline

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// knownValue expands v if that needs no run: if it refers only to parameters that have
// such values themselves. It also returns the names of the parameters that it read.
func knownValue(v Value, params Values) (_ Value, read []string, known bool) {
	if !v.hasReferences() {
		return v, nil, true
	}
	seen := map[string]bool{}
	known = true
	var follow func(text string)
	follow = func(text string) {
		for _, segment := range scan(text) {
			ref := segment.ref
			if ref == nil {
				continue
			}
			name, _, ok := params.split(ref.name)
			if !ok || ref.key != "" || params[name].IsNull() || ref.has("business_days") {
				known = false
				return
			}
			for _, f := range ref.filters {
				follow(f.arg)
			}
			if !seen[name] {
				seen[name] = true
				params[name].scalars(follow)
			}
		}
	}
	v.scalars(follow)
	if !known {
		return v, nil, false
	}
	expanded, err := NewScope(Inputs{Params: params}, nil, nil).Value(v)
	return expanded, derive.Keys(seen), err == nil
}

// valueOf reads a node as a parameter's value.
func valueOf(n *document.Node) Value { return new(decoder).value(n, true) }

// nodeOf is the reverse of valueOf, for a value that has been expanded. It stands at another node's position.
func nodeOf(v Value, at *document.Node) *document.Node {
	switch v.kind {
	case listKind:
		return at.WithItems(derive.Each(v.list, func(item Value) *document.Node { return nodeOf(item, at) }))
	case mapKind:
		return at.With(derive.Each(derive.Keys(v.fields), func(key string) document.Entry {
			return document.Entry{Key: at.WithText(key), Value: nodeOf(v.fields[key], at)}
		}))
	}
	n := at.WithText(string(Escape(v.text)))
	if v.IsNull() {
		n.Kind = document.Null
	}
	return n
}

// settle puts the values of parameters in the fields that may name them but are needed before
// any run, such as retries. It leaves out a field that it cannot fill, and says why.
func (pl *pipelineLoader) settle(n *document.Node, s *shape, params func() Values) *document.Node {
	var unsettled []string
	settled := n.Changed(func(key string, value *document.Node) *document.Node {
		if f := s.byKey[key]; f == nil || !f.takesParams || !valueOf(value).hasReferences() {
			return value
		}
		known := pl.knownNode(key, value, params())
		if known == nil {
			unsettled = append(unsettled, key)
			return value
		}
		return known
	})
	if unsettled == nil {
		return settled
	}
	return without(settled, unsettled...)
}

// knownNode expands the value of a field as the pipeline is loaded, or reports why not and returns nil.
// A launch can then no longer change the parameters that it read.
func (pl *pipelineLoader) knownNode(field string, n *document.Node, params Values) *document.Node {
	value, read, known := knownValue(valueOf(n), params)
	if !known {
		pl.reportUnknown(field, n, params)
		return nil
	}
	for _, name := range read {
		// Whether a pipeline is online is nothing to a run that has started.
		if !isArgument(name) && field != "online" && pl.fixed[name] == "" {
			pl.fixed[name] = field
		}
	}
	return nodeOf(value, n)
}

func (pl *pipelineLoader) reportUnknown(field string, n *document.Node, params Values) {
	hint := ""
	n.Scalars(func(scalar *document.Node) {
		for _, segment := range scan(scalar.Text) {
			ref := segment.ref
			if ref == nil || ref.key != "" || ref.name == "" || slices.Contains(builtinNames, ref.name) {
				continue
			}
			if _, _, ok := params.split(ref.name); !ok {
				hint = "; there is no parameter " + ref.name + pl.suggest(ref.name, func() []string { return derive.Keys(params) })
			}
		}
	})
	const format = "%s is needed when the pipeline is loaded, so it can read only parameters whose values are in the files%s"
	pl.errorf(n, "reference", format, field, hint)
}

// without returns a map less some keys.
func without(n *document.Node, keys ...string) *document.Node {
	return n.With(
		slices.DeleteFunc(slices.Clone(n.Entries), func(entry document.Entry) bool { return slices.Contains(keys, entry.Key.Text) }),
	)
}

// valueFields reads a map of parameters, which may be absent.
func valueFields(n *document.Node) Values {
	if n == nil {
		return nil
	}
	return valueOf(n).fields
}
