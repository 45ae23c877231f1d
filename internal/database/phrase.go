package database

import (
	"fmt"
	"regexp"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var word = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Column writes a column's name, to follow its table's and a dot. A word stays
// bare where quotes would make its case matter; a name in quotes keeps its case.
func Column(d sqlparse.Dialect, name string) string {
	if word.MatchString(name) && (d == sqlparse.Postgres || d == sqlparse.Oracle) {
		return name
	}
	return sqlparse.QuoteIdentifier(lex.Unquote(name), d)
}

// Matches writes a test of whether a regular expression is found in a value.
func Matches(d sqlparse.Dialect, value, regex string) string {
	switch d {
	case sqlparse.Postgres:
		return value + "::text ~ " + regex
	case sqlparse.MySQL: // whose collations would ignore case
		return value + " REGEXP concat('(?-i)', " + regex + ")"
	case sqlparse.SQLite:
		return value + " REGEXP " + regex
	case sqlparse.Hive, sqlparse.SparkSQL:
		return value + " RLIKE " + regex
	case sqlparse.ClickHouse:
		return "match(toString(" + value + "), " + regex + ")"
	}
	return "regexp_like(" + value + ", " + regex + ")"
}

// Length writes the number of characters in a value.
func Length(d sqlparse.Dialect, value string) string {
	switch d {
	case sqlparse.Postgres:
		return "length(" + value + "::text)"
	case sqlparse.MySQL:
		return "char_length(" + value + ")"
	case sqlparse.ClickHouse:
		return "lengthUTF8(toString(" + value + "))"
	case sqlparse.SQLServer:
		return "len(" + value + ")"
	}
	return "length(" + value + ")"
}

// SelectFirst writes a query for at most n rows, given all of it after SELECT.
func SelectFirst(d sqlparse.Dialect, n int, rest string) string {
	switch d {
	case sqlparse.SQLServer:
		return fmt.Sprintf("SELECT TOP %d %s", n, rest)
	case sqlparse.Oracle:
		return fmt.Sprintf("SELECT * FROM (SELECT %s) WHERE ROWNUM <= %d", rest, n)
	}
	return fmt.Sprintf("SELECT %s LIMIT %d", rest, n)
}
