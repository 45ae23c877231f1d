package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// taskUse is a dataset, or the tables of a query, that a task's type uses.
type taskUse struct {
	access  infer.Access
	dataset Dataset
	query   SQLScript
}

// Uses says what the task does with a dataset, so that infer_needs can order it.
func (c *Checker) Uses(access infer.Access, d Dataset) {
	c.task.uses = append(c.task.uses, taskUse{access: access, dataset: d})
}

// Queries is Uses for each table that a query reads.
func (c *Checker) Queries(access infer.Access, conn ConnectionName, query SQLScript) {
	if query != "" {
		c.task.uses = append(c.task.uses, taskUse{access, Dataset{Connection: conn}, query})
	}
}

// inference gathers what a pipeline's tasks use.
type inference struct {
	tasks []infer.Task
	// defined has the statement that creates each object, and changed the tables that any task writes.
	defined map[string]string
	changed map[string]bool
	// lookups are the uses of names that a search path may lead to one of several tables.
	lookups []lookup
	// views has the tables behind each view, parents those that each table refers to, and wholes those that it is a partition of.
	views, parents, wholes []link
	// sweeps are the uses of all the tables of a schema, by the start of their keys.
	sweeps []lookup
	// droppedSchemas has the start of the keys of each one's tables, by its own key.
	droppedSchemas map[string]string
	// createsOnce has the tasks that create an object, other than a table, without dropping or replacing it.
	createsOnce map[int]bool
	// fired leads from a table to those that its triggers write.
	fired []link
	// gaps says, by position, why a task may use more.
	gaps map[int]string
}

// link leads from a table to another, each given by the keys that its name may mean.
type link struct{ from, to []string }

type lookup struct {
	task   int
	keys   []string
	access infer.Access
}

func objectKey(at sqlPlace, object sqlparse.Object) string {
	if object.Kind == sqlparse.ObjectExtension {
		object.Name = "an extension"
	}
	return fmt.Sprint(at.key, " object ", object.Kind, keySeparator, object.Name)
}

// gatherUses works out what each task does with each table.
func (pl *pipelineLoader) gatherUses() *inference {
	in := &inference{
		tasks: make([]infer.Task, len(pl.tasks)), defined: map[string]string{}, changed: map[string]bool{}, gaps: map[int]string{},
		droppedSchemas: map[string]string{}, createsOnce: map[int]bool{},
	}
	active := slices.DeleteFunc(slices.Clone(pl.tasks), func(tl *taskLoader) bool { return tl.t.Disabled })
	for i := range in.tasks {
		in.tasks[i] = infer.Task{Needs: pl.graph.needs[i], Uses: map[string]infer.Access{}}
	}
	for _, tl := range active {
		for _, read := range tl.sql() {
			for object, statement := range read.outline.Defines {
				in.defined[objectKey(read.place, object)] = statement
			}
		}
	}
	for _, tl := range active {
		in.gaps[tl.position] = in.addTask(tl)
	}
	for _, l := range in.lookups {
		in.tasks[l.task].Uses[in.meant(l.keys)] |= l.access
	}
	for _, l := range in.sweeps {
		for key, changed := range in.changed {
			if changed && strings.HasPrefix(key, l.keys[0]) {
				in.tasks[l.task].Uses[key] |= l.access
			}
		}
	}
	in.followLinks()
	in.followDroppedSchemas()
	in.followAlteredTypes()
	return in
}

// meant picks, of the tables that a name may mean, the first that a task writes.
func (in *inference) meant(keys []string) string {
	return keys[max(slices.IndexFunc(keys, func(key string) bool { return in.changed[key] }), 0)]
}

// followLinks adds the tables that a task uses without naming them.
func (in *inference) followLinks() {
	index := func(links []link) map[string][]string {
		targets := map[string][]string{}
		for _, l := range links {
			from := in.meant(l.from)
			targets[from] = append(targets[from], in.meant(l.to))
		}
		return targets
	}
	views, parents, wholes := index(in.views), index(in.parents), index(in.wholes)
	in.writeThrough(views)
	for table, written := range index(in.fired) {
		parents[table] = append(parents[table], written...)
		for _, other := range written {
			views[other] = append(views[other], table)
		}
	}
	partitions := index(derive.Each(in.wholes, func(l link) link { return link{l.to, l.from} }))
	for _, t := range in.tasks {
		var await func(tables []string)
		await = func(tables []string) {
			for _, table := range tables {
				if t.Uses[table]&infer.Awaits == 0 {
					t.Uses[table] |= infer.Awaits
					await(slices.Concat(views[table], partitions[table]))
				}
			}
		}
		for table, access := range maps.Clone(t.Uses) {
			if access&(infer.Reads|infer.Checks) != 0 {
				await(slices.Concat(views[table], partitions[table], wholes[table]))
			}
			if access&infer.Writes != 0 {
				await(parents[table])
			}
			for _, whole := range wholes[table] {
				if access&infer.Creates != 0 {
					t.Uses[whole] |= infer.Equips
				}
			}
		}
	}
}

// writeThrough has a task that writes a view follow the one that creates it. The tables behind it then lead to the view too.
func (in *inference) writeThrough(views map[string][]string) {
	written := map[string][]string{}
	for _, t := range in.tasks {
		for view, access := range t.Uses {
			if len(views[view]) > 0 && access&(infer.Writes|infer.Creates|infer.Removes) == infer.Writes {
				t.Uses[view] |= infer.Refreshes
				written[view] = views[view]
			}
		}
	}
	for view, bases := range written {
		for _, base := range bases {
			views[base] = append(views[base], view)
		}
	}
}

func (in *inference) add(task int, keys []string, access infer.Access) {
	if both := infer.Creates | infer.Reads; access&both == both && len(keys) > 1 { // it may be made from its namesake in a later schema
		in.lookups = append(in.lookups, lookup{task, keys[1:], infer.Follows})
	}
	if access&infer.Creates == 0 && len(keys) > 1 {
		in.lookups = append(in.lookups, lookup{task, keys, access})
		return
	}
	in.tasks[task].Uses[keys[0]] |= access
	in.changed[keys[0]] = in.changed[keys[0]] || access&(infer.Creates|infer.Writes) != 0
}

func fileKey(file string) []string {
	return []string{keySeparator + strings.TrimSuffix(strings.TrimPrefix(file, "./"), "/")}
}

// addTask returns why the task may use more, if it may.
func (in *inference) addTask(tl *taskLoader) (gap string) {
	gap = tl.unreadScript
	for _, read := range tl.sql() {
		gap = cmp.Or(gap, in.addSQL(tl.position, read))
	}
	uses := slices.Clone(tl.uses)
	for access, datasets := range map[infer.Access][]Dataset{infer.Reads: tl.t.Reads, infer.Writes: tl.t.Writes} {
		for _, d := range datasets {
			uses = append(uses, taskUse{access: access, dataset: d})
		}
	}
	if len(uses) > 0 {
		for _, scope := range tl.sampleScopes() {
			for _, use := range uses {
				gap = cmp.Or(gap, in.addUse(tl.position, scope, use))
			}
		}
	}
	return gap
}

var nameQuotes = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "")

// addUse returns why it is not known which table is meant, if it is not.
func (in *inference) addUse(task int, scope *Scope, use taskUse) (gap string) {
	at, written := placeOf(scope, use.dataset.Connection), cmp.Or(use.dataset.URI, use.dataset.Table)
	name, err := scope.Text(written)
	if err != nil {
		name = string(written)
	}
	switch {
	case use.query != "":
		dialect := sqlparse.ANSI
		if at.address != nil {
			dialect, _ = DialectOf(at.address.Scheme)
		}
		found := sqlparse.Analyze(sampleSQL(scope, string(use.query), dialect), dialect, nil)
		for _, table := range found.Inputs {
			in.add(task, at.keys(table), use.access)
		}
		if use.access == infer.Reads {
			return gapOf(found)
		}
	case use.dataset.URI != "":
		in.add(task, fileKey(name), use.access)
	case hasReferences(name):
		return "only a run can tell which table " + name + " is"
	case name != "":
		in.add(task, at.keys(strings.ToLower(nameQuotes.Replace(name))), use.access)
	}
	return ""
}
