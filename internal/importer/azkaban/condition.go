package azkaban

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// condition is a parsed condition. Azkaban checks the macro first, and then
// evaluates the rest as JavaScript, with true in the macro's place.
type condition struct {
	macro string
	rest  *term
	refs  []*term
}

// term is an operator with its operands, or a leaf.
type term struct {
	op          string
	text, key   string // a literal's text, or a reference's job and key
	left, right *term  // only left, for !
}

// The kinds of leaf.
const (
	opTrue      = "true"
	opNumber    = "number"
	opString    = "string"
	opReference = "reference"
)

// The macros.
const (
	allSuccess = "all_success"
	allDone    = "all_done"
	allFailed  = "all_failed"
	oneSuccess = "one_success"
	oneFailed  = "one_failed"
)

var (
	macros         = []string{allSuccess, allDone, allFailed, oneSuccess, oneFailed}
	comparisons    = []string{"==", "!=", "<", "<=", ">", ">="}
	conditionToken = regexp.MustCompile(`\$\{[^:{}]+:[^:{}]+\}|'[^']*'|"[^"]*"|-?[\w.]+|[=!<>]=|&&|\|\||\S`)
	wholeNumber    = regexp.MustCompile(`^\d+$`)
	anyNumber      = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

type conditionParser struct {
	condition
	tokens []string
	// lenient allows what tutorials write and Azkaban refuses: decimals, negatives, true and false.
	lenient bool
	err     error
}

func parseCondition(text string, lenient bool) (*condition, error) {
	const mostTokens = 2000
	p := &conditionParser{tokens: conditionToken.FindAllString(text, mostTokens), lenient: lenient}
	if len(p.tokens) == mostTokens {
		return nil, errors.New("it is too long")
	}
	p.rest = p.or()
	if len(p.tokens) > 0 {
		p.fail("unexpected %q", p.tokens[0])
	}
	return &p.condition, p.err
}

func (p *conditionParser) fail(format string, args ...any) {
	p.tokens = nil
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

// take consumes and returns the next token if it is one of these.
func (p *conditionParser) take(tokens ...string) (taken string) {
	if len(p.tokens) > 0 && slices.Contains(tokens, p.tokens[0]) {
		taken, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return taken
}

func (p *conditionParser) series(operand func() *term, operators ...string) *term {
	left := operand()
	for op := p.take(operators...); op != ""; op = p.take(operators...) {
		left = &term{op: op, left: left, right: operand()}
	}
	return left
}

func (p *conditionParser) or() *term         { return p.series(p.and, "||") }
func (p *conditionParser) and() *term        { return p.series(p.comparison, "&&") }
func (p *conditionParser) comparison() *term { return p.series(p.operand, comparisons...) }

func (p *conditionParser) operand() *term {
	if p.take("!") != "" {
		t := &term{op: "!", left: p.operand()}
		if t.left.op == opTrue {
			p.fail("a macro cannot be negated")
		}
		return t
	} else if p.take("(") != "" {
		t := p.or()
		if p.take(")") == "" {
			p.fail(`expected ")"`)
		}
		return t
	} else if len(p.tokens) == 0 {
		p.fail("it ends where an operand should follow")
		return &term{}
	}
	token := p.take(p.tokens[0])
	unquoted := strings.Trim(token, token[:1])
	switch ref, word := outputReference.FindStringSubmatch(token), strings.ToLower(token); {
	case ref != nil && (ref[0] == token || ref[0] == unquoted):
		p.refs = append(p.refs, &term{op: opReference, text: ref[1], key: ref[2]})
		return p.refs[len(p.refs)-1]
	case len(token) > 1 && strings.ContainsAny(token[:1], `'"`):
		return &term{op: opString, text: unquoted}
	case wholeNumber.MatchString(token) || (p.lenient && anyNumber.MatchString(token)):
		return &term{op: opNumber, text: token}
	case p.lenient && (token == "true" || token == "false"):
		return &term{op: opString, text: token}
	case !slices.Contains(macros, word):
		p.fail("%q is not a macro, a whole number, quoted text or ${job:key}", token)
	case p.macro != "":
		p.fail("it has more than one macro")
	default:
		p.macro = word
	}
	return &term{op: opTrue}
}

func (t *term) isValue() bool { return t.op == opNumber || t.op == opString || t.op == opReference }
