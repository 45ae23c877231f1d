package syntax

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var generators = lex.NewSet("EXPLODE EXPLODE_OUTER POSEXPLODE POSEXPLODE_OUTER INLINE INLINE_OUTER JSON_TUPLE STACK")

// items reads a select list, which may end in a comma.
func (p *Parser) items() (items []Item) {
	for more := true; more; more = p.accept(",") && !p.atClause() {
		items = append(items, p.item())
	}
	return items
}

func (p *Parser) item() Item {
	item := Item{Offset: p.token(0).Start}
	item.Star = p.star()
	if item.Star != nil {
		if p.at("AS", "(") {
			p.keyword()
			item.Star.Names = p.columnList()
		} else if p.accept("AS") {
			p.skip()
		}
		return item
	}
	if after := p.past(1); p.at("STACK", "(") && p.key(after) == "AS" && p.key(after+1) == "(" {
		p.advance()
		item.Function = p.function()
		p.keyword()
		item.Aliases = p.columnList()
		return item
	}
	item.Generates = p.key(1) == "(" && generators[p.key(0)]
	// The alias comes first in DuckDB's "name: value" and SQL Server's "name = value".
	if p.isName(0) && (p.dialect == lex.DuckDB && p.key(1) == ":" || p.dialect == lex.SQLServer && p.key(1) == "=") {
		item.Aliases = []Ident{p.alias()}
		p.advance()
	}
	if p.atUserVariable() && (p.key(1) == ":=" || p.dialect == lex.SQLServer && p.key(1) == "=") {
		item.Assigns = p.variable()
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
	var star *Star
	dots := 0
	for p.isName(2*dots) && p.key(2*dots+1) == "." {
		dots++
	}
	switch {
	case p.atColumns() && !operatorSymbols[p.key(p.past(1))] && p.key(p.past(1)) != "::":
		star = p.columns()
	case p.dialect.Has(lex.Variables) && p.kind(2*dots) == lex.QuotedName && columnPattern.MatchString(p.key(2*dots)):
		return p.patternStar()
	case p.at("(") && p.isName(1) && p.key(2) == ")" && p.key(3) == "." && p.key(4) == "*":
		p.advance()
		star = &Star{Table: Name{p.ident()}}
		p.pos += 3
	case p.key(2*dots) != "*" || p.key(2*dots+1) == "::":
		return nil
	case dots > 0:
		star = &Star{Table: p.name()}
		p.pos += 2
	default:
		star = &Star{}
		p.advance()
	}
	p.starModifiers(star)
	return star
}

func (p *Parser) atColumns() bool {
	return p.at("COLUMNS", "(") && (p.key(2) == "*" || p.kind(2) == lex.String && p.key(3) == ")")
}

// columns reads COLUMNS('pattern') or COLUMNS(*).
func (p *Parser) columns() *Star {
	star := &Star{}
	p.pos += 2
	if p.accept("*") {
		p.starModifiers(star)
	} else {
		star.Pattern = p.text()
	}
	p.expect(")")
	return star
}

var (
	columnPattern = regexp.MustCompile(`\.[*+]`)
	// allBut is Hive's idiom for every column but some: (a|b)?+.+
	allBut       = regexp.MustCompile(`^\((.*)\)\?\+\.\+$`)
	likeToRegexp = strings.NewReplacer("%", ".*", "_", ".")
)

// patternStar reads a quoted name that Hive takes for a regular expression.
func (p *Parser) patternStar() *Star {
	name := p.name()
	star := &Star{}
	if len(name) > 1 {
		star.Table = name[:len(name)-1]
	}
	match := allBut.FindStringSubmatch(name.Last().Text)
	if match == nil {
		star.Pattern = "(?i)^(" + name.Last().Text + ")$"
		return star
	}
	for column := range strings.SplitSeq(match[1], "|") {
		star.Except = append(star.Except, Ident{Text: column})
	}
	return star
}

func (p *Parser) starModifiers(star *Star) {
	// entries reads a list in parentheses, or one entry without them.
	entries := func(entry func()) {
		p.keyword()
		p.accept("STRICT")
		if p.at("(") {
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
		case p.kind(1) == lex.String && p.acceptAny("LIKE", "ILIKE"):
			star.Pattern = "(?i)^" + likeToRegexp.Replace(regexp.QuoteMeta(p.text())) + "$"
		case p.accept("APPLY"):
			p.skip()
		default:
			return
		}
	}
}
