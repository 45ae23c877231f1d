package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var selectOptions = lex.NewSet(`ALL DISTINCTROW HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BIG_RESULT SQL_BUFFER_RESULT
	SQL_CACHE SQL_NO_CACHE SQL_CALC_FOUND_ROWS`)

// atClause reports whether a clause starts here, as after a trailing comma.
func (p *Parser) atClause() bool {
	switch next := p.key(1); p.key(0) {
	case "GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE":
		return next == "BY"
	case "LIMIT":
		return p.kind(1) == lex.Number
	case "EXCEPT", "MINUS":
		return next == "SELECT" || next == "ALL"
	case "AND", "OR":
		return next != "("
	}
	return reserved[p.key(0)] || p.atEnd() || p.at(")")
}

// selectBody reads a SELECT. If its FROM clause came first, from holds that,
// and the select list is optional.
func (p *Parser) selectBody(from []Source) *Select {
	s := &Select{Offset: p.token(0).Start, From: from}
	outer := p.aggregates
	p.aggregates = false
	if from != nil {
		s.From = p.lateralViews(from[:len(from):len(from)])
	}
	switch {
	case p.accept("SELECT"):
		p.selectList(s)
	case p.acceptAny("MAP", "REDUCE"):
		s.Items = p.transform()
	default:
		s.Items = []Item{{Offset: s.Offset, Star: &Star{}}}
	}
	if p.at("INTO") {
		p.into(s)
		if len(s.Items) == 0 && !p.atClause() { // PL/pgSQL lets INTO come first
			s.Items = p.items()
		}
	}
	if from == nil && p.accept("FROM") {
		s.From = p.sources()
	}
	s.From = p.lateralViews(s.From)
	p.selectClauses(s)
	s.Aggregates, p.aggregates = s.Aggregates || p.aggregates, outer
	if p.notes != nil {
		p.notes.Selects = append(p.notes.Selects, s)
	}
	return s
}

func (p *Parser) selectList(s *Select) {
	p.acceptAll(selectOptions)
	if p.accept("DISTINCT") && p.accept("ON") {
		p.expect("(")
		p.orderList(&s.GroupBy)
		p.expect(")")
		s.Limited = true
	}
	p.acceptAll(selectOptions)
	s.Limited = p.top() || s.Limited
	if p.at("AS", "STRUCT") || p.at("AS", "VALUE") {
		p.pos += 2
	}
	switch after := p.key(p.past(1)); {
	case p.at("TRANSFORM", "(") && (after == "USING" || after == "ROW" || after == "RECORDWRITER"):
		p.keyword()
		s.Items = p.transform()
	case p.dialect != lex.Postgres || !p.atClause():
		s.Items = p.items()
	}
}

func (p *Parser) top() bool {
	if !p.at("TOP") || p.kind(1) != lex.Number && p.key(1) != "(" {
		return false
	}
	p.keyword()
	p.skip()
	p.accept("PERCENT")
	p.accept("WITH", "TIES")
	return true
}

func (p *Parser) selectClauses(s *Select) {
	for {
		switch {
		case p.acceptAny("WHERE", "PREWHERE"), p.accept("START", "WITH"):
			p.clause(&s.Where)
		case p.accept("CONNECT", "BY"):
			p.accept("NOCYCLE")
			s.Hierarchy = true
			p.clause(&s.Where)
		case p.accept("GROUP", "BY"):
			p.groupBy(s)
		case p.acceptAny("HAVING", "QUALIFY"):
			p.clause(&s.Having)
		case p.at("WINDOW") && p.key(2) == "AS":
			p.keyword()
			p.list(func() {
				w := Window{Name: p.ident()}
				p.expect("AS")
				p.window(&w.Keys)
				s.Windows = append(s.Windows, w)
			})
		case p.accept("USING", "SAMPLE"):
			p.sample()
			for i := range s.From {
				s.From[i].Sampled = true
			}
		case p.accept("WITH", "TOTALS"):
			s.Subtotals = true
		case p.kind(0) == lex.Placeholder:
			s.Where.Text = p.text() // it may stand for the clause
		default:
			return
		}
	}
}

func (p *Parser) groupBy(s *Select) {
	s.Aggregates = true
	p.accept("DISTINCT")
	s.GroupsAll = p.accept("ALL")
	if !s.GroupsAll || p.atOperand(0) && !clauseWords[p.key(0)] {
		p.orderList(&s.GroupBy)
	}
	for p.accept("WITH", "ROLLUP") || p.accept("WITH", "CUBE") {
		s.Subtotals = true
	}
	if p.at("GROUPING", "SETS") {
		s.Subtotals = true
		p.operand(&s.GroupBy)
	}
}

var fileOptionsEnd = lex.NewSet("FROM UNION")

// into reads SELECT's INTO, which names a new table, a file or variables.
func (p *Parser) into(s *Select) {
	p.keyword()
	if p.acceptAny("OUTFILE", "DUMPFILE") {
		s.File = p.text()
		p.skipUntil(fileOptionsEnd)
		return
	}
	p.accept("STRICT")
	c := &Create{}
	p.acceptAny("GLOBAL", "LOCAL", "UNLOGGED")
	if p.isName(1) && !reserved[p.key(1)] {
		c.Temporary = p.acceptAny("TEMP", "TEMPORARY")
	}
	p.accept("TABLE")
	variables := p.kind(0) == lex.Param || p.accept(":") || p.procedural && p.dialect != lex.SQLServer ||
		p.dialect == lex.MySQL || p.dialect == lex.Oracle || p.variant == lex.Snowflake
	var targets []Variable
	p.list(func() {
		p.accept(":")
		c.Table = p.tableName()
		targets = append(targets, Variable{Name: c.Table[0], Conditional: p.procedural})
	})
	if variables || len(targets) > 1 {
		s.Variables = targets
	} else {
		s.Into = c
	}
}

var scriptOptionsEnd = lex.NewSet("AS FROM WHERE GROUP CLUSTER DISTRIBUTE SORT ORDER LIMIT INSERT UNION USING")

// transform reads Hive's TRANSFORM, MAP or REDUCE. Any output of the script
// may depend on any input.
func (p *Parser) transform() []Item {
	item := Item{Offset: p.token(0).Start}
	start := p.pos
	p.list(func() { p.expression(&item.Expr) })
	p.skipScriptOptions()
	p.expect("USING")
	p.advance()
	item.Expr.Text = p.textFrom(start)
	switch {
	case !p.accept("AS"):
		item.Aliases = []Ident{{Text: "key"}, {Text: "value"}}
	case p.at("("):
		item.Aliases = p.columnList()
	default:
		p.list(func() {
			item.Aliases = append(item.Aliases, p.ident())
			if !p.atClause() && !p.at("ROW") && !p.at("RECORDREADER") && !p.at("INSERT") {
				p.skipType()
			}
		})
	}
	p.skipScriptOptions()
	return []Item{item}
}

func (p *Parser) skipScriptOptions() {
	for p.skipUntil(scriptOptionsEnd); p.key(-1) == "DEFINED" && p.accept("AS"); {
		p.skipUntil(scriptOptionsEnd)
	}
}
