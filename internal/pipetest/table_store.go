package pipetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlitepath"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// tableStore sets up the tables of one test, in the databases of the test profile.
type tableStore struct {
	c       *Case
	address func(connection string) (*url.URL, error)
	scratch string

	mu sync.Mutex
	// pending are the given tables that have yet to get their rows, and made those that the test has created.
	pending, made []*testTable
	// failure is the first in loading one. It makes all else that the test finds meaningless.
	failure error
}

func (s *tableStore) open(ctx context.Context, connection string) (*database.Conn, error) {
	address, err := s.address(connection)
	if err != nil {
		return nil, err
	}
	if !database.CanLoad(address.Scheme) {
		return nil, fmt.Errorf("connection %q: tables are tested on PostgreSQL, MySQL and SQLite only", connection)
	}
	if strings.HasPrefix(address.Scheme, "sqlite") {
		file, err := sqlitepath.Folder{Dir: s.c.root}.Locate(pipeline.DatabaseOf(address))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(file), 0o700)
		}
		if err != nil {
			return nil, fmt.Errorf("connection %q: %w", connection, err)
		}
		address = &url.URL{Scheme: address.Scheme, Path: filepath.ToSlash(file), RawQuery: address.RawQuery}
	}
	return database.Open(ctx, address, database.Options{})
}

// with calls use with a session on a table's database.
func (s *tableStore) with(ctx context.Context, t *testTable, use func(*database.Conn) error) error {
	conn, err := s.open(ctx, t.connection)
	if err == nil {
		err = errors.Join(use(conn), conn.Close())
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	return nil
}

// inSomeOrder does something with each table, again with those that fail while any succeeds, since foreign keys dictate an order.
func inSomeOrder(tables []*testTable, do func(*testTable) error) error {
	for left := slices.Clone(tables); len(left) > 0; {
		before, first := len(left), error(nil)
		left = slices.DeleteFunc(left, func(t *testTable) bool {
			err := do(t)
			first = cmp.Or(first, err)
			return err == nil
		})
		if len(left) == before {
			return first
		}
	}
	return nil
}

// reset removes what earlier tests have left in the tables that this one is given or writes.
func (s *tableStore) reset(ctx context.Context) error {
	known, created, touched := s.c.pipeline.Tables, map[string]bool{}, slices.Clone(s.c.given)
	listed := map[string]bool{}
	for _, t := range touched {
		listed[t.key] = true
	}
	for _, task := range derive.Keys(known.Uses) {
		for _, key := range derive.Keys(known.Uses[task]) {
			access, executes := known.Uses[task][key], s.c.test.executes(task)
			// One that is only defined by a task that does not execute must keep its definition.
			created[key] = created[key] || access&infer.Creates != 0 && (executes || access&infer.Writes != 0)
			for _, connection := range s.c.project.ProfileConnections[testProfile] {
				if name := known.Name(connection, key); name != "" && executes && access&(infer.Writes|infer.Creates) != 0 && !listed[key] {
					touched, listed[key] = append(touched, &testTable{name: name, connection: connection, key: key}), true
				}
			}
		}
	}
	s.pending = slices.Clone(s.c.given)
	return inSomeOrder(touched, func(t *testTable) error {
		drops := created[t.key] && (s.c.gives(t.key) || s.c.accessOfExecuted(t.key)&infer.Creates != 0) || len(t.types) > 0
		return s.with(ctx, t, func(conn *database.Conn) error { return clearTable(ctx, conn, t.name, drops) })
	})
}

// clearTable drops a table or a view, or else empties a table.
func clearTable(ctx context.Context, conn *database.Conn, name string, drop bool) error {
	d := conn.Dialect()
	structure, err := conn.Structure(ctx, table.Parts(name, d))
	if err != nil || structure.View && !drop {
		return err
	}
	if !structure.View { // a view whose tables have gone cannot be described
		if found, err := table.Find(ctx, conn, name); err != nil || len(found.Columns) == 0 {
			return err
		}
	}
	verb, end := "DROP TABLE ", map[sqlparse.Dialect]string{sqlparse.Postgres: " CASCADE"}[d]
	switch {
	case !drop:
		verb, end = "DELETE FROM ", ""
	case strings.HasPrefix(structure.Definition, "CREATE MATERIALIZED"):
		verb = "DROP MATERIALIZED VIEW "
	case structure.View:
		verb = "DROP VIEW "
	}
	_, err = conn.Query(ctx, verb+table.Quoted(name, d)+end, 0)
	return err
}

// before loads the given tables that a task is about to use. That is put off until now since the tasks before it may create them.
func (s *tableStore) before(ctx context.Context, task string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uses := s.c.pipeline.Tables.Uses[task]
	target := slices.ContainsFunc(s.c.expected, func(t *testTable) bool { return uses[t.key]&infer.Writes != 0 })
	var due, later []*testTable
	for _, t := range s.pending {
		access := uses[t.key]
		named := s.c.accessOfExecuted(t.key) != 0
		reads := access&(infer.Reads|infer.Checks|infer.Follows|infer.Awaits) != 0 && access&(infer.Writes|infer.Creates) == 0
		if !named || reads || target && access&infer.Writes != 0 {
			due = append(due, t)
		} else {
			later = append(later, t)
		}
	}
	s.pending = later
	s.failure = cmp.Or(s.failure, inSomeOrder(due, func(t *testTable) error { return s.load(ctx, t) }))
}

func (s *tableStore) load(ctx context.Context, t *testTable) error {
	err := s.with(ctx, t, func(conn *database.Conn) error { return s.prepare(ctx, conn, t) })
	if err != nil || len(t.rows.Columns) == 0 {
		return err
	}
	rows := transfer.Copy{
		From: &t.rows,
		To: &transfer.Table{
			Connect: func(ctx context.Context) (*database.Conn, error) { return s.open(ctx, t.connection) },
			Name:    t.name, Mode: transfer.Append, Create: true, Verify: func(context.Context) error { return nil },
		},
		Scratch: s.scratch, BeginEffect: func() error { return nil }, Logf: func(string, ...any) {},
	}
	_, err = rows.Run(ctx)
	return err
}

// prepare empties a given table, or creates it if the test states its types. Any other that is missing is made from its rows.
func (s *tableStore) prepare(ctx context.Context, conn *database.Conn, t *testTable) error {
	found, err := table.Find(ctx, conn, t.name)
	if err != nil {
		return err
	}
	names := derive.Each(found.Columns, func(c table.Column) string { return c.Name })
	if len(names) == 0 {
		if len(t.rows.Columns)+len(t.types) == 0 {
			return errors.New("it does not exist, and no row tells its columns; state them, as in {rows: [], columns: {id: int}}")
		}
		s.made = append(s.made, t)
		if len(t.types) == 0 {
			return nil
		}
		names = derive.Keys(t.types)
		if err := createTable(ctx, conn, t); err != nil {
			return err
		}
	}
	if _, err := findColumns(t, names); err != nil {
		return err
	}
	return clearTable(ctx, conn, t.name, false)
}

// createTable puts the columns in the order of the rows' own, and the rest after them.
func createTable(ctx context.Context, conn *database.Conn, t *testTable) error {
	d, given := conn.Dialect(), record.Names(t.rows.Columns)
	names := slices.Concat(given, slices.DeleteFunc(derive.Keys(t.types), func(name string) bool { return slices.Contains(given, name) }))
	var definitions []string
	for _, name := range names {
		if t.types[name] == "" {
			return fmt.Errorf("columns gives no type for %s", name)
		}
		definitions = append(definitions, database.Column(d, name)+" "+t.types[name])
	}
	if parts := table.Parts(t.name, d); d == sqlparse.Postgres && len(parts) > 1 {
		if _, err := conn.Query(ctx, "CREATE SCHEMA IF NOT EXISTS "+sqlparse.QuoteIdentifier(parts[len(parts)-2], d), 0); err != nil {
			return err
		}
	}
	_, err := conn.Query(ctx, "CREATE TABLE "+table.Quoted(t.name, d)+" ("+strings.Join(definitions, ", ")+")", 0)
	return err
}

// findColumns gives the position, among a table's columns, of each that the test names.
func findColumns(t *testTable, names []string) (positions []int, _ error) {
	finder := record.NewFinder(names)
	for _, column := range t.rows.Columns {
		i, ok := finder.Find(column.Name)
		if !ok {
			return nil, fmt.Errorf("it has no column %s; its columns are %s", column.Name, strings.Join(names, ", "))
		}
		positions = append(positions, i)
	}
	return positions, nil
}

// finish drops the tables that the test made, so that their guessed types bind no other test.
func (s *tableStore) finish(ctx context.Context) error {
	return inSomeOrder(s.made, func(t *testTable) error {
		return s.with(ctx, t, func(conn *database.Conn) error { return clearTable(ctx, conn, t.name, true) })
	})
}
