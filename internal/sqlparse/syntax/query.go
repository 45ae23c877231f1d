package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	setOperators  = lex.NewSet("UNION INTERSECT EXCEPT MINUS")
	afterSubquery = lex.NewSet(") UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET FETCH |>")
)

// selectAll is SELECT * FROM sources.
func selectAll(sources ...Source) *Query {
	return &Query{Body: &Select{Items: []Item{{Star: &Star{}}}, From: sources}}
}

// atQuery reports whether a query starts at a distance.
func (p *Parser) atQuery(distance int) bool {
	switch next := p.key(distance + 1); p.key(distance) {
	case "SELECT", "FROM":
		return true
	case "WITH":
		return next != "(" || p.dialect == lex.ClickHouse
	case "VALUES":
		return next != ")" && next != "," && (p.dialect != lex.MySQL || !p.isName(distance+2) || p.key(distance+3) != ")")
	case "TABLE", "PIVOT", "UNPIVOT":
		return p.isName(distance+1) || p.key(distance) != "TABLE" && (p.kind(distance+1) == lex.String || p.atSubquery(distance+1))
	}
	return p.atSubquery(distance)
}

// atSubquery reports whether parentheses at a distance hold a query and
// nothing else, unlike ((SELECT 1) + 2) or ((SELECT 1) a JOIN b).
func (p *Parser) atSubquery(distance int) bool {
	return p.key(distance) == "(" && (p.key(distance+1) != "(" || afterSubquery[p.key(p.past(distance+1))]) && p.atQuery(distance+1)
}

// subquery reads a query in parentheses.
func (p *Parser) subquery() *Query {
	if p.notes != nil {
		p.notes.Nested = append(p.notes.Nested, p.token(0).Start)
	}
	open := p.pos
	p.expect("(")
	var q *Query
	p.bracketed(false, func() { q = p.query() })
	p.expect(")")
	if p.Terms {
		if p.subqueries == nil {
			p.subqueries = map[int]*Query{}
		}
		p.subqueries[open] = q
	}
	return q
}

func (p *Parser) query() *Query { return p.queryAfter(p.with()) }

// queryAfter reads the rest of a query whose WITH clause has been read.
func (p *Parser) queryAfter(with *With) *Query {
	return p.queryFrom(with, p.term())
}

// queryFrom reads the rest of a query whose first term has been read.
func (p *Parser) queryFrom(with *With, first Body) *Query {
	q := &Query{With: with, Body: first}
	var set *SetOperation
	for p.modifiers(q); setOperators[p.key(0)]; p.modifiers(q) {
		if set == nil {
			set = &SetOperation{Arms: []Body{&Query{Body: first, OrderBy: q.OrderBy, Limited: q.Limited}}}
			q.Body, q.OrderBy = set, Expr{}
		}
		q.Empty = false
		p.keyword()
		p.acceptAny("ALL", "DISTINCT")
		if p.accept("BY", "NAME") || p.accept("CORRESPONDING") {
			set.ByName = true
			if p.accept("BY") {
				p.skipParens()
			}
		}
		arm := p.term()
		if s, ok := arm.(*Select); ok {
			s.Unnamed = !set.ByName
		}
		set.Arms = append(set.Arms, arm)
	}
	// The INTO of the first arm takes the rows of them all.
	if s, ok := first.(*Select); ok && set != nil && s.Into != nil {
		whole := &Select{Items: []Item{{Star: &Star{}}}, From: []Source{{Query: &Query{Body: set}}}, Into: s.Into}
		s.Into, q.Body = nil, whole
	}
	return p.pipes(q)
}

func (p *Parser) term() Body {
	p.enter()
	defer p.leave()
	switch key := p.key(0); {
	case key == "SELECT":
		return p.selectBody(nil)
	case key == "(":
		return p.subquery()
	case key == "WITH":
		return p.query()
	case p.acceptAny("VALUES", "VALUE"):
		return p.valuesTerm()
	case p.accept("TABLE"):
		var s Source
		p.targetName(&s)
		return selectAll(s)
	case p.accept("FROM"):
		return p.selectBody(p.sources())
	case key == "PIVOT", key == "UNPIVOT":
		return p.pivotStatement()
	case key == "INSERT", key == "UPDATE", key == "DELETE", key == "MERGE":
		return &Returning{p.statement()}
	}
	p.expected("a query")
	return nil
}

func (p *Parser) values() *Values {
	values := &Values{}
	var row []Expr
	for more := true; more; more = p.accept(",") && p.atOperand(0) || p.at("(") && p.dialect == lex.ClickHouse {
		row = row[:0]
		constant := true
		cell := func() {
			row = append(row, p.expr())
			constant = constant && row[len(row)-1].Constant()
		}
		p.accept("ROW")
		if p.at("(") && !p.atSubquery(0) && !operatorSymbols[p.key(p.past(0))] {
			p.parenList(func() {
				cell()
				if p.accept("AS") {
					p.ident()
				}
			})
		} else {
			cell()
		}
		if !constant || values.Rows == nil || p.Terms {
			values.Rows, row = append(values.Rows, row), nil
		}
	}
	return values
}

// valuesTerm reads a list of rows, which Spark may name in place: VALUES (1) AS t(a).
func (p *Parser) valuesTerm() Body {
	values := p.values()
	if p.dialect != lex.SparkSQL || !p.at("AS") && !p.atImplicitAlias() {
		return values
	}
	source := Source{Query: &Query{Body: values}}
	p.sourceAlias(&source)
	return selectAll(source)
}

// with reads a WITH clause, if one comes next.
func (p *Parser) with() *With {
	if !p.accept("WITH") {
		return nil
	}
	w := &With{}
	for more := true; more; more = p.accept(",") && !p.at("SELECT") {
		if p.at("RECURSIVE") && p.key(1) != "AS" {
			p.keyword()
			w.Recursive = true
		}
		if p.dialect == lex.ClickHouse && !p.atCTE() {
			w.Scalars = append(w.Scalars, p.item())
		} else {
			w.Tables = append(w.Tables, p.cte())
		}
	}
	return w
}

func (p *Parser) atCTE() bool {
	as := 1
	if p.key(1) == "(" {
		as = p.past(1)
	}
	return p.isName(0) && p.key(as) == "AS" && (p.key(as+1) == "(" || p.key(as+1) == "MATERIALIZED")
}

var cteOptionsEnd = lex.NewSet("SET")

func (p *Parser) cte() CTE {
	c := CTE{Name: p.ident()}
	if p.at("(") && !p.atSubquery(0) {
		c.Columns = p.columnList()
	}
	if p.accept("USING", "KEY") || p.accept("MAX", "RECURSION", "LEVEL") {
		p.skip()
	}
	p.accept("AS")
	p.accept("NOT")
	p.accept("MATERIALIZED")
	c.Query = p.subquery()
	for p.acceptAny("SEARCH", "CYCLE") {
		p.skipUntil(cteOptionsEnd)
		p.expect("SET")
		p.ident()
		for p.acceptAny("TO", "DEFAULT", "USING") {
			p.expr()
		}
	}
	return c
}
