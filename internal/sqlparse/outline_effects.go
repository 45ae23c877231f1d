package sqlparse

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Trigger is a statement that has the writes of a table do more.
type Trigger struct{ Table, Statement string }

var (
	beforeTypes    = lex.NewSet(":: setof returns")
	startsListItem = lex.NewSet("( ,")
	// notUpdates come before an UPDATE that starts no statement.
	notUpdates = lex.NewSet("before after of or on for do key ,")
)

// SeemsToWrite lists, from its words alone, the tables that the body of a routine, a trigger or a rule writes.
func SeemsToWrite(statement string, d Dialect) (tables []string) {
	words := outlineWords(statement, d, true)
	for i := 1; i < len(words); i++ {
		rest := words[i:]
		switch {
		case rest.is("insert", "replace", "merge") && rest[:min(4, len(rest))].has("into"):
			tables = append(tables, rest.at(slices.Index(rest, "into")+1))
		case rest.is("delete from", "truncate"), rest.is("update") && !notUpdates[words[i-1]]:
			tables = append(tables, rest[1:].after("from", "table", "only"))
		}
	}
	return tables
}

// noteDrop notes what a DROP removes, and reports whether that is objects other than tables.
func (o *Outline) noteDrop(words phrase) bool {
	if words.at(0) != "drop" {
		return false
	}
	at := 1
	if words.is("drop materialized", "drop foreign") {
		at++
	}
	kind, isObject := objectKinds[words.at(at)]
	if isObject && kind == ObjectExtension || !isObject && words.at(at) != "table" && words.at(at) != "view" {
		return false
	}
	depth := 0
	for i := at; i < len(words); i++ {
		switch word := words[i]; {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case i > at && (word != "," || depth > 0):
		case isObject:
			o.Drops = append(o.Drops, Object{kind, lastPart(words[i+1:].after("if", "exists"))})
		default:
			o.Removes = append(o.Removes, words[i+1:].after("if", "exists"))
		}
	}
	return isObject
}

// noteRowTypes requires each name that stands where a type does, since it may be a table's.
func (o *Outline) noteRowTypes(words phrase) {
	declares, routine := words.is("create", "alter table"), false
	for i := 2; i < len(words); i++ {
		name, before, next := words[i], words[i-1], words.at(i+1)
		routine = routine || objectKinds[before] == ObjectRoutine
		declares = declares && name != "select" && name != "begin"
		switch {
		case next == "%" && words.at(i+2) == "type":
			o.Requires = append(o.Requires, name[:max(len(name)-len(lastPart(name))-1, 0)])
		case beforeTypes[before], before == "as" && next == ")", next == "%" && words.at(i+2) == "rowtype",
			declares && (startsListItem[words[i-2]] || words[i-2] == "column" || words[i-2] == "declare"),
			declares && routine && startsListItem[before] && (next == "," || next == ")"):
			o.Requires = append(o.Requires, name)
		}
	}
}
