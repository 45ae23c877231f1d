package pipeline

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// addObjects adds what a script does with schemas, routines, types and the like.
func (in *inference) addObjects(task int, read taskSQL) {
	outline, uses := read.outline, in.tasks[task].Uses
	for object := range outline.Defines {
		uses[objectKey(read.place, object)] |= infer.Defines
		if !slices.Contains(outline.Drops, object) && !slices.Contains(outline.Replaces, object) {
			in.createsOnce[task] = true
		}
	}
	for _, object := range outline.Alters {
		uses[objectKey(read.place, object)] |= infer.Alters
	}
	if len(in.defined) > 0 {
		outline.Uses[sqlparse.Object{Kind: sqlparse.ObjectExtension}] = true
		outline.Uses[sqlparse.Object{Kind: sqlparse.ObjectSchema, Name: read.place.schemas[0]}] = true
		for object := range outline.Uses {
			if key := objectKey(read.place, object); in.defined[key] != "" {
				uses[key] |= infer.Mentions
			}
		}
	}
	for _, object := range outline.Drops {
		key := objectKey(read.place, object)
		uses[key] |= infer.Drops
		if object.Kind == sqlparse.ObjectSchema {
			uses[key] &^= infer.Mentions // to name what is in it does not show that it cleans up
			in.droppedSchemas[key] = read.place.keys(object.Name + ".")[0]
		}
	}
}

const changesTable = infer.Writes | infer.Creates | infer.Refreshes

// followDroppedSchemas has each task that uses a table of a dropped schema require that schema.
func (in *inference) followDroppedSchemas() {
	for schema, prefix := range in.droppedSchemas {
		for _, t := range in.tasks {
			for key, access := range t.Uses {
				if access&(changesTable|infer.Reads|infer.Checks) != 0 && strings.HasPrefix(key, prefix) {
					t.Uses[schema] |= infer.Requires
					break
				}
			}
		}
	}
}

// usersOf lists, by key, the tasks that have any of some accesses.
func (in *inference) usersOf(some infer.Access) map[string][]int {
	users := map[string][]int{}
	for i, t := range in.tasks {
		for key, access := range t.Uses {
			if access&some != 0 {
				users[key] = append(users[key], i)
			}
		}
	}
	return users
}

// followAlteredTypes is for a script that makes a type along with tables: their writers may use it without naming it.
func (in *inference) followAlteredTypes() {
	altered := in.usersOf(infer.Alters)
	if len(altered) == 0 {
		return
	}
	definers, writers := in.usersOf(infer.Defines), in.usersOf(infer.Writes)
	for object := range altered {
		for _, definer := range definers[object] {
			for table, access := range in.tasks[definer].Uses {
				for _, writer := range writers[table] {
					if access&infer.Creates != 0 && writer != definer {
						in.tasks[writer].Uses[object] |= infer.Mentions
					}
				}
			}
		}
	}
}

// noteClearing gives each task that drops something the later ones that count on its being gone.
func (pl *pipelineLoader) noteClearing(in *inference) {
	makers, removers := in.usersOf(changesTable|infer.Equips|infer.Defines|infer.Alters), in.usersOf(infer.Removes)
	for i, t := range in.tasks {
		var cleared []int
		for key, access := range t.Uses {
			if access&infer.Drops != 0 || access&(infer.Removes|infer.Writes|infer.Creates) == infer.Removes|infer.Writes {
				cleared = append(cleared, slices.DeleteFunc(slices.Clone(makers[key]), func(maker int) bool {
					return in.tasks[maker].Uses[key]&(infer.Drops|infer.Removes) != 0
				})...)
			}
			prefix, isSchema := in.droppedSchemas[key]
			if !isSchema || access&infer.Drops == 0 {
				continue
			}
			for table, tasks := range makers {
				if strings.HasPrefix(table, prefix) && len(removers[table]) == 0 {
					cleared = append(cleared, tasks...)
				}
			}
			for task := range in.createsOnce {
				if in.tasks[task].Uses[key] != 0 {
					cleared = append(cleared, task)
				}
			}
		}
		if len(cleared) == 0 {
			continue
		}
		dropper := pl.p.Tasks[i]
		later := pl.graph.reach(pl.graph.dependents, []string{dropper.Name})
		for _, task := range slices.Compact(slices.Sorted(slices.Values(cleared))) {
			if name := pl.p.Tasks[task].Name; task != i && later[name] {
				dropper.ClearsFor = append(dropper.ClearsFor, name)
			}
		}
	}
}
