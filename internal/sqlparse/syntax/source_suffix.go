package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	sampleWords    = lex.NewSet("PERCENT % ROWS")
	indexHintWords = lex.NewSet("USE FORCE IGNORE INDEX KEY FOR JOIN ORDER GROUP BY")
	versionWords   = lex.NewSet("VERSION TIMESTAMP SYSTEM_TIME SYSTEM_VERSION TIME")
)

// suffixes reads a source's alias, and the hints and operators around it.
func (p *Parser) suffixes(s Source) Source {
	for aliased := false; ; {
		switch {
		case p.atReshape():
			s.Reshapes = append(s.Reshapes, p.reshape())
			aliased = false
		case p.sourceHint(&s):
		case p.accept("WITH", "ORDINALITY"):
			s.Ordinality = true
		case p.accept("WITH", "OFFSET"):
			if p.accept("AS") || p.atImplicitAlias() {
				p.declare(p.ident())
			}
		case !aliased && (p.at("AS") || p.atImplicitAlias()):
			p.sourceAlias(&s)
			aliased = true
		default:
			return s
		}
	}
}

func (p *Parser) sourceAlias(s *Source) {
	p.accept("AS")
	if !p.at("(") {
		s.Alias = p.alias()
	}
	if p.at("(") && p.key(1) != "NOLOCK" && !p.atSubquery(0) {
		s.Columns = p.columnList()
	}
}

// sourceHint passes something that says how to read a table, not which.
func (p *Parser) sourceHint(s *Source) bool {
	if p.at("PARTITION") || p.at("PARTITIONS") {
		s.Partitions = p.partitionTerms()
	}
	switch key, next := p.key(0), p.key(1); {
	case next == "(" && (key == "WITH" || key == "PARTITION" || key == "PARTITIONS" || key == "TABLET" || key == "AT" || key == "BEFORE"):
		p.keyword()
		p.skip()
	case key == "PARTITION" && p.isName(1), key == "TEMPORARY" && next == "PARTITION":
		p.accept("TEMPORARY")
		p.keyword()
		p.skip()
	case key == "(" && (next == "NOLOCK" || p.atProperties()), key == "[" && p.dialect == lex.MySQL:
		p.skip()
	case (key == "USE" || key == "FORCE" || key == "IGNORE") && (next == "INDEX" || next == "KEY"):
		p.acceptAll(indexHintWords)
		p.skipParens()
	case p.accept("INDEXED", "BY"):
		p.ident()
	case key == "TABLESAMPLE", key == "SAMPLE" && (next == "(" || p.kind(1) == lex.Number):
		p.keyword()
		p.sample()
		s.Sampled = true
	case key == "FOR" && versionWords[next], versionWords[key] && next == "AS" && p.key(2) == "OF", p.at("AS", "OF"):
		p.version()
	default:
		return p.accept("NOT", "INDEXED") || p.dialect == lex.ClickHouse && p.accept("FINAL")
	}
	return true
}

// sample passes the method and size of a sample.
func (p *Parser) sample() {
	if p.kind(0) == lex.Word {
		p.advance()
	}
	for p.kind(0) == lex.Number || sampleWords[p.key(0)] || p.at("/") || p.at("(") || p.at("OFFSET") {
		p.skip()
	}
	if p.acceptAny("REPEATABLE", "SEED") {
		p.skip()
	}
}

// version passes a clause that reads a table as it once was.
func (p *Parser) version() {
	p.accept("FOR")
	p.acceptAll(versionWords)
	if p.accept("ALL") {
		return
	}
	for p.accept("AS", "OF") || p.acceptAny("BETWEEN", "FROM") || p.accept("CONTAINED", "IN") {
		p.expr()
		if p.accept("TO") {
			p.expr()
		}
	}
}
