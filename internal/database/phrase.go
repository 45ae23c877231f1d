package database

import (
	"fmt"
	"regexp"
	"strings"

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

// NewestInstant writes a query for a column's latest time in seconds since 1970, if
// its type is an instant that the database shows in the session's zone without naming it.
// The types are those of a result that starts with the column.
func NewestInstant(d sqlparse.Dialect, types []string, column, rows string) string {
	switch {
	case len(types) == 0:
	case d == sqlparse.MySQL && types[0] == "TIMESTAMP":
		return "SELECT max(unix_timestamp(" + column + ")) FROM " + rows
	case d == sqlparse.ClickHouse && strings.HasPrefix(types[0], "DateTime"):
		return "SELECT toUnixTimestamp(max(" + column + ")) FROM " + rows
	}
	return ""
}
