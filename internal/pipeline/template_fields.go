package pipeline

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// firstOnly are the fields of a use that only its first tasks get.
var firstOnly = []string{"needs", "when", "delay", "breakpoint"}

// ownFields are those that a use cannot give to all its tasks.
var ownFields = []string{"outputs", "secret_outputs", "reads", "writes"}

// useKeys lists what a use may have.
func useKeys() []string {
	shared := slices.DeleteFunc(slices.Clone(shapeOf(reflect.TypeFor[taskDefaults]()).keys), func(key string) bool {
		return slices.Contains(ownFields, key)
	})
	return append(shared, useKey, withKey)
}

func (e *expander) checkUseFields(n *document.Node) {
	if name := n.Get("name"); !isText(name) {
		e.errorf(n, "required", "a use needs a name")
	} else {
		e.checkName(name)
	}
	known := useKeys()
	for _, field := range n.Entries {
		key := field.Key.Text
		if _, isKind := e.kinds[key]; isKind || slices.Contains(ownFields, key) {
			e.errorf(field.Key, "unknown-key", "a use cannot have %s; put that in a task of the template", key)
		} else if !slices.Contains(known, key) {
			e.errorf(field.Key, "unknown-key", "unknown key %q in a use%s", key, suggestKey(key, known))
		}
	}
}

// applyUse gives a task the fields of its use, which win over its own. Needs and conditions add up.
func (e *expander) applyUse(task *writtenTask, use *document.Node, b *binding) {
	first := !slices.ContainsFunc(task.node.Get("needs").Elements(), func(need *document.Node) bool {
		short, ours := strings.CutPrefix(need.Text, b.use+".")
		_, _, isSibling := b.siblings.split(short)
		return ours && isSibling
	})
	for _, field := range without(use, "name", useKey, withKey, "foreach").Entries {
		key, value := field.Key.Text, field.Value
		own := task.node.Get(key)
		switch {
		case !first && slices.Contains(firstOnly, key), key == "description" && own != nil:
			continue
		case key == "needs":
			value = value.WithItems(slices.Concat(value.Elements(), own.Elements()))
		case key == "when" && isEmpty(value):
			continue
		case key == "when" && !isEmpty(own):
			task.conditions = append(task.conditions, value)
			e.spend(use, 0, value, b)
			continue
		case key == "params" || key == "env":
			value = merge(value, own)
		case key == "pool" && !e.holdsSlot(e.kindIn(task.node)):
			continue
		}
		if e.spend(use, 0, value, b) {
			task.node = task.node.WithEntry(key, value)
		}
	}
}

// kindIn returns the first type that a task names.
func (l *loader) kindIn(task *document.Node) string {
	for _, entry := range task.Entries {
		if _, ok := l.kinds[entry.Key.Text]; ok {
			return entry.Key.Text
		}
	}
	return ""
}

// only returns a map with just some keys.
func only(n *document.Node, keys ...string) *document.Node {
	return n.With(
		slices.DeleteFunc(slices.Clone(n.Entries), func(entry document.Entry) bool { return !slices.Contains(keys, entry.Key.Text) }),
	)
}
