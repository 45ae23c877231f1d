package database

import (
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/record"
)

// load repeats one prepared statement. OR ABORT overrules a table that would ignore or replace a row that conflicts.
func (s sqliteSession) load(ctx context.Context, table string, rows *feed) (taken int64, _ error) {
	args := make([]any, len(rows.Columns()))
	marks := strings.Repeat(", ?", len(args))[2:]
	insert, err := s.conn.PrepareContext(ctx, "INSERT OR ABORT INTO "+table+" ("+rows.list+") VALUES ("+marks+")")
	if err != nil {
		return 0, err
	}
	defer func() { _ = insert.Close() }() // each insert has given its error
	lasting := context.WithoutCancel(ctx) // or the driver would watch it in a goroutine for each row
	for ctx.Err() == nil {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return taken, nil
		} else if err != nil {
			return 0, err
		}
		for i, v := range row {
			args[i], err = sqliteValue(v)
			if err != nil {
				return 0, rows.Place().Fault(rows.Columns()[i].Name, err)
			}
		}
		result, err := insert.ExecContext(lasting, args...)
		if err != nil {
			return 0, rows.Place().Fault("", err)
		}
		n, _ := result.RowsAffected() // which this driver always knows
		taken += n
	}
	return 0, context.Cause(ctx)
}

func sqliteValue(v record.Value) (any, error) {
	switch v.Kind {
	case record.Null:
		return nil, nil
	case record.Bool:
		return v.Data[0] == 't', nil
	case record.Integer:
		return strconv.ParseInt(string(v.Data), 10, 64)
	case record.Float:
		f, err := strconv.ParseFloat(string(v.Data), 64)
		if math.IsNaN(f) {
			err = errors.New("SQLite would store NaN as null")
		}
		return f, err
	case record.Binary:
		return append([]byte{}, v.Data...), nil // nil would be null
	}
	return string(v.Data), nil
}
