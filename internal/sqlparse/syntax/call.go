package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	aggregateFunctions = lex.NewSet(`COUNT SUM AVG MIN MAX STDDEV VARIANCE MEDIAN GROUP_CONCAT STRING_AGG LISTAGG ARRAY_AGG
		COLLECT_LIST COLLECT_SET PERCENTILE PERCENTILE_APPROX APPROX_COUNT_DISTINCT APPROX_DISTINCT UNIQ UNIQEXACT COUNT_IF COUNTIF SUMIF`)
	// chained are the functions that DuckDB's users often call as methods.
	chained = lex.NewSet(
		`REPLACE SPLIT STRING_SPLIT SPLIT_PART CONCAT SUBSTRING SUBSTR TRIM LTRIM RTRIM LPAD RPAD LEFT RIGHT CONTAINS STARTS_WITH
		ROUND STRFTIME STRPTIME REGEXP_REPLACE REGEXP_EXTRACT REGEXP_MATCHES LIST_TRANSFORM LIST_FILTER LIST_AGGREGATE APPLY FILTER`,
	)
	rowFunctions = lex.NewSet("ROW_TO_JSON TO_JSON TO_JSONB JSON_AGG JSONB_AGG HSTORE TO_JSON_STRING")
	duckSchemas  = lex.NewSet("main system pg_catalog")
	casts        = lex.NewSet("CAST TRY_CAST SAFE_CAST")
	// keywordFirst gives, for functions whose first argument may be a unit or a
	// type, how many arguments they then have at least.
	keywordFirst = map[string]int{
		"DATEADD": 3, "DATEDIFF": 3, "DATE_ADD": 3, "DATE_SUB": 3, "DATESUB": 3, "DATE_DIFF": 3, "DATEDIFF_BIG": 3, "TIMEDIFF": 3,
		"TIMESTAMPADD": 3, "TIMESTAMPDIFF": 3, "TIMESTAMP_DIFF": 3, "DATEPART": 2, "DATE_PART": 2, "DATENAME": 2,
		"DATE_TRUNC": 2, "DATETRUNC": 2,
	}
	unitLast = lex.NewSet("DATE_TRUNC TIMESTAMP_TRUNC DATETIME_TRUNC DATE_DIFF TIMESTAMP_DIFF DATETIME_DIFF TIME_TRUNC TIME_DIFF LAST_DAY")
	// Within a call, an expression follows these words. Any other word after an
	// argument is an option.
	argumentWords = lex.NewSet("FROM FOR PLACING BY SEPARATOR LIMIT VALUE PASSING DEFAULT WHERE SIMILAR :")
	leadingWords  = lex.NewSet("DISTINCT ALL LEADING TRAILING BOTH")
	frameWords    = lex.NewSet("ROWS RANGE GROUPS MEASURES")
)

// namedCall reads a call whose name has been read. Its result is that of call.
func (p *Parser) namedCall(e *Expr, name Name) Ident {
	function, start, from := p.key(-1), p.pos-1, len(e.Refs)
	if routine := p.noteCall(); routine != "" {
		e.Routine = routine
	}
	row := rowFunctions[function] && p.isName(1) && (p.key(2) == ")" || p.key(2) == "," || p.key(2) == "ORDER")
	aggregate := aggregateFunctions[function] && p.key(p.past(0)) != "OVER"
	if n := len(name); n > 1 {
		if p.dialect == lex.DuckDB && !p.functions[function] && !duckSchemas[name[0].Key()] && (p.key(1) == ")" || chained[function]) {
			e.Refs = append(e.Refs, Ref{Name: name[:n-1]}) // name.upper()
		}
		function = ""
	}
	cast := p.call(e, function)
	if row && from < len(e.Refs) {
		e.Refs[from].Row = true
	}
	if aggregate {
		p.aggregates = true
		for i := from; i < len(e.Refs); i++ {
			e.Refs[i].Aggregated = true
		}
	}
	if p.dialect == lex.SparkSQL && (function == "WINDOW" || function == "SESSION_WINDOW") {
		p.define(e, name[0], start, from)
	}
	return cast
}

// call reads the arguments of a function and the clauses after them. It
// returns the name of the column that a cast was given.
func (p *Parser) call(e *Expr, function string) (name Ident) {
	switch {
	case function == "COUNT" && p.countsRows():
		p.skip()
	case (function == "VALUES" || function == "VALUE") && p.isName(1) && p.dialect != lex.SQLServer:
		p.parenList(func() { e.Refs = append(e.Refs, Ref{Name: p.name(), Inserted: true}) })
	case casts[function]:
		p.advance()
		p.bracketed(false, func() { name, _ = p.expression(e) })
		p.skipUntil(nil)
		p.expect(")")
	default:
		p.arguments(function, func() *Expr { return e })
	}
	if p.at("(") && p.dialect == lex.ClickHouse {
		p.arguments("", func() *Expr { return e }) // quantile(0.9)(x)
	}
	for {
		switch {
		case p.at("WITHIN", "GROUP", "("), p.at("FILTER", "("), p.at("KEEP", "("):
			p.keyword()
			p.accept("GROUP")
			p.advance()
			p.accept("DENSE_RANK")
			p.options(e)
			p.expect(")")
		case p.accept("IGNORE", "NULLS"), p.accept("RESPECT", "NULLS"):
		case (p.at("FROM", "FIRST") || p.at("FROM", "LAST")) && function == "NTH_VALUE":
			p.pos += 2
		case p.at("OVER") && (p.key(1) == "(" || p.isName(1) && !reserved[p.key(1)]):
			p.keyword()
			p.window(e)
		default:
			return name
		}
	}
}

// countsRows reports whether the arguments of COUNT are * or table.*.
func (p *Parser) countsRows() bool {
	return p.at("(", "*", ")") || p.key(2) == "." && p.key(3) == "*" && p.key(4) == ")"
}

// arguments reads (a, b, ...), and adds each argument to the Expr that next gives.
func (p *Parser) arguments(function string, next func() *Expr) {
	if p.atSubquery(0) && !p.at("(", "FROM") && !p.at("(", "TABLE") {
		e := next()
		e.Subqueries = append(e.Subqueries, Subquery{Query: p.subquery()})
		return
	}
	brackets, position := p.inBrackets, p.inPosition
	p.inBrackets, p.inPosition = function == "JSON_OBJECT" || function == "JSON_OBJECTAGG", function == "POSITION"
	index := 0
	p.parenList(func() {
		e := next()
		if p.atKeywordArgument(function, index) {
			p.skipType()
		} else {
			start, from := p.pos, len(e.Refs)
			p.argument(e)
			if p.dialect == lex.ClickHouse && p.accept("AS") {
				p.define(e, p.ident(), start, from)
			}
		}
		p.options(e)
		index++
	})
	p.inBrackets, p.inPosition = brackets, position
}

// atKeywordArgument reports whether an argument is a unit or a type that looks like a column.
func (p *Parser) atKeywordArgument(function string, index int) bool {
	if p.kind(0) != lex.Word {
		return false
	}
	switch key := p.key(0); function {
	case "EXTRACT":
		return index == 0 && (p.key(1) == "FROM" || key == "WEEK" && p.key(1) == "(")
	case "GET_FORMAT":
		return index == 0
	case "NORMALIZE":
		return index == 1
	case "CONVERT", "TRY_CONVERT":
		if p.dialect == lex.MySQL {
			return index == 1
		}
		return index <= 1 && (typeWords[key] || key == "NVARCHAR" || key == "SIGNED" || key == "UNSIGNED") ||
			index == 0 && p.dialect == lex.SQLServer
	case "XMLELEMENT", "XMLPI":
		return index == 0
	default:
		if index > 0 {
			return unitLast[function] && (dateParts[key] || key == "ISOWEEK" || key == "ISOYEAR") &&
				(p.key(1) == ")" || p.key(1) == "(" && key == "WEEK") &&
				p.dialect == lex.ANSI &&
				p.kind(-2) != lex.String &&
				!dateParts[p.key(-2)]
		}
		least := keywordFirst[function]
		if least == 0 || !dateParts[key] && !datePartCodes[key] || p.key(1) != "," {
			return false
		}
		// Where the unit comes last, a first argument such as d or day is a column.
		count, last := p.countArguments()
		unit := lex.Unquote(p.key(last))
		if p.kind(last) == lex.String {
			return count >= least && !dateParts[unit] && !datePartCodes[unit]
		}
		return count >= least && (dateParts[key] || !dateParts[unit])
	}
}

// countArguments also returns the distance to the last one.
func (p *Parser) countArguments() (count, last int) {
	count = 1
	for d := 0; p.key(d) != ")" && p.kind(d) != lex.EOF; d = p.past(d) {
		if p.key(d) == "," {
			count, last = count+1, d+1
		}
	}
	return count, last
}

func (p *Parser) argument(e *Expr) {
	for leadingWords[p.key(0)] && (p.atOperand(1) || p.key(1) == "FROM" || p.key(1) == "*") || p.at("KEY") && p.kind(1) == lex.String {
		p.keyword()
	}
	if p.key(-2) == "XMLPARSE" || p.key(-2) == "XMLSERIALIZE" {
		p.acceptAny("DOCUMENT", "CONTENT")
	}
	if p.isName(0) && (p.key(1) == "=>" || p.key(1) == ":=") {
		p.pos += 2
	}
	switch bound := p.lambdaParameters(); {
	case bound != nil:
		from := len(e.Refs)
		p.expression(e)
		e.unbind(from, bound)
	case p.at("FROM"), p.at("ORDER", "BY"), p.at("RETURNING"):
	case p.at("SELECT"):
		e.Subqueries = append(e.Subqueries, Subquery{Query: p.query()})
	case p.at("TABLE") && (p.isName(1) || p.key(1) == "("):
		e.Subqueries = append(e.Subqueries, Subquery{Query: p.tableArgument()})
	case p.at("DESCRIPTOR", "("):
		p.advance()
		p.skip()
	default:
		p.expression(e)
	}
}

// tableArgument reads TABLE name, TABLE(name) or TABLE(query).
func (p *Parser) tableArgument() *Query {
	p.keyword()
	if p.atSubquery(0) {
		return p.subquery()
	}
	open := p.accept("(")
	q := selectAll(Source{Table: p.tableName()})
	if open {
		p.expect(")")
	}
	return q
}

// lambdaParameters takes "x ->", "(x, y) ->" or "LAMBDA x:", if one comes next.
func (p *Parser) lambdaParameters() (bound []Ident) {
	if p.at("LAMBDA") && p.isName(1) && (p.key(2) == ":" || p.key(2) == ",") {
		p.keyword()
		p.list(func() { bound = append(bound, p.ident()) })
		p.expect(":")
		return bound
	}
	arrow := p.past(0)
	if p.key(arrow) != "->" || p.key(arrow+1) == ">" || !p.isName(0) && !p.at("(") {
		return nil
	}
	// The arrow also reaches into JSON.
	switch body := p.kind(arrow + 1); p.dialect {
	case lex.Postgres, lex.SQLite:
		return nil
	case lex.MySQL, lex.DuckDB, lex.ANSI:
		if (body == lex.String || body == lex.Number) && !operatorSymbols[p.key(arrow+2)] || body == lex.String && p.key(arrow+2) != "|" {
			return nil
		}
	}
	if p.at("(") {
		bound = append([]Ident{}, p.columnList()...)
	} else {
		bound = []Ident{p.ident()}
	}
	p.expect("->")
	return bound
}

// options reads what follows an argument, up to the next one.
func (p *Parser) options(e *Expr) {
	for !p.at(",") && !p.at(")") {
		switch {
		case p.atEnd():
			p.expected(")")
		case p.accept("AS"), p.accept("RETURNING"):
			p.skipType()
		case p.accept("HAVING"):
			p.acceptAny("MAX", "MIN")
			p.expression(e)
		case p.accept("ORDER", "BY"), p.accept("PARTITION", "BY"):
			p.keyList(e)
		case argumentWords[p.key(0)] && p.atOperand(1):
			p.keyword()
			p.expression(e)
		case p.at("COLUMNS"):
			p.skipUntil(nil)
		case p.kind(0) == lex.Symbol && !p.at("("), p.at("SELECT"):
			p.unexpected()
		default:
			p.skip()
		}
	}
}

// window reads what follows OVER, or a named window's definition.
func (p *Parser) window(e *Expr) {
	if !p.accept("(") {
		e.Windows = append(e.Windows, p.ident())
		return
	}
	if p.isName(0) && p.key(1) != "BY" && !frameWords[p.key(0)] {
		e.Windows = append(e.Windows, p.ident())
	}
	for p.key(1) == "BY" {
		p.keyword()
		p.keyword()
		p.keyList(e)
	}
	if frameWords[p.key(0)] {
		p.skipUntil(nil)
	}
	p.expect(")")
}

// keyList reads the keys of a window or an aggregate, where a number is only a number.
func (p *Parser) keyList(e *Expr) {
	ordinals, terms := len(e.Ordinals), len(e.Terms)
	p.orderList(e)
	e.Ordinals, e.Terms = e.Ordinals[:ordinals], e.Terms[:terms]
}
