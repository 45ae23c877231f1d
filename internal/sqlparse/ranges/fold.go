package ranges

import (
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

var (
	dateTypes = lex.NewSet("DATE DATE32")
	timeTypes = lex.NewSet("TIMESTAMP TIMESTAMPTZ TIMESTAMP_NTZ TIMESTAMP_LTZ DATETIME DATETIME2 DATETIME64")
	textTypes = lex.NewSet("TEXT STRING VARCHAR NVARCHAR CHAR CHARACTER BPCHAR")
	// choosers give one of their arguments.
	choosers = lex.NewSet("COALESCE IFNULL NVL ISNULL GREATEST LEAST MIN MAX ANY_VALUE")
)

// fold gives what is certain of a term's value.
func (r *reader) fold(t *syntax.Term) value {
	r.spend(0)
	switch t.Kind {
	case syntax.StringTerm:
		return stringValue(t.Text)
	case syntax.NumberTerm:
		return literal(t.Text)
	case syntax.ColumnTerm, syntax.VariableTerm:
		return r.column(t).value
	case syntax.QueryTerm:
		if rows := r.queries[t.Query]; rows != nil && len(rows.columns) == 1 {
			return rows.columns[0].value
		}
	case syntax.CastTerm:
		return r.cast(r.fold(t.Args[0]), t.Text)
	case syntax.OperatorTerm:
		return r.foldOperator(t)
	case syntax.CallTerm:
		return r.foldCall(t.Text, t.Args)
	}
	return value{}
}

func (r *reader) cast(v value, to string) value {
	name, size, _ := strings.Cut(to, "(")
	switch {
	case textTypes[name] && size == "" && v.offset == 0:
		v.typed = false
		return v
	case r.dialect == sqlparse.SQLite: // it makes a number of the year
	case dateTypes[name] && r.dialect != sqlparse.Oracle:
		return v.date()
	case dateTypes[name], timeTypes[name]:
		v.typed, v.text = true, ""
		return v
	}
	return value{}
}

func (r *reader) foldOperator(t *syntax.Term) value {
	switch t.Text {
	case "||":
		return r.concatenated(t.Args)
	case "+", "-":
		left, sign := t.Args[0], map[string]int{"+": 1, "-": -1}[t.Text]
		if p, ok := r.interval(t.Args[1]); ok {
			v := r.fold(left).plus(p.times(sign))
			v.typed = true
			return v
		}
		if n, ok := r.amount(t.Args[1]); ok && r.countsDays() {
			if v := r.fold(left); v.typed {
				return v.plus(period{seconds: day}.times(sign * n))
			}
		}
	}
	return value{}
}

// countsDays reports whether a date plus a number is a date. In ClickHouse a time would move by seconds.
func (r *reader) countsDays() bool {
	return r.dialect != sqlparse.MySQL && r.dialect != sqlparse.SQLite && r.dialect != sqlparse.ClickHouse
}

func (r *reader) concatenated(parts []*syntax.Term) value {
	var text strings.Builder
	for _, part := range parts {
		piece := r.fold(part).text
		if n, ok := r.amount(part); ok && part.Kind == syntax.NumberTerm {
			piece = strconv.Itoa(n)
		}
		if piece == "" || text.Len() > 100 {
			return value{}
		}
		text.WriteString(piece)
	}
	return stringValue(text.String())
}

// beginning gives the first characters of a value's text.
func (r *reader) beginning(v value, length *syntax.Term) value {
	switch n, ok := r.amount(length); {
	case !ok || n <= 0:
	case v.text != "":
		return stringValue(v.text[:min(n, len(v.text))])
	case n == len(time.DateOnly):
		return value{spans: wholeDays(v.reach()), loose: v.loose}
	}
	return value{}
}

func (r *reader) amount(t *syntax.Term) (int, bool) {
	if t.Kind == syntax.NumberTerm || t.Kind == syntax.StringTerm {
		return amountOf(t.Text)
	}
	return 0, false
}

func (r *reader) interval(t *syntax.Term) (period, bool) {
	switch {
	case t.Kind == syntax.IntervalTerm && (t.Args[0].Kind == syntax.StringTerm || t.Args[0].Kind == syntax.NumberTerm):
		return periodOf(t.Args[0].Text + " " + t.Text)
	case t.Kind == syntax.CastTerm && t.Text == "INTERVAL" && t.Args[0].Kind == syntax.StringTerm:
		return periodOf(t.Args[0].Text)
	case t.Is("*"):
		for i, factor := range t.Args {
			if n, ok := r.amount(factor); ok && factor.Kind == syntax.NumberTerm && !t.Args[1-i].Is("*") {
				p, ok := r.interval(t.Args[1-i])
				return p.times(n), ok && max(n, -n) <= 1000
			}
		}
	}
	return period{}, false
}

// unit reads a unit of time, quoted or not.
func unit(t *syntax.Term) (period, bool) {
	if t.Kind == syntax.ColumnTerm && len(t.Name) == 1 {
		return unitOf(t.Name[0].Text)
	}
	if t.Kind == syntax.StringTerm {
		return unitOf(t.Text)
	}
	return period{}, false
}

func (r *reader) foldCall(function string, args []*syntax.Term) value {
	switch {
	case len(args) == 0:
		return value{}
	case choosers[function] && (function != "ISNULL" || len(args) == 2):
		v := anyOf(derive.Each(args, r.fold))
		v.loose, v.text = v.loose || !v.single, ""
		return v
	case function == "CONCAT":
		return r.concatenated(args)
	case function == "REPLACE" && len(args) == 3 && args[1].Kind == syntax.StringTerm && args[2].Kind == syntax.StringTerm && len(args[2].Text) < 2:
		return stringValue(strings.ReplaceAll(r.fold(args[0]).text, args[1].Text, args[2].Text))
	case function == "REGEXP_REPLACE" && r.dialect.Has(lex.Variables) && len(args) == 3 && args[1].Text == "-" && args[2].Kind == syntax.StringTerm && args[2].Text == "":
		v := r.fold(args[0])
		return value{spans: v.spans, single: v.single, loose: v.loose, offset: v.offset} // the same date, as yyyyMMdd
	case (function == "SUBSTR" || function == "SUBSTRING") && len(args) == 3 && args[1].Source == "1", function == "LEFT" && len(args) == 2:
		return r.beginning(r.fold(args[0]), args[len(args)-1])
	case r.dialect == sqlparse.SQLite:
		return r.foldSQLite(function, args)
	}
	return r.foldDateFunction(function, args)
}

func (r *reader) foldSQLite(function string, args []*syntax.Term) value {
	format := map[string]string{"DATE": "%F", "DATETIME": "%F %T"}[function]
	if function == "STRFTIME" && len(args) > 1 && !strings.Contains(args[0].Text, "%s") {
		format, args = r.fold(args[0]).text, args[1:]
	}
	if format == "" {
		return value{}
	}
	v := r.fold(args[0])
	v.spans, v.offset = shifted(v.spans, -v.offset), 0
	for _, modifier := range args[1:] {
		v = v.modified(r.fold(modifier).text)
	}
	return v.formatted(format)
}

var (
	dateMakers = lex.NewSet("DATE TO_DATE TODATE STR_TO_DATE FROM_ISO8601_DATE")
	timeMakers = lex.NewSet("TIMESTAMP TO_TIMESTAMP TODATETIME DATE_PARSE PARSE_DATETIME STRPTIME FROM_ISO8601_TIMESTAMP")
	formatters = lex.NewSet("DATE_FORMAT TO_CHAR FORMAT_DATETIME FORMATDATETIME STRFTIME")
	// adders give the unit in which each counts, where no interval is given.
	adders = map[string]period{
		"DATE_ADD": {0, day}, "ADDDATE": {0, day}, "DATEADD": {0, day}, "ADDDAYS": {0, day}, "DAYS_ADD": {0, day}, "TIMESTAMPADD": {0, day},
		"DATE_SUB": {0, -day}, "SUBDATE": {0, -day}, "SUBTRACTDAYS": {0, -day}, "DAYS_SUB": {0, -day},
		"ADD_MONTHS": {1, 0}, "ADDMONTHS": {1, 0}, "SUBTRACTMONTHS": {-1, 0}, "ADDHOURS": {0, 3600}, "SUBTRACTHOURS": {0, -3600},
	}
	starters = map[string]period{"TOSTARTOFDAY": {0, day}, "TOMONDAY": {0, 7 * day}, "TOSTARTOFMONTH": {1, 0}, "TOSTARTOFYEAR": {12, 0}}
)

func (r *reader) foldDateFunction(function string, args []*syntax.Term) value {
	plain := len(args) == 1 || len(args) == 2 && layoutOf(args[1].Text) != ""
	if step, ok := adders[function]; ok {
		return r.added(step, args)
	}
	switch first := args[0]; {
	case dateMakers[function] && plain && (len(args) == 1 || !strings.Contains(layoutOf(args[1].Text), "15")):
		return r.fold(first).date()
	case dateMakers[function] && plain && (r.dialect == sqlparse.Oracle || r.dialect == sqlparse.MySQL):
		return r.cast(r.fold(first), "TIMESTAMP")
	case timeMakers[function] && plain && first.Kind != syntax.NumberTerm:
		return r.cast(r.fold(first), "TIMESTAMP")
	case formatters[function] && len(args) == 2:
		return r.fold(first).formatted(r.fold(args[1]).text)
	case function == "TOYYYYMMDD" && len(args) == 1:
		return r.fold(first).formatted("%Y%m%d")
	case starters[function] != period{} && len(args) == 1:
		return r.fold(first).truncated(starters[function])
	case function == "LAST_DAY" && len(args) == 1:
		return r.fold(first).truncated(period{months: 1}).plus(period{1, -day})
	case (function == "DATE_TRUNC" || function == "DATETRUNC" || function == "TRUNC") && len(args) == 2:
		return r.truncation(function, args)
	}
	return value{}
}

// added reads (date, number), (date, interval) or (unit, number, date).
func (r *reader) added(step period, args []*syntax.Term) value {
	if len(args) < 2 || len(args) > 3 {
		return value{}
	}
	sign := 1
	if step.months < 0 || step.seconds < 0 {
		sign = -1
	}
	date := args[0]
	n, ok := r.amount(args[1])
	if len(args) == 3 {
		named, isUnit := unit(args[0])
		date, step, ok = args[2], named.times(sign), ok && isUnit
	} else if p, isInterval := r.interval(args[1]); isInterval {
		step, n, ok = p, sign, true
	}
	if !ok {
		return value{}
	}
	v := r.fold(date).plus(step.times(n))
	if len(args) == 2 && r.dialect.Has(lex.Variables) { // Hive and Spark give a date
		return v.date()
	}
	v.typed = true
	return v
}

func (r *reader) truncation(function string, args []*syntax.Term) value {
	date := args[1]
	to, ok := unit(args[0])
	if function == "TRUNC" || args[0].Kind != syntax.StringTerm && args[1].Kind == syntax.StringTerm && !r.fold(args[1]).known() || !ok {
		date = args[0]
		to, ok = unit(args[1])
	}
	// Elsewhere the week's first day is a setting, or Sunday. To Oracle, 'day' is the start of the week.
	fromMonday := r.dialect == sqlparse.Postgres || r.dialect == sqlparse.DuckDB || r.dialect == sqlparse.SparkSQL ||
		r.dialect == sqlparse.Trino
	if !ok || to.seconds == 7*day && !fromMonday || r.dialect == sqlparse.Oracle && to.months == 0 {
		return value{}
	}
	return r.fold(date).truncated(to)
}
