package sqltype

import (
	"fmt"
	"math"
	"strings"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// NeedsSurvey reports whether the values of a column must be seen before a database can be given a type for them.
func NeedsSurvey(d sqlparse.Dialect, t record.Type) bool {
	if isOwn(d, t) {
		return false
	}
	return t.Open() || t.Elapsed && d == sqlparse.Postgres || t.Kind == record.Decimal && t.Precision == 0 && d != sqlparse.Postgres
}

func isOwn(d sqlparse.Dialect, t record.Type) bool { return t.Dialect == string(d) && t.Native != "" }

// Name gives the type of a new column in PostgreSQL, MySQL or SQLite. key says that it will be in the primary key.
func Name(d sqlparse.Dialect, t record.Type, key bool) string {
	unindexable := d == sqlparse.MySQL && key && (strings.HasSuffix(t.Native, "text") || strings.HasSuffix(t.Native, "blob"))
	switch {
	case isOwn(d, t) && !unindexable:
		return t.Native
	case d == sqlparse.Postgres:
		return postgresName(t)
	case d == sqlparse.MySQL:
		return mySQLName(t, key)
	}
	return sqliteName(t)
}

func postgresName(t record.Type) string {
	switch t.Kind {
	case record.Bool:
		return "boolean"
	case record.Integer:
		return integerName(t, "integer", "numeric(20,0)")
	case record.Decimal:
		if t.Precision == 0 || t.Surveyed {
			return "numeric"
		}
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case record.Float:
		if t.Bits == 32 {
			return "real"
		}
		return "double precision"
	case record.Binary:
		return "bytea"
	case record.Date, record.Time, record.Timestamp, record.UUID:
		if t.Elapsed {
			return "interval"
		}
		return t.Kind.String()
	case record.Instant:
		return "timestamp with time zone"
	case record.JSON:
		return "jsonb"
	}
	return "text"
}

func integerName(t record.Type, of32, unsigned64 string) string {
	switch {
	case t.Max <= math.MaxInt32:
		return of32
	case t.Max <= math.MaxInt64:
		return "bigint"
	}
	return unsigned64
}

// The most digits that a decimal of MySQL has, in all and after its point.
const (
	mySQLPrecision = 65
	mySQLScale     = 30
)

func mySQLName(t record.Type, key bool) string {
	switch t.Kind {
	case record.Bool:
		return "tinyint(1)"
	case record.Integer:
		return integerName(t, "int", "bigint unsigned")
	case record.Decimal:
		fits := t.Precision <= mySQLPrecision && t.Scale <= mySQLScale && t.Scale >= 0 && t.Scale <= t.Precision
		switch {
		case fits && t.Surveyed:
			return fmt.Sprintf("decimal(%d,%d)", mySQLPrecision, t.Scale)
		case fits:
			return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
		case t.Bits == 64:
			return "double"
		}
	case record.Float:
		return "double"
	case record.Binary:
		if key {
			return "varbinary(255)"
		}
		return "longblob"
	case record.Date:
		return "date"
	case record.Time:
		return "time(6)"
	case record.Timestamp, record.Instant: // MySQL's own instants end in 2038
		return "datetime(6)"
	case record.JSON:
		return "json"
	case record.UUID:
		return "char(36)"
	}
	if key || t.Length > 0 && t.Length <= 255 {
		return "varchar(255)"
	}
	return "longtext"
}

// sqliteName makes TEXT of numbers that may be neither an integer nor a float of 64 bits.
func sqliteName(t record.Type) string {
	switch {
	case t.Kind == record.Any:
		return ""
	case t.Kind == record.Bool && !t.Spelled:
		return "BOOLEAN"
	case t.Kind == record.Integer && t.Max <= math.MaxInt64:
		return "INTEGER"
	case t.Kind == record.Decimal && (t.Surveyed && t.Bits == 64 || !t.Surveyed && t.Precision <= 15):
		return "NUMERIC"
	case t.Kind == record.Float:
		return "REAL"
	case t.Kind == record.Binary:
		return "BLOB"
	case t.Kind == record.Date:
		return "DATE"
	case t.Kind == record.Timestamp:
		return "DATETIME"
	case t.Kind == record.Instant:
		return "TIMESTAMPTZ"
	case t.Kind == record.JSON: // JSON alone would have a document that is a number stored as one
		return "JSON TEXT"
	}
	return "TEXT"
}
