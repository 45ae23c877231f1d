package pipetest

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
)

// fills are the accesses that bear on a table's rows.
const fills = infer.Writes | infer.Refreshes | infer.Equips

func (t test) hasTables() bool { return len(t.Given)+len(t.Expect.Tables) > 0 }

// loadTables reads the tables of the test at n, and has it execute the tasks that lead from the given ones to the expected.
// others are the settings of the other profiles.
func (c *Case) loadTables(
	tree fs.FS,
	n *document.Node,
	others map[string]pipeline.Settings,
	report func(at *document.Node, message string),
) {
	connections := c.project.ProfileConnections[testProfile]
	if len(connections) == 0 {
		report(n, "it uses tables, so it needs a database of its own; define one under profiles.test.connections in project.yaml")
		return
	}
	for _, name := range connections {
		if err := c.checkApart(name, others); err != nil {
			report(n, err.Error())
			return
		}
	}
	r := tableReader{tree, c, slices.ContainsFunc(derive.Keys(c.test.Tasks), c.test.executes), report}
	c.given, c.expected = r.read(n.Get("given"), c.test.Given), r.read(n.Get("expect").Get("tables"), c.test.Expect.Tables)
	c.chooseTasks()
	for _, t := range c.expected {
		if !r.chosen && c.accessOfExecuted(t.key)&(infer.Writes|infer.Refreshes|infer.Creates) == 0 {
			entry, _ := n.Get("expect").Get("tables").Entry(t.name)
			report(entry.Key, fmt.Sprintf("no sql task that the test runs writes %s; name the task that does, with execute: true", t.name))
		}
	}
	if !r.chosen && len(c.test.Expect.Tables) == 0 {
		report(n.Get("given"), "no task would read the given rows; expect some tables, or name a task with execute: true")
	}
}

// chooseTasks adds to those that execute the writers of the expected tables, and whatever they need that is not given.
func (c *Case) chooseTasks() {
	c.test.Tasks = derive.Overlay(c.test.Tasks, map[string][]standIn{})
	leftOut := c.pipeline.LeftOut(c.test.launch())
	choose := func(wanted func(t *pipeline.Task, uses map[string]infer.Access) bool) (added bool) {
		for _, t := range c.pipeline.Tasks {
			free := (t.Kind == "sql" || t.Kind == "procedure") && c.test.Tasks[t.Name] == nil && !leftOut[t.Name]
			if free && wanted(t, c.pipeline.Tables.Uses[t.Name]) {
				c.test.Tasks[t.Name], added = []standIn{{Execute: true}}, true
			}
		}
		return added
	}
	choose(func(_ *pipeline.Task, uses map[string]infer.Access) bool {
		return slices.ContainsFunc(c.expected, func(t *testTable) bool { return uses[t.key]&(fills|infer.Creates) != 0 })
	})
	for more := true; more; {
		executed := slices.DeleteFunc(derive.Keys(c.test.Tasks), func(name string) bool { return !c.test.executes(name) })
		above, needed, used := c.pipeline.Ancestors(executed...), map[string]bool{}, map[string]infer.Access{}
		for _, name := range executed {
			for key, access := range c.pipeline.Tables.Uses[name] {
				used[key] |= access &^ (infer.Awaits | infer.Creates | infer.Follows) // none of which needs its rows
			}
			for _, need := range c.pipeline.Task(name).Needs {
				needed[need] = true
			}
		}
		more = choose(func(t *pipeline.Task, uses map[string]infer.Access) bool {
			return above[t.Name] && c.supplies(uses, used, needed[t.Name])
		})
	}
}

// supplies reports whether a task gives those after it something that the test does not. direct says that one of them needs it itself.
func (c *Case) supplies(uses, used map[string]infer.Access, direct bool) bool {
	writes := false
	for key, access := range uses {
		switch {
		case access&infer.Defines != 0 && direct:
			return true
		case access&fills != 0:
			writes = true
			exists := used[key]&^(infer.Requires|infer.Equips) == 0 && access&infer.Creates == 0 // which is all that is asked of it
			if used[key] != 0 && !exists && !c.gives(key) {
				return true
			}
		case access&infer.Creates != 0 && used[key] != 0:
			return true
		}
	}
	return direct && !writes
}

func (c *Case) gives(key string) bool {
	return slices.ContainsFunc(c.given, func(t *testTable) bool { return t.key == key })
}

// accessOfExecuted sums up what the executed tasks do with a table.
func (c *Case) accessOfExecuted(key string) (all infer.Access) {
	for name, uses := range c.pipeline.Tables.Uses {
		if c.test.executes(name) {
			all |= uses[key]
		}
	}
	return all
}
