package sqlparse

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// bodyKind says whether a string is the body of a routine, and so code.
type bodyKind int

const (
	notBody bodyKind = iota
	sqlBody
	foreignBody // Python, Perl or JavaScript
)

// bodyFinder follows a statement, to tell a routine's body from other strings.
type bodyFinder struct {
	src   string
	lexer *lex.Lexer

	first, last, language string
	routine               bool
}

// read takes the next token that is not a comment.
func (f *bodyFinder) read(text string) {
	word := strings.ToUpper(text)
	switch {
	case word == ";":
		*f = bodyFinder{src: f.src, lexer: f.lexer}
		return
	case f.first == "":
		f.first = word
	case f.last == "LANGUAGE":
		f.language = lex.Unquote(word)
	case f.last != "." && (word == "FUNCTION" || word == "PROCEDURE"):
		f.routine = true
	}
	f.last = word
}

// kindOf classifies the string that the lexer has just read.
func (f *bodyFinder) kindOf(text string, d Dialect) bodyKind {
	switch {
	case !d.Has(lex.DollarQuotes):
		return notBody
	case f.last == "EXECUTE" && text[0] == '$':
		return sqlBody
	case f.first != "DO" && f.last != "DO" && (!f.routine || f.last != "AS"):
		return notBody
	}
	if f.language == "" {
		f.language = f.languageAhead()
	}
	if f.language == "SQL" || f.language == "PLPGSQL" {
		return sqlBody
	}
	return foreignBody
}

// languageAhead finds a LANGUAGE clause that follows the body.
func (f *bodyFinder) languageAhead() string {
	ahead, named := *f.lexer, false
	for {
		t := ahead.NextCode()
		word := strings.ToUpper(f.src[t.Start:t.End])
		switch {
		case t.Kind == lex.EOF, word == ";":
			return "PLPGSQL"
		case named:
			return lex.Unquote(word)
		}
		named = word == "LANGUAGE"
	}
}
