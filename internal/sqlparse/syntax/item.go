package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

// items reads a select list, which may end in a comma.
func (p *Parser) items() (items []Item) {
	for more := true; more; more = p.accept(",") && !p.atClause() {
		items = append(items, p.item())
	}
	return items
}

func (p *Parser) item() Item {
	item := Item{Offset: p.token(0).Start}
	if item.Star = p.star(); item.Star != nil {
		if p.accept("AS") {
			p.skip()
		}
		return item
	}
	// The alias comes first in DuckDB's "name: value" and SQL Server's "name = value".
	if p.isName(0) && (p.dialect == lex.DuckDB && p.key(1) == ":" || p.dialect == lex.SQLServer && p.key(1) == "=") {
		item.Aliases = []Ident{p.alias()}
		p.advance()
	}
	before := p.aggregates
	p.aggregates = false
	item.Expr = p.expr()
	item.Aggregate, p.aggregates = p.aggregates, p.aggregates || before
	switch {
	case p.accept("AS") && p.at("("):
		item.Aliases = p.columnList()
	case p.key(-1) == "AS" && p.key(-2) != ".", p.atImplicitAlias(), p.kind(0) == lex.String:
		item.Aliases = []Ident{p.itemAlias()}
	}
	return item
}

func (p *Parser) itemAlias() Ident {
	switch {
	case p.at("FROM") && !afterAlias[p.key(1)]:
		p.expected("a name")
	case p.kind(0) == lex.Number && p.dialect.Has(lex.DigitNames):
		return Ident{Text: p.text()} // 7d
	}
	return p.alias()
}

// star reads *, table.* or COLUMNS(...), if one comes next.
func (p *Parser) star() *Star {
	star := &Star{}
	dots := 0
	for p.isName(2*dots) && p.key(2*dots+1) == "." {
		dots++
	}
	switch {
	case p.at("COLUMNS", "(") && p.kind(2) == lex.String && p.key(3) == ")":
		p.pos += 2
		star.Pattern = p.text()
		p.advance()
	case p.at("COLUMNS", "(", "*"):
		p.pos += 3
		p.starModifiers(star)
		p.expect(")")
	case p.key(2*dots) != "*" || p.key(2*dots+1) == "::":
		return nil
	case dots > 0:
		star.Table = p.name()
		p.pos += 2
	default:
		p.advance()
	}
	p.starModifiers(star)
	return star
}

func (p *Parser) starModifiers(star *Star) {
	// entries reads a list in parentheses, or one entry without them.
	entries := func(entry func()) {
		p.keyword()
		if p.accept("STRICT"); p.at("(") {
			p.parenList(entry)
		} else {
			entry()
		}
	}
	for {
		switch {
		case p.at("EXCLUDE"), p.at("EXCEPT") && !p.atQuery(1) && p.key(1) != "ALL" && p.key(1) != "DISTINCT":
			entries(func() { star.Except = append(star.Except, p.name().Last()) })
		case p.at("REPLACE"):
			entries(func() { star.Replace = append(star.Replace, p.item()) })
		case p.at("RENAME"):
			entries(func() { star.Rename = append(star.Rename, p.item()) })
		case p.accept("APPLY"):
			p.skip()
		default:
			return
		}
	}
}
