package pipeline

import (
	"reflect"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// rewriter returns what a node becomes, given the type that it will be read into and the nearest field above it.
type rewriter func(n *document.Node, t reflect.Type, f *field) *document.Node

// rewrite walks n as the decoder would, from the outside in, and lets change replace each node.
// A single value that stands for a list, or for a struct's shorthand, is met once as each.
func rewrite(n *document.Node, t reflect.Type, change rewriter) *document.Node {
	return rewriteField(n, t, nil, change)
}

func rewriteField(n *document.Node, t reflect.Type, f *field, change rewriter) *document.Node {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	n = change(n, t, f)
	inner := func(_ string, value *document.Node) *document.Node { return rewriteField(value, t.Elem(), f, change) }
	switch {
	case t == valueType, t == reflect.TypeFor[Axes]():
		return n
	case t.Kind() == reflect.Slice && n.Kind != document.List:
		return inner("", n)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
		return n.Changed(inner)
	case t.Kind() != reflect.Struct:
		return n
	case n.Kind != document.Map && hasShorthand(t):
		short := shapeOf(t).shorthand
		return rewriteField(n, short.typ, short, change)
	}
	return n.Changed(func(key string, value *document.Node) *document.Node {
		if f := shapeOf(t).byKey[key]; f != nil {
			return rewriteField(value, f.typ, f, change)
		}
		return value
	})
}

func hasShorthand(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && shapeOf(t).shorthand != nil
}
