package database

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

func (s *mySQLSession) stream(ctx context.Context, query string) (*cursor, error) {
	// The server drops a client that is slow to take rows, as one is whose target waits for a lock.
	_, _ = s.conn.ExecContext(ctx, "SET SESSION net_write_timeout = 86400, sql_select_limit = DEFAULT") // not every server has them
	query, inSeconds, err := s.withInstants(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.exactRows(ctx, query)
	if err != nil && ctx.Err() != nil {
		_ = s.kill() // the cancel is what is reported
	}
	if err != nil {
		return nil, err
	}
	reading, err := cursorOf(rows, func(i int, column *sql.ColumnType, c *cell) {
		c.of = typeOf(sqlparse.MySQL, column)
		switch {
		case slices.Contains(inSeconds, i):
			c.of, c.respell = record.Type{Kind: record.Instant, Scale: 6, Dialect: c.of.Dialect}, appendSeconds
		case c.of.Kind == record.Instant:
			c.respell = func(out, data []byte) []byte { return append(append(out, data...), "+00:00"...) }
		case c.of.Kind == record.Decimal: // the driver counts one digit too few where there is no sign
			c.of.Precision = min(c.of.Precision+1, 65)
			c.respell = appendUnpadded
		case column.DatabaseTypeName() == "BIT":
			c.respell = func(out, data []byte) []byte { return append(out, bytesValue(data, "BIT").String()...) }
		}
	})
	if err != nil {
		return nil, err
	}
	closeRows := reading.close
	reading.close = func() {
		if closeRows(); ctx.Err() != nil {
			_ = s.kill() // or else the query ends when it next sends a row
		}
	}
	return readAhead(ctx, reading), nil
}

// exactRows prepares a query, since as text the server rounds a FLOAT to six digits.
func (s *mySQLSession) exactRows(ctx context.Context, query string) (*sql.Rows, error) {
	statement, err := s.conn.PrepareContext(ctx, query)
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused { // Doris prepares only a few queries
		return s.conn.QueryContext(ctx, query)
	} else if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx) // the statement ends with the session
}

// withInstants has a query's TIMESTAMP columns given in seconds since 1970, unless the session is in UTC.
// They would come in its zone, where an hour may come twice; and to change the zone would change what the query means.
func (s *mySQLSession) withInstants(ctx context.Context, query string) (_ string, inSeconds []int, _ error) {
	var zone string
	err := s.conn.QueryRowContext(ctx, "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)").Scan(&zone)
	if err != nil || zone == "UTC" || zone == "+00:00" {
		return query, nil, err
	}
	from := " FROM (" + query + "\n) tideway_source"
	rows, err := s.conn.QueryContext(ctx, "SELECT *"+from+" LIMIT 0")
	if err != nil {
		return "", nil, err
	}
	types, err := rows.ColumnTypes()
	list := make([]string, len(types))
	for i, column := range types {
		list[i] = sqlparse.QuoteIdentifier(column.Name(), sqlparse.MySQL)
		if column.DatabaseTypeName() == "TIMESTAMP" {
			list[i], inSeconds = fmt.Sprintf("CAST(UNIX_TIMESTAMP(%s) AS DECIMAL(20, 6)) AS %[1]s", list[i]), append(inSeconds, i)
		}
	}
	if inSeconds != nil {
		query = "SELECT " + strings.Join(list, ", ") + from
	}
	return query, inSeconds, errors.Join(err, rows.Close())
}

// appendUnpadded drops the zeros that ZEROFILL puts before a decimal.
func appendUnpadded(out, decimal []byte) []byte {
	for len(decimal) > 1 && decimal[0] == '0' && decimal[1] != '.' {
		decimal = decimal[1:]
	}
	return append(out, decimal...)
}

func appendSeconds(out, decimal []byte) []byte {
	micros, _ := strconv.ParseInt(string(bytes.Replace(decimal, []byte("."), nil, 1)), 10, 64) // the server wrote it
	if micros == 0 {
		return append(out, "0000-00-00 00:00:00"...)
	}
	return time.UnixMicro(micros).UTC().AppendFormat(out, record.InstantLayout)
}
