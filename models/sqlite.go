package models

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	dialect "github.com/libtnb/sqlite"
	"gorm.io/gorm"
	"modernc.org/sqlite"
)

// OpenSQLite opens or creates the database at path. A durable one syncs every
// commit, so that it survives a power cut as well as a crash.
func OpenSQLite(ctx context.Context, path string, durable bool) (*Store, error) {
	sync := "OFF"
	if durable {
		sync = "FULL"
	}
	connector, err := sqlite.NewConnector(sqliteURI(path) + "?_txlock=immediate&_pragma=busy_timeout(10000)" +
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(" + sync + ")&_pragma=journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	store, err := open(ctx, func() gorm.Dialector { return dialect.New(dialect.Config{Conn: sql.OpenDB(preparing{connector})}) })
	if err == nil {
		store.syncOptional = durable
	}
	return store, err
}

func sqliteURI(path string) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
}

// CopySQLite writes a consistent copy of a database that may be in use.
func CopySQLite(ctx context.Context, from, to string) error {
	db, err := connect(dialect.Open(sqliteURI(from)+"?mode=ro&_pragma=busy_timeout(10000)"), 1)
	if err != nil {
		return err
	}
	return errors.Join(db.WithContext(ctx).Exec("VACUUM INTO ?", to).Error, disconnect(db))
}

// preparing makes connections that keep their statements, as PostgreSQL's do:
// compiling one costs more than running it. gorm's own cache prepares anew in each transaction.
type preparing struct{ driver.Connector }

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	kept, err := simplelru.NewLRU(128, func(_ string, s statement) { _ = s.Close() })
	return &preparedConn{conn.(sqliteConn), kept}, err
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparedConn relies on each query's rows being read before the next query, as gorm reads them.
type preparedConn struct {
	sqliteConn
	kept *simplelru.LRU[string, statement]
}

// CheckNamedValue implements driver.NamedValueChecker.
func (c *preparedConn) CheckNamedValue(argument *driver.NamedValue) error {
	storable(argument)
	return driver.ErrSkip // the usual conversions follow
}

func (c *preparedConn) statement(query string) (statement, error) {
	const longest = 4 << 10 // a longer one lists values, and will not come again
	if s, ok := c.kept.Get(query); ok {
		return s, nil
	} else if len(query) > longest {
		return nil, driver.ErrSkip
	}
	s, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.kept.Add(query, s.(statement))
	return s.(statement), nil
}

func (c *preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (c *preparedConn) Close() error {
	c.kept.Purge()
	return c.sqliteConn.Close()
}
