package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) graph() *cobra.Command {
	var format, profile string
	var expand bool
	command := a.command(
		"graph PATH [NAME]",
		"Show a pipeline's tasks in the order that they need one another",
		cobra.RangeArgs(1, 2),
		func(_ context.Context, args []string) error {
			draw, ok := map[string]func(taskGraph) string{"tree": taskGraph.tree, "dot": taskGraph.dot, "mermaid": taskGraph.mermaid}[format]
			if !ok {
				return api.Invalid("--format is tree, dot or mermaid, not %q", format)
			}
			if a.json && format != "tree" {
				return api.Invalid("give --json or --format, not both")
			}
			_, chosen, _, err := a.loadPipeline(args, profile)
			if err != nil {
				return err
			}
			needs := map[string][]string{}
			for _, t := range chosen.Tasks {
				needs[t.Name] = append([]string{}, t.Needs...)
			}
			return show(a, needs, func() { a.out.printf("%s", draw(graphOf(chosen, !expand))) })
		},
	)
	flags := command.Flags()
	flags.StringVar(&format, "format", "tree", "tree, dot or mermaid")
	flags.BoolVar(&expand, "expand", false, "show each task of a template, rather than one group for its use")
	flags.StringVar(&profile, "profile", "", "one of the project's profiles")
	return command
}

// taskGraph is a pipeline as it is drawn.
type taskGraph struct {
	name  string
	boxes []*box
}

// box is a task, or a use with its tasks folded in.
type box struct {
	name  string
	tasks []*pipeline.Task
	needs []int // positions among the boxes
	// written holds those of its needs that are not only inferred.
	written map[int]bool
}

func graphOf(p *pipeline.Pipeline, fold bool) taskGraph {
	g := taskGraph{name: p.Name}
	positions := map[string]int{} // of each task, and of each folded use
	for _, t := range p.Tasks {
		name := t.Name
		if fold && len(t.Uses) > 0 {
			name = t.Uses[0]
		}
		if _, ok := positions[name]; !ok {
			positions[name] = len(g.boxes)
			g.boxes = append(g.boxes, &box{name: name, written: map[int]bool{}})
		}
		positions[t.Name] = positions[name]
		b := g.boxes[positions[name]]
		b.tasks = append(b.tasks, t)
	}
	for i, b := range g.boxes {
		seen := map[int]bool{i: true}
		for _, t := range b.tasks {
			for _, name := range t.Needs {
				if !slices.Contains(t.Inferred, name) {
					b.written[positions[name]] = true
				}
				if need := positions[name]; !seen[need] {
					seen[need] = true
					b.needs = append(b.needs, need)
				}
			}
		}
	}
	return g
}

func (b *box) isUse() bool { return b.tasks[0].Name != b.name }

// detail is a task's type, or what a use holds.
func (b *box) detail() string {
	const mostNamed = 6
	if !b.isUse() {
		return b.tasks[0].Kind
	}
	if len(b.tasks) > mostNamed {
		return phrase.Count(len(b.tasks), "task")
	}
	var names []string
	for _, t := range b.tasks {
		names = append(names, strings.TrimPrefix(t.Name, b.name+"."))
	}
	return phrase.Count(len(b.tasks), "task") + ": " + strings.Join(names, ", ")
}

// tree puts each box once, under one of its needs, and names its other needs beside it.
func (g taskGraph) tree() string {
	const deepest = 20 // past which a long chain is no longer indented
	var out strings.Builder
	children := map[int][]int{}
	for i, parent := range g.parents() {
		children[parent] = append(children[parent], i)
	}
	var draw func(parent int, indent string, depth int)
	draw = func(parent int, indent string, depth int) {
		for n, i := range children[parent] {
			branch, below := "├── ", "│   "
			if n == len(children[parent])-1 {
				branch, below = "└── ", "    "
			}
			if depth >= deepest {
				below = ""
			}
			if parent != noParent && !g.boxes[i].written[parent] {
				branch = strings.ReplaceAll(branch, "─", "╌")
			}
			fmt.Fprintf(&out, "%s%s%s (%s)%s\n", indent, branch, g.boxes[i].name, g.boxes[i].detail(), g.otherNeeds(i, parent, depth > deepest))
			draw(i, indent+below, depth+1)
		}
	}
	out.WriteString(g.name + "\n")
	draw(noParent, "", 0)
	if strings.Contains(out.String(), "╌") {
		out.WriteString("\nA dashed line (╌╌) is a need that was inferred from the tables.\n")
	}
	return out.String()
}

const noParent = -1

// parents gives each box the need that has the longest way behind it. Folding can
// make a circle, so a need that is still being measured is passed over.
func (g taskGraph) parents() []int {
	const measuring = -1
	parents, depths := make([]int, len(g.boxes)), make([]int, len(g.boxes))
	var measure func(i int) int
	measure = func(i int) int {
		if depths[i] != 0 {
			return depths[i]
		}
		depths[i], parents[i] = measuring, noParent
		longest := 0
		for _, need := range g.boxes[i].needs {
			if depth := measure(need); depth > longest {
				longest, parents[i] = depth, need
			}
		}
		depths[i] = longest + 1
		return depths[i]
	}
	for i := range g.boxes {
		measure(i)
	}
	return parents
}

// otherNeeds names the needs of a box that its place in the tree does not show.
func (g taskGraph) otherNeeds(i, parent int, all bool) string {
	var names []string
	for _, need := range g.boxes[i].needs {
		if all || need != parent {
			name := g.boxes[need].name
			if !g.boxes[i].written[need] {
				name += " (inferred)"
			}
			names = append(names, name)
		}
	}
	switch {
	case names == nil:
		return ""
	case all || parent == noParent:
		return ", needs " + strings.Join(names, ", ")
	}
	return ", also needs " + strings.Join(names, ", ")
}

// dot and mermaid need no escapes, since a name has only letters, digits, dots, _ and -.
func (g taskGraph) dot() string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph \"%s\" {\n  rankdir=LR;\n  node [shape=box];\n", g.name)
	for _, b := range g.boxes {
		shape := ""
		if b.isUse() {
			shape = ", shape=box3d"
		}
		fmt.Fprintf(&out, "  \"%s\" [label=\"%[1]s\\n%s\"%s];\n", b.name, b.detail(), shape)
	}
	for _, b := range g.boxes {
		for _, need := range b.needs {
			style := " [style=dashed]"
			if b.written[need] {
				style = ""
			}
			fmt.Fprintf(&out, "  \"%s\" -> \"%s\"%s;\n", g.boxes[need].name, b.name, style)
		}
	}
	return out.String() + "}\n"
}

// mermaid numbers its nodes, since a name may be one of its keywords, such as end.
func (g taskGraph) mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, b := range g.boxes {
		if b.isUse() {
			fmt.Fprintf(&out, "  t%d[[\"%s<br>%s\"]]\n", i, b.name, b.detail())
		} else {
			fmt.Fprintf(&out, "  t%d[\"%s\"]\n", i, b.name)
		}
	}
	for i, b := range g.boxes {
		for _, need := range b.needs {
			arrow := "-.->"
			if b.written[need] {
				arrow = "-->"
			}
			fmt.Fprintf(&out, "  t%d %s t%d\n", need, arrow, i)
		}
	}
	return out.String()
}
