package pipeline

import (
	"reflect"
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

const connectionKey = "connection"

// taskDefaults is what `defaults` may hold.
type taskDefaults struct {
	Task
	Connection ConnectionName `json:"connection" doc:"The database of each task that needs one and names none."`
}

// defaultsNode is `defaults` as written. It is read with each task.
type defaultsNode struct{ *document.Node }

// fitDefaults checks a `defaults`, and returns the entries that are fit to give to tasks.
func (l *loader) fitDefaults(n *document.Node) *document.Node {
	if n == nil {
		return nil
	}
	shape := shapeOf(reflect.TypeFor[taskDefaults]())
	// A parameter has its value only in a task.
	plain := n.Changed(func(key string, value *document.Node) *document.Node {
		if f := shape.byKey[key]; f != nil && f.takesParams && valueOf(value).hasReferences() {
			return nodeOf(Value{}, value)
		}
		return value
	})
	(&decoder{reporter: l.reporter}).decodeStruct(plain, reflect.ValueOf(new(taskDefaults)).Elem(), "defaults", l.kindNames...)
	if connection := n.Get(connectionKey); isText(connection) && !hasReferences(connection.Text) {
		if err := missing(l, "connection", l.settings.Connections, connection.Text); err != nil {
			l.errorf(connection, "connection", "%v", err)
		}
	}
	return n.With(slices.DeleteFunc(slices.Clone(n.Entries), func(entry document.Entry) bool {
		key := entry.Key.Text
		if _, isKind := l.kinds[key]; isKind || key == "name" {
			l.errorf(entry.Key, "unknown-key", "%s cannot have a default; each task gives its own name and type", key)
			return true
		}
		return shape.byKey[key] == nil
	}))
}

// loadDefaults returns the pipeline's defaults over the project's. What the pipeline says for all its tasks
// in another way, by its params or its own worker_group, also wins over the project's.
func (pl *pipelineLoader) loadDefaults() *document.Node {
	own, shared := pl.fitDefaults(pl.root.Get("defaults")), pl.projectDefaults
	if shared == nil {
		return own
	}
	for _, key := range []string{"priority", "worker_group", "environment"} {
		if pl.root.Get(key) != nil {
			shared = without(shared, key)
		}
	}
	if params := shared.Get("params"); params != nil {
		for _, entry := range entriesOf(pl.root.Get("params")) {
			params = without(params, entry.Key.Text)
		}
		shared = shared.WithEntry("params", params)
	}
	if own == nil {
		return shared
	}
	return overDefaults(own, shared)
}

// overDefaults returns fields with the defaults that they lack. Their params and env gain entries; any other field wins whole.
func overDefaults(own, defaults *document.Node) *document.Node {
	var entries []document.Entry
	for _, entry := range defaults.Entries {
		switch key, value := entry.Key.Text, own.Get(entry.Key.Text); {
		case value == nil:
			entries = append(entries, entry)
		case key == "params" || key == "env":
			entries = append(entries, document.Entry{Key: keyOf(own, key), Value: merge(value, entry.Value)})
		}
	}
	return merge(own.With(entries), own)
}

// withDefaults adds the defaults that suit the task's type.
func (tl *taskLoader) withDefaults(defaults *document.Node) *document.Node {
	n := tl.own
	if len(entriesOf(defaults)) > 0 {
		if !tl.holdsSlot(tl.t.Kind) {
			defaults = without(defaults, "pool")
		}
		if !canFanOut(tl.t.Kind) {
			defaults = without(defaults, "foreach")
		}
		n = overDefaults(n, defaults)
	}
	connection := n.Get(connectionKey)
	if connection == nil || tl.written.binding == nil && tl.own.Get(connectionKey) != nil {
		return n // on a task itself, it is reported as unknown
	}
	n = withConnection(without(n, connectionKey), reflect.TypeFor[Task](), connection)
	if kind, ok := tl.kinds[tl.t.Kind]; ok {
		n = n.WithEntry(kind.Name, withConnection(n.Get(kind.Name), kind.Options, connection))
	}
	return n
}

// withConnection gives the default connection to each map in n that inherits it and names none.
func withConnection(n *document.Node, t reflect.Type, connection *document.Node) *document.Node {
	if isEmpty(connection) {
		return n
	}
	return rewrite(n, t, func(n *document.Node, t reflect.Type, _ *field) *document.Node {
		if t.Kind() != reflect.Struct || n.Kind != document.Map || n.Get(connectionKey) != nil {
			return n
		}
		f := shapeOf(t).byKey[connectionKey]
		if f == nil || !slices.ContainsFunc(f.inherits, func(key string) bool { return key == "always" || n.Get(key) != nil }) {
			return n
		}
		return n.WithEntry(connectionKey, connection)
	})
}

// withProjectSettings returns the pipeline's file with what it takes from project.yaml, besides its tasks' defaults.
func (pl *pipelineLoader) withProjectSettings(root *document.Node) *document.Node {
	if notify := pl.settingsNode.Get("notify"); notify != nil && root.Get("notify") == nil {
		root = root.WithEntry("notify", notify)
	}
	connection := root.Get("defaults").Get(connectionKey)
	if connection == nil {
		connection = pl.projectDefaults.Get(connectionKey)
	}
	return withConnection(root, reflect.TypeFor[Pipeline](), connection)
}
