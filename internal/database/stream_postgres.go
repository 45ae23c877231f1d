package database

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// exactOutput has values written in full and in ISO 8601, whatever the server's defaults. It leaves the meaning of a query alone.
const exactOutput = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;" +
	" SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C'"

// firstUserOID begins the types that another server would not know.
const firstUserOID = 16384

// stream must be called in a transaction.
func (s *postgresSession) stream(ctx context.Context, query string) (*cursor, error) {
	if err := s.conn.Exec(ctx, exactOutput).Close(); err != nil {
		return nil, postgresError(err)
	}
	described, err := s.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, postgresError(err)
	}
	columns, err := s.columnsOf(ctx, described.Fields)
	if err != nil {
		return nil, postgresError(err)
	}
	formats, readers := make([]int16, len(columns)), make([]func([]byte) []byte, len(columns))
	for i, field := range described.Fields {
		readers[i] = postgresReader(field.DataTypeOID)
		if field.DataTypeOID == pgtype.ByteaOID {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	s.conn.Frontend().SetMaxBodyLen(record.MaxRowBytes)
	result := s.conn.ExecParams(ctx, query, nil, nil, nil, formats)
	next := func(row record.Row) error {
		if !result.NextRow() {
			_, err := result.Close()
			return cmp.Or(postgresError(err), io.EOF)
		}
		for i, data := range result.Values() {
			switch {
			case data == nil:
				row[i] = record.Value{}
			case readers[i] == nil:
				row[i] = record.Value{Kind: columns[i].Type.Kind, Data: data}
			default:
				row[i] = record.Value{Kind: columns[i].Type.Kind, Data: readers[i](data)}
			}
		}
		return nil
	}
	return &cursor{columns, next, func() { _, _ = result.Close() }}, nil // next has given any error
}

func (s *postgresSession) columnsOf(ctx context.Context, fields []pgconn.FieldDescription) ([]record.Column, error) {
	if len(fields) == 0 {
		return nil, errors.New("the query selects no columns")
	}
	asks := make([]string, len(fields))
	for i, field := range fields {
		asks[i] = fmt.Sprintf("format_type(%d, %d)", field.DataTypeOID, field.TypeModifier)
	}
	names := s.conn.ExecParams(ctx, "SELECT "+strings.Join(asks, ", "), nil, nil, nil, nil).Read()
	if names.Err != nil {
		return nil, names.Err
	}
	columns := make([]record.Column, len(fields))
	for i, field := range fields {
		columns[i] = record.Column{Name: field.Name, Type: sqltype.Parse(sqlparse.Postgres, string(names.Rows[0][i]))}
		if field.DataTypeOID >= firstUserOID || field.DataTypeOID == pgtype.RecordOID || field.DataTypeOID == pgtype.RecordArrayOID {
			columns[i].Type = record.Type{Kind: record.Text, Dialect: string(sqlparse.Postgres)}
		}
	}
	return columns, nil
}

// postgresReader respells the values of a type, if the server does not write them as package record does.
func postgresReader(oid uint32) func([]byte) []byte {
	var out []byte
	switch oid {
	case pgtype.BoolOID:
		return func(data []byte) []byte { return record.BoolValue(data[0] == 't').Data }
	case pgtype.BPCharOID: // whose padding is no part of its value
		return func(data []byte) []byte { return bytes.TrimRight(data, " ") }
	case moneyOID:
		return func(data []byte) []byte {
			out = out[:0]
			for _, b := range data {
				if b != '$' && b != ',' {
					out = append(out, b)
				}
			}
			return out
		}
	case pgtype.TimestamptzOID:
		return func(data []byte) []byte {
			if bytes.HasSuffix(data, []byte("+00")) {
				out = append(append(out[:0], data...), ":00"...)
			} else if at, ok := record.ParseTime(data); ok && at.Year() >= 1 {
				out = at.AppendFormat(out[:0], record.InstantLayout)
			} else {
				return data
			}
			return out
		}
	}
	return nil
}

const moneyOID = 790

// postgresError gives the server's own words, with their detail.
func postgresError(err error) error {
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return record.ErrRowSize
	}
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return brokenOff(err)
	}
	return errors.New(strings.TrimSuffix(failure.Message+" (SQLSTATE "+failure.Code+"): "+failure.Detail, ": "))
}
