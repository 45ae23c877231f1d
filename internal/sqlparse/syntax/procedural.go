package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	// TransactionWords follow a BEGIN that starts a transaction rather than a block.
	TransactionWords = lex.NewSet("; TRANSACTION TRAN WORK DISTRIBUTED DEFERRED IMMEDIATE EXCLUSIVE ISOLATION READ")
	parameterModes   = lex.NewSet("IN OUT INOUT VARIADIC")
	// beforeStatement are the tokens after which a body's statement may start.
	beforeStatement = lex.NewSet("; BEGIN ATOMIC THEN ELSE DO LOOP REPEAT AS")
	// bodyVerbs start the statements of a body that are too rare, or too much
	// like functions and columns, to look for anywhere else.
	bodyVerbs = lex.NewSet("REPLACE CALL COPY LOAD RENAME PREPARE USE")
)

func (p *Parser) callStatement() Statement {
	source := p.at("SOURCE")
	p.accept("{")
	p.keyword()
	if literal := p.kind(1) == lex.String &&
		(p.kind(2) == lex.EOF || p.key(2) == ";" || p.key(2) == "USING"); literal &&
		p.accept("IMMEDIATE") {
		s := p.quotedStatement()
		p.skipRest()
		return s
	}
	call := &Call{}
	if !source && p.atName() && !p.at("IMMEDIATE") && (!p.procedural || p.key(-1) != "EXECUTE" || p.dialect != lex.Postgres) {
		call.Name = p.name()
		if p.Terms && p.at("(") {
			call.Args = p.termsIn(p.pos)
		}
	}
	p.skipRest()
	return call
}

func (p *Parser) prepare() Statement {
	p.keyword()
	if p.at("TRANSACTION") {
		p.skipRest()
		return nil
	}
	routine := &Routine{Name: p.name(), Body: &Call{}}
	p.skipParens()
	if p.acceptAny("AS", "FROM") && (p.kind(0) == lex.Word && p.kind(1) != lex.EOF && p.key(1) != ";" || p.at("(")) {
		routine.Body = p.statement()
	} else if p.kind(0) == lex.String {
		routine.Body = p.quotedStatement()
	} else {
		p.skipRest()
	}
	return routine
}

// quotedStatement reads a string that holds SQL. It goes only one string deep.
func (p *Parser) quotedStatement() Statement {
	text := p.text()
	if p.quoted || strings.Contains(text, `\`) {
		return &Call{}
	}
	inner := NewParser(p.variant)
	inner.quoted, inner.Terms = true, p.Terms
	switch r := inner.Parse(text, nil); {
	case r.Err != nil:
		return &Call{}
	case len(r.Statements) == 1:
		return r.Statements[0]
	default:
		return &Block{Statements: r.Statements}
	}
}

// block reads a statement that may be procedural code.
func (p *Parser) block() Statement {
	switch {
	case p.at("BEGIN") && (p.kind(1) == lex.EOF || TransactionWords[p.key(1)]):
		p.keyword()
		p.skipRest()
		return nil
	case p.at("DO") && !p.dialect.Has(lex.DollarQuotes) && p.dialect != lex.ANSI:
		p.keyword()
		return &Query{Body: &Select{Items: p.items()}}
	case p.at("DO"):
		return p.routineBody()
	case p.at("DECLARE") && p.variant != lex.Snowflake && (p.dialect == lex.SparkSQL || p.dialect == lex.ANSI):
		// Such a variable lasts for the rest of the script.
		p.variables = p.session
		body := p.body()
		p.session = p.variables
		return body
	}
	return p.body()
}

// procedure reads CREATE PROCEDURE or FUNCTION. Defining it moves no data, so a body that
// cannot be read matters only once it is called.
func (p *Parser) procedure() Statement {
	function := p.at("FUNCTION") || p.at("MACRO")
	p.keyword()
	p.accept("IF", "NOT", "EXISTS")
	routine := &Routine{Name: p.name(), Body: &Call{}}
	if function {
		p.functions[lex.Unquote(p.key(-1))] = true
	}
	depth := p.depth
	_ = attempt(func() {
		if p.at("(") {
			p.parenList(func() {
				routine.Returns = routine.Returns || p.at("OUT")
				p.acceptAll(parameterModes)
				var parameter Ident
				if p.isName(0) {
					parameter = p.ident()
					p.declare(parameter)
				}
				routine.Parameters = append(routine.Parameters, parameter)
				p.skipUntil(entryEnd)
			})
		}
		routine.Body = p.routineBody()
	})
	p.pos, p.depth, p.calls = len(p.tokens)-1, depth, nil
	return routine
}

// routineBody reads the rest of the text, and the dollar-quoted body in it if there is one.
func (p *Parser) routineBody() Statement {
	var quoted lex.Token
	sql := true
	for d := 0; p.kind(d) != lex.EOF && p.key(d) != "BEGIN"; d = p.past(d) {
		if p.key(d) == "LANGUAGE" {
			language := lex.Unquote(p.key(d + 1))
			sql = language == "SQL" || language == "PLPGSQL"
		} else if p.kind(d) == lex.String && (p.key(d)[0] == '$' || p.key(d-1) == "AS" || p.key(d-1) == "DO") {
			quoted = p.token(d)
		}
	}
	tag := lex.DollarTag(p.src[quoted.Start:quoted.End])
	if text := p.src[quoted.Start:quoted.End]; p.dialect == lex.Postgres && strings.HasPrefix(text, "'") && strings.Count(text, "'") == 2 {
		tag = "'" // with no quote inside, it can be read where it stands
	}
	if sql && quoted.Kind != lex.String {
		return p.body()
	}
	p.pos = len(p.tokens) - 1
	if !sql || tag == "" {
		return &Call{}
	}
	inner := &Parser{script: p.script, notes: p.notes, src: p.src, upper: p.upper, depth: p.depth, variables: p.variables}
	if err := inner.tokenize(quoted.Start+len(tag), quoted.End-len(tag)); err != nil {
		panic(err)
	}
	return inner.body()
}

// body picks the SQL statements out of procedural code. Control flow is passed
// over, so the lineage is that of every branch.
func (p *Parser) body() Statement {
	p.enter()
	defer p.leave()
	p.procedural = true
	block, flow := &Block{}, controlFlow{}
	for declaring := false; !p.atEOF(); {
		key, starts := p.key(0), p.pos == 0 || beforeStatement[p.key(-1)]
		flow.note(p.key(-1), key)
		var s Statement
		switch {
		case key == "DECLARE":
			// PL/pgSQL and PL/SQL have one DECLARE for a whole section.
			declaring = p.dialect == lex.Postgres || p.dialect == lex.Oracle || p.variant == lex.Snowflake
			p.keyword()
			p.accept("OR", "REPLACE")
			p.acceptAny("VAR", "VARIABLE")
			s = p.declareVariables()
		case key == "BEGIN":
			declaring = false
			p.keyword()
		case key == "FOR" && p.isName(1) && (p.key(2) == "IN" || p.key(2) == "AS"):
			p.keyword()
			p.declare(p.ident())
			if p.dialect != lex.Postgres && (p.atSubquery(1) || p.isName(1) && p.key(2) != ".") {
				s = &Call{Reason: "the columns of a loop's rows are not traced", TablesKnown: true}
			}
		case key == "PERFORM" && starts:
			p.keyword()
			perform := &Select{Items: p.items()}
			if p.accept("FROM") {
				perform.From = p.sources()
			}
			s = &Query{Body: perform}
		case dataVerbs[key] && p.key(-1) != "." && (p.key(1) != "(" || key == "SELECT"),
			key == "WITH" && (p.key(1) == "RECURSIVE" || p.ahead(p.atCTE)),
			key == "EXEC",
			key == "EXECUTE",
			starts && bodyVerbs[key] && p.key(1) != "(":
			s = p.statement()
		case quotingVerbs[key] && (starts || p.dialect == lex.SQLServer && key != "DESC"):
			p.privileges()
		case starts && !declaring && p.atBareCall():
			s = &Call{Name: p.name()}
		case starts && declaring && p.isName(0):
			s = p.declareVariables()
		case starts || beforeAssignment[p.key(-1)]:
			s = p.variableAssignment()
			if s == nil {
				p.advance()
			}
		default:
			p.advance()
		}
		if s != nil {
			block.Statements = append(block.Statements, s)
		}
		block.Statements, p.calls = append(block.Statements, p.calls...), nil
		for len(block.Uncertain) < len(block.Statements) {
			block.Uncertain = append(block.Uncertain, flow.uncertain())
		}
	}
	block.Loops = flow.loops
	return block
}

// declareVariables returns the assignment of a first value, if there is one.
func (p *Parser) declareVariables() (initial Statement) {
	for more := true; more && p.isName(0) && !p.at("BEGIN"); more = p.accept(",") {
		p.declare(Ident{Text: lex.Unquote(p.key(0))})
		initial = p.variableAssignment()
		if initial == nil {
			p.advance()
		}
	}
	return initial
}
