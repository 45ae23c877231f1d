package sqlparse

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// Statement is one statement of a script.
type Statement struct {
	// Text is the script's own text, without the terminator and the comments
	// around it. A semicolon that the server needs, as after PL/SQL's END, stays.
	Text string
	// Line and Column, from 1, and Offset, in bytes, say where Text starts.
	Line, Column, Offset int
}

// Split cuts a script into the statements to send to a server one by one.
// Semicolons within quotes, comments and the bodies of routines do not split.
// It obeys MySQL's DELIMITER, SQL Server's GO and Oracle's slash.
func Split(script string, d Dialect) []Statement {
	return split(script, d, lex.Exact)
}

func split(script string, d Dialect, mode lex.Mode) []Statement {
	s := splitter{
		src:       script,
		upper:     lex.Upper(script),
		dialect:   d,
		mode:      mode,
		copyData:  mode == lex.Lenient,
		lexer:     lex.New(script, d, mode),
		delimiter: ";",
	}
	var statements []Statement
	locator := lex.NewLocator(script)
	for !s.done {
		if start, end := s.next(); start < end {
			line, column := locator.Locate(start)
			statements = append(statements, Statement{Text: script[start:end], Line: line, Column: column, Offset: start})
		}
	}
	return statements
}

type splitter struct {
	src, upper string
	dialect    Dialect
	mode       lex.Mode
	copyData   bool // whether to look for rows after COPY
	lexer      lex.Lexer
	delimiter  string
	done       bool
}

// next reads through one terminator, and returns the range of the statement
// before it, which may be empty.
func (s *splitter) next() (start, end int) {
	start = -1
	body := blocks{dialect: s.dialect}
	for {
		t := s.lexer.Next()
		key := s.upper[t.Start:t.End]
		switch {
		case t.Kind == lex.Comment && (!t.Unclosed || s.dialect == SQLite):
			if start < 0 && strings.HasPrefix(key, "/*+") {
				start = t.Start // a planner hint
			}
			continue
		case t.Kind == lex.EOF:
			s.done = true
			return max(start, 0), end
		case s.endsBatch(t, key):
			return max(start, 0), end
		case end == 0 && key == "DELIMITER" && (s.dialect == MySQL || s.dialect == ANSI):
			if fields := strings.Fields(s.takeLine(t.End)); len(fields) > 0 {
				s.delimiter = lex.Unquote(fields[0])
			}
			return 0, 0
		case end == 0 && s.clientCommand(key):
			return t.Start, t.Start + len(strings.TrimRight(s.takeLine(t.Start), "; \t"))
		case end == 0 && s.mode == lex.Lenient && syntax.TakesFreeText(key, s.dialect):
			if n := strings.IndexAny(s.src[t.Start:], ";\r\n"); n > 0 && s.endsLine(t.Start+n) {
				s.lexer.Seek(t.Start + n + 1)
				return t.Start, t.Start + n
			}
		}
		if start < 0 {
			start = t.Start
		}
		if at := s.findDelimiter(t); at >= 0 && (s.delimiter != ";" || !body.open()) {
			s.lexer.Seek(at + len(s.delimiter))
			switch {
			case s.dialect == SQLServer && body.merges:
				end = t.End // SQL Server refuses a MERGE without it
			case at > t.Start:
				end = at
			case s.copyData && body.first == "COPY" && body.stdin:
				s.skipCopyData(t.End)
			}
			return start, end
		}
		body.read(key, s.peek)
		end = t.End
	}
}

// peek returns the next token, in upper case, without taking it.
func (s *splitter) peek() string {
	ahead := s.lexer
	t := ahead.NextCode()
	return s.upper[t.Start:t.End]
}

// findDelimiter returns the offset of a delimiter that starts within t, or -1.
// A custom one need not be a token of its own: END$$ is one word.
func (s *splitter) findDelimiter(t lex.Token) int {
	if s.delimiter != "" && strings.HasPrefix(s.src[t.Start:], s.delimiter) {
		return t.Start
	}
	if t.Kind == lex.Word && s.delimiter != ";" && s.delimiter != "" {
		if i := strings.Index(s.src[t.Start:t.End], s.delimiter); i >= 0 {
			return t.Start + i
		}
	}
	return -1
}

// endsBatch reports whether t is a GO or a slash on a line of its own.
func (s *splitter) endsBatch(t lex.Token, key string) bool {
	if (s.dialect != SQLServer || key != "GO") && (s.dialect != Oracle || key != "/") {
		return false
	}
	before := strings.TrimRight(s.src[:t.Start], " \t\uFEFF")
	after := strings.TrimLeft(s.src[t.End:], " \t;")
	return (before == "" || isLineBreak(before[len(before)-1])) &&
		(after == "" || isLineBreak(after[0]) || strings.HasPrefix(after, "--"))
}

// clientCommand reports whether a statement that starts so is a command of
// psql, SnowSQL or sqlite3, which ends with its line.
func (s *splitter) clientCommand(first string) bool {
	return first == `\` || first == "!" && s.dialect == Snowflake || first == "." && (s.dialect == SQLite || s.dialect == DuckDB)
}

// endsLine reports whether a semicolon at an offset is the last thing on its line.
func (s *splitter) endsLine(offset int) bool {
	rest := strings.TrimLeft(s.src[offset+1:], " \t")
	return s.src[offset] == ';' && (rest == "" || isLineBreak(rest[0]))
}

// takeLine returns the rest of the line from an offset, and moves past it.
func (s *splitter) takeLine(from int) string {
	line := s.src[from:]
	if i := strings.IndexAny(line, "\r\n"); i >= 0 {
		line = line[:i]
	}
	s.lexer.Seek(from + len(line))
	return line
}

// skipCopyData moves past the rows that follow COPY ... FROM STDIN in a dump.
func (s *splitter) skipCopyData(from int) {
	const endOfRows = "\n\\."
	if i := strings.Index(s.src[from:], endOfRows); i >= 0 {
		s.lexer.Seek(from + i + len(endOfRows))
	} else {
		s.copyData = false // no later COPY has rows either
	}
}

func isLineBreak(c byte) bool { return c == '\n' || c == '\r' }

// Statements cuts a script as its lineage is read: with its own variables pasted in, and with room for placeholders.
func Statements(script string, d Dialect) []Statement {
	return split(Expand(script, d, nil), d, lex.Lenient)
}
