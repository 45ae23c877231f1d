package pipeline

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
)

// graph indexes tasks by position. It ignores unknown needs and all but the
// first task of a name, so that it also serves pipelines with errors.
type graph struct {
	tasks      []*Task
	position   map[string]int
	needs      [][]int
	dependents [][]int
	switches   map[string][]*Task  // by the tasks that they name
	uses       map[string][]string // the tasks of each use
}

func newGraph(tasks []*Task) *graph {
	g := &graph{
		tasks:      tasks,
		position:   make(map[string]int, len(tasks)),
		needs:      make([][]int, len(tasks)),
		dependents: make([][]int, len(tasks)),
		switches:   map[string][]*Task{},
		uses:       namesOfUses(tasks),
	}
	for i, t := range slices.Backward(tasks) {
		g.position[t.Name] = i
	}
	for i, t := range tasks {
		for _, name := range t.Needs {
			if need, ok := g.position[name]; ok {
				g.needs[i] = append(g.needs[i], need)
				g.dependents[need] = append(g.dependents[need], i)
			}
		}
		for name := range t.Switch.targets() {
			g.switches[name] = append(g.switches[name], t)
		}
	}
	return g
}

func (p *Pipeline) graph() *graph {
	p.indexed.Do(func() { p.index = newGraph(p.Tasks) })
	return p.index
}

// Task returns the named task, or nil.
func (p *Pipeline) Task(name string) *Task {
	if i, ok := p.graph().position[name]; ok {
		return p.Tasks[i]
	}
	return nil
}

// Descendants returns the tasks downstream of any of the named ones.
func (p *Pipeline) Descendants(names ...string) map[string]bool {
	return p.graph().reach(p.graph().dependents, names)
}

// Dependents returns the tasks that need one.
func (p *Pipeline) Dependents(name string) []*Task {
	g := p.graph()
	i, ok := g.position[name]
	if !ok {
		return nil
	}
	return derive.Each(g.dependents[i], func(dependent int) *Task { return p.Tasks[dependent] })
}

// Ancestors returns the tasks upstream of any of the named ones.
func (p *Pipeline) Ancestors(names ...string) map[string]bool {
	return p.graph().reach(p.graph().needs, names)
}

func (g *graph) names() []string {
	return derive.Each(g.tasks, func(t *Task) string { return t.Name })
}

// namesWithUses also lists the uses, which may stand for their tasks.
func (g *graph) namesWithUses() []string { return append(g.names(), derive.Keys(g.uses)...) }

func (g *graph) reach(edges [][]int, from []string) map[string]bool {
	var queue []int
	for _, name := range from {
		if i, ok := g.position[name]; ok {
			queue = append(queue, i)
		}
	}
	reached := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range edges[queue[0]] {
			if name := g.tasks[next].Name; !reached[name] {
				reached[name] = true
				queue = append(queue, next)
			}
		}
	}
	return reached
}

// ancestry holds a row of bits for each task, one for each of its ancestors:
// 12 MiB at MaxTasks, in return for answering "is it upstream?" at once.
type ancestry [][]uint64

func (g *graph) ancestry() ancestry {
	rows := make(ancestry, len(g.tasks))
	unmet := make([]int, len(g.tasks))
	var ready []int
	for i, needs := range g.needs {
		unmet[i] = len(needs)
		if unmet[i] == 0 {
			ready = append(ready, i)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		task := ready[0]
		row := make([]uint64, len(g.tasks)/64+1)
		for _, need := range g.needs[task] {
			for w, bits := range rows[need] {
				row[w] |= bits
			}
			row[need/64] |= 1 << (need % 64)
		}
		rows[task] = row
		for _, next := range g.dependents[task] {
			unmet[next]--
			if unmet[next] == 0 {
				ready = append(ready, next)
			}
		}
	}
	return rows
}

// has reports whether ancestor is upstream of task. In or below a cycle, which
// is an error of its own, everything is.
func (a ancestry) has(task, ancestor int) bool {
	return a[task] == nil || a[task][ancestor/64]&(1<<(ancestor%64)) != 0
}

// findCycles calls found with cycles that share no node, at least one if the
// graph has any. Each node of a cycle has an edge to the next, and the last to
// the first.
func findCycles(edges [][]int, found func(cycle []int)) {
	const done = -1
	depth := make([]int, len(edges)) // on the path, from 1
	var path []int
	reported := 0 // the path up to this depth may be part of a reported cycle
	var visit func(node int)
	visit = func(node int) {
		path = append(path, node)
		depth[node] = len(path)
		for _, next := range edges[node] {
			if depth[next] == 0 {
				visit(next)
			} else if depth[next] > reported {
				found(path[depth[next]-1:])
				reported = len(path)
			}
		}
		path = path[:len(path)-1]
		depth[node], reported = done, min(reported, len(path))
	}
	for node := range edges {
		if depth[node] == 0 {
			visit(node)
		}
	}
}
