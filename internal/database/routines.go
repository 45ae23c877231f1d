package database

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// maxRoutines bounds the routines that are read for one script.
const maxRoutines = 200

// mayCall finds what could be a call, inside a routine's quoted body too. A name too many costs nothing.
var mayCall = regexp.MustCompile(`\bcall\s+(?:([\pL\w$]+)\s*\.\s*)?([\pL\w$]+)|(?:([\pL\w$]+)\s*\.\s*)?([\pL\w$]+)\s*\(`)

var withoutQuotes = strings.NewReplacer(`"`, "", "`", "")

// routineName is in lower case. Its schema is empty unless the call names one.
type routineName struct{ schema, name string }

func calledIn(sql string) (names []routineName) {
	for _, m := range mayCall.FindAllStringSubmatch(withoutQuotes.Replace(strings.ToLower(sql)), -1) {
		names = append(names, routineName{m[1] + m[3], m[2] + m[4]})
	}
	return names
}

// Routines gives the definitions of the stored procedures and functions that some SQL calls, and of those
// that they call, each before its callers. It asks PostgreSQL and MySQL.
func (c *Conn) Routines(ctx context.Context, sql string) ([]string, error) {
	if c.engine.structure.routines == nil {
		return nil, nil
	}
	definitions, asked := map[string][]string{}, map[routineName]bool{}
	for queue := calledIn(sql); len(definitions) < maxRoutines; {
		wanted := map[routineName]bool{}
		for _, name := range queue {
			if !asked[name] {
				asked[name], wanted[name] = true, true
			}
		}
		if len(wanted) == 0 {
			break
		}
		queue = nil
		err := c.readRoutines(ctx, wanted, func(name, definition string) {
			if !slices.Contains(definitions[name], definition) {
				definitions[name] = append(definitions[name], definition)
				queue = append(queue, calledIn(definition)...)
			}
		})
		if err != nil {
			return nil, fmt.Errorf("ask for the routines that it calls: %w", err)
		}
	}
	return c.calleesFirst(sql, definitions), nil
}

func (c *Conn) readRoutines(ctx context.Context, wanted map[routineName]bool, found func(name, definition string)) error {
	queries, names := c.engine.structure, map[string]bool{}
	for routine := range wanted {
		names[sqlparse.Literal(routine.name, c.Dialect())] = true
	}
	result, err := c.Query(ctx, queries.routines(strings.Join(derive.Keys(names), ", ")), maxRoutines)
	if err != nil {
		return err
	}
	for _, row := range result.Rows {
		schema, name, definition := strings.ToLower(row[0].String()), strings.ToLower(row[1].String()), row[3]
		if !wanted[routineName{schema, name}] && (row[2].String() != "true" || !wanted[routineName{"", name}]) {
			continue
		}
		if queries.showRoutine != nil {
			shown, err := c.Query(ctx, queries.showRoutine(definition.String(), row[0].String(), row[1].String()), 1)
			if err != nil {
				return err
			}
			if len(shown.Rows) == 0 || shown.Rows[0][2].IsNull() { // the user may not see it
				continue
			}
			definition = shown.Rows[0][2]
		}
		found(name, definition.String())
	}
	return nil
}

// calleesFirst takes from definitions those that some SQL reaches.
func (c *Conn) calleesFirst(sql string, definitions map[string][]string) (ordered []string) {
	for _, called := range calledIn(sql) {
		found := definitions[called.name]
		delete(definitions, called.name)
		if len(found) == 1 {
			ordered = append(append(ordered, c.calleesFirst(found[0], definitions)...), found[0])
		} else if len(found) > 1 { // only the database knows which of them ran, so its body is unknown
			ordered = append(ordered, "CREATE FUNCTION "+sqlparse.QuoteIdentifier(called.name, c.Dialect())+"() LANGUAGE overloaded")
		}
	}
	return ordered
}
