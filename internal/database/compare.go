package database

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// The tests here are written with no knowledge of a column's type, and mean the same for any.

// Blank writes a test of whether a value is null, or nothing but white space.
func Blank(d sqlparse.Dialect, value string) string {
	switch d {
	case sqlparse.Postgres:
		value += "::text"
	case sqlparse.MySQL:
		value = "CAST(" + value + " AS CHAR)"
	case sqlparse.Trino:
		value = "CAST(" + value + " AS varchar)"
	case sqlparse.ClickHouse:
		value = "toString(" + value + ")"
	}
	for _, space := range "\t\n\r\u00a0\u3000" { // trim takes only the plain space
		value = "replace(" + value + ", " + sqlparse.Literal(string(space), d) + ", '')"
	}
	return "nullif(trim(" + value + "), '') IS NULL"
}

// Unlisted writes a test of whether a value's text is none of some texts, for
// PostgreSQL, MySQL or SQLite. In a column of numbers or booleans, the same
// number counts however it is written, and true and false are 1 and 0.
func Unlisted(d sqlparse.Dialect, value string, texts []string) string {
	var literals, numbers []string
	for _, text := range texts {
		literals = append(literals, sqlparse.Literal(text, d))
		if bit, ok := Bit(pipeline.TextValue(text)); ok {
			numbers = append(numbers, bit)
		} else if !pipeline.NumberValue(text).IsText() {
			numbers = append(numbers, text)
		}
	}
	var text, number string
	switch d {
	case sqlparse.Postgres:
		text = "?::text"
		number = "CASE WHEN pg_typeof(?) = 'bool'::regtype THEN (?::text = 'true')::int WHEN " + postgresNumber + " THEN ?::text::numeric END"
	case sqlparse.MySQL:
		text = "CAST(CONVERT(? USING utf8mb4) AS BINARY)"
		number = "CASE WHEN collation(?) = 'binary' AND CAST(? AS CHAR) REGEXP " + numberPattern + " THEN ? END"
	default:
		text, number = "CAST(? AS TEXT) COLLATE BINARY", "CASE WHEN typeof(?) IN ('integer', 'real') THEN ? END"
	}
	test := fill(text, value) + " NOT IN (" + strings.Join(literals, ", ") + ")"
	if len(numbers) > 0 {
		test += " AND coalesce(" + fill(number, value) + " NOT IN (" + strings.Join(numbers, ", ") + "), true)"
	}
	return test
}

// fill puts a value in the place of each ? of a form.
func fill(form, value string) string { return strings.ReplaceAll(form, "?", value) }

const postgresNumber = "pg_typeof(?) = ANY ('{int2,int4,int8,numeric,float4,float8}'::regtype[])"

// numberPattern is an SQL string with no question mark, so that it can be part of a form.
const numberPattern = `'^ *[-+]{0,1}([0-9]+[.]{0,1}[0-9]*|[.][0-9]+)([eE][-+]{0,1}[0-9]+){0,1} *$'`

// Bit gives true as 1 and false as 0, which is how MySQL and SQLite keep them.
func Bit(v pipeline.Value) (bit string, ok bool) {
	bit, ok = map[string]string{"true": "1", "false": "0"}[v.String()]
	return bit, ok
}

// AsNumber writes a value that may be text so that it compares as a number, for
// PostgreSQL, MySQL or SQLite, and a test of whether it is no number.
func AsNumber(d sqlparse.Dialect, value string) (number, invalid string) {
	switch d {
	case sqlparse.Postgres:
		valid := fill(postgresNumber, value) + " OR " + Matches(d, value, numberPattern)
		return "CASE WHEN " + valid + " THEN " + value + "::text::numeric END", value + " IS NOT NULL AND NOT (" + valid + ")"
	case sqlparse.MySQL:
		return value, fill("collation(?) <> 'binary' AND CAST(? AS CHAR) NOT REGEXP "+numberPattern, value)
	}
	// A comparison with a cast turns text into a number only if all of it is one.
	return fill("CAST(? AS NUMERIC)", value), fill("CAST(? AS NUMERIC) <> ?", value)
}
