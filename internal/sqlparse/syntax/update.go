package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

func (p *Parser) update() Statement {
	u := &Update{Offset: p.token(0).Start}
	p.keyword()
	if p.at("STATISTICS") && p.key(1) != "SET" || p.at("EXTENSIONS") && p.key(1) != "SET" {
		p.skipRest()
		return nil
	}
	p.acceptAll(writeOptions)
	if p.accept("OR") {
		p.keyword()
	}
	p.top()
	u.Tables = p.sources()
	if p.accept("ON", "CLUSTER") {
		p.skip()
	}
	if p.accept("FROM") {
		u.From = p.sources() // Teradata puts it first
	}
	p.expect("SET")
	u.Set = p.assignments()
	p.output()
	if p.accept("FROM") {
		u.From = p.sources()
	}
	u.Returning = p.writeTail(&u.Where)
	return u
}

// writeTail reads what UPDATE and DELETE end with.
func (p *Parser) writeTail(where *Expr) []Item {
	if start := p.pos; p.accept("IN", "PARTITION") {
		p.expr()
		p.addTerm(where, start)
	}
	if p.accept("WHERE", "CURRENT", "OF") {
		where.Text = p.ident().Text
	} else if p.accept("WHERE") {
		p.clause(where)
	} else if p.kind(0) == lex.Placeholder {
		where.Text = p.text() // it may stand for the clause
	}
	rest, limit := &Query{Body: &Select{}}, p.pos
	p.modifiers(rest)
	returning := p.returning()
	p.modifiers(rest)
	where.add(rest.OrderBy)
	if rest.Limited && p.Terms {
		where.Terms = append(where.Terms, &Term{Source: p.textFrom(limit)})
	}
	return returning
}

func (p *Parser) assignments() (set []Assignment) {
	for more := true; more; more = p.accept(",") && !p.atClause() {
		if !p.at("(") {
			set = append(set, p.assignment())
			continue
		}
		var columns []Name
		p.parenList(func() { columns = append(columns, p.name()) })
		if columns == nil {
			p.expected("a column")
		}
		p.expect("=")
		p.accept("ROW")
		if p.atSubquery(0) || !p.at("(") {
			set = append(set, Assignment{Columns: columns, Value: p.expr()})
			continue
		}
		p.parenList(func() {
			if value := p.expr(); len(columns) > 0 {
				set, columns = append(set, Assignment{Columns: columns[:1], Value: value}), columns[1:]
			}
		})
	}
	if len(set) == 0 {
		p.expected("an assignment")
	}
	return set
}

func (p *Parser) assignment() Assignment {
	column := p.name()
	for p.at("[") || p.at(".") {
		if p.accept(".") {
			p.ident()
		} else {
			p.skip()
		}
	}
	compound := p.key(1) == "=" && p.acceptAny("+", "-", "*", "/")
	if !p.acceptAny("=", ":=") {
		p.expected("=")
	}
	value := p.expr()
	if compound {
		value.Refs, value.Plain = append(value.Refs, Ref{Name: column}), false
		value.Terms = []*Term{{Args: append(value.Terms, &Term{Kind: ColumnTerm, Name: column})}}
	}
	return Assignment{Columns: []Name{column}, Value: value}
}

func (p *Parser) delete() Statement {
	d := &Delete{Offset: p.token(0).Start}
	p.keyword()
	if p.dialect.Has(lex.Variables) && p.acceptAny("JAR", "JARS", "FILE", "FILES", "ARCHIVE", "ARCHIVES") {
		p.skipRest()
		return nil
	}
	p.acceptAll(writeOptions)
	d.Limited = p.top()
	p.accept("FROM")
	start := p.pos
	d.From = p.deleteSources()
	for i := start; i < p.pos; i++ {
		d.Partitioned = d.Partitioned || p.key(i-p.pos) == "PARTITION"
	}
	if p.accept("ON", "CLUSTER") {
		p.skip()
	}
	p.output()
	if p.acceptAny("FROM", "USING") {
		// What came first are the targets. Each is either one of these sources,
		// as in MySQL, or a further table, as in PostgreSQL.
		d.Targets, d.From = d.From, p.sources()
	} else {
		d.Targets, d.From = d.From[:1], d.From[1:]
	}
	d.Returning = p.writeTail(&d.Where)
	return d
}

// deleteSources reads what follows DELETE, where MySQL allows table.*.
func (p *Parser) deleteSources() (sources []Source) {
	d := 0
	for p.isName(d) && (p.key(d+1) == "." || p.key(d+1) == ",") {
		d += 2
	}
	if p.key(d) != "*" {
		return p.sources()
	}
	p.list(func() {
		sources = append(sources, Source{Table: p.tableName()})
		p.accept(".", "*")
	})
	return sources
}

func (p *Parser) merge() Statement {
	m := &Merge{}
	p.keyword()
	p.top()
	p.accept("WITH", "SCHEMA", "EVOLUTION")
	p.accept("INTO")
	p.targetName(&m.Target)
	m.Target = p.suffixes(m.Target)
	p.expect("USING")
	m.Using = p.sources()
	if p.accept("USING") {
		p.operand(&m.On)
	} else {
		p.expect("ON")
		p.clause(&m.On)
	}
	for p.at("WHEN") {
		m.Actions = append(m.Actions, p.mergeAction())
	}
	if len(m.Actions) == 0 {
		p.expected("WHEN")
	}
	p.output()
	if p.accept("OPTION") {
		p.skipRest()
	}
	m.Returning = p.returning()
	return m
}

func (p *Parser) mergeAction() (a MergeAction) {
	p.keyword()
	a.Unmatched = p.accept("NOT")
	p.expect("MATCHED")
	p.accept("BY", "TARGET")
	if p.accept("BY", "SOURCE") {
		a.Unmatched, a.BySource = false, true
	}
	if p.accept("AND") {
		p.clause(&a.Condition)
	}
	p.expect("THEN")
	switch {
	case p.accept("UPDATE"):
		if p.accept("SET") && !p.at("*") {
			a.Set = p.assignments()
		} else {
			a.Star = p.mergeStar()
		}
	case p.accept("INSERT"):
		if p.at("(") {
			a.Columns = p.columnList()
		}
		p.acceptAll(insertOptions)
		if p.accept("VALUES") {
			p.parenList(func() { a.Values = append(a.Values, p.item()) })
		} else if !p.accept("DEFAULT", "VALUES") {
			a.Star = p.mergeStar()
		}
	case p.accept("DO", "NOTHING"):
		a.Idle = true
	case !p.accept("DELETE"):
		p.expected("UPDATE, INSERT or DELETE")
	}
	for p.accept("WHERE") || p.accept("DELETE", "WHERE") {
		p.clause(&a.Condition)
	}
	return a
}

// mergeStar reads the ways to say "every column of the source".
func (p *Parser) mergeStar() *Star {
	star := &Star{}
	if p.acceptAny("*", "ROW") {
		p.starModifiers(star)
	} else if p.accept("BY") {
		p.keyword()
	}
	return star
}
