package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// words are a statement's unquoted words, in upper case.
type words []string

func wordsOf(s sqlparse.Statement, d sqlparse.Dialect) (found words) {
	lexer := lex.New(s.Text, d, lex.Exact)
	for t := lexer.NextCode(); t.Kind != lex.EOF; t = lexer.NextCode() {
		if t.Kind == lex.Word {
			found = append(found, strings.ToUpper(s.Text[t.Start:t.End]))
		}
	}
	return found
}

func (w words) starts(verbs ...string) bool { return len(w) > 0 && slices.Contains(verbs, w[0]) }

func (w words) has(wanted ...string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(wanted, word) })
}

// reads reports whether the statement is a query that names no write.
func (w words) reads() bool {
	return w.starts("SHOW", "DESC", "DESCRIBE") ||
		w.starts("SELECT", "WITH", "VALUES", "TABLE") && !w.has("INSERT", "UPDATE", "DELETE", "MERGE", "INTO")
}

func (w words) writes() bool {
	return w.starts("INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "WITH") && !w.reads()
}

// setsSession reports whether what the statement does ends with its session.
func (w words) setsSession() bool {
	head := w[:min(len(w), 5)]
	switch {
	case w.starts("SET"):
		return !head.has("GLOBAL", "PERSIST", "PASSWORD")
	case w.starts("PRAGMA"):
		return !head.has("USER_VERSION", "APPLICATION_ID")
	case w.starts("CREATE", "ALTER"):
		object := slices.DeleteFunc(slices.Clone(head[1:]), func(word string) bool {
			return word == "OR" || word == "REPLACE" || word == "GLOBAL" || word == "LOCAL"
		})
		return object.starts("TEMP", "TEMPORARY", "SESSION")
	}
	return w.starts("USE", "RESET", "ATTACH", "ADD", "PREPARE")
}

// SessionPart picks the statements of a script that only prepare its session:
// settings, and temporary tables with their rows. A new session needs them again.
func SessionPart(script string, d sqlparse.Dialect) (part []sqlparse.Statement) {
	lineage := sqlparse.Analyze(script, d, nil)
	lasting := map[int]bool{}
	for _, write := range lineage.Writes {
		lasting[write.Line] = true
	}
	for _, gap := range lineage.Opaque {
		lasting[gap.Line] = true
	}
	temporary := false
	for _, s := range sqlparse.Split(script, d) {
		w := wordsOf(s, d)
		temporary = temporary || w.starts("CREATE") && w.setsSession()
		setting := d == sqlparse.Postgres && w.reads() && w.has("SET_CONFIG")
		if w.setsSession() || setting || temporary && w.writes() && !lasting[s.Line] && len(lineage.Unparsed) == 0 {
			part = append(part, s)
		}
	}
	return part
}

// Sendable says why a statement cannot be sent to a database, if it cannot.
func Sendable(s sqlparse.Statement, d sqlparse.Dialect) error {
	if strings.Contains(s.Text, "\x00") {
		return errors.New("the text holds a NUL character, at which the database would stop reading")
	}
	if strings.HasPrefix(s.Text, `\`) || strings.HasPrefix(s.Text, ".") {
		return fmt.Errorf("%s is a command of a command-line client, not SQL; run that client in a shell task", strings.Fields(s.Text)[0])
	}
	if d == sqlparse.Postgres && len(s.Text) > 4 && strings.EqualFold(s.Text[:4], "COPY") && wordsOf(s, d).has("STDIN") {
		return errors.New("COPY FROM STDIN has no input here; run psql in a shell task")
	}
	return nil
}

// serverError is a database's refusal that says where in the statement it arose.
type serverError struct {
	message string
	lines   int // below the statement's first
}

func (e *serverError) Error() string { return e.message }

// LineOf is the line of the script that a statement's error points to.
func LineOf(s sqlparse.Statement, err error) int {
	if failure, ok := errors.AsType[*serverError](err); ok {
		return s.Line + failure.lines
	}
	return s.Line
}
