package engine

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema"
	sqliteschema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	databaseFile = "engine.db"

	// schemaVersion numbers the contents of schemaFiles, and is kept in SQLite's
	// user_version. Temporal records no version in SQLite, and upgrades nothing.
	schemaVersion = 1
)

var schemaFiles = []string{"sqlite/v3/temporal/schema.sql", "sqlite/v3/visibility/schema.sql"}

// database is the engine's SQLite database.
type database struct {
	config *config.SQL // how the server connects
	// own keeps the database open. The server drops its connection when a query is
	// cancelled, and the last connection to go takes a database in memory with it.
	own *sql.DB
}

func openDatabase(ctx context.Context, o Options) (*database, error) {
	d := &database{config: &config.SQL{
		PluginName: sqliteplugin.PluginName,
		// The server never closes its pool, so only age frees a closed engine's connection.
		MaxConnLifetime: time.Minute,
	}}
	var err error
	if o.Dir == "" {
		err = d.openInMemory(ctx)
	} else if err = d.openFile(ctx, filepath.Join(o.Dir, databaseFile), o.Durable); err != nil {
		err = fmt.Errorf("%s: %w", filepath.Join(o.Dir, databaseFile), err)
	}
	if err == nil {
		err = d.ensureNamespace(o.retention())
	}
	if err != nil && d.own != nil {
		_ = d.own.Close()
	}
	return d, err
}

// openInMemory leaves the schema to the server, which creates it in this mode.
func (d *database) openInMemory(ctx context.Context) (err error) {
	d.config.DatabaseName = rand.Text()
	d.config.ConnectAttributes = map[string]string{"mode": "memory", "cache": "shared", "temp_store": "memory"}
	if d.own, err = sql.Open("sqlite", "file:"+d.config.DatabaseName+"?mode=memory&cache=shared"); err != nil {
		return err
	}
	return d.own.PingContext(ctx)
}

func (d *database) openFile(ctx context.Context, path string, durable bool) (err error) {
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := createPrivate(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	d.config.DatabaseName = uriPath(path)
	d.config.ConnectAttributes = map[string]string{
		"mode": "rw", "journal_mode": "wal", "synchronous": "normal", "busy_timeout": "10000", "temp_store": "memory",
		"journal_size_limit": "67108864",
		// Every step rewrites the same few pages, which a rarer checkpoint copies fewer times.
		"wal_autocheckpoint": "4000", "cache_size": "-8000",
		// SQLite ignores this pragma. It keeps the server from reusing the pool of a
		// closed engine, whose file may have been replaced since.
		"engine_instance": "i" + rand.Text(),
	}
	if durable {
		d.config.ConnectAttributes["synchronous"] = "full"
	}
	if d.own, err = connect(path); err != nil {
		return err
	}
	return d.ensureSchema(ctx)
}

// createPrivate creates an empty file, since SQLite would let everyone read it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+uriPath(path)+"?mode=rw&_pragma=busy_timeout(10000)")
}

func uriPath(path string) string { return (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() }

// ensureSchema creates the tables and records their version in one transaction,
// so a start that is killed leaves all or nothing.
func (d *database) ensureSchema(ctx context.Context) error {
	var version int
	if err := d.own.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > schemaVersion {
		return fmt.Errorf("a newer Tideway wrote it (schema %d, where this one knows %d); upgrade, or restore a backup", version, schemaVersion)
	}
	if _, err := d.own.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil || version == schemaVersion {
		return err
	}
	tx, err := d.own.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, name := range schemaFiles {
		statements, err := fs.ReadFile(schema.Assets(), name)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(statements)); err != nil {
			return fmt.Errorf("create tables: %w", err)
		}
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprint("PRAGMA user_version = ", schemaVersion)); err != nil {
		return err
	}
	return tx.Commit()
}

// ensureNamespace writes the namespace before the server starts, which spares
// the wait for its caches to notice.
func (d *database) ensureNamespace(retention time.Duration) error {
	namespace, err := sqliteschema.NewNamespaceConfig(clusterName, Namespace, false, nil)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return sqliteschema.CreateNamespaces(d.config, namespace)
}

// close leaves everything in the main file.
func (d *database) close() (err error) {
	if d.config.ConnectAttributes["mode"] != "memory" {
		_, err = d.own.Exec("PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return errors.Join(err, d.own.Close())
}
