package sqlparse

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// maxPasted bounds what variables add to a script, since each SET can double one.
const maxPasted = 1 << 20

var (
	hiveReference = regexp.MustCompile(`\$\{([^{}$\s]+)\}`)
	hiveSetting   = regexp.MustCompile(`(?is)^set\s+([^\s=]+)\s*=(.*)$`)
	hiveSource    = regexp.MustCompile(`(?i)^source\s`)
	psqlSetting   = regexp.MustCompile(`^\\set\s+(\w+)\s+(?:([\w.]+)|'([\w. ]*)')\s*$`)
	// psqlSurprise finds the commands after which any variable may have any value.
	psqlSurprise = regexp.MustCompile(`\\(set|unset|gset|getenv|prompt|if|i|ir|include|include_relative)\b`)
)

// Expand pastes in the variables of Hive, Spark and psql, as they do before
// they read a statement: those given, and those that the script sets. Hive's
// are given as hivevar:name or hiveconf:name. One that is not known for sure stays as written.
func Expand(script string, d Dialect, given map[string]string) string {
	hive := d.Has(lex.Variables) && strings.Contains(script, "${")
	if !hive && (d.Family() != Postgres || len(given) == 0 && !strings.Contains(script, `\set`)) {
		return script
	}
	e := expander{dialect: d, values: map[string]string{}, room: maxPasted}
	for name, value := range given {
		e.values[e.key(name)] = value
	}
	var out strings.Builder
	done := 0
	for _, s := range split(script, d, lex.Lenient) {
		out.WriteString(script[done:s.Offset])
		done = s.Offset + len(s.Text)
		if hive {
			out.WriteString(e.hive(s.Text))
		} else {
			out.WriteString(e.psql(s.Text))
		}
	}
	return out.String() + script[done:]
}

type expander struct {
	dialect Dialect
	values  map[string]string
	room    int
	// branched is set after psql's \if, from where a \set may not have run.
	branched bool
}

// key is the name under which a variable is kept. Spark has one set of them, and Hive two.
func (e *expander) key(name string) string {
	if kind, bare, ok := strings.Cut(
		name,
		":",
	); ok &&
		(kind == "hivevar" || e.dialect.Family() == SparkSQL && kind != "env" && kind != "system") {
		return bare
	}
	return name
}

func (e *expander) value(name string) (string, bool) {
	value, ok := e.values[e.key(name)]
	e.room -= len(value)
	return value, ok && e.room >= 0
}

func (e *expander) hive(statement string) string {
	statement = hiveReference.ReplaceAllStringFunc(statement, func(written string) string {
		if value, ok := e.value(written[2 : len(written)-1]); ok {
			return value
		}
		return written
	})
	if set := hiveSetting.FindStringSubmatch(statement); set != nil {
		if !strings.Contains(set[1], ":") {
			set[1] = "hiveconf:" + set[1]
		}
		e.values[e.key(set[1])] = strings.TrimSpace(set[2])
	} else if hiveSource.MatchString(statement) {
		clear(e.values)
	}
	return statement
}

func (e *expander) psql(statement string) string {
	if set := psqlSetting.FindStringSubmatch(statement); set != nil && !e.branched {
		e.values[set[1]] = set[2] + set[3]
		return statement
	} else if set != nil {
		delete(e.values, set[1])
		return statement
	}
	var out strings.Builder
	lexer, done := lex.New(statement, Postgres, lex.Exact), 0
	for last, t := (lex.Token{}), lexer.Next(); t.Kind != lex.EOF; last, t = t, lexer.Next() {
		if statement[last.Start:last.End] != ":" || last.End != t.Start {
			continue
		}
		value, ok := e.value(lex.Unquote(statement[t.Start:t.End]))
		switch {
		case !ok:
			continue
		case t.Kind == lex.QuotedName:
			value = QuoteIdentifier(value, Postgres)
		case t.Kind == lex.String:
			value = Literal(value, Postgres)
		}
		out.WriteString(statement[done:last.Start] + value)
		done = t.End
	}
	if command := psqlSurprise.FindString(statement); command == `\if` {
		e.branched = true
	} else if command != "" {
		clear(e.values)
	}
	return out.String() + statement[done:]
}
