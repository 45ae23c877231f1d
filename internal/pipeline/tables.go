package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
)

// Tables says what a pipeline's tasks do with tables, as far as its files tell. A table goes by a key.
type Tables struct {
	// Uses has the accesses of each task, by its name and then by key.
	Uses map[string]map[string]infer.Access

	places map[string]sqlPlace // by connection
	used   map[string]bool
}

func (pl *pipelineLoader) tablesOf(in *inference) *Tables {
	t := &Tables{Uses: map[string]map[string]infer.Access{}, places: map[string]sqlPlace{}, used: map[string]bool{}}
	for i, task := range in.tasks {
		uses := map[string]infer.Access{}
		t.Uses[pl.tasks[i].t.Name] = uses
		for key, access := range task.Uses {
			if access&infer.Alters != 0 {
				access |= infer.Defines // its users cannot do without it
			}
			if access &^= infer.Removes | infer.Drops; access != 0 { // these only give an order
				uses[key] = access
			}
			if access&(infer.Reads|infer.Checks|infer.Writes|infer.Creates|infer.Refreshes) != 0 {
				t.used[key] = true
			}
		}
	}
	scope := pl.tasks[0].sampleScope(nil)
	for name := range pl.settings.Connections {
		t.places[name] = placeOf(scope, ConnectionName(name))
	}
	return t
}

// Find gives the key of a connection's table, and reports whether any task uses it.
func (t *Tables) Find(connection, table string) (key string, used bool) {
	keys := t.places[connection].keys(strings.ToLower(nameQuotes.Replace(table)))
	i := slices.IndexFunc(keys, func(key string) bool { return t.used[key] })
	return keys[max(i, 0)], i >= 0
}

// Name gives the name of a connection's table, or "" if the key is not of one.
func (t *Tables) Name(connection, key string) string {
	if place, name, _ := strings.Cut(key, keySeparator); place == t.places[connection].key {
		return strings.TrimPrefix(name, ".")
	}
	return ""
}

// Names lists the tables that tasks use, for a message.
func (t *Tables) Names() []string {
	return derive.Each(slices.Sorted(maps.Keys(t.used)), tableOfKey)
}
