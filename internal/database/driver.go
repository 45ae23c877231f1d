package database

import (
	"context"
	"database/sql"
	"errors"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// driverSession is a session through database/sql.
type driverSession struct {
	db      *sql.DB
	conn    *sql.Conn
	dialect sqlparse.Dialect
	batches bool
}

// connect takes one connection of db, which the session then owns.
func connect(ctx context.Context, db *sql.DB, d sqlparse.Dialect, o Options) (*driverSession, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &driverSession{db: db, conn: conn, dialect: d, batches: o.Batches}, nil
}

func (s *driverSession) close() error {
	_ = s.conn.Close() // it fails only if the driver has already given it up
	return s.db.Close()
}

func (s *driverSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) error {
	if s.batches || statement.ReturnsRows(s.dialect) {
		return s.query(ctx, statement.Text, out)
	}
	result, err := s.conn.ExecContext(ctx, statement.Text)
	if err != nil {
		return err
	}
	// After other statements, drivers give 0 or repeat an earlier count.
	if rows, err := result.RowsAffected(); err == nil &&
		(wordsOf(statement, s.dialect).writes() || rows > 0 && s.dialect != sqlparse.SQLite) {
		out.changed(rows)
	}
	return nil
}

func (s *driverSession) query(ctx context.Context, text string, out *collector) (err error) {
	rows, err := s.conn.QueryContext(ctx, text)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for {
		if err := s.readSet(rows, out); err != nil {
			return err
		}
		if !rows.NextResultSet() {
			return rows.Err()
		}
	}
}

func (s *driverSession) readSet(rows *sql.Rows, out *collector) error {
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, natives, targets := make([]string, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		names[i], targets[i] = column.Name(), &natives[i]
	}
	if len(names) > 0 {
		out.start(names)
		out.Types = derive.Each(types, (*sql.ColumnType).DatabaseTypeName)
	}
	read := func() ([]pipeline.Value, error) {
		err := rows.Scan(targets...)
		values := make([]pipeline.Value, len(types))
		for i, native := range natives {
			typeName := types[i].DatabaseTypeName()
			if content, ok := native.([]byte); ok && isBinary(typeName, s.dialect) {
				values[i] = pipeline.BinaryValue(content)
			} else {
				values[i] = nativeValue(native, typeName)
			}
		}
		return values, err
	}
	for rows.Next() {
		if err := out.row(read); err != nil {
			return err
		}
	}
	return rows.Err()
}
