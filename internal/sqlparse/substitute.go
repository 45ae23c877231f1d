package sqlparse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Value returns the text to put in the hole for v, whose type is not known: a
// number or a string where it is bare, and escaped text within quotes. In a comment it is
// the reference itself. Errors never quote v, which may be a secret.
func (c Context) Value(v string) (string, error) {
	switch {
	case c.Kind == InComment:
		return c.commentText(), nil
	case c.Kind == Bare && readsAsNumber(v):
		return c.Number(v)
	case c.Kind == Bare:
		return c.Text(v)
	}
	if err := c.check(v); err != nil {
		return "", err
	}
	switch c.Kind {
	case InName:
		if strings.ContainsFunc(v, notNameRune) {
			return "", errors.New("a value that is joined to a name may hold only letters, digits and _")
		}
		if v == "" && !c.anchored {
			return "", errors.New("a value that is a whole name cannot be empty")
		}
	default:
		if c.quote != 0 {
			v = escape(v, c.quote, c.escapes, c.dialect)
		}
	}
	return c.enclosed(v)
}

// Identifier returns the text to put in the hole for the one name v.
func (c Context) Identifier(v string) (string, error) {
	switch {
	case c.Kind == InComment, c.Kind == InIdentifier, c.Kind == InName && c.joined:
		return c.Value(v)
	case v == "", strings.Contains(v, "\x00"):
		return "", errors.New("an SQL name cannot be empty or hold a NUL byte")
	case c.Kind == InString:
		return c.Value(QuoteIdentifier(v, c.dialect))
	}
	if err := c.check(v); err != nil {
		return "", err
	}
	return c.enclosed(c.spaced(QuoteIdentifier(v, c.dialect)))
}

// check refuses what no escaping can make safe here.
func (c Context) check(v string) error {
	switch {
	case c.refusal != nil:
		return c.refusal
	case !utf8.ValidString(v):
		return errors.New("a value in SQL must be valid UTF-8")
	case strings.Contains(v, "\x00") && (!c.dialect.Has(lex.Backslashes) || c.Kind != Bare && !c.escapes):
		return errors.New("a value cannot hold a NUL byte here")
	case c.wordsOnly && strings.ContainsFunc(v, notNameRune):
		return errors.New("in a binary string, or a routine's body that is not dollar-quoted SQL, a value may hold only letters, digits and _")
	}
	return nil
}

func notNameRune(r rune) bool { return !isNameRune(r) }

var (
	integer = regexp.MustCompile(`^-?(0|[1-9][0-9]*)$`)
	// fraction leaves out 12e34, which may well be part of a hash.
	fraction = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]{1,3})?|[eE][-+][0-9]{1,3})$`)
)

// maxDigits is how many digits survive a double. A longer whole number is an id.
const maxDigits = 15

// readsAsNumber reports whether text of no known type is written as a number.
func readsAsNumber(v string) bool {
	return fraction.MatchString(v) || integer.MatchString(v) && len(strings.TrimPrefix(v, "-")) <= maxDigits
}

// Text returns a string for a bare hole, whatever v looks like.
func (c Context) Text(v string) (string, error) {
	if err := c.check(v); err != nil {
		return "", err
	}
	if len(c.closers) > 0 && c.dialect.Has(lex.EscapeStrings) && strings.Contains(v, "$") {
		return c.enclosed(c.spaced("E'" + strings.ReplaceAll(escape(v, '\'', true, c.dialect), "$", `\x24`) + "'"))
	}
	return c.enclosed(c.spaced(Literal(v, c.dialect)))
}

// Number returns a number for a bare hole. Its digits must be as JSON writes them.
func (c Context) Number(digits string) (string, error) {
	if err := c.check(digits); err != nil {
		return "", err
	}
	return c.enclosed(c.signed(digits))
}

// Dialect is that of the script.
func (c Context) Dialect() Dialect { return c.dialect }

// WholeDecimal is Number for a whole number that must not be divided as an integer.
func (c Context) WholeDecimal(digits string) (string, error) {
	if strings.HasPrefix(c.after, ".") { // it begins a range, such as 1..9, which is of integers
		return c.Number(digits)
	}
	return c.Number(WholeDecimal(digits, c.dialect))
}

// Binary returns some bytes for a bare hole.
func (c Context) Binary(v []byte) (string, error) {
	literal := Binary(v, c.dialect)
	if err := c.check(literal); err != nil {
		return "", err
	}
	return c.enclosed(c.spaced(literal))
}

// Boolean returns true or false for a bare hole.
func (c Context) Boolean(v bool) (string, error) {
	literal := Boolean(v, c.dialect)
	if err := c.check(literal); err != nil {
		return "", err
	}
	return c.enclosed(literal)
}

func (c Context) signed(v string) string {
	if v[0] != '-' {
		return v
	}
	// The sign must not join the operator before it, nor yield to the one after.
	next := strings.TrimLeft(c.after, " \t\r\n")
	switch previous := tail(c.before, 1); {
	case previous == "-", strings.HasPrefix(next, "::"), strings.HasPrefix(next, "^"), strings.HasPrefix(next, "**"):
		return "(" + v + ")"
	case strings.ContainsAny(previous, "+*/<>=~!@#%^&|?"):
		return " " + v
	}
	return v
}

// spaced keeps quoted text from running into the quotes or the prefix beside it.
func (c Context) spaced(text string) string {
	if strings.ContainsAny(tail(c.before, 1), "'\"`]&") {
		text = " " + text
	}
	if c.after != "" && strings.ContainsAny(c.after[:1], "'\"`]") {
		text += " "
	}
	return text
}

// enclosed returns text unless, with its neighbours, it would end a raw string
// around it, or start a variable that the engine expands.
func (c Context) enclosed(text string) (string, error) {
	for _, closer := range c.closers {
		if c.forms(text, closer) {
			return "", fmt.Errorf("the value would end the quoting around it at %s; use other quotes there", closer)
		}
	}
	if c.dialect.Has(lex.Variables) && c.forms(text, "${") {
		return "", errors.New("the value would form a ${ that the engine expands")
	}
	return text, nil
}

// forms reports whether putting text in the hole makes a new occurrence of
// marker, or starts one that the next hole could finish.
func (c Context) forms(text, marker string) bool {
	reach := len(marker) - 1
	around := tail(c.before, reach) + text + c.after[:min(reach, len(c.after))]
	if strings.Contains(around, marker) {
		return true
	}
	for n := len(c.after) + 1; c.more && n <= reach; n++ {
		if strings.HasSuffix(around, marker[:n]) {
			return true
		}
	}
	return false
}

// commentText is the reference as written, unless that would end the comment.
func (c Context) commentText() string {
	if strings.ContainsAny(c.text, "*\r\n") || strings.Count(c.text, "$") > 1 {
		return "..."
	}
	return c.text
}
