package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// source reads one table, subquery or function, or a join in parentheses, and
// adds it to sources. s says how it is joined.
func (p *Parser) source(sources []Source, s Source) []Source {
	p.enter()
	defer p.leave()
	s.Lateral = p.accept("LATERAL") || s.Lateral
	if p.dialect == lex.DuckDB && p.isName(0) && p.key(1) == ":" {
		s.Alias = p.alias()
		p.advance()
	}
	switch {
	case p.atSubquery(0):
		s.Query = p.subquery()
	case p.accept("{", "OJ"):
		sources = append(sources, p.sources()...)
		sources[len(sources)-1].Nested = true
		p.expect("}")
		return sources
	case p.at("VIEW") && p.atSubquery(1):
		p.keyword()
		s.Query = p.subquery()
	case p.kind(0) == lex.Param && p.key(0)[0] == '@' && p.dialect == lex.ANSI &&
		(p.variant == lex.Snowflake || p.touches(1) && (p.key(1) == "/" || p.key(1) == ".")):
		s.File = p.stagePath()
		p.skipParens()
	case p.accept("STREAM", "("):
		s.Table = p.tableName()
		p.expect(")")
	case p.dialect == lex.ClickHouse && (p.at("CLUSTER", "(") || p.at("CLUSTERALLREPLICAS", "(")) && p.key(3) == "," && p.key(5) != "(":
		s.Table = p.clusterTable()
	case p.accept("("):
		inner := p.sources()
		p.expect(")")
		inner[0].KeepsLeft, inner[0].KeepsRight, inner[0].Nearest = s.KeepsLeft, s.KeepsRight, s.Nearest
		switch {
		case len(inner) == 1:
			inner[0].Natural, inner[0].Filters, inner[0].Replaces = s.Natural, s.Filters, s.Replaces
			inner[0].Lateral = inner[0].Lateral || s.Lateral
			s = inner[0]
		case p.at("AS") || p.atImplicitAlias():
			s.Query = selectAll(inner...)
		default:
			inner[0].Natural, inner[0].Nested = s.Natural, len(sources) > 0
			return append(sources, inner...)
		}
	case p.at("VALUES") && p.atOperand(1) && !p.isName(1):
		p.keyword()
		s.Query = &Query{Body: p.values()}
	case p.variant == lex.Snowflake && p.at("TABLE", "(") && (p.kind(2) == lex.String || p.kind(2) == lex.Param):
		s.Table = p.computedName()
	case p.at("TABLE", "("), p.at("ROWS", "FROM", "("):
		p.wrappedFunction(&s)
	case p.kind(0) == lex.String && (p.key(0)[0] == '\'' && p.dialect != lex.SQLite):
		s.File = p.text()
	default:
		p.namedSource(&s)
	}
	return append(sources, p.suffixes(s))
}

// wrappedFunction reads TABLE(f(x)) or ROWS FROM (f(x), g(y)).
func (p *Parser) wrappedFunction(s *Source) {
	p.keyword()
	if p.accept("FROM") || p.atSubquery(0) {
		s.Function = p.function()
		return
	}
	p.expect("(")
	p.namedSource(s)
	p.expect(")")
}

// clusterTable reads ClickHouse's cluster(name, db.table) or cluster(name, db, table).
func (p *Parser) clusterTable() Name {
	p.pos += 4
	name := p.name()
	if len(name) == 1 {
		name = splitName(name[0])
	}
	if len(name) == 1 && p.accept(",") {
		name = append(name, p.ident())
	}
	p.skipUntil(nil)
	p.expect(")")
	return name
}

var fileFormats = lex.NewSet("parquet orc csv json text avro delta hudi binaryfile")

// targetName reads the name of a table, which in Spark may be format.`path`.
func (p *Parser) targetName(s *Source) {
	if (p.at("ONLY") || p.at("STREAM")) && p.isName(1) && !reserved[p.key(1)] && !clauseWords[p.key(1)] {
		p.keyword()
	}
	name := p.tableName()
	if last := name.Last(); len(name) == 2 && last.Quoted && fileFormats[name[0].Key()] && strings.ContainsAny(last.Text, "/:.") {
		s.File = last.Text
	} else {
		s.Table = name
	}
}

func (p *Parser) namedSource(s *Source) {
	p.targetName(s)
	switch name := s.Table; {
	case p.at("(") && p.key(1) != "NOLOCK" && !p.atProperties():
		s.Table, s.File, s.Function = nil, "", p.function()
		if s.Alias.Text == "" {
			s.Alias = name.Last()
		}
	case len(name) == 1 && !name[0].Quoted && name[0].Key() == "dual":
		s.Table, s.Query = nil, &Query{Body: &Values{}}
	default:
		p.accept("*")
	}
}

// atProperties reports whether Hive's ('key' = 'value') follows a table.
func (p *Parser) atProperties() bool {
	return p.dialect == lex.Hive && p.kind(1) == lex.String && p.key(2) == "="
}

// function reads the arguments of a table function whose name has been read.
func (p *Parser) function() *Function {
	f := &Function{Name: p.key(-1), Defined: p.functions[lex.Unquote(p.key(-1))]}
	family, _, _ := strings.Cut(f.Name, "_")
	f.Routine = !f.Defined && !p.isBuiltin() && !harmlessTableFunctions[f.Name] && !p.at("(", "SELECT")
	f.Routine = f.Routine && family != "PRAGMA" && family != "DUCKDB" && family != "EXPLODE"
	p.noteCall()
	start := p.pos - 1
	if first := p.token(1); first.Kind == lex.String && p.key(2) != "=" {
		f.Path = lex.Unquote(p.src[first.Start:first.End])
	}
	p.arguments(f.Name, func() *Expr {
		f.Args = append(f.Args, Expr{})
		return &f.Args[len(f.Args)-1]
	})
	if p.Terms {
		f.Call = p.termOf(start, p.pos)
	}
	f.Text = p.textFrom(start)
	f.Columns = p.declaredColumns(start)
	return f
}

// declaredColumns finds the names in the COLUMNS clauses of the JSON_TABLE or
// XMLTABLE that starts at a token and has just been read.
func (p *Parser) declaredColumns(start int) (columns []Ident) {
	end := p.pos
	p.pos = start
	if p.at("JSON_TABLE") || p.at("XMLTABLE") {
		for listed := false; p.pos < end; p.advance() {
			listed = listed || p.key(-1) == "COLUMNS"
			starts := p.key(-1) == "," || p.key(-1) == "COLUMNS" || p.key(-1) == "(" && p.key(-2) == "COLUMNS"
			if listed && starts && p.isName(0) && !p.at("NESTED") {
				columns = append(columns, p.ident())
			}
		}
	}
	p.pos = end
	return columns
}

// stagePath reads Snowflake's @stage/path.
func (p *Parser) stagePath() string {
	start := p.pos
	for p.advance(); p.touches(0) && !p.atEnd() && !p.at(")") && !p.at(","); {
		p.advance()
	}
	return p.textFrom(start)
}
