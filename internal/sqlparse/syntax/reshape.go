package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

func (p *Parser) atReshape() bool {
	key, next := p.key(0), p.key(1)
	return next == "(" && (key == "PIVOT" || key == "UNPIVOT" || key == "MATCH_RECOGNIZE") || key == "UNPIVOT" && p.key(2) == "NULLS"
}

func (p *Parser) reshape() (r Reshape) {
	kind := p.key(0)
	p.keyword()
	if p.key(1) == "NULLS" {
		p.pos += 2
	}
	p.expect("(")
	switch kind {
	case "PIVOT":
		r = p.pivot()
	case "UNPIVOT":
		r = p.unpivot()
	default:
		r = p.matchRecognize()
	}
	p.expect(")")
	return r
}

// maxPivotColumns bounds the product of a pivot's aggregates and values.
const maxPivotColumns = 10_000

// pivot reads: aggregates FOR key IN (values). A new column is an aggregate
// over the rows with one key, so it has both as sources.
func (p *Parser) pivot() (r Reshape) {
	aggregates := p.items()
	p.expect("FOR")
	var keys Expr
	var labels []Ident
	known := true
	for first := true; first || !p.at(")") && !p.at("GROUP") && !p.at("DEFAULT"); first = false {
		p.operand(&keys)
		p.expect("IN")
		known = first && p.at("(") && !p.atSubquery(0) && p.key(1) != "ANY"
		if !known {
			r.Consumes.Subqueries = append(r.Consumes.Subqueries, p.pivotValues()...)
			continue
		}
		p.parenList(func() { labels = append(labels, p.pivotLabel()) })
	}
	r.Narrows = p.accept("GROUP", "BY")
	if r.Narrows {
		p.orderList(&r.Only)
	}
	p.skipUntil(nil)
	if len(labels)*len(aggregates) > maxPivotColumns {
		known = false
	}
	r.Consumes.add(keys)
	for i := range aggregates {
		r.Consumes.add(aggregates[i].Expr)
		aggregates[i].Expr.add(keys)
		aggregates[i].Expr.Plain = false
		if !known {
			r.Adds = append(r.Adds, Item{Expr: aggregates[i].Expr})
		}
	}
	if known {
		r.Adds = p.pivotColumns(labels, aggregates)
	}
	return r
}

// pivotValues reads values that are not spelled out.
func (p *Parser) pivotValues() []Subquery {
	if p.atSubquery(0) {
		return []Subquery{{Query: p.subquery(), Exists: true}}
	}
	p.skip()
	return nil
}

func (p *Parser) pivotLabel() Ident {
	item := p.item()
	switch {
	case len(item.Aliases) > 0:
		return item.Aliases[0]
	case item.Expr.Name.Text != "":
		return item.Expr.Name
	}
	return Ident{Text: lex.Unquote(item.Expr.Text), Quoted: true}
}

func (p *Parser) pivotColumns(labels []Ident, aggregates []Item) (columns []Item) {
	for _, label := range labels {
		for _, aggregate := range aggregates {
			name := label
			switch {
			case len(aggregate.Aliases) > 0 && (len(aggregates) > 1 || p.dialect == lex.DuckDB || p.dialect == lex.Oracle):
				name.Text += "_" + aggregate.Aliases[0].Text
			case len(aggregates) > 1:
				name.Text += "_" + aggregate.Expr.Text
			}
			columns = append(columns, Item{Expr: aggregate.Expr, Aliases: []Ident{name}})
		}
	}
	return columns
}

// unpivot reads: values FOR label IN (columns).
func (p *Parser) unpivot() Reshape {
	values := p.identOrList()
	p.expect("FOR")
	labels := p.identOrList()
	p.expect("IN", "(")
	groups := p.items()
	p.expect(")")
	return unpivoted(groups, labels, values)
}

// unpivoted deals the columns of each group out to the value columns.
func unpivoted(groups []Item, labels, values []Ident) (r Reshape) {
	for _, name := range append(labels, values...) {
		r.Adds = append(r.Adds, Item{Aliases: []Ident{name}})
	}
	if len(values) == 0 {
		return r
	}
	for _, group := range groups {
		if group.Star != nil {
			r.Narrows = true
			for _, kept := range group.Star.Except {
				r.Only.Refs = append(r.Only.Refs, Ref{Name: Name{kept}})
			}
			group.Expr.Refs = []Ref{{Star: true}}
		}
		r.Consumes.add(group.Expr)
		for i, ref := range group.Expr.Refs {
			value := &r.Adds[len(labels)+i%len(values)].Expr
			value.Refs = append(value.Refs, ref)
		}
	}
	return r
}

func (p *Parser) identOrList() []Ident {
	if p.at("(") {
		return p.columnList()
	}
	return []Ident{p.ident()}
}

// pivotStatement reads DuckDB's PIVOT table ON ... and UNPIVOT table ON ...
func (p *Parser) pivotStatement() *Query {
	unpivot := p.at("UNPIVOT")
	p.keyword()
	source := Source{Query: selectAll(p.source(nil, Source{})...)}
	var on []Item
	if p.accept("ON") {
		on = p.items()
	}
	var r Reshape
	if unpivot {
		labels, values := []Ident{{Text: "name"}}, []Ident{{Text: "value"}}
		if p.accept("INTO", "NAME") {
			labels, values = []Ident{p.ident()}, nil
			p.acceptAny("VALUE", "VALUES")
			p.list(func() { values = append(values, p.ident()) })
		}
		r = unpivoted(on, labels, values)
	} else {
		if p.accept("USING") {
			on = append(on, p.items()...)
		}
		for _, item := range on {
			r.Consumes.add(item.Expr)
		}
		r.Adds = []Item{{Expr: r.Consumes}}
		r.Narrows = p.accept("GROUP", "BY")
		if r.Narrows {
			p.orderList(&r.Only)
		}
	}
	source.Reshapes = []Reshape{r}
	return selectAll(source)
}

// matchRecognize reads the partition keys and measures of a row pattern.
func (p *Parser) matchRecognize() Reshape {
	r := Reshape{Narrows: true}
	for !p.at(")") && !p.atEnd() {
		switch {
		case p.accept("PARTITION", "BY"):
			p.orderList(&r.Only)
		case p.accept("MEASURES"):
			p.list(func() {
				p.acceptAny("RUNNING", "FINAL")
				measure := p.item()
				for i, ref := range measure.Expr.Refs {
					if len(ref.Name) > 1 {
						measure.Expr.Refs[i].Name = ref.Name[1:] // without the pattern variable
					}
				}
				r.Adds = append(r.Adds, measure)
			})
		case p.accept("ALL", "ROWS"):
			r.Narrows = false
		default:
			p.skip()
		}
	}
	return r
}
