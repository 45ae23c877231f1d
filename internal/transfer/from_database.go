package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// Database is the rows of a table that meet a condition, or those of a query.
type Database struct {
	Connect      func(context.Context) (*database.Conn, error)
	Table, Where string
	Query        string
}

func (s *Database) open(ctx context.Context, c *Copy, ask *request) (record.Reader, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, unreachable{err}
	}
	ask.chosen, ask.locks = s.Query != "", conn.Dialect() == sqlparse.SQLite
	rows, err := s.read(ctx, conn, c, ask)
	if err != nil {
		_ = conn.Close() // it has only read
		return nil, fmt.Errorf("read %s: %w", s.name(), err)
	}
	return closing{rows, conn}, nil
}

func (s *Database) name() string { return cmp.Or(s.Table, "the query") }

func (s *Database) read(ctx context.Context, conn *database.Conn, c *Copy, ask *request) (record.Reader, error) {
	if err := conn.Diagnose(ctx, conn.ReadOnly(ctx)); err != nil {
		return nil, err
	}
	d, bounded := conn.Dialect(), ask.since.Kind != record.Null
	if s.Query != "" && !bounded && !ask.sample {
		return conn.Stream(ctx, s.name(), s.Query)
	}
	from := "(" + s.Query + "\n) tideway_source"
	if s.Query == "" {
		from = table.Quoted(s.Table, d)
	}
	all, err := s.describe(ctx, conn, from)
	if err != nil {
		return nil, err
	}
	columns, list, err := s.selectList(all, c.Columns, d)
	if err != nil {
		return nil, err
	}
	var conditions []string
	switch {
	case ask.sample:
		conditions = append(conditions, "1 = 0")
	case s.Where != "":
		conditions = append(conditions, "("+s.Where+"\n)")
	}
	if bounded {
		i, ok := record.NewFinder(record.Names(all)).Find(c.Incremental)
		if !ok {
			return nil, missing("it", c.Incremental, record.Names(all))
		}
		if newer, exact := ask.since.condition(d, all[i], c.Spelling.Zone); newer != "" {
			conditions, ask.narrowed = append(conditions, newer), exact
		}
	}
	query := strings.TrimSuffix("SELECT "+list+" FROM "+from+" WHERE "+strings.Join(conditions, " AND "), " WHERE ")
	rows, err := conn.Stream(ctx, s.name(), query)
	if err == nil && d == sqlparse.MySQL {
		return described{rows, columns}, nil
	}
	return rows, err
}

// describe gives the columns of a table or a query. Those of a table of MySQL come from its catalogue, which tells more than a result does.
func (s *Database) describe(ctx context.Context, conn *database.Conn, from string) (columns []record.Column, _ error) {
	if s.Query == "" && conn.Dialect() == sqlparse.MySQL {
		found, err := table.Find(ctx, conn, s.Table)
		for _, column := range found.Columns {
			columns = append(columns, column.Column)
		}
		if err == nil && len(columns) > 0 {
			return columns, nil
		}
	}
	rows, err := conn.Stream(ctx, s.name(), "SELECT * FROM "+from+" WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Next has given any error
	if _, err := rows.Next(); !errors.Is(err, io.EOF) {
		return nil, err
	}
	return rows.Columns(), nil
}

// selectList names the columns that are wanted, or all. * would leave out those that MySQL calls invisible.
func (s *Database) selectList(all []record.Column, wanted []string, d sqlparse.Dialect) (columns []record.Column, _ string, _ error) {
	finder := record.NewFinder(record.Names(all))
	for _, name := range wanted {
		i, ok := finder.Find(name)
		if !ok {
			return nil, "", missing("it", name, record.Names(all))
		}
		columns = append(columns, all[i])
	}
	if len(wanted) == 0 {
		if columns = all; d != sqlparse.MySQL {
			return all, "*", nil
		}
	}
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sqlparse.QuoteIdentifier(column.Name, d)
	}
	return columns, strings.Join(quoted, ", "), nil
}

// described is rows whose columns are better known than they say.
type described struct {
	record.Reader
	columns []record.Column
}

func (d described) Columns() []record.Column { return d.columns }
