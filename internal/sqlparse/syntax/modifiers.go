package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	fetchWords = lex.NewSet("PERCENT % ROW ROWS ONLY")
	lockWords  = lex.NewSet("NO KEY UPDATE SHARE READ ONLY NOWAIT SKIP LOCKED")
)

// modifiers reads the clauses that order, limit, lock or format a result.
func (p *Parser) modifiers(q *Query) {
	for {
		switch {
		case p.accept("ORDER", "BY"), p.accept("ORDER", "SIBLINGS", "BY"), p.accept("SORT", "BY"),
			p.accept("CLUSTER", "BY"), p.accept("DISTRIBUTE", "BY"):
			if !p.accept("ALL") {
				p.orderList(&q.OrderBy)
			}
			p.orderOptions()
			if p.accept("INTERPOLATE") {
				p.skipParens()
			}
		case p.accept("LIMIT"), p.accept("OFFSET"):
			p.limit(q)
		case p.accept("FETCH"):
			p.acceptAny("FIRST", "NEXT")
			p.limit(q)
		case p.at("FOR") && lockWords[p.key(1)], p.accept("LOCK", "IN", "SHARE", "MODE"):
			p.lock()
		case p.at("FOR", "XML"), p.at("FOR", "JSON"):
			p.skipUntil(nil)
		case p.at("QUALIFY"), p.at("WINDOW") && p.key(2) == "AS":
			s, ok := q.Body.(*Select)
			if !ok {
				return
			}
			p.selectClauses(s)
		case p.accept("WITH", "UR"):
		case p.accept("SETTINGS"):
			p.settings()
		case p.at("FORMAT") && p.isName(1), p.at("OPTION", "("):
			p.keyword()
			p.skip()
		case p.at("INTO"):
			p.intoLast(q)
		case p.kind(0) == lex.Placeholder:
			p.advance()
		default:
			return
		}
	}
}

// intoLast reads an INTO that ends a query, as MySQL allows.
func (p *Parser) intoLast(q *Query) {
	s, ok := q.Body.(*Select)
	if !ok {
		s = &Select{Items: []Item{{Star: &Star{}}}, From: []Source{{Query: &Query{Body: q.Body}}}}
		q.Body = s
	}
	p.into(s)
}

func (p *Parser) limit(q *Query) {
	q.Limited, q.Empty = true, q.Empty || p.key(-1) == "LIMIT" && p.at("0") && p.key(1) != "," && !operatorSymbols[p.key(1)]
	switch {
	case p.accept("ALL"), fetchWords[p.key(0)]:
	case p.kind(0) == lex.Number && p.key(1) == "%":
		p.advance()
	default:
		p.list(func() {
			// A bare name here is a variable, but a subquery reads tables.
			q.OrderBy.Subqueries = append(q.OrderBy.Subqueries, p.expr().Subqueries...)
		})
	}
	p.acceptAll(fetchWords)
	p.accept("WITH", "TIES")
	if p.accept("BY") {
		p.orderList(&q.OrderBy)
	}
}

func (p *Parser) lock() {
	p.accept("FOR")
	p.acceptAll(lockWords)
	if p.accept("OF") {
		p.tableNames()
	}
	p.acceptAll(lockWords)
	if p.accept("WAIT") {
		p.advance()
	}
}

// settings passes ClickHouse's name = value, ...
func (p *Parser) settings() {
	p.list(func() {
		p.name()
		p.expect("=")
		p.operand(&Expr{})
	})
}
