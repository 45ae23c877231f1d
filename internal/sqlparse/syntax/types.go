package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	// typeWords may stand before a string, as in DATE '2027-03-01'.
	typeWords = lex.NewSet(`DATE TIME TIMESTAMP TIMESTAMPTZ TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMPLOCALTZ DATETIME DECIMAL NUMERIC
		JSON JSONB UUID REAL DOUBLE FLOAT BIGINT INT INTEGER SMALLINT TINYINT BOOLEAN BOOL CHAR VARCHAR VARBINARY BINARY IPADDRESS`)
	typeSuffixes = lex.NewSet("PRECISION VARYING UNSIGNED")
	dateParts    = lex.NewSet(`YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND NANOSECOND
		YEARS QUARTERS MONTHS WEEKS DAYS HOURS MINUTES SECONDS MILLISECONDS MICROSECONDS NANOSECONDS
		YEAR_MONTH DAY_HOUR DAY_MINUTE DAY_SECOND DAY_MICROSECOND HOUR_MINUTE HOUR_SECOND HOUR_MICROSECOND
		MINUTE_SECOND MINUTE_MICROSECOND SECOND_MICROSECOND`)
	// datePartCodes are only taken as such in the first place of a date function.
	datePartCodes = lex.NewSet("YY YYYY QQ MM WK WW DD D M HH MI SS MS DW DY DOW DOY DAYOFYEAR DAYOFWEEK WEEKDAY EPOCH")
	genericTypes  = lex.NewSet("ARRAY MAP STRUCT UNIONTYPE")
)

// skipType passes a type such as DECIMAL(9, 2), MAP<STRING, INT> or TEXT[].
func (p *Parser) skipType() {
	first := p.key(0)
	if !p.isName(0) {
		return
	}
	p.name()
	if genericTypes[first] && p.at("<") {
		p.skipAngles()
	}
	for {
		switch {
		case p.at("("), p.at("[", "]"), p.at("[") && p.kind(1) == lex.Number:
			p.skip()
		case typeSuffixes[p.key(0)], p.at("ARRAY") && p.key(1) != "JOIN":
			p.advance()
		case first == "INTERVAL" && dateParts[p.key(0)]:
			p.intervalUnit()
		case !p.acceptZone():
			return
		}
	}
}

func (p *Parser) acceptZone() bool {
	return p.accept("WITH", "TIME", "ZONE") || p.accept("WITHOUT", "TIME", "ZONE") || p.accept("WITH", "LOCAL", "TIME", "ZONE")
}

func (p *Parser) skipAngles() {
	for depth := 0; !p.atEnd(); {
		switch p.key(0) {
		case "<":
			depth++
		case ">":
			depth--
		}
		p.skip()
		if depth == 0 {
			return
		}
	}
	p.expected(">")
}

// typedLiteral takes a constant that starts with its type or its character set.
func (p *Parser) typedLiteral() bool {
	key, start := p.key(0), p.pos
	switch {
	case p.kind(1) == lex.String && (key[0] == '_' || p.dialect == lex.Postgres || p.dialect == lex.DuckDB && p.key(1)[0] == '\''):
		p.advance()
	case !typeWords[key]:
		return false
	case p.key(1) == "WITH", p.key(1) == "WITHOUT", p.key(1) == "PRECISION":
		p.skipType()
	default:
		p.advance()
	}
	if p.kind(0) == lex.String || p.kind(0) == lex.Placeholder {
		p.advance()
		return true
	}
	p.pos = start
	return false
}

// interval reads what follows INTERVAL.
func (p *Parser) interval(e *Expr) {
	if p.kind(0) == lex.String && p.kind(1) != lex.Symbol || p.kind(0) == lex.String && p.dialect != lex.MySQL {
		p.advance()
	} else if p.dialect == lex.MySQL || p.dialect == lex.ClickHouse {
		p.expression(e)
	} else {
		p.operand(e)
	}
	for p.intervalUnit() {
		// Spark's INTERVAL 1 DAY 2 HOURS.
		if p.kind(0) != lex.Number && p.kind(0) != lex.String || !dateParts[p.key(1)] {
			return
		}
		p.advance()
	}
}

func (p *Parser) intervalUnit() bool {
	if !dateParts[p.key(0)] {
		return false
	}
	p.keyword()
	p.skipParens()
	if p.at("TO") && dateParts[p.key(1)] {
		p.keyword()
		p.keyword()
		p.skipParens()
	}
	return true
}
