package sqlparse

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Literal returns an SQL string whose value is v.
func Literal(v string, d Dialect) string {
	switch {
	case d.Has(lex.Backslashes):
		return "'" + escape(v, '\'', true, d) + "'"
	case strings.Contains(v, "\x00"):
		// A NUL would cut the statement short, and has no escape.
		nul, join := "CHR(0)", " || "
		switch d {
		case SQLite:
			nul = "CHAR(0)"
		case SQLServer:
			nul, join = "NCHAR(0)", " + "
		}
		parts := strings.Split(v, "\x00")
		for i, part := range parts {
			parts[i] = Literal(part, d)
		}
		return "(" + strings.Join(parts, join+nul+join) + ")"
	case d == Postgres && strings.Contains(v, `\`):
		// This form means the same whatever standard_conforming_strings is.
		return "E'" + escape(v, '\'', true, d) + "'"
	case d == SQLServer && strings.ContainsFunc(v, func(r rune) bool { return r > 0x7F }):
		return "N'" + escape(v, '\'', false, d) + "'"
	}
	return "'" + escape(v, '\'', false, d) + "'"
}

// Boolean returns the literal for true or false, which is a bit where the dialect has none.
func Boolean(v bool, d Dialect) string {
	bits := d == SQLServer || d == Oracle
	switch {
	case bits && v:
		return "1"
	case bits:
		return "0"
	case v:
		return "TRUE"
	}
	return "FALSE"
}

// Float returns the literal for a floating-point number. Without an exponent, many
// dialects would take it for a decimal, and round what is worked out from it.
func Float(digits string, d Dialect) string {
	switch {
	case strings.ContainsAny(digits, "eE"):
		return digits
	case slices.Contains([]Dialect{MySQL, SQLServer, Trino, SparkSQL, Hive, DuckDB}, d.Family()):
		return digits + "e0"
	case strings.Contains(digits, "."):
		return digits
	}
	return digits + ".0"
}

// WholeDecimal returns the literal for a whole number that must not be divided as an integer.
// It has a point and no fraction, so that as text it is still only its digits.
func WholeDecimal(digits string, d Dialect) string {
	if d.Family() == Postgres || d == SQLServer {
		return digits + "."
	}
	return digits
}

// Binary returns the literal for some bytes.
func Binary(v []byte, d Dialect) string {
	digits := hex.EncodeToString(v)
	switch d.Family() {
	case Postgres:
		return "decode('" + digits + "', 'hex')"
	case ClickHouse, DuckDB, Hive:
		return "unhex('" + digits + "')"
	case Oracle:
		return "HEXTORAW('" + digits + "')"
	case SQLServer:
		return "0x" + digits
	}
	return "X'" + digits + "'"
}

// QuoteIdentifier returns v as one quoted name. No name can hold a NUL, which
// becomes U+FFFD; Context.Identifier refuses it instead.
func QuoteIdentifier(v string, d Dialect) string {
	opener, closer := byte('"'), byte('"')
	switch {
	case d.Has(lex.DoubleStrings), d == ClickHouse:
		opener, closer = '`', '`'
	case d == SQLServer:
		opener, closer = '[', ']'
	}
	v = strings.ReplaceAll(v, "\x00", "\uFFFD")
	return string(opener) + escape(v, closer, d.Has(lex.NameBackslashes), d) + string(closer)
}

// escape returns v as it must stand before the given closing quote, in text
// where backslashes escape or where they do not.
func escape(v string, quote byte, backslashes bool, d Dialect) string {
	// Hive and Spark read a doubled quote as two strings, expand ${name} even
	// within a string, and have clients that work line by line.
	hive := backslashes && d.Has(lex.Variables)
	var b strings.Builder
	for i := range len(v) {
		switch c := v[i]; {
		case hive && c == quote, backslashes && c == '\\':
			b.WriteByte('\\')
			b.WriteByte(c)
		case c == quote:
			b.WriteByte(c)
			b.WriteByte(c)
		case hive && c == '$' && (i+1 == len(v) || v[i+1] == '{'):
			b.WriteString(`\u0024`)
		case hive && c == '{' && i == 0:
			b.WriteString(`\u007B`)
		case hive && c == '\n':
			b.WriteString(`\n`)
		case hive && c == 0:
			b.WriteString(`\u0000`)
		case backslashes && c == '\r':
			b.WriteString(`\r`) // command-line clients drop it before a line feed
		case backslashes && c == 0:
			b.WriteString(`\0`)
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}
