package syntax

// pipes reads Spark's |> operators. Each makes a select over the query so far.
func (p *Parser) pipes(q *Query) *Query {
	with, depth := q.With, p.depth
	var from []Source // kept across operators that leave table aliases in scope
	for p.accept("|>") {
		p.enter()
		if from == nil {
			q.With = nil
			from = pipeInput(q)
		}
		s := &Select{Items: []Item{{Star: &Star{}}}, From: from}
		q, from = &Query{Body: s}, nil
		switch {
		case p.accept("SELECT"):
			p.selectList(s)
			p.selectClauses(s)
		case p.accept("EXTEND"):
			s.Items = append(s.Items, p.items()...)
		case p.accept("SET"):
			for _, a := range p.assignments() {
				s.Items[0].Star.Replace = append(s.Items[0].Star.Replace, Item{Expr: a.Value, Aliases: []Ident{a.Columns[0].Last()}})
			}
		case p.accept("DROP"):
			p.list(func() { s.Items[0].Star.Except = append(s.Items[0].Star.Except, p.ident()) })
		case p.accept("AS"):
			from = []Source{{Query: q, Alias: p.alias()}}
		case p.accept("AGGREGATE"):
			p.pipeAggregate(s)
		case p.accept("WHERE"):
			p.clause(&s.Where)
		case p.atReshape():
			s.From = []Source{p.suffixes(Source{Query: selectAll(s.From...)})}
		case setOperators[p.key(0)]:
			p.keyword()
			p.acceptAny("ALL", "DISTINCT")
			q.Body = &SetOperation{Arms: []Body{s, p.term()}}
		case p.sourceHint(&s.From[0]):
		default:
			s.From, _ = p.join(s.From)
			p.modifiers(q)
		}
	}
	q.With, p.depth = with, depth
	return q
}

// pipeInput returns the sources of the select that follows q. If q passes all
// its columns on, they are q's own, so that their aliases stay in scope.
func pipeInput(q *Query) []Source {
	s, ok := q.Body.(*Select)
	if ok && len(s.Items) == 1 && len(s.From) > 0 && s.Items[0].Star.whole() && !s.Aggregates && q.OrderBy.Constant() {
		s.From[len(s.From)-1].On.add(s.Where)
		for i := range s.From {
			s.From[i].Sampled = s.From[i].Sampled || q.Limited || s.Limited
		}
		return s.From
	}
	return []Source{{Query: q}}
}

// whole reports whether s is a plain *.
func (s *Star) whole() bool {
	return s != nil && s.Table == nil && s.Except == nil && s.Replace == nil && s.Rename == nil && s.Pattern == ""
}

func (p *Parser) pipeAggregate(s *Select) {
	s.Items, s.Aggregates = nil, true
	if !p.at("GROUP", "BY") {
		s.Items = p.items()
	}
	if p.accept("GROUP", "BY") {
		keys := p.items()
		for _, key := range keys {
			s.GroupBy.add(key.Expr)
		}
		s.Items = append(keys, s.Items...)
	}
}
