package database

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Keep limits the rows that are held in memory. The rest are only counted.
type Keep struct {
	Rows, Bytes int
	// Abandon ends the statement at the first row that does not fit. That may
	// end the session too, and its transaction with it.
	Abandon bool
}

// Result is what a statement gave. Of several result sets it is the last.
type Result struct {
	// Columns is empty unless the statement is a query.
	Columns []string
	// Types are the columns' types, from the drivers that name them.
	Types []string
	Rows  [][]pipeline.Value
	// More says that there were rows beyond Rows.
	More bool
	// Count is the rows returned or changed, if Counted.
	Count   int64
	Counted bool
}

// First is the first value of the first row, or null.
func (r Result) First() pipeline.Value {
	if len(r.Rows) == 0 || len(r.Rows[0]) == 0 {
		return pipeline.Value{}
	}
	return r.Rows[0][0]
}

// collector builds a Result as a session reads.
type collector struct {
	Result
	keep Keep
	size int
	stop func()
}

// start begins a result set.
func (c *collector) start(columns []string) {
	c.Result, c.size = Result{Columns: columns, Counted: true}, 0
}

// row counts a row, and reads it only if there is room.
func (c *collector) row(read func() ([]pipeline.Value, error)) error {
	c.Count++
	if !c.More && len(c.Rows) < c.keep.Rows {
		values, err := read()
		if err != nil {
			return err
		}
		for _, value := range values {
			c.size += len(value.String()) + 1
		}
		if c.size <= c.keep.Bytes {
			c.Rows = append(c.Rows, values)
			return nil
		}
	}
	c.More = true
	if c.keep.Abandon {
		c.stop()
	}
	return nil
}

func (c *collector) changed(rows int64) { c.Count, c.Counted = rows, true }

// float32Type is our name for a 4-byte float, as FLOAT and REAL have eight bytes in some databases.
const float32Type = "SINGLE"

// textValue reads a value that arrives as text, by the name of its column's type.
func textValue(text, typeName string) pipeline.Value {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.ToUpper(typeName), "UNSIGNED "), "(")
	switch strings.TrimRight(name, "0123456789") {
	case "DECIMAL", "NUMERIC", "MONEY", "SMALLMONEY":
		return pipeline.DecimalValue(text)
	case "NUMBER", "INT", "UINT", "INTEGER", "TINYINT", "SMALLINT", "MEDIUMINT", "BIGINT", "LARGEINT", "YEAR":
		return pipeline.NumberValue(text)
	case "FLOAT", "DOUBLE", "REAL":
		return pipeline.FloatValue(text)
	case float32Type:
		return pipeline.Float32Value(text)
	case "BOOL":
		return pipeline.BoolValue(text == "t" || text == "true")
	case "JSON", "JSONB":
		var value pipeline.Value
		if json.Unmarshal([]byte(text), &value) == nil {
			return value.Typed()
		}
	}
	if !utf8.ValidString(text) {
		return pipeline.BinaryValue([]byte(text))
	}
	return pipeline.TextValue(text).Typed()
}

// nativeValue reads whatever a driver makes of a value.
func nativeValue(native any, typeName string) pipeline.Value {
	switch v := native.(type) {
	case nil:
		return pipeline.Value{}
	case bool:
		return pipeline.BoolValue(v)
	case int8, int16, int32, int64, uint64:
		return pipeline.NumberValue(fmt.Sprint(v))
	case float32:
		return floatValue(float64(v), 32)
	case float64:
		return floatValue(v, 64)
	case string:
		return textValue(v, typeName)
	case []byte:
		return bytesValue(v, typeName)
	case time.Time:
		return pipeline.TextValue(v.Format(timeLayout(v, strings.ToUpper(typeName))))
	}
	var value pipeline.Value // an array, a map or a row
	if data, err := json.Marshal(native); err != nil || json.Unmarshal(data, &value) != nil {
		return pipeline.TextValue(fmt.Sprint(native))
	}
	return value.Typed()
}

// floatValue uses an exponent only where the digits would overflow a database's decimals.
func floatValue(f float64, bits int) pipeline.Value {
	format := byte('f')
	if size := math.Abs(f); size >= 1e21 || size != 0 && size < 1e-13 {
		format = 'e'
	}
	digits := strconv.FormatFloat(f, format, -1, bits)
	if bits == 32 {
		return pipeline.Float32Value(digits)
	}
	return pipeline.FloatValue(digits)
}

// isBinary reports whether bytes from a driver must go back as bytes even if they read as text.
// MySQL's need not, as it compares a string with a binary column byte by byte.
func isBinary(typeName string, d sqlparse.Dialect) bool {
	return d == sqlparse.SQLite || d != sqlparse.MySQL && slices.Contains([]string{"BINARY", "VARBINARY", "IMAGE", "RAW"}, typeName)
}

func bytesValue(b []byte, typeName string) pipeline.Value {
	switch {
	case typeName == "BIT":
		var bits uint64
		for _, part := range b {
			bits = bits<<8 | uint64(part)
		}
		return pipeline.NumberValue(strconv.FormatUint(bits, 10))
	case typeName == "UNIQUEIDENTIFIER" && len(b) == 16: // the first three groups are little-endian
		return pipeline.TextValue(
			fmt.Sprintf("%X-%X-%X-%X-%X", []byte{b[3], b[2], b[1], b[0]}, []byte{b[5], b[4]}, []byte{b[7], b[6]}, b[8:10], b[10:]),
		)
	}
	return textValue(string(b), typeName)
}

// timeLayout writes a time as SQL would take it back, with a zone only if its type has one.
func timeLayout(t time.Time, typeName string) string {
	const clock = time.TimeOnly + ".999999999"
	switch {
	case typeName == "DATE" && t.Format(clock) == "00:00:00":
		return time.DateOnly
	case typeName == "TIME":
		return clock
	case strings.Contains(typeName, "ZONE"), strings.Contains(typeName, "TZ"), strings.Contains(typeName, "OFFSET"):
		return time.DateOnly + " " + clock + "-07:00"
	}
	return time.DateOnly + " " + clock
}
