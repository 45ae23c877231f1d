package syntax

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	prefixSymbols = lex.NewSet("- + ~ ! @ | / &")
	prefixWords   = lex.NewSet("NOT BINARY PRIOR CONNECT_BY_ROOT VARIADIC")
	// valueWords are values, not columns.
	valueWords = lex.NewSet(`NULL TRUE FALSE DEFAULT CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER CURRENT_ROLE
		CURRENT_SCHEMA CURRENT_CATALOG CURRENT_PATH SESSION_USER SYSTEM_USER LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME
		UTC_TIMESTAMP SYSDATE SYSTIMESTAMP GROUPING__ID INPUT__FILE__NAME BLOCK__OFFSET__INSIDE__FILE`)
)

// operand reads a value with its prefixes and suffixes. Its results are those
// of expression.
func (p *Parser) operand(e *Expr) (name Ident, plain bool) {
	start := p.pos
	for prefixSymbols[p.key(0)] || p.at("NOT") || p.atPrefixWord() {
		p.keyword()
	}
	prefixed := p.pos > start
	name, plain = p.primary(e)
	for {
		switch {
		case p.at("::"):
			p.advance()
			p.skipType()
		case p.at("["):
			p.elements(e, "]")
			name = Ident{}
		case p.at(".", "*"):
			p.pos += 2
			name = Ident{}
		case p.at("."):
			name = p.member(e)
		case p.at(":") && !p.inBrackets && (p.isName(1) || p.key(1) == "["):
			p.advance()
			if p.isName(0) {
				name = p.ident() // a path into JSON
			}
		case p.key(1) == "TO" && dateParts[p.key(0)] && dateParts[p.key(2)]:
			p.intervalUnit()
		case p.at("(", "+", ")"):
			p.skip() // Oracle's outer join
			continue
		case prefixed:
			return Ident{}, false
		default:
			return name, plain
		}
		plain = false
	}
}

// atPrefixWord tells an operator such as BINARY from a column of that name and its alias.
func (p *Parser) atPrefixWord() bool {
	key := p.key(0)
	if !prefixWords[key] || !p.atOperand(1) || p.ahead(p.atClause) {
		return false
	}
	return key == "BINARY" && p.dialect == lex.MySQL || key == "CONNECT_BY_ROOT" || !p.beforeAlias()
}

// beforeAlias reports whether the next token is a name that ends a select item.
func (p *Parser) beforeAlias() bool {
	return p.kind(1) == lex.Word && (p.key(2) == "," || p.key(2) == "FROM")
}

// member reads .field or .method(arguments) after a value.
func (p *Parser) member(e *Expr) Ident {
	p.advance()
	if p.kind(0) == lex.Number {
		p.advance()
		return Ident{}
	}
	name := p.ident()
	if p.at("(") {
		p.call(e, "")
		return Ident{}
	}
	return name
}

func (p *Parser) primary(e *Expr) (name Ident, plain bool) {
	switch p.kind(0) {
	case lex.Word:
		return p.word(e)
	case lex.QuotedName:
		return p.column(e)
	case lex.Placeholder, lex.Param:
		if p.kind(0) == lex.Placeholder && (p.key(1) == "." || p.key(1) == "(") || p.key(0)[0] == '$' && p.key(1) == "." && p.key(3) == "." {
			return p.column(e)
		}
		if p.atUserVariable() && p.key(1) != ":=" {
			e.Variables = append(e.Variables, Ident{Text: p.key(0)})
		}
		p.advance()
	case lex.String:
		if p.key(1) == "." && p.key(0)[0] == '"' {
			return p.column(e)
		}
		// Adjacent strings are one, save for a last one that MySQL takes as an alias.
		for p.advance(); p.kind(0) == lex.String; {
			p.advance()
		}
	case lex.Number:
		p.advance()
	default:
		return p.punctuated(e)
	}
	return Ident{}, false
}

// punctuated reads an operand that starts with a symbol.
func (p *Parser) punctuated(e *Expr) (name Ident, plain bool) {
	switch {
	case p.atSubquery(0):
		e.Subqueries = append(e.Subqueries, Subquery{Query: p.subquery()})
	case p.at("(") && p.isName(1) && p.key(2) == ")" && p.key(3) == "." && p.isName(4) && p.key(5) != "(":
		p.advance()
		value := p.ident()
		p.pos += 2
		name = p.ident()
		e.Refs = append(e.Refs, Ref{Name: Name{value, name}, Field: true})
		return name, true
	case p.at("("):
		return p.parenthesized(e)
	case p.atMarkedName() && p.key(2) == ".":
		return p.column(e)
	case p.at("[") && p.dialect == lex.ANSI && p.isName(1) && (p.key(2) == "]" || p.isName(2)):
		return p.column(e)
	case p.at("["):
		p.elements(e, "]")
	case p.at("{"):
		p.braces(e)
	case p.at("*"):
		p.advance()
		e.Refs = append(e.Refs, Ref{Star: true})
		p.starModifiers(&Star{})
	case p.at(":") && p.touches(1), p.at("%", "S"), p.at("%", "D"), p.at("#") && p.kind(1) == lex.Number, p.at(`\`, "N"):
		p.advance()
		p.advance()
	case p.at("%", "("): // Python's %(name)s
		p.advance()
		p.skip()
		p.advance()
	default:
		p.expected("an expression")
	}
	return Ident{}, false
}

// parenthesized reads (value) or a row.
func (p *Parser) parenthesized(e *Expr) (name Ident, plain bool) {
	count := 0
	p.bracketed(false, func() {
		p.parenList(func() {
			count++
			start, from := p.pos, len(e.Refs)
			name, plain = p.expression(e)
			if p.accept("AS") {
				name = p.ident()
				if p.dialect == lex.ClickHouse {
					p.define(e, name, start, from)
					plain = false
				}
			}
		})
	})
	if count != 1 {
		return Ident{}, false
	}
	return name, plain
}

// define names the part of e that starts at a token, and at one of its Refs.
func (p *Parser) define(e *Expr, name Ident, start, from int) {
	part := Expr{Text: p.textFrom(start), Refs: slices.Clone(e.Refs[from:])}
	e.Defines = append(e.Defines, Item{Expr: part, Aliases: []Ident{name}})
}

// elements reads an array, a subscript, a slice or a list comprehension.
func (p *Parser) elements(e *Expr, closer string) {
	from := len(e.Refs)
	var bound []Ident
	p.advance()
	p.bracketed(true, func() {
		for !p.accept(closer) {
			switch {
			case p.acceptAny(",", ":", "::"):
			case p.accept("FOR"):
				p.list(func() { bound = append(bound, p.ident()) })
				p.expect("IN")
				e.unbind(from, bound)
				p.expression(e)
				from = len(e.Refs)
				if p.accept("IF") {
					p.expression(e)
					e.unbind(from, bound)
				}
			default:
				p.expression(e)
			}
		}
	})
}

// braces reads a struct or a map, a JDBC escape, or ClickHouse's {name:Type}.
func (p *Parser) braces(e *Expr) {
	if p.dialect == lex.ClickHouse && p.isName(1) && p.key(2) == ":" {
		p.skip()
		return
	}
	p.advance()
	if p.kind(0) == lex.Word && p.key(1) != ":" && p.kind(1) != lex.Symbol {
		p.advance() // {fn ...}, {d ...}
	}
	p.bracketed(true, func() {
		for !p.accept("}") {
			if p.isName(0) && p.key(1) == ":" {
				p.advance()
			} else if !p.acceptAny(",", ":") {
				p.expression(e)
			}
		}
	})
}

// word reads an operand that starts with an unquoted word.
func (p *Parser) word(e *Expr) (name Ident, plain bool) {
	switch key, next := p.key(0), p.key(1); {
	case next == ".":
		return p.column(e)
	case reserved[key]:
		if next != "(" || p.dialect != lex.ClickHouse && p.dialect != lex.SparkSQL || key != "AND" && key != "OR" {
			p.expected("an expression")
		}
		return p.column(e)
	case key == "CASE":
		p.caseExpression(e)
	case key == "EXISTS" && p.atSubquery(1):
		p.keyword()
		q := p.subquery()
		if s, ok := q.Body.(*Select); ok {
			s.Tested = true
		}
		e.Subqueries = append(e.Subqueries, Subquery{Query: q, Exists: true})
	case key == "INTERVAL" && p.atInterval():
		p.keyword()
		p.interval(e)
	case genericTypes[key] && (next == "[" && key == "ARRAY" || next == "{" || next == "<" && p.touches(1) && p.isName(2)):
		p.keyword()
		if p.at("<") {
			p.skipAngles()
		}
		p.punctuated(e)
	case p.accept("NEXT", "VALUE", "FOR"):
		p.name()
	case p.accept("GROUPING", "SETS"):
		p.parenthesized(e)
	case p.atColumns():
		e.Refs = append(e.Refs, Ref{Star: true, Columns: p.columns()})
	case next == "(":
		return p.column(e)
	case key == "APPROXIMATE" && p.isName(1) && p.key(2) == "(" && !reserved[next]:
		p.keyword()
		return p.column(e)
	case valueWords[key], key == "USER" && p.dialect == lex.Postgres, key == "ROWNUM" && p.dialect == lex.Oracle,
		p.connects && (key == "LEVEL" || key == "CONNECT_BY_ISLEAF"):
		p.keyword()
	case !p.typedLiteral():
		return p.column(e)
	}
	return Ident{}, false
}

// atInterval tells INTERVAL the keyword from a column of that name.
func (p *Parser) atInterval() bool {
	if sign := p.key(1); sign == "-" || sign == "+" {
		return p.dialect == lex.MySQL || p.kind(2) == lex.String || dateParts[p.key(p.past(2))] || p.key(3) == "."
	}
	return p.atOperand(1) && !p.beforeAlias() && !p.ahead(p.atClause) && !operatorWords[p.key(1)] && p.key(1) != "IS" && p.key(1) != "IN" &&
		p.key(1) != "END"
}

// column reads a column, table.*, or a call.
func (p *Parser) column(e *Expr) (Ident, bool) {
	name := p.name()
	switch {
	case p.at("(") && !p.at("(", "+", ")"):
		return p.namedCall(e, name), false
	case p.accept(".", "*"):
		e.Refs = append(e.Refs, Ref{Name: name, Star: true})
		return Ident{}, false
	case len(name) > 1 && (p.key(-1) == "NEXTVAL" || p.key(-1) == "CURRVAL"):
		return name.Last(), false
	case p.isVariable(name[0]):
		e.Variables = append(e.Variables, name[0])
		return name.Last(), false
	}
	e.Refs = append(e.Refs, Ref{Name: name})
	if p.kind(-1) == lex.Number {
		return Ident{}, false
	}
	return name.Last(), true
}

func (p *Parser) caseExpression(e *Expr) {
	p.keyword()
	if !p.at("WHEN") {
		p.expression(e)
	}
	for p.accept("WHEN") {
		p.list(func() { p.expression(e) })
		p.expect("THEN")
		p.expression(e)
	}
	if p.accept("ELSE") {
		p.expression(e)
	}
	p.expect("END")
}
