package syntax

import (
	"slices"
	"strconv"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Precedence does not change which columns an expression mentions, so it is
// read as operands with any operators between them.
var (
	operatorSymbols = lex.NewSet("+ - * / % < > = ! ~ ^ & | # @ ? -> :=")
	operatorWords   = lex.NewSet(`XOR LIKE ILIKE RLIKE REGEXP GLOB MATCH DIV MOD BETWEEN ESCAPE OVERLAPS
		MATCH_ANY MATCH_ALL MATCH_PHRASE MATCH_PHRASE_PREFIX MATCH_REGEXP`)
	truthWords = lex.NewSet("NULL TRUE FALSE UNKNOWN NAN DOCUMENT NORMALIZED")
	jsonWords  = lex.NewSet("VALUE SCALAR ARRAY OBJECT UNIQUE KEYS")
)

// expr reads one expression.
func (p *Parser) expr() (e Expr) {
	start := p.pos
	name, plain := p.expression(&e)
	e.Text, e.Name, e.Plain = p.textFrom(start), name, plain && len(e.Refs) == 1
	p.addTerm(&e, start)
	return e
}

// clause adds an expression to a clause that may hold several.
func (p *Parser) clause(e *Expr) {
	start := p.pos
	p.aliased(e)
	p.addTerm(e, start)
	e.Text = p.textFrom(start)
}

// aliased reads an expression to which ClickHouse lets a clause give a name.
func (p *Parser) aliased(e *Expr) {
	start, from := p.pos, len(e.Refs)
	p.expression(e)
	if p.dialect == lex.ClickHouse && p.accept("AS") {
		p.define(e, p.ident(), start, from)
	}
}

// expression adds what an expression mentions to e. It returns the name that
// the expression goes by, if any, and whether it is a plain column.
func (p *Parser) expression(e *Expr) (name Ident, plain bool) {
	p.enter()
	name, plain = p.operand(e)
	for p.operator(e) {
		name, plain = Ident{}, false
	}
	p.leave()
	return name, plain
}

// operator reads an operator and what it applies to, if one comes next.
func (p *Parser) operator(e *Expr) bool {
	switch key := p.key(0); {
	case p.kind(0) == lex.Placeholder:
		// It may stand for anything, such as a further condition.
		p.advance()
		return true
	case key == "?" && p.dialect == lex.ClickHouse:
		p.advance()
		p.bracketed(true, func() { p.expression(e) })
		p.expect(":")
	case operatorSymbols[key]:
		for p.advance(); p.touches(0) && operatorSymbols[p.key(0)] && !p.at("?") && !p.at("%"); {
			p.advance()
		}
		if key == "!" && !p.atOperand(0) {
			return true // a factorial
		}
	case p.kind(0) != lex.Word:
		return false
	default:
		return p.wordOperator(e)
	}
	p.operand(e)
	if p.atBareUnit() {
		p.keyword()
	}
	return true
}

// atBareUnit tells the unit of "day + 14 DAYS" from an alias.
func (p *Parser) atBareUnit() bool {
	next := p.key(1)
	if !dateParts[p.key(0)] || p.kind(-1) != lex.Number && p.kind(-1) != lex.String {
		return false
	}
	return next != "," && next != "FROM" && next != "UNION"
}

func (p *Parser) wordOperator(e *Expr) bool {
	start := p.pos
	if p.at("GLOBAL", "IN") || p.at("GLOBAL", "NOT") {
		p.keyword()
	}
	if p.at("NOT") && p.key(1) != "INDEXED" {
		p.keyword()
		if p.accept("NULL") {
			return true
		}
	}
	switch {
	case p.acceptAny("AND", "OR"),
		p.accept("SIMILAR", "TO"),
		p.accept("SOUNDS", "LIKE"),
		p.accept("MEMBER", "OF"),
		p.accept("AT", "TIME", "ZONE"):
	case operatorWords[p.key(0)] && p.atOperand(1):
		p.keyword()
		p.acceptAny("SYMMETRIC", "ASYMMETRIC")
	case p.at("IN") && p.key(1) != "BOOLEAN" && p.key(1) != "NATURAL":
		p.keyword()
		if p.inTable(e) {
			return true
		}
	case p.accept("IS"):
		if p.test() {
			return true
		}
	case p.accept("COLLATE"):
		p.name()
		return true
	case p.at("OPERATOR", "("):
		p.keyword()
		p.skip()
	case p.at("AGAINST", "("):
	default:
		if p.acceptAny("ISNULL", "NOTNULL") || p.accept("AT", "LOCAL") {
			return true
		}
		p.pos = start
		return false
	}
	p.operand(e)
	return true
}

// inTable reads the table of x IN table.
func (p *Parser) inTable(e *Expr) bool {
	if p.dialect != lex.ClickHouse && p.dialect != lex.SQLite || p.inPosition || p.kind(0) == lex.Placeholder || !p.atName() ||
		p.key(1) == "(" {
		return false
	}
	e.Subqueries = append(e.Subqueries, Subquery{Query: selectAll(Source{Table: p.tableName()}), Exists: true})
	return true
}

// test reads what follows IS, and reports whether that needs no operand.
func (p *Parser) test() bool {
	p.accept("NOT")
	switch {
	case truthWords[p.key(0)]:
		p.keyword()
	case p.accept("JSON"):
		p.acceptAll(jsonWords)
	case p.accept("NORMALIZED"), p.accept("DOCUMENT"):
	case p.key(1) == "NORMALIZED" && p.acceptAny("NFC", "NFD", "NFKC", "NFKD"):
		p.keyword()
	case p.accept("OF"):
		p.skipParens()
	default:
		p.accept("DISTINCT", "FROM")
		return false
	}
	return true
}

// atOperand reports whether the token at a distance can start an operand.
func (p *Parser) atOperand(distance int) bool {
	switch key := p.key(distance); p.kind(distance) {
	case lex.EOF:
		return false
	case lex.Symbol:
		return key == "(" || key == "[" || key == "{" || key == "-" || key == "+" || key == "~" || key == ":" || key == "%"
	default:
		return !reserved[key]
	}
}

// bracketed parses with the meaning of a colon set for the brackets around.
func (p *Parser) bracketed(colonSeparates bool, parse func()) {
	outer := p.inBrackets
	p.inBrackets = colonSeparates
	parse()
	p.inBrackets = outer
}

// orderList reads the keys of ORDER BY, GROUP BY and their like.
func (p *Parser) orderList(e *Expr) {
	first := p.pos
	for {
		start := p.pos
		p.aliased(e)
		p.addTerm(e, start)
		if p.pos == start+1 && p.kind(-1) == lex.Number {
			if n, err := strconv.Atoi(p.key(-1)); err == nil {
				e.Ordinals = append(e.Ordinals, n)
			}
		}
		p.orderOptions()
		if !p.accept(",") || !p.atOperand(0) || p.atClause() {
			e.Text = p.textFrom(first)
			return
		}
	}
}

func (p *Parser) orderOptions() {
	if p.at("USING") && operatorSymbols[p.key(1)] {
		p.advance()
		p.acceptAll(operatorSymbols)
	}
	p.acceptAny("ASC", "DESC")
	if p.accept("NULLS") {
		p.acceptAny("FIRST", "LAST")
	}
	if p.accept("COLLATE") {
		p.name()
	}
	if p.accept("WITH", "FILL") {
		for p.acceptAny("FROM", "TO", "STEP", "STALENESS") {
			p.expr()
		}
	}
}

// unbind forgets the mentions, from an index on, of names that a lambda binds.
func (e *Expr) unbind(from int, bound []Ident) {
	kept := slices.DeleteFunc(e.Refs[from:], func(r Ref) bool {
		return len(r.Name) > 0 && slices.ContainsFunc(bound, func(name Ident) bool { return name.Key() == r.Name[0].Key() })
	})
	e.Refs = e.Refs[:from+len(kept)]
}

// add makes e mention all that other does.
func (e *Expr) add(other Expr) {
	e.Refs = append(e.Refs, other.Refs...)
	e.Subqueries = append(e.Subqueries, other.Subqueries...)
	e.Variables = append(e.Variables, other.Variables...)
	e.Windows = append(e.Windows, other.Windows...)
	e.Defines = append(e.Defines, other.Defines...)
}
