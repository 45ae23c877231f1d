package syntax

import (
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var joinWords = lex.NewSet(
	"NATURAL INNER CROSS LEFT RIGHT FULL OUTER SEMI ANTI ONLY ASOF POSITIONAL PASTE GLOBAL LOCAL ANY ALL ARRAY HASH LOOP MERGE",
)

// joinHints stand in square brackets, in Doris and Impala.
var joinHints = lex.NewSet("BROADCAST SHUFFLE")

// sources reads a FROM clause.
func (p *Parser) sources() []Source {
	sources := p.source(nil, Source{})
	open := 0 // joins with no condition so far
	for {
		last := &sources[len(sources)-1]
		switch {
		case p.accept(","):
			if !p.atClause() {
				sources = p.source(sources, Source{Listed: true})
			}
		case p.at("LATERAL", "VIEW"):
			sources = p.lateralViews(sources)
		case p.at("PIVOT", "("), p.at("UNPIVOT") && p.atReshape():
			sources = []Source{p.suffixes(Source{Query: selectAll(sources...)})}
		case open > 0 && p.atJoinCondition():
			// It belongs to an earlier join: a JOIN b JOIN c ON ... ON ...
			p.keyword()
			open--
			last.Nested = true
			p.clause(&last.On)
		default:
			joined, ok := p.join(sources)
			if !ok {
				return sources
			}
			sources = joined
			if sources[len(sources)-1].On.Text == "" && sources[len(sources)-1].Using == nil {
				open++
			}
		}
	}
}

// join reads a join, if one comes next, and adds its sources.
func (p *Parser) join(sources []Source) ([]Source, bool) {
	n := 0
	for joinWords[p.key(n)] {
		n++
	}
	verb := p.key(n)
	if verb != "JOIN" && verb != "STRAIGHT_JOIN" && (verb != "APPLY" || n == 0) {
		return sources, false
	}
	how := Source{Lateral: verb == "APPLY"}
	right, array := false, false
	for range n {
		how.noteSides(p.key(0))
		switch p.key(0) {
		case "NATURAL":
			how.Natural = true
		case "SEMI", "ANTI", "ONLY":
			how.Filters = true
		case "RIGHT":
			right = true
		case "ARRAY":
			array = true
		}
		p.keyword()
	}
	p.keyword()
	if array {
		return p.arrayJoin(sources), true
	}
	if p.dialect == lex.ClickHouse {
		how.Filters = false // both sides stay visible
	}
	how.Filters, how.Replaces = how.Filters && !right, how.Filters && right
	if p.at("[") && (p.dialect == lex.MySQL || joinHints[p.key(1)]) {
		p.skip()
	}
	first := len(sources)
	sources = p.source(sources, how)
	if p.at("MATCH_CONDITION", "(") {
		p.keyword()
		p.operand(&sources[len(sources)-1].On)
	}
	switch {
	case p.atJoinCondition():
		p.keyword()
		p.clause(&sources[len(sources)-1].On)
	case p.at("USING") && p.key(1) != "SAMPLE":
		p.keyword()
		if p.at("(") {
			sources[first].Using = p.columnList()
		} else {
			p.list(func() { sources[first].Using = append(sources[first].Using, p.ident()) })
		}
		if p.accept("AS") {
			p.ident()
		}
	}
	return sources, true
}

// noteSides takes in one of the words before JOIN or APPLY.
func (s *Source) noteSides(word string) {
	switch word {
	case "LEFT":
		s.KeepsLeft = true
	case "RIGHT":
		s.KeepsRight = true
	case "FULL":
		s.KeepsLeft, s.KeepsRight = true, true
	case "OUTER", "ANTI", "ONLY":
		s.KeepsLeft = s.KeepsLeft || !s.KeepsRight
	case "ASOF", "ANY":
		s.Nearest = true
	case "POSITIONAL", "PASTE":
		s.Nearest, s.KeepsLeft, s.KeepsRight = true, true, true
	}
}

func (p *Parser) atJoinCondition() bool {
	return p.at("ON") && !p.at("ON", "DUPLICATE", "KEY") && !p.at("ON", "COMMIT") && (p.key(1) != "CONFLICT" || p.key(2) == ".")
}

// arrayJoin reads ClickHouse's ARRAY JOIN. An array with no alias keeps its
// name, and so its lineage.
func (p *Parser) arrayJoin(sources []Source) []Source {
	for _, item := range p.items() {
		if len(item.Aliases) > 0 {
			unnest := &Function{Name: "UNNEST", Args: []Expr{item.Expr}}
			sources = append(sources, Source{Function: unnest, Alias: item.Aliases[0], Columns: item.Aliases})
		}
	}
	return sources
}

// lateralViews reads any of Hive's LATERAL VIEW f(x) alias AS a, b.
func (p *Parser) lateralViews(sources []Source) []Source {
	for p.accept("LATERAL", "VIEW") {
		p.accept("OUTER")
		p.name()
		s := Source{Function: p.function()}
		if !p.at("AS") && p.atImplicitAlias() {
			s.Alias = p.alias()
		}
		if p.accept("AS") || p.atImplicitAlias() {
			if p.at("(") {
				s.Columns = p.columnList()
			} else {
				s.Columns = []Ident{p.ident()}
			}
			for p.at(",") && p.key(2) != "." && p.key(2) != "(" && p.isName(1) {
				p.advance()
				s.Columns = append(s.Columns, p.ident())
			}
		}
		sources = append(sources, s)
	}
	return sources
}
