package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Break is a table or column that a change takes away or retypes, and what depends on it.
type Break struct {
	Lost   Node   `json:"lost"`
	By     Job    `json:"by"`
	Reason string `json:"reason"`
	// Edges lead from it to every column and task downstream.
	Edges []Edge `json:"edges"`
}

// String says what is lost, and lists by task the columns and tables that depend on it.
func (b Break) String() string {
	targets := map[Job][]string{}
	for _, e := range b.Edges {
		targets[e.Job] = append(targets[e.Job], plain(e.To.Label()))
	}
	lines := []string{plain(fmt.Sprintf("%s %s by %s. That breaks:", b.Lost.Label(), b.Reason, b.By.Phrase()))}
	for _, job := range jobsOf(b.Edges) {
		named := slices.DeleteFunc(Distinct(targets[job]), func(label string) bool { return label == "" })
		lines = append(lines, strings.TrimSuffix("  "+plain(job.Phrase())+": "+strings.Join(named, ", "), ": "))
	}
	return strings.Join(lines, "\n")
}

// Targets lists the datasets that the record's edges lead to.
func (r *Record) Targets() []Dataset {
	targets := Distinct(derive.Each(r.Edges, func(e Edge) Dataset { return e.To.Dataset }))
	return slices.DeleteFunc(targets, func(d Dataset) bool { return d.Name == "" })
}

// Revision is a task before and after a change. After is empty for one that is removed.
type Revision struct{ Before, After Record }

// Impact finds what a change of some tasks would break in the graph of the others.
func Impact(revisions []Revision, source Source, memory Memory) (breaks []Break, err error) {
	revised := map[Job]bool{}
	var future []Edge
	for _, r := range revisions {
		revised[r.Before.Job], future = true, append(future, r.After.Edges...)
	}
	source = source.With(future, func(e Edge) bool { return revised[e.Job] })
	for _, r := range revisions {
		lost, err := r.losses(source, memory)
		if err != nil {
			return nil, err
		}
		for _, b := range lost {
			g, err := Walk(source.With(nil, func(e Edge) bool { return e.Job == b.By }), b.Lost, Downstream, 0)
			if err != nil {
				return nil, err
			}
			// A reader whose columns are not known is no proof of a break.
			uses := func(e Edge) bool { return e.From.Dataset == b.Lost.Dataset && e.Role != RoleUnknown }
			b.Edges = g.Edges
			if slices.ContainsFunc(g.Edges, uses) {
				breaks = append(breaks, b)
			}
		}
	}
	return breaks, nil
}

// losses lists what the task removes or retypes anew, and what it alone used to write.
func (r Revision) losses(future Source, memory Memory) (lost []Break, err error) {
	var listed set[Node]
	lose := func(n Node, reason string) {
		if !listed.has[Node{Dataset: n.Dataset}] && listed.add(n) {
			lost = append(lost, Break{Lost: n, By: r.Before.Job, Reason: reason})
		}
	}
	already := r.Before.removals(memory)
	for _, n := range r.After.removals(memory) {
		if !slices.Contains(already, n) {
			lose(n, "would be dropped or renamed")
		}
	}
	given := r.Before.types()
	for _, t := range r.After.types() {
		same := func(old Retype) bool { return old.Column == t.Column && sameType(old.Type, t.Type) }
		if now := byName(memory(t.Column.Dataset).Columns)[t.Column.Column]; !slices.ContainsFunc(given, same) && !sameType(now.Type, t.Type) &&
			(now.Type != "" || slices.Contains(r.After.Retyped, t)) {
			lose(t.Column, "would be retyped to "+t.Type)
		}
	}
	if len(r.After.Gaps) > 0 {
		return lost, nil
	}
	targets := r.Before.Targets()
	for _, columns := range []bool{false, true} {
		edges, err := future(Upstream, targets, columns)
		if err != nil {
			return nil, err
		}
		written := map[Node]bool{}
		for _, e := range edges {
			written[e.To] = true
		}
		for _, e := range r.Before.Edges {
			named := e.Role == RoleTable || e.To.Column != "" && e.To.Column != AnyColumn
			if e.Writes() && named && columns == (e.Role != RoleTable) && !written[e.To] && !written[Node{e.To.Dataset, AnyColumn}] {
				lose(e.To, "would no longer be written")
			}
		}
	}
	return lost, nil
}

// types lists the types that the record gives to columns, by altering or by making their tables.
func (r *Record) types() []Retype {
	types := slices.Clone(r.Retyped)
	for _, s := range r.Snapshots {
		for _, column := range s.Columns {
			if s.Own && column.Type != "" {
				types = append(types, Retype{Node{s.Dataset, strings.ToLower(column.Name)}, column.Type})
			}
		}
	}
	return types
}

// removals lists what the record drops, and the known columns that its new definitions lack.
func (r *Record) removals(memory Memory) []Node {
	removed := slices.Clone(r.Removed)
	for _, s := range r.Snapshots {
		if !s.Own || len(s.Columns) == 0 {
			continue
		}
		for _, change := range Diff(memory(s.Dataset).Columns, s.Columns, false) {
			if change.Kind != Added {
				removed = append(removed, SchemaChange{Dataset: s.Dataset, ColumnChange: change}.Column())
			}
		}
	}
	return removed
}
