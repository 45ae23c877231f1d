package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// MaxDepth is how deeply brackets, queries and CASE expressions may nest.
const MaxDepth = 200

// Error says where and why the parser gave up.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Result is what Parse read.
type Result struct {
	// Statements is usually one statement. It is none for one that has no
	// bearing on lineage, and several where semicolons were left out.
	Statements []Statement
	// Err is set if the rest could not be read. Reads and Writes are then the
	// tables that the rest plainly names.
	Err           *Error
	Reads, Writes []Name
}

// Notes gathers what the convention checks look at. Offsets are into the text
// that was parsed.
type Notes struct {
	Statements []Statement // nested ones too
	Selects    []*Select
	Aliases    []lex.Token
	Keywords   []lex.Token
	Nested     []int // each subquery's opening parenthesis
}

// script is what a parser keeps from one statement to the next.
type script struct {
	// Terms has each expression read as a tree as well.
	Terms bool

	dialect   lex.Dialect // the family of variant
	variant   lex.Dialect
	catalog   Name              // set by USE
	texts     map[string]string // the variables that hold known text
	quoted    bool              // the text is a string within another statement
	session   map[string]bool   // variables
	functions map[string]bool   // those that the script has defined
}

// Parser reads statements of one dialect, and reuses its buffers between them.
type Parser struct {
	script
	notes *Notes

	src, upper string
	tokens     []lex.Token
	closers    []int // for each opening bracket, the index of its partner
	pos, depth int
	subqueries map[int]*Query // by their opening parentheses, if Terms is set

	variables  map[string]bool // names that are not columns
	calls      []Statement     // of the script's functions, by the current statement
	connects   bool            // the text has a CONNECT BY
	procedural bool            // within a routine, where INTO names variables
	inBrackets bool            // where a colon separates, rather than starts a path
	inPosition bool            // within POSITION(a IN b)
	aggregates bool            // the current select has called an aggregate
}

// NewParser returns a parser for a dialect.
func NewParser(d lex.Dialect) *Parser {
	return &Parser{script: script{dialect: d.Family(), variant: d, texts: map[string]string{}, functions: map[string]bool{}}}
}

// Parse reads the text of one statement. Notes may be nil.
func (p *Parser) Parse(text string, notes *Notes) (r Result) {
	*p = Parser{script: p.script, notes: notes, src: text, upper: lex.Upper(text), tokens: p.tokens[:0], closers: p.closers[:0]}
	p.connects = strings.Contains(p.upper, "CONNECT BY")
	r.Err = p.tokenize(0, len(text))
	if r.Err != nil {
		if TakesFreeText(p.key(0), p.dialect) && !strings.ContainsAny(text, "\r\n;") {
			return Result{Statements: p.freeText()}
		}
		r.Reads, r.Writes = p.salvage(0)
		return r
	}
	start := 0
	r.Err = attempt(func() {
		for ; !p.atEOF(); start = p.pos {
			s := p.statement()
			if !p.accept(";") && !p.atEOF() && !p.atNewStatement() {
				p.unexpected()
			}
			if s != nil {
				r.Statements = append(r.Statements, s)
			}
			r.Statements, p.calls = append(r.Statements, p.calls...), nil
		}
	})
	if r.Err != nil {
		r.Reads, r.Writes = p.salvage(start)
	}
	return r
}

// TakesFreeText reports whether a statement that starts with a word is a command
// of Hive or Spark, in which quotes and comment markers need not pair up.
func TakesFreeText(first string, d lex.Dialect) bool {
	return d.Has(lex.Variables) && (first == "SET" || first == "ADD" || first == "DFS" || first == "!")
}

// freeText gives the gap, if any, of a command whose quotes do not pair up.
func (p *Parser) freeText() []Statement {
	var gap Statement
	if p.at("!") || p.at("DFS") {
		_ = attempt(func() { gap = p.clientCommand() }) // its brackets need not pair up either
	}
	if gap == nil {
		return nil
	}
	return []Statement{gap}
}

// attempt runs a part of the parser, which gives up by panicking with an *Error.
func attempt(parse func()) (err *Error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	parse()
	return nil
}

// tokenize reads a range of the source, and pairs its brackets so that the
// parser can look past them instead of backtracking.
func (p *Parser) tokenize(from, to int) (err *Error) {
	fault := func(t lex.Token, message string) {
		if err == nil {
			err = &Error{t.Start, message}
		}
	}
	lexer := lex.New(p.src[:to], p.variant, lex.Lenient)
	lexer.Seek(from)
	room := min((to-from)/4, 1<<12)
	p.tokens, p.closers = slices.Grow(p.tokens, room), slices.Grow(p.closers, room)
	var open []int
	var outer *lex.Lexer // while within a comment that the server runs
	for {
		t := lexer.Next()
		if text := p.src[t.Start:t.End]; t.Kind == lex.CodeComment && outer == nil && !t.Unclosed && text[2] == '!' {
			outer, lexer = new(lexer), lex.New(p.src[:t.End-len("*/")], p.dialect, lex.Lenient)
			lexer.Seek(t.End - len(strings.TrimLeft(text[len("/*!"):], "0123456789")))
			continue
		} else if t.Kind == lex.EOF && outer != nil {
			lexer, outer = *outer, nil
			continue
		}
		switch {
		case t.Unclosed && t.Kind != lex.Comment:
			fault(t, "the quote is never closed")
		case t.Unclosed:
			fault(t, "the comment is never closed")
		}
		if t.Kind == lex.Comment || t.Kind == lex.CodeComment {
			continue
		}
		i := len(p.tokens)
		p.tokens, p.closers = append(p.tokens, t), append(p.closers, i)
		switch key := p.src[t.Start:t.End]; key {
		case "(", "[", "{":
			open = append(open, i)
			if len(open) > MaxDepth {
				fault(t, tooDeep)
				p.tokens[i] = lex.Token{Start: t.Start, End: t.Start}
				return err
			}
		case ")", "]", "}":
			if len(open) > 0 {
				p.closers[open[len(open)-1]], open = i, open[:len(open)-1]
			}
		case "":
			for _, unpaired := range open {
				p.closers[unpaired] = i
			}
			return err
		}
	}
}

var tooDeep = fmt.Sprintf("nested more than %d levels deep", MaxDepth)

// enter counts a level of recursion; leave must follow.
func (p *Parser) enter() {
	// A level of nesting takes at most a query, a source and an expression.
	p.depth++
	if p.depth > 3*MaxDepth {
		p.fail(tooDeep)
	}
}

func (p *Parser) leave() { p.depth-- }

func (p *Parser) fail(message string) { panic(&Error{p.token(0).Start, message}) }

func (p *Parser) unexpected() { p.fail("unexpected " + p.describe()) }

func (p *Parser) expected(what string) { p.fail("expected " + what + ", found " + p.describe()) }

// describe names the current token. It never quotes a string, which may hold a secret.
func (p *Parser) describe() string {
	switch t := p.token(0); t.Kind {
	case lex.EOF:
		return "the end of the statement"
	case lex.String:
		return "a string"
	default:
		return fmt.Sprintf("%.40q", p.src[t.Start:t.End])
	}
}
