package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// cell turns what a driver gives for one column into a value.
type cell struct {
	record.Value
	of record.Type
	// respell, if set, reads the bytes of a type that has a form of its own.
	respell func(out, data []byte) []byte
}

// Scan implements sql.Scanner, which spares a copy of each value.
func (c *cell) Scan(native any) (err error) {
	out := c.Data[:0]
	c.Kind = c.of.Kind
	switch v := native.(type) {
	case nil:
		c.Kind = record.Null
	case []byte:
		if c.respell != nil {
			out = c.respell(out, v)
		} else {
			out = append(out, v...)
		}
		if c.of.Loose {
			c.Kind = record.Binary
		}
	case string:
		out = append(out, v...)
		if c.Kind == record.Text || c.of.Loose && (c.Kind != record.JSON || !jsontext.Value(out).IsValid()) {
			c.Kind = textOrBinary(out)
		}
	case int64:
		c.Kind, out = record.Integer, strconv.AppendInt(out, v, 10)
	case int8, int16, int32, int, uint8, uint16, uint32, uint64:
		c.Kind, out = record.Integer, fmt.Append(out, v)
	case float32:
		c.Kind, out = record.Float, record.AppendFloat(out, float64(v), 32)
	case float64:
		c.Kind, out = record.Float, record.AppendFloat(out, v, 64)
	case bool:
		c.Kind, out = record.Bool, strconv.AppendBool(out, v)
	case time.Time:
		out = c.appendTime(out, v)
	default:
		c.Kind = record.JSON
		out, err = json.Marshal(v)
	}
	c.Data = out
	return err
}

func textOrBinary(data []byte) record.Kind {
	if utf8.Valid(data) {
		return record.Text
	}
	return record.Binary
}

func (c *cell) appendTime(out []byte, t time.Time) []byte {
	switch c.Kind {
	case record.Date:
		return t.AppendFormat(out, time.DateOnly)
	case record.Time:
		return t.AppendFormat(out, record.TimeLayout)
	case record.Timestamp:
		return t.AppendFormat(out, record.TimestampLayout)
	case record.Instant:
		return t.UTC().AppendFormat(out, record.InstantLayout)
	}
	if t.Year() <= 1 { // a time of day with a zone, which goes as text
		return t.AppendFormat(out, record.TimeLayout+"-07:00")
	}
	return t.AppendFormat(out, record.InstantLayout)
}

// cursorOf reads the rows of database/sql. adjust sets up the cell of each column.
func cursorOf(rows *sql.Rows, adjust func(i int, column *sql.ColumnType, c *cell)) (*cursor, error) {
	closeRows := func() { _ = rows.Close() } // next has given any error
	types, err := rows.ColumnTypes()
	if err != nil {
		closeRows()
		return nil, err
	}
	columns, cells, targets := make([]record.Column, len(types)), make([]cell, len(types)), make([]any, len(types))
	for i, column := range types {
		adjust(i, column, &cells[i])
		columns[i], targets[i] = record.Column{Name: column.Name(), Type: cells[i].of}, &cells[i]
	}
	next := func(row record.Row) error {
		if !rows.Next() {
			return cmp.Or(brokenOff(rows.Err()), io.EOF)
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		size := 0
		for i := range cells {
			row[i], size = cells[i].Value, size+len(cells[i].Data)
		}
		if size > record.MaxRowBytes {
			return record.ErrRowSize
		}
		return nil
	}
	return &cursor{columns, next, closeRows}, nil
}

// typeOf reads the type of a result's column. Drivers tell only part of it, so it is not fit to make a column from.
func typeOf(d sqlparse.Dialect, column *sql.ColumnType) record.Type {
	name := strings.ToLower(column.DatabaseTypeName())
	t := sqltype.Parse(d, name)
	precision, scale, sized := column.DecimalSize()
	switch {
	case t.Kind == record.Decimal && sized && precision > 0 && scale >= 0 && scale <= precision:
		t.Precision, t.Scale = int(precision), int(scale)
	case d == sqlparse.MySQL && (t.Kind == record.Time || t.Kind.HasDate()):
		t.Scale = 6
	case t.Kind == record.Time && strings.Contains(name, "zone"):
		t.Kind = record.Text
	}
	t.Native, t.Fixed = "", false
	return t
}

func (s *driverSession) stream(ctx context.Context, query string) (*cursor, error) {
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return cursorOf(rows, func(_ int, column *sql.ColumnType, c *cell) {
		c.of = typeOf(s.dialect, column)
		c.of.Dialect = "" // so that each value is checked
		if name := column.DatabaseTypeName(); name == "UNIQUEIDENTIFIER" {
			c.respell = func(out, data []byte) []byte { return append(out, strings.ToLower(bytesValue(data, name).String())...) }
		}
	})
}

// stream reads in a transaction, since only its first statement can wait for a lock.
func (s sqliteSession) stream(ctx context.Context, query string) (*cursor, error) {
	for _, text := range []string{"SAVEPOINT reading", "SELECT count(*) FROM sqlite_schema"} {
		if err := s.run(ctx, sqlparse.Statement{Text: text}, &collector{}); err != nil {
			return nil, err
		}
	}
	declared := s.columnsOf(query)
	rows, err := s.conn.QueryContext(ctx, s.keepingTimes(query))
	if err != nil {
		return nil, err
	}
	reading, err := cursorOf(rows, func(i int, _ *sql.ColumnType, c *cell) {
		c.of = sqltype.Parse(sqlparse.SQLite, "")
		if i < len(declared) {
			c.of = sqltype.Parse(sqlparse.SQLite, declared[i].DeclType)
		}
	})
	if err != nil {
		return nil, err
	}
	closeRows := reading.close
	reading.close = func() {
		closeRows()
		_, _ = s.conn.ExecContext(context.WithoutCancel(ctx), "RELEASE reading") // else closing the session unlocks the file
	}
	return reading, nil
}
