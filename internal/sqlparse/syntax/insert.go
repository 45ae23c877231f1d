package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	writeOptions  = lex.NewSet("LOW_PRIORITY DELAYED HIGH_PRIORITY QUICK IGNORE")
	directoryEnd  = lex.NewSet("SELECT WITH FROM VALUES MAP REDUCE")
	conflictEnd   = lex.NewSet("DO")
	outputEnd     = lex.NewSet("SELECT VALUES FROM WHERE DEFAULT")
	rowVerbs      = lex.NewSet("VALUE VALUES DEFAULT TABLE EXECUTE")
	insertOptions = lex.NewSet("OVERRIDING SYSTEM USER VALUE")
	conflictWords = map[string]Conflict{"IGNORE": KeepOld, "REPLACE": KeepNew, "UPSERT": KeepNew}
)

func (p *Parser) insertStatement() Statement {
	if (p.key(1) == "ALL" || p.key(1) == "FIRST") && (p.key(2) == "INTO" || p.key(2) == "WHEN") {
		return p.insertAll()
	}
	ins := p.insertTarget()
	switch {
	case p.accept("DEFAULT", "VALUES"):
	case p.accept("SET"):
		row := []Expr{}
		for _, a := range p.assignments() {
			ins.Columns, row = append(ins.Columns, a.Columns[0].Last()), append(row, a.Value)
		}
		ins.Query = &Query{Body: &Values{Rows: [][]Expr{row}}}
	case p.accept("FROM", "INFILE"):
		ins.FromFile = p.text()
		p.skipAll()
	case p.at("FORMAT"):
		p.skipAll() // the rows follow
	case p.at("EXEC"), p.at("EXECUTE"):
		return &Block{Statements: []Statement{ins, p.callStatement()}}
	case p.atEnd() && p.dialect == lex.ClickHouse:
	default:
		ins.Query = p.query()
	}
	p.upsert(ins)
	ins.Returning = p.returning()
	return ins
}

// insertTarget reads an INSERT up to its rows.
func (p *Parser) insertTarget() *Insert {
	ins, start := &Insert{}, p.pos
	p.keyword()
	p.acceptAll(writeOptions)
	if p.accept("OR") {
		p.keyword()
	}
	for i := start; i < p.pos; i++ {
		ins.Conflict = max(ins.Conflict, conflictWords[p.keyAt(i)])
	}
	p.top()
	ins.Overwrite = p.accept("OVERWRITE")
	ins.Adds = !ins.Overwrite
	p.accept("INTO")
	if p.key(1) != "." && p.key(1) != "(" {
		p.accept("TABLE")
	}
	switch {
	case p.accept("LOCAL", "DIRECTORY"), p.at("DIRECTORY") && ins.Overwrite && p.accept("DIRECTORY"):
		ins.File = p.directory()
		return ins
	case p.at("FUNCTION") && p.key(2) == "(", p.at("FILES", "(") && p.kind(2) == lex.String:
		p.accept("FUNCTION")
		ins.File = p.ident().Key() + "()" // its arguments may hold credentials
		p.skip()
	default:
		var target Source
		p.targetName(&target)
		ins.Table, ins.File = target.Table, target.File
	}
	for p.insertOption(ins) {
	}
	return ins
}

// directory reads the path and the storage options of INSERT OVERWRITE DIRECTORY.
func (p *Parser) directory() (path string) {
	if p.kind(0) == lex.String {
		path = p.text()
	}
	for !p.atEnd() && !p.atSubquery(0) && (!directoryEnd[p.key(0)] || p.at("WITH", "SERDEPROPERTIES") || p.at("MAP", "KEYS")) {
		if p.at("OPTIONS", "(") && path == "" {
			path = p.pathOption()
		}
		p.skip()
	}
	return path
}

// pathOption finds the path within the OPTIONS (...) that comes next.
func (p *Parser) pathOption() string {
	for d := 2; d < p.past(1); d++ {
		if lex.Unquote(p.key(d)) == "PATH" {
			if p.key(d+1) == "=" {
				d++
			}
			value := p.token(d + 1)
			return lex.Unquote(p.src[value.Start:value.End])
		}
	}
	return ""
}

func (p *Parser) insertOption(ins *Insert) bool {
	switch {
	case p.at("PARTITION", "BY"):
		p.pos += 2
		p.expr()
	case p.at("PARTITION"), p.at("TEMPORARY", "PARTITION"):
		p.accept("TEMPORARY")
		ins.Partitions = p.partitionTerms()
		ins.Partition = p.partition()
	case p.at("(") && !p.atSubquery(0) && p.key(1) != "(":
		if p.key(1) == "*" {
			p.skip()
		} else {
			ins.Columns = p.columnList()
		}
	case p.at("AS") && p.atQuery(1):
		p.keyword()
	case p.accept("AS"):
		ins.Alias = p.alias()
	case p.accept("BY", "NAME"):
		ins.ByName = true
	case p.accept("REPLACE", "WHERE"):
		ins.Overwrite = true
		p.clause(&ins.Where)
	case p.accept("WITH", "LABEL"), p.at("WITH", "(") && p.dialect != lex.ClickHouse && p.accept("WITH"), p.accept("ON", "CLUSTER"),
		p.at("["), p.accept("PROPERTIES"), p.accept("OPTIONS"):
		p.skip()
	case p.accept("REPLACE", "USING"):
		ins.Conflict, ins.Key = KeepNew, p.conflictKey()
		p.skip()
	case p.accept("IF", "NOT", "EXISTS"):
		ins.Conflict = KeepOld
	case p.accept("SETTINGS"):
		p.settings()
	case p.at("OVERRIDING"):
		p.acceptAll(insertOptions)
	case p.at("OUTPUT"):
		p.output()
	case p.kind(0) == lex.Placeholder && p.kind(1) != lex.EOF:
		p.advance()
	case ins.Alias.Text == "" && p.atImplicitAlias() && !rowVerbs[p.key(0)] && (p.key(1) == "(" || p.key(1) == "SELECT" || p.key(1) == "VALUES"):
		ins.Alias = p.alias()
	default:
		return p.accept("IF", "EXISTS") || p.accept("BY", "POSITION") || p.accept("WITH", "SCHEMA", "EVOLUTION")
	}
	return true
}

// partition reads PARTITION (day = '2027-03-01', region). Where the entries
// are names of partitions rather than columns, it returns none of them.
func (p *Parser) partition() (parts []Partition) {
	p.keyword()
	if !p.at("(") || p.key(1) == "*" || !p.isName(1) {
		p.skip()
		return nil
	}
	p.parenList(func() {
		part := Partition{Column: p.ident()}
		part.Static = p.accept("=")
		if part.Static {
			start := p.pos
			part.Value = p.expr().Text
			if p.pos == start+1 || p.pos == start+2 && typeWords[p.key(-2)] {
				last := p.token(-1)
				part.Value = lex.Unquote(p.src[last.Start:last.End])
			}
		}
		p.skipUntil(entryEnd)
		if part.Static || p.dialect != lex.MySQL && p.dialect != lex.Oracle {
			parts = append(parts, part)
		}
	})
	return parts
}

func (p *Parser) upsert(ins *Insert) {
	if p.accept("AS") {
		ins.RowAlias = p.ident()
		if p.at("(") {
			ins.RowColumns = p.columnList()
		}
	}
	if p.accept("ON", "DUPLICATE", "KEY", "UPDATE", "NOTHING") {
		ins.Conflict = KeepOld
	} else if p.accept("ON", "DUPLICATE", "KEY", "UPDATE") {
		ins.Upsert = p.assignments()
	}
	for clauses := 0; p.accept("ON", "CONFLICT"); clauses++ {
		ins.Key = nil
		if clauses == 0 {
			ins.Key = p.conflictKey()
		}
		p.skipUntil(conflictEnd)
		p.expect("DO")
		if p.accept("NOTHING") {
			ins.Conflict = KeepOld
			continue
		}
		p.expect("UPDATE", "SET")
		ins.Upsert = append(ins.Upsert, p.assignments()...)
		if p.accept("WHERE") {
			p.clause(&ins.Where)
		}
	}
}

// conflictKey gives the plain columns within the parentheses that come next, and does not take them.
func (p *Parser) conflictKey() (key []Ident) {
	if !p.Terms || !p.at("(") {
		return nil
	}
	for _, t := range p.termsIn(p.pos) {
		if t.Kind == ColumnTerm {
			key = append(key, t.Name.Last())
		}
	}
	return key
}

func (p *Parser) returning() []Item {
	if !p.accept("RETURNING") {
		return nil
	}
	items := p.items()
	if p.at("INTO") {
		p.skipUntil(nil)
	}
	return items
}

// fromStatement reads a statement that starts with FROM: a query, or Hive's
// inserts into several tables from one source.
func (p *Parser) fromStatement(with *With) Statement {
	p.keyword()
	from := p.sources()
	block := &Block{With: with}
	for p.at("INSERT") || p.at("SELECT") && len(block.Statements) > 0 {
		if p.at("SELECT") {
			block.Statements = append(block.Statements, p.queryFrom(nil, p.selectBody(from)))
			continue
		}
		ins := p.insertTarget()
		ins.Query = p.queryFrom(nil, p.selectBody(from))
		block.Statements = append(block.Statements, p.noted(ins))
	}
	if len(block.Statements) == 0 {
		return p.queryFrom(with, p.selectBody(from))
	}
	return block
}

// insertAll reads Oracle's and Snowflake's INSERT ALL.
func (p *Parser) insertAll() Statement {
	p.pos += 2
	block, rows := &Block{}, &Query{}
	var condition Expr
	for {
		switch {
		case p.accept("WHEN"):
			condition = p.expr()
			p.expect("THEN")
		case p.accept("ELSE"):
		case p.accept("INTO"):
			ins := &Insert{Table: p.tableName(), Query: selectAll(Source{Query: rows})}
			if p.at("(") && !p.atSubquery(0) {
				ins.Columns = p.columnList()
			}
			s := ins.Query.Body.(*Select)
			s.Where = condition
			if p.accept("VALUES") {
				s.Items = nil
				p.parenList(func() { s.Items = append(s.Items, p.item()) })
			}
			block.Statements = append(block.Statements, p.noted(ins))
		default:
			*rows = *p.query()
			return block
		}
	}
}
