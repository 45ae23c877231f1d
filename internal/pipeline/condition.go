package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// condition is a parsed `when`, `if` or `exclude`.
type condition struct {
	root  *term
	terms []*term // the macros, functions, references and texts in it
}

// term is a node of a condition.
type term struct {
	// op is an operator, a macro, a function, or one of the three below.
	op          string
	offset      int
	left, right *term // only left, for a unary operator
	value       Value
	text        string // a template's text, or the task that a function names
}

const (
	literalOp  = "literal"
	templateOp = "template" // a reference, or quoted text, which may hold some
	negateOp   = "negate"
)

var (
	macros    = []string{"all_success", "all_done", "all_failed", "one_success", "one_failed"}
	functions = []string{"succeeded", "failed", "skipped"}
	constants = map[string]Value{"true": BoolValue(true), "false": BoolValue(false), "null": {}}
	synonyms  = map[string]string{"and": "&&", "or": "||", "not": "!"}

	comparisons = []string{"==", "!=", "<", "<=", ">", ">="}

	conditionToken = regexp.MustCompile(`^(?:[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?|[\pL_][\pL\pN_]*|[=!<>]=|&&|\|\||(?s:.))`)
	dateLike       = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}`)
)

// conditionError is a mistake at an offset in a condition.
type conditionError struct {
	offset  int
	message string
}

func (e *conditionError) Error() string { return e.message }

// uses reports whether the condition holds any of these macros or functions.
func (c *condition) uses(ops ...string) bool {
	return slices.ContainsFunc(c.terms, func(t *term) bool { return slices.Contains(ops, t.op) })
}

// conditionParser descends recursively. After its first error it sees only the
// end of the text, so its methods need not return one.
type conditionParser struct {
	source     string
	token      string // empty at the end
	start, end int    // of the token
	depth      int
	terms      []*term
	err        *conditionError
}

func parseCondition(source string) (*condition, *conditionError) {
	p := &conditionParser{source: source}
	p.next()
	root := p.or()
	switch p.token {
	case "":
	case "=", "&", "|":
		p.fail("unexpected %q; did you mean %q?", p.token, p.token+p.token)
	default:
		p.fail("unexpected %q; an operator such as && or == is missing before it", p.token)
	}
	return &condition{root, p.terms}, p.err
}

func (p *conditionParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = &conditionError{p.start, fmt.Sprintf(format, args...)}
	}
	p.token, p.end = "", len(p.source)
}

func (p *conditionParser) next() {
	rest := strings.TrimSpace(p.source[p.end:])
	p.start = p.end + strings.Index(p.source[p.end:], rest)
	p.token = conditionToken.FindString(rest)
	p.end = p.start + len(p.token)
	if symbol, ok := synonyms[p.token]; ok {
		p.token = symbol
	}
}

func (p *conditionParser) series(operand func() *term, operators ...string) *term {
	left := operand()
	for slices.Contains(operators, p.token) {
		t := &term{op: p.token, offset: p.start, left: left}
		p.next()
		t.right, left = operand(), t
	}
	return left
}

func (p *conditionParser) or() *term      { return p.series(p.and, "||") }
func (p *conditionParser) and() *term     { return p.series(p.not, "&&") }
func (p *conditionParser) sum() *term     { return p.series(p.product, "+", "-") }
func (p *conditionParser) product() *term { return p.series(p.signed, "*", "/", "%") }

// not binds more loosely than a comparison: !a == b is !(a == b).
func (p *conditionParser) not() *term {
	if p.token == "!" {
		return p.unary("!", p.not)
	}
	left := p.sum()
	if !slices.Contains(comparisons, p.token) {
		return left
	}
	t := &term{op: p.token, offset: p.start, left: left}
	p.next()
	t.right = p.sum()
	if slices.Contains(comparisons, p.token) {
		p.fail("comparisons do not chain; join them with &&")
	}
	return t
}

func (p *conditionParser) signed() *term {
	switch p.token {
	case "-":
		return p.unary(negateOp, p.signed)
	case "!":
		return p.unary("!", p.signed)
	default:
		return p.operand()
	}
}

func (p *conditionParser) unary(op string, operand func() *term) *term {
	t := &term{op: op, offset: p.start}
	p.next()
	t.left = p.nested(operand)
	return t
}

func (p *conditionParser) nested(parse func() *term) *term {
	const deepest = 200
	p.depth++
	if p.depth > deepest {
		p.fail("the condition nests more than %d deep", deepest)
	}
	t := parse()
	p.depth--
	return t
}

func (p *conditionParser) expect(token string) {
	if p.token != token {
		p.fail("expected %q", token)
	}
	p.next()
}

func (p *conditionParser) operand() *term {
	t := &term{op: p.token, offset: p.start}
	constant, isConstant := constants[p.token]
	switch {
	case p.token == "":
		p.fail("the condition ends where a value should follow")
	case p.token == "(":
		p.next()
		t = p.nested(p.or)
		p.expect(")")
		return t
	case p.token == `"` || p.token == "'":
		t.op, t.offset, t.text = templateOp, p.start+1, p.quoted()
	case p.token == "$":
		ref := readReference(p.source[p.start:])
		if ref == nil || ref.malformed {
			p.fail("$ starts no reference such as ${name} or ${task:key}")
			break
		}
		t.op, t.text, p.end = templateOp, ref.source, p.start+len(ref.source)
	case isConstant:
		t.op, t.value = literalOp, constant
	case dateLike.MatchString(p.source[p.start:]):
		p.fail("put the date in quotes; without them it is a subtraction")
	case numberSyntax.MatchString(p.token):
		t.op, t.value = literalOp, NumberValue(p.token)
	case slices.Contains(functions, p.token):
		p.next()
		if p.token == "(" {
			p.next()
		}
		if p.token != `"` && p.token != "'" || !strings.Contains(p.source[t.offset:p.start], "(") {
			p.fail(`%s needs a task's name in quotes, as in %[1]s("load")`, t.op)
			break
		}
		t.offset, t.text = p.start, p.quoted()
		p.next()
		if p.token != ")" {
			p.fail(`expected ")"`)
		}
	case slices.Contains(macros, p.token):
	case validName.MatchString(p.token):
		hint := Suggest(p.token, slices.Concat(macros, functions, derive.Keys(constants)))
		if hint == "" {
			hint = fmt.Sprintf("; write %q for text, or ${%[1]s} for a parameter", p.token)
		}
		p.fail("unknown word %q%s", p.token, hint)
	default:
		p.fail("expected a value, not %q", p.token)
	}
	p.terms = append(p.terms, t)
	p.next()
	return t
}

// quoted reads the text that the current token opens. A backslash escapes a
// quote or another backslash.
func (p *conditionParser) quoted() string {
	var text strings.Builder
	for i := p.end; i < len(p.source); i++ {
		c := p.source[i]
		if c == p.token[0] {
			p.end = i + 1
			return text.String()
		}
		if c == '\\' && i+1 < len(p.source) && strings.IndexByte(`\"'`, p.source[i+1]) >= 0 {
			i++
		}
		text.WriteByte(p.source[i])
	}
	p.fail("the quote is not closed")
	return ""
}
