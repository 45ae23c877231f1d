package database

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// insertBytes is the size of one INSERT, well below the smallest max_allowed_packet in common use.
const insertBytes = 512 << 10

// While rows are loaded, instants are in UTC, a value that does not fit is an error, and an id of 0 stays 0.
const (
	strictSession = "SET @tideway_zone = @@time_zone, @tideway_mode = @@sql_mode, time_zone = '+00:00'," +
		" sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'"
	usualSession = "SET time_zone = @tideway_zone, sql_mode = @tideway_mode"
)

// load sends INSERTs of many rows. LOAD DATA LOCAL is off on most servers, and turns every refusal into a warning.
func (s *mySQLSession) load(ctx context.Context, table string, rows *feed) (taken int64, _ error) {
	if err := s.run(ctx, sqlparse.Statement{Text: strictSession}, &collector{}); err != nil {
		return 0, err
	}
	b := &batch{head: "INSERT INTO " + table + " (" + rows.list + ") VALUES ", ends: []int{0}}
	for ended := false; !ended; {
		row, err := rows.Next()
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return 0, err
		} else if !ended {
			b.tuples = appendTuple(b.tuples, row)
			b.ends = append(b.ends, len(b.tuples))
		}
		if len(b.tuples) < insertBytes && !ended || len(b.tuples) == 0 {
			continue
		}
		n, err := s.insert(ctx, b.statement(0, len(b.ends)-1))
		if err != nil {
			row, column, err := s.locate(ctx, b, err)
			return 0, rows.fault(taken+row, column, err)
		}
		taken, b.tuples, b.ends = taken+n, b.tuples[:0], b.ends[:1]
	}
	return taken, s.run(ctx, sqlparse.Statement{Text: usualSession}, &collector{})
}

// batch is the rows of one INSERT. Row i lies between ends[i] and ends[i+1].
type batch struct {
	head   string
	tuples []byte
	ends   []int
}

func (b *batch) statement(from, to int) string {
	return b.head + string(b.tuples[b.ends[from]:b.ends[to]-1])
}

// insert fails on a warning too, which is how even a strict server reports some changes to a value.
func (s *mySQLSession) insert(ctx context.Context, text string) (int64, error) {
	result, err := s.conn.ExecContext(ctx, text)
	if err != nil && ctx.Err() != nil {
		return 0, errors.Join(context.Cause(ctx), s.kill())
	} else if err != nil {
		return 0, err
	}
	const unsafeForBinaryLog = "1592"
	var level, code, message string
	err = s.conn.QueryRowContext(ctx, "SHOW WARNINGS LIMIT 1").Scan(&level, &code, &message)
	if err == nil && code != unsafeForBinaryLog {
		return 0, errors.New(message)
	} else if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, err
	}
	return result.RowsAffected()
}

var mySQLRow = regexp.MustCompile(`(?: for column '([^']*)')? at row (\d+)$`)

// brokenConstraints are the refusals that name no row, and that leave the transaction open.
var brokenConstraints = []uint16{1048, 1062, 1452, 1644, 3140, 3819, 4025}

// locate finds the row of a batch that was refused, from 1. If the server has not said, it sends
// the rows again in halves, which the caller's rollback takes back.
func (s *mySQLSession) locate(ctx context.Context, b *batch, refusal error) (row int64, column string, _ error) {
	if found := mySQLRow.FindStringSubmatch(refusal.Error()); found != nil {
		row, _ = strconv.ParseInt(found[2], 10, 64)
		return row, found[1], errors.New(mySQLRow.ReplaceAllString(refusal.Error(), ""))
	}
	from, to := 0, len(b.ends)-1
	for to-from > 1 {
		if failure, ok := errors.AsType[*mysql.MySQLError](refusal); !ok || !slices.Contains(brokenConstraints, failure.Number) {
			return int64(from + 1), "", fmt.Errorf("at this row or one of the next %d: %w", to-from-1, refusal)
		}
		middle := (from + to) / 2
		if _, err := s.insert(ctx, b.statement(from, middle)); err != nil {
			to, refusal = middle, err
		} else {
			from = middle
		}
	}
	return int64(to), "", refusal
}

// appendTuple writes a row, and a comma.
func appendTuple(out []byte, row record.Row) []byte {
	out = append(out, '(')
	for _, v := range row {
		switch v.Kind {
		case record.Null:
			out = append(out, "NULL"...)
		case record.Integer, record.Decimal, record.Bool:
			out = append(out, v.Data...)
		case record.Binary:
			out = append(hex.AppendEncode(append(out, "X'"...), v.Data), '\'')
		case record.Instant:
			out = appendString(out, bytes.TrimSuffix(v.Data, []byte("+00:00")))
		default:
			out = appendString(out, v.Data)
		}
		out = append(out, ',')
	}
	return append(out[:len(out)-1], "),"...)
}

func appendString(out, text []byte) []byte {
	out = append(out, '\'')
	for {
		i := bytes.IndexAny(text, `'\`)
		if i < 0 {
			return append(append(out, text...), '\'')
		}
		out, text = append(append(out, text[:i+1]...), text[i]), text[i+1:]
	}
}
