package lineage

import (
	"slices"
)

// Direction is the way that a walk goes.
type Direction string

// The directions.
const (
	Upstream   Direction = "upstream"
	Downstream Direction = "downstream"
)

// Ends gives an edge's ends in the order in which a walk meets them.
func (d Direction) Ends(e Edge) (near, far Node) {
	if d == Upstream {
		return e.To, e.From
	}
	return e.From, e.To
}

// Source gives the edges that lead away from some datasets: those about columns, or those between tables.
type Source func(d Direction, datasets []Dataset, columns bool) ([]Edge, error)

// With adds edges to a source, and with a non-nil hide takes some of its own away.
func (s Source) With(extra []Edge, hide func(Edge) bool) Source {
	type key struct {
		Direction
		Dataset
		columns bool
	}
	index := map[key][]Edge{}
	for _, e := range extra {
		for _, at := range []key{{Upstream, e.To.Dataset, e.Role != RoleTable}, {Downstream, e.From.Dataset, e.Role != RoleTable}} {
			index[at] = append(index[at], e)
		}
	}
	return func(d Direction, datasets []Dataset, columns bool) (edges []Edge, err error) {
		if s != nil {
			edges, err = s(d, datasets, columns)
		}
		if hide != nil {
			edges = slices.DeleteFunc(edges, hide)
		}
		for _, dataset := range datasets {
			edges = append(edges, index[key{d, dataset, columns}]...)
		}
		return edges, err
	}
}

// Graph is what lies upstream or downstream of a table or a column.
type Graph struct {
	Root      Node      `json:"root"`
	Direction Direction `json:"direction"`
	Edges     []Edge    `json:"edges" doc:"Nearest first."`
	Cut       bool      `json:"cut,omitempty" doc:"There is more beyond the depth that was asked for."`
	Unknown   []Gap     `json:"unknown,omitempty" doc:"If there are any, the graph may be incomplete."`
}

// Walk follows the edges from a node for some levels, or with 0 to their end. It takes each
// edge once. Upstream of a column, it lists those that filter or join it, and goes on only where values come from.
func Walk(source Source, root Node, d Direction, depth int) (Graph, error) {
	g := Graph{Root: root, Direction: d, Edges: []Edge{}}
	w := walker{source: source, direction: d, columns: root.Column != ""}
	w.reach(root)
	for level := 0; len(w.frontier) > 0 && (depth == 0 || level < depth); level++ {
		edges, err := w.step()
		g.Edges = append(g.Edges, edges...)
		if err != nil {
			return g, err
		}
	}
	// One more edge is proof enough, and the level beyond may be the widest of all.
	for some := range slices.Chunk(w.frontier, 50) {
		w.frontier = some
		edges, err := w.step()
		g.Cut = len(edges) > 0
		if g.Cut || err != nil {
			return g, err
		}
	}
	return g, nil
}

// Jobs lists the jobs along the graph.
func (g Graph) Jobs() []Job { return jobsOf(g.Edges) }

// walker goes through a graph a level at a time, with one question to its source for each.
type walker struct {
	source    Source
	direction Direction
	columns   bool

	frontier []Node
	reached  set[Node]
	taken    set[Edge]
}

func (w *walker) reach(n Node) {
	if w.columns && n.Column == "" { // what filters a table bears on all its columns
		n.Column = AnyColumn
	}
	if !n.absent() && w.reached.add(n) {
		w.frontier = append(w.frontier, n)
	}
}

func (w *walker) step() ([]Edge, error) {
	var datasets set[Dataset]
	here := make(map[Node]bool, len(w.frontier))
	for _, n := range w.frontier {
		datasets.add(n.Dataset)
		here[n] = true
	}
	w.frontier = nil
	edges, err := w.source(w.direction, datasets.items, w.columns)
	if w.columns { // a table may be met again, for another of its columns
		edges = slices.DeleteFunc(edges, func(e Edge) bool {
			near, _ := w.direction.Ends(e)
			meets := near.Column == "" || near.Column == AnyColumn || here[near] || here[Node{near.Dataset, AnyColumn}]
			return !meets || !w.taken.add(e.Key())
		})
	}
	slices.SortFunc(edges, Edge.Compare)
	edges = slices.Compact(edges)
	for _, e := range edges {
		if _, far := w.direction.Ends(e); w.direction == Downstream || !e.Indirect() {
			w.reach(far)
		}
	}
	return edges, err
}
