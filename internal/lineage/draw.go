package lineage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// plain keeps a name or an expression on one line, and from steering a terminal.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) }), " ")
}

// labels names the graph's nodes briefly, unless two would then look alike.
func (g Graph) labels() func(Node) string {
	places := map[string]string{g.Root.Name: g.Root.Namespace}
	shared := map[string]bool{}
	for _, e := range g.Edges {
		for _, n := range []Node{e.From, e.To} {
			shared[n.Name] = shared[n.Name] || cmp.Or(places[n.Name], n.Namespace) != n.Namespace
			places[n.Name] = n.Namespace
		}
	}
	return func(n Node) string {
		if shared[n.Name] {
			return plain(n.String())
		}
		return plain(n.Label())
	}
}

func (e Edge) caption() string {
	switch {
	case e.Role == RoleTable || e.Role == RoleCopy:
		return plain(e.Job.String())
	case e.Expression == "":
		return plain(fmt.Sprintf("%s, %s", e.Job, e.Role))
	}
	return plain(e.Job.String() + ": " + e.Expression)
}

// Tree draws the graph for a terminal. A node's own edges are shown only where it is nearest the root.
func (g Graph) Tree() string {
	const deepestIndent = 200
	label := g.labels()
	// Each edge hangs from the first node that it meets, which the walk reached before it.
	type branch struct {
		edge     Edge
		repeat   bool
		children []*branch
	}
	root := &branch{}
	first, firstOfTable := map[Node]*branch{g.Root: root}, map[Dataset]*branch{g.Root.Dataset: root}
	for _, e := range g.Edges {
		near, far := g.Direction.Ends(e)
		parent := cmp.Or(
			first[near],
			first[Node{Dataset: near.Dataset}],
			first[Node{near.Dataset, AnyColumn}],
			firstOfTable[near.Dataset],
			root,
		)
		leaf := far.absent() || g.Direction == Upstream && e.Indirect()
		b := &branch{edge: e, repeat: first[far] != nil && !leaf}
		parent.children = append(parent.children, b)
		if !b.repeat && !leaf {
			first[far], firstOfTable[far.Dataset] = b, cmp.Or(firstOfTable[far.Dataset], b)
		}
	}
	var out strings.Builder
	var draw func(*branch, string)
	draw = func(parent *branch, indent string) {
		for i, b := range parent.children {
			fork, stem := "├── ", "│   "
			if i == len(parent.children)-1 {
				fork, stem = "└── ", "    "
			}
			_, far := g.Direction.Ends(b.edge)
			line := fmt.Sprintf("%s  (%s)", label(far), b.edge.caption())
			switch {
			case far.absent() && g.Direction == Upstream:
				line = "written by " + b.edge.caption()
			case far.absent():
				line = "read by " + plain(b.edge.Job.String())
			case b.repeat:
				line += " ↺"
			}
			out.WriteString(indent + fork + line + "\n")
			if len(indent) > deepestIndent {
				stem = ""
			}
			draw(b, indent+stem)
		}
	}
	out.WriteString(label(g.Root) + "\n")
	draw(root, "")
	return out.String()
}

// figure is the syntax of a language of diagrams.
type figure struct {
	head, tail                 string
	data, job, direct, bearing string
	escape                     *strings.Replacer
}

// DOT draws the graph for Graphviz.
func (g Graph) DOT() string {
	return g.draw(figure{
		"digraph lineage {\n  rankdir=LR;\n", "}\n",
		`n%d [shape=box, label="%s"];`, `n%d [label="%s"];`, `n%d -> n%d [label="%[3]s"];`, `n%d -> n%d [style=dashed, label="%[3]s"];`,
		strings.NewReplacer(`\`, `\\`, `"`, `\"`),
	})
}

// Mermaid draws the graph as a Mermaid flowchart.
func (g Graph) Mermaid() string {
	return g.draw(figure{
		"flowchart LR\n", "",
		`n%d["%s"]`, `n%d(["%s"])`, `n%[1]d -->|"%[3]s"| n%[2]d`, `n%[1]d -.->|"%[3]s"| n%[2]d`,
		strings.NewReplacer(`#`, "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "|", "#124;"),
	})
}

func (g Graph) draw(f figure) string {
	var out strings.Builder
	label, numbers := g.labels(), map[Edge]int{}
	// An edge with one end has its job at the other.
	number := func(n Node, job Job) int {
		key, format, text := Edge{To: n}, f.data, label(n)
		if n.absent() {
			key, format, text = Edge{Job: job}, f.job, plain(job.String())
		}
		if _, ok := numbers[key]; !ok {
			numbers[key] = len(numbers)
			fmt.Fprintf(&out, "  "+format+"\n", numbers[key], f.escape.Replace(text))
		}
		return numbers[key]
	}
	out.WriteString(f.head)
	number(g.Root, Job{})
	for _, e := range g.Edges {
		format := f.bearing
		if slices.Contains([]Role{RoleTable, RoleCopy, RoleValue}, e.Role) {
			format = f.direct
		}
		from, to := number(e.From, e.Job), number(e.To, e.Job)
		fmt.Fprintf(&out, "  "+format+"\n", from, to, f.escape.Replace(e.caption()))
	}
	return out.String() + f.tail
}

// Drawings are the ways to draw a graph, by name.
var Drawings = map[string]func(Graph) string{"tree": Graph.Tree, "dot": Graph.DOT, "mermaid": Graph.Mermaid}
