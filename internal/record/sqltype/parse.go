// Package sqltype translates between the types of databases and those of package record.
package sqltype

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Parse says what a column of a type can hold. A type that it does not know is text, for the database to judge.
func Parse(d sqlparse.Dialect, name string) (t record.Type) {
	words := split(name)
	switch d {
	case sqlparse.Postgres:
		t = postgres(words)
		if element, ok := strings.CutSuffix(name, "[]"); ok {
			t = record.Type{Kind: record.Text, Element: new(Parse(d, element))}
		}
	case sqlparse.MySQL:
		t = mySQL(words, name)
	case sqlparse.SQLite:
		t = sqlite(words)
	default:
		t = other(d, words)
	}
	t.Native, t.Dialect = name, string(d)
	return t
}

// typeName is such as "timestamp(3) with time zone", in lower case with its numbers apart.
type typeName struct {
	base    string
	numbers []int
}

var parentheses = regexp.MustCompile(`(?s)\s*\((.*)\)`)

func split(name string) (n typeName) {
	n.base = strings.ToLower(parentheses.ReplaceAllString(name, ""))
	if found := parentheses.FindStringSubmatch(name); found != nil {
		for part := range strings.SplitSeq(found[1], ",") {
			if number, err := strconv.Atoi(strings.TrimSpace(part)); err == nil {
				n.numbers = append(n.numbers, number)
			}
		}
	}
	return n
}

func (n typeName) number(i, otherwise int) int {
	if i < len(n.numbers) {
		return n.numbers[i]
	}
	return otherwise
}

func (n typeName) has(parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(n.base, part) {
			return true
		}
	}
	return false
}

func (n typeName) decimal() record.Type {
	return record.Type{Kind: record.Decimal, Precision: n.number(0, 0), Scale: n.number(1, 0)}
}

func postgres(n typeName) record.Type {
	switch n.base {
	case "boolean":
		return record.Type{Kind: record.Bool}
	case "smallint":
		return record.Signed(16)
	case "integer":
		return record.Signed(32)
	case "bigint":
		return record.Signed(64)
	case "numeric":
		t := n.decimal()
		t.Endless = true
		return t
	case "money":
		return record.Type{Kind: record.Decimal, Precision: 19, Scale: 2}
	case "real":
		return record.Type{Kind: record.Float, Bits: 32, Endless: true}
	case "double precision":
		return record.Type{Kind: record.Float, Bits: 64, Endless: true}
	case "character varying", "character":
		return record.Type{Kind: record.Text, Length: n.number(0, 0)}
	case "name":
		return record.Type{Kind: record.Text, Length: 63}
	case `"char"`:
		return record.Type{Kind: record.Text, Length: 1}
	case "bytea":
		return record.Type{Kind: record.Binary}
	case "date":
		return record.Type{Kind: record.Date, Endless: true}
	case "time without time zone", "time":
		return record.Type{Kind: record.Time, Scale: n.number(0, 6)}
	case "timestamp without time zone", "timestamp":
		return record.Type{Kind: record.Timestamp, Scale: n.number(0, 6), Endless: true}
	case "timestamp with time zone":
		return record.Type{Kind: record.Instant, Scale: n.number(0, 6), Endless: true}
	case "json", "jsonb":
		return record.Type{Kind: record.JSON}
	case "uuid":
		return record.Type{Kind: record.UUID}
	}
	if n.has("interval", "time with time zone") {
		t := record.Type{Kind: record.Text, Timed: true, Scale: n.number(0, 6)}
		words := strings.Fields(n.base)
		switch last := words[len(words)-1]; {
		case words[0] != "interval":
		case len(words) > 1 && last != "second":
			t.Finest = last
		case t.Scale < 6:
			t.Finest = "second"
		}
		return t
	}
	return record.Type{Kind: record.Text}
}

var (
	mySQLIntegers = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
	mySQLChoice   = regexp.MustCompile(`(?s)'((?:[^']|'')*)'`)
	unescape      = strings.NewReplacer("''", "'", `\\`, `\`)
)

func mySQL(n typeName, written string) (t record.Type) {
	base, _, _ := strings.Cut(strings.TrimPrefix(n.base, "unsigned "), " ")
	if bits, ok := mySQLIntegers[base]; ok {
		if t = record.Signed(bits); n.has("unsigned") {
			t = record.Unsigned(bits)
		}
		t.Truth = bits == 8
		return t
	}
	switch base {
	case "bit":
		t = record.Unsigned(n.number(0, 64))
		t.Truth = true
	case "year":
		t = record.Type{Kind: record.Integer, Min: 1901, Max: 2155}
	case "decimal":
		t = n.decimal()
	case "float":
		t = record.Type{Kind: record.Float, Bits: 32, Precision: n.number(0, 0), Scale: n.number(1, 0)}
	case "double":
		t = record.Type{Kind: record.Float, Bits: 64, Precision: n.number(0, 0), Scale: n.number(1, 0)}
	case "char", "varchar":
		t = record.Type{Kind: record.Text, Length: n.number(0, 0), Fixed: base == "char"}
	case "enum":
		t.Kind = record.Text
		for _, choice := range mySQLChoice.FindAllStringSubmatch(written, -1) {
			t.Choices = append(t.Choices, unescape.Replace(choice[1]))
		}
	case "binary", "varbinary":
		t = record.Type{Kind: record.Binary, Length: n.number(0, 0), Fixed: base == "binary"}
	case "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry", "point", "linestring", "polygon", "multipoint",
		"multilinestring", "multipolygon", "geomcollection":
		t.Kind = record.Binary
	case "date":
		t.Kind = record.Date
	case "time":
		t = record.Type{Kind: record.Time, Scale: n.number(0, 0), Elapsed: true}
	case "datetime":
		t = record.Type{Kind: record.Timestamp, Scale: n.number(0, 0)}
	case "timestamp":
		t = record.Type{Kind: record.Instant, Scale: n.number(0, 0)}
	case "json":
		t = record.Type{Kind: record.JSON, Bits: 64}
	default:
		t.Kind = record.Text
	}
	return t
}

// sqlite follows the rules by which SQLite gives a column its affinity. It enforces no length and no scale.
func sqlite(n typeName) (t record.Type) {
	switch {
	case n.has("int"):
		t = record.Signed(64)
		t.Truth = true
	case n.has("json") && n.has("text"):
		t.Kind = record.JSON
	case n.has("json"):
		t = record.Type{Kind: record.JSON, Bits: 64}
	case n.has("char", "clob", "text"):
		t.Kind = record.Text
	case n.has("blob"):
		t.Kind = record.Binary
	case n.base == "", n.base == "any":
	case n.has("real", "floa", "doub"): // SQLite's own rule
		t = record.Type{Kind: record.Float, Bits: 64, Endless: true}
	case n.has("bool"):
		t.Kind = record.Bool
	case n.has("dec", "num", "money"):
		t = record.Type{Kind: record.Decimal, Bits: 64}
	case n.base == "date":
		t = record.Type{Kind: record.Date, Scale: 9, Bits: 64}
	case n.has("timestamptz", "with time zone"):
		t = record.Type{Kind: record.Instant, Scale: 9, Bits: 64}
	case n.has("datetime", "timestamp"):
		t = record.Type{Kind: record.Timestamp, Scale: 9, Bits: 64}
	default:
		t.Bits = 64
	}
	t.Loose = true
	return t
}

var sizedInteger = regexp.MustCompile(`^(u?)int(8|16|32|64)$`)

// other reads the types of the databases that are only read from, as their drivers name them.
func other(d sqlparse.Dialect, n typeName) record.Type {
	if found := sizedInteger.FindStringSubmatch(n.base); found != nil {
		bits, _ := strconv.Atoi(found[2])
		if found[1] == "u" {
			return record.Unsigned(bits)
		}
		return record.Signed(bits)
	}
	switch n.base {
	case "boolean", "bool", "bit":
		return record.Type{Kind: record.Bool}
	case "tinyint", "smallint", "int", "integer":
		return record.Signed(32)
	case "bigint":
		return record.Signed(64)
	case "decimal", "numeric", "number", "money", "smallmoney", "int128", "int256", "uint128", "uint256":
		return n.decimal()
	case "real", "float", "double", "float32", "float64", "ibfloat", "ibdouble":
		return record.Type{Kind: record.Float, Bits: 64, Endless: true}
	case "binary", "varbinary", "image", "raw", "longraw", "blob", "ocibloblocator":
		return record.Type{Kind: record.Binary}
	case "uuid", "uniqueidentifier":
		return record.Type{Kind: record.UUID}
	case "json":
		return record.Type{Kind: record.JSON}
	case "time":
		return record.Type{Kind: record.Time, Scale: n.number(0, 9)}
	case "date", "date32":
		if d != sqlparse.Oracle { // whose dates have a time of day
			return record.Type{Kind: record.Date}
		}
		return record.Type{Kind: record.Timestamp}
	}
	switch {
	case d == sqlparse.Trino && n.has("array", "map", "row"): // which the others write in a syntax of their own
		return record.Type{Kind: record.JSON}
	case !n.has("timestamp", "datetime"):
		return record.Type{Kind: record.Text}
	case n.has("zone", "tz", "offset"):
		return record.Type{Kind: record.Instant, Scale: n.number(0, 9)}
	}
	return record.Type{Kind: record.Timestamp, Scale: n.number(0, 9)}
}
