package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// addSQL returns the first gap in a script's tables, if it has one.
func (in *inference) addSQL(task int, read taskSQL) (gap string) {
	found := in.trace(read)
	lasting := accessesOf(found)
	if read.stretches == nil {
		in.addTables(task, read, found, lasting)
	}
	for _, part := range read.stretches {
		traced := in.trace(part)
		accesses := accessesOf(traced)
		// What one part takes for a table may be a temporary one of another's.
		maps.DeleteFunc(accesses, func(table string, _ infer.Access) bool { return lasting[table] == 0 })
		in.addTables(task, part, traced, accesses)
	}
	for _, file := range found.InputFiles {
		in.add(task, fileKey(file), infer.Reads)
	}
	for _, w := range found.Writes {
		if w.Table == "" {
			in.add(task, fileKey(w.File), infer.Writes)
		}
	}
	in.addObjects(task, read)
	return gapOf(found)
}

// trace gives a script's lineage, with that of the routines which it calls and other tasks define.
func (in *inference) trace(read taskSQL) sqlparse.Lineage {
	if routines := in.routinesFor(read); len(routines) > 0 {
		return sqlparse.AnalyzeAfter(routines, read.text, read.dialect, nil)
	}
	return read.lineage
}

// addTables adds the tables of a script that has one search path.
func (in *inference) addTables(task int, read taskSQL, found sqlparse.Lineage, accesses map[string]infer.Access) {
	keys, outline := read.place.keys, read.outline
	for table, access := range accesses {
		in.add(task, keys(table), access)
	}
	for access, tables := range map[infer.Access][]string{
		infer.Equips: outline.Equips, infer.Requires: outline.Requires, infer.Follows: outline.Follows, infer.Removes: outline.Removes,
	} {
		for _, table := range tables {
			in.add(task, keys(table), access)
		}
	}
	for _, schema := range outline.FollowsAllIn {
		in.sweeps = append(in.sweeps, lookup{task, keys(schema + "."), infer.Follows})
	}
	for _, w := range found.Writes {
		for _, base := range w.Inputs {
			if w.Operation == sqlparse.OpCreateView {
				in.views = append(in.views, link{keys(w.Table), keys(base)})
			}
		}
	}
	for _, trigger := range outline.Triggers {
		fired := read
		fired.outline = sqlparse.OutlineOf(trigger.Statement, read.dialect)
		for _, statement := range append(in.routinesFor(fired), trigger.Statement) {
			for _, table := range sqlparse.SeemsToWrite(statement, read.dialect) {
				in.fired = append(in.fired, link{keys(trigger.Table), keys(table)})
			}
		}
	}
	for _, tie := range outline.Ties {
		if tie.Partition {
			in.wholes = append(in.wholes, link{keys(tie.Table), keys(tie.To)})
		} else {
			in.parents = append(in.parents, link{keys(tie.Table), keys(tie.To)})
		}
	}
}

// routinesFor gives the definitions of the routines that a script calls, each after those that it calls itself.
func (in *inference) routinesFor(read taskSQL) (statements []string) {
	met := map[sqlparse.Object]bool{}
	var visit func(sqlparse.Outline)
	visit = func(outline sqlparse.Outline) {
		for object := range outline.Uses {
			if object.Kind != sqlparse.ObjectRoutine || met[object] {
				continue
			}
			met[object] = true
			if statement := in.defined[objectKey(read.place, object)]; statement != "" {
				visit(sqlparse.OutlineOf(statement, read.dialect))
				statements = append(statements, statement)
			}
		}
	}
	if len(in.defined) > 0 {
		visit(read.outline)
	}
	return statements
}

// accessesOf sums up what a script does with each table.
func accessesOf(found sqlparse.Lineage) map[string]infer.Access {
	all, traced := map[string]infer.Access{}, map[string]bool{}
	for _, table := range found.Inputs {
		all[table] = infer.Reads
	}
	refreshed := derive.Each(found.Opaque, func(gap sqlparse.Gap) string { return gap.Refreshes })
	for _, w := range found.Writes {
		traced[w.Table] = true
		switch {
		case w.Table == "":
		case w.Operation == sqlparse.OpCreate && len(w.Columns) == 0:
			all[w.Table] |= infer.Creates
		case w.Operation == sqlparse.OpCreate, w.Operation == sqlparse.OpCreateView, w.Operation == sqlparse.OpRename:
			all[w.Table] |= infer.Creates | infer.Writes
		case slices.Contains(refreshed, w.Table):
			all[w.Table] |= infer.Refreshes
		default:
			all[w.Table] |= infer.Writes
		}
	}
	// To drop or alter a table is part of defining it, in the script that creates it.
	changed := slices.DeleteFunc(slices.Clone(found.Outputs), func(table string) bool { return traced[table] })
	for _, removal := range found.Removals {
		changed = append(changed, removal.Table)
	}
	for _, alteration := range found.Alterations {
		changed = append(append(changed, alteration.Table), alteration.Attached...)
	}
	for _, table := range changed {
		if all[table]&infer.Creates == 0 || !traced[table] {
			all[table] |= infer.Writes
		}
	}
	return all
}

// gapOf says why some of a script's tables may be unknown, or returns "".
func gapOf(found sqlparse.Lineage) string {
	for _, gap := range slices.Concat(found.Unparsed, found.Opaque) {
		if !gap.TablesKnown && gap.Refreshes == "" {
			return fmt.Sprintf("line %d, column %d: %s", gap.Line, gap.Column, gap.Message)
		}
	}
	for _, table := range derive.Keys(found.Names) {
		if strings.ContainsAny(table, "{:") || strings.Contains(table, "$[") {
			return "only a run can tell which table " + table + " is"
		}
	}
	return ""
}
