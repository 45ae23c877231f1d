package ranges

import (
	"regexp"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// limit says that where a condition is true, a column is not NULL, and lies in some spans.
type limit struct {
	column *column
	value  value
}

// limits is what a condition says of its columns. If exact, it is one limit, and the condition says nothing else.
type limits struct {
	all   []limit
	exact bool
}

var (
	flipped  = map[string]string{"=": "=", "<=>": "<=>", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	opposite = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<", "<>": "="}
)

// limits reads a condition, or its negation.
func (c *condition) limits(t *syntax.Term, negated bool) limits {
	c.spend(0)
	if t.Kind != syntax.OperatorTerm {
		return limits{}
	}
	switch args := t.Args; t.Text {
	case "NOT":
		return c.limits(args[0], !negated)
	case "AND", "OR":
		parts := derive.Each(args, func(arg *syntax.Term) limits { return c.limits(arg, negated) })
		return combined(parts, (t.Text == "AND") != negated)
	case "BETWEEN":
		return combined([]limits{c.comparison(">=", args[0], args[1], negated), c.comparison("<=", args[0], args[2], negated)}, !negated)
	case "IN":
		if negated {
			return limits{}
		}
		return c.oneOf(args[0], args[1:])
	case "IS":
		return c.comparison("<=>", args[0], args[1], negated)
	case "LIKE":
		return c.prefix(args[0], args[1], negated)
	}
	if flipped[t.Text] == "" {
		return limits{}
	}
	return c.comparison(t.Text, t.Args[0], t.Args[1], negated)
}

func (c *condition) oneOf(subject *syntax.Term, values []*syntax.Term) limits {
	return combined(derive.Each(values, func(v *syntax.Term) limits { return c.comparison("=", subject, v, false) }), false)
}

// elements gives the values of what ANY takes: an array, or a query.
func elements(t *syntax.Term) []*syntax.Term {
	switch {
	case t.Kind == syntax.CastTerm && (t.Text == "TEXT[]" || t.Text == "DATE[]"):
		return elements(t.Args[0])
	case t.Kind == syntax.CallTerm && t.Text == "ARRAY":
		return t.Args
	case t.Kind == syntax.QueryTerm:
		return []*syntax.Term{t}
	}
	return nil
}

// combined gives the limits of all of some conditions, or of any.
func combined(parts []limits, all bool) limits {
	var columns []*column
	values, exact := map[*column][]value{}, true
	for _, part := range parts {
		exact = exact && part.exact
		for _, l := range part.all {
			if values[l.column] == nil {
				columns = append(columns, l.column)
			}
			values[l.column] = append(values[l.column], l.value)
		}
	}
	var result limits
	for _, c := range columns {
		v := values[c][0]
		switch {
		case all:
			for _, other := range values[c][1:] {
				exact = exact && !v.excludes(other)
				v = v.and(other)
			}
		case len(values[c]) == len(parts):
			v = anyOf(values[c])
		default:
			continue
		}
		if v.known() {
			result.all = append(result.all, limit{c, v})
		}
	}
	result.exact = exact && len(columns) == 1 && len(result.all) == 1
	return result
}

// and gives a value of which both are true. If there is none, other stands for it.
func (v value) and(other value) value {
	shared, some := v.reach().Intersect(other.spans)
	switch {
	case !some || !v.known() || other.single:
		other.typed = other.typed || v.typed
		return other
	case v.single && v.offset == 0 && shared.Equal(v.spans):
		return v
	}
	tight := !v.loose && (!other.loose || v.spans.Equal(shared)) || !other.loose && other.spans.Equal(shared)
	return value{spans: shared, typed: v.typed, loose: !tight}
}

func (c *condition) comparison(operator string, left, right *syntax.Term, negated bool) limits {
	if negated {
		operator = opposite[operator]
	}
	switch {
	case operator == "" || operator == "<>":
		return limits{}
	case operator == "=" && !negated && right.Kind == syntax.CallTerm && right.Text == "ANY" && len(right.Args) == 1:
		return c.oneOf(left, elements(right.Args[0]))
	case left.Kind == syntax.RowTerm && operator == "=":
		return c.rowEquality(left.Args, right)
	}
	one, other := c.side(operator, left, right), c.side(flipped[operator], right, left)
	if len(other.all) == 0 {
		return one
	}
	if len(one.all) == 0 {
		return other
	}
	return combined([]limits{one, other}, true)
}

// side gives the limit on a term, if it is a column, from what it is compared with.
func (c *condition) side(operator string, subject, with *syntax.Term) limits {
	if c.plain(subject) == nil {
		return limits{}
	}
	v := c.fold(with)
	if !v.known() {
		return limits{}
	}
	m := c.mentions(with)
	constant := len(m.scans()) == 0 && (len(m.columns)+len(m.results) == 0 || v.single)
	if operator == "<=>" { // a NULL may meet a NULL
		if with.Kind != syntax.StringTerm {
			return limits{}
		}
		operator = "="
	}
	return c.limitOn(c.plain(subject), operator, v, constant)
}

var dayName = regexp.MustCompile(`^(day|dt|ds|date)$`)

func (c *condition) limitOn(subject *column, operator string, v value, constant bool) limits {
	bounds := v.spans.Bounds()
	asText := c.dialect == sqlparse.SQLite || c.dialect.Has(lex.Variables) && !v.typed
	if asText && bounds.To-bounds.From < day && operator == "<" && (subject.ofDays || dayName.MatchString(subject.name)) {
		v.single = false // as text, a date comes before its own midnight
	}
	result := value{spans: compared(operator, v, subject.ofDays), loose: v.loose || !constant && !v.single && operator != "="}
	if v.offset != 0 && !c.onWallClock {
		v.spans = shifted(v.spans, -v.offset)
		result.spans, result.loose = result.spans.Union(compared(operator, v, subject.ofDays)), true
	}
	if !result.known() {
		return limits{}
	}
	result.single = operator == "=" && v.single && result.spans.Equal(v.spans) && v.offset == 0
	return limits{[]limit{{subject, result}}, constant && !v.loose}
}

// rowEquality reads (a, b) = (x, y), or (a, b) IN (SELECT x, y ...).
func (c *condition) rowEquality(subjects []*syntax.Term, with *syntax.Term) limits {
	parts := []limits{{}}
	for i, subject := range subjects {
		rows := c.queries[with.Query]
		switch {
		case with.Kind == syntax.RowTerm && len(with.Args) == len(subjects):
			parts = append(parts, c.comparison("=", subject, with.Args[i], false))
		case rows != nil && subject.Kind == syntax.ColumnTerm && rows.closed() && len(rows.columns) == len(subjects):
			parts = append(parts, c.limitOn(c.column(subject), "=", rows.columns[i].value, false))
		}
	}
	return combined(parts, true)
}

var datePrefix = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d{4}-\d\d|\d{8})[- T]?%$`)

// prefix reads LIKE '2027-03%'.
func (c *condition) prefix(subject, pattern *syntax.Term, negated bool) limits {
	match := datePrefix.FindStringSubmatch(c.fold(pattern).text)
	if negated || match == nil || subject.Kind != syntax.ColumnTerm {
		return limits{}
	}
	return c.limitOn(c.column(subject), "=", value{spans: literal(match[1]).spans}, true)
}
