package pipeline

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// namedTables gives the tables that the project's scripts name in a connection's database, with the columns that they give them.
func (l *loader) namedTables(connection ConnectionName) map[string][]string {
	tasks := l.allTasks()
	if len(tasks) == 0 {
		return nil
	}
	shapes, at := shapesOf(tasks), placeOf(tasks[0].sampleScope(nil), connection)
	tables := map[string][]string{}
	for _, tl := range tasks {
		for _, read := range slices.Concat(derive.Each(tl.sql(), taskSQL.parts)...) {
			if read.place.key != at.key {
				continue
			}
			for _, table := range slices.Concat(read.lineage.Inputs, read.lineage.Outputs) {
				key := read.place.keys(table)[0]
				_, name, _ := strings.Cut(key, keySeparator)
				tables[strings.TrimPrefix(name, at.schemas[0]+".")] = shapes.columns[key]
			}
		}
	}
	return tables
}
