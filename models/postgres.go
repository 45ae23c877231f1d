package models

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

const (
	// writeLock is the advisory lock that makes writers take turns, as SQLite's do.
	writeLock = 0x7469646577617901
	// lockTimeout is how long a writer waits for its turn before it looks at who has the lock.
	lockTimeout = 2 * time.Second
	// frozenAfter is how long the lock's holder may be silent while another server waits.
	frozenAfter = 6 * time.Second
	// commitTimeout bounds a whole commit, and so what a dead connection can hold up.
	commitTimeout = 2 * time.Minute
)

// OpenPostgres opens the database at a postgres:// address.
func OpenPostgres(ctx context.Context, address string) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	connector := postgresConnector{stdlib.GetConnector(*config)}
	return open(ctx, func() gorm.Dialector { return postgres.New(postgres.Config{Conn: sql.OpenDB(connector)}) })
}

type postgresConnector struct{ driver.Connector }

func (p postgresConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return postgresConn{conn.(*stdlib.Conn)}, nil
}

type postgresConn struct{ *stdlib.Conn }

// CheckNamedValue implements driver.NamedValueChecker.
func (postgresConn) CheckNamedValue(argument *driver.NamedValue) error {
	storable(argument)
	return nil
}

var errLockIsHeld = errors.New("another server is writing to the database")

// transactLocked runs a transaction under the write lock, held alone or shared. A server that froze
// with the lock loses its connection, and with it its transaction.
func transactLocked(pool *gorm.DB, lock, run func(*gorm.DB) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	writer := pool.WithContext(ctx)
	for {
		err := writer.Transaction(func(db *gorm.DB) error {
			if err := lock(db); err != nil {
				return err
			}
			return run(db)
		})
		if !errors.Is(err, errLockIsHeld) {
			return err
		}
		if err := evictFrozenWriter(writer); err != nil {
			return fmt.Errorf("%w, and its connection could not be ended: %w", errLockIsHeld, err)
		}
	}
}

func takeWriteLock(db *gorm.DB) error {
	return takeLocks(db, "pg_advisory_xact_lock(?)", int64(writeLock))
}

func takeLocks(db *gorm.DB, calls string, keys ...any) error {
	const lockNotAvailable = "55P03"
	// The idle timeout frees the lock where servers have different roles, and so cannot evict each other.
	err := db.Exec(`SELECT set_config('lock_timeout', ?, true), set_config('idle_in_transaction_session_timeout', '1min', true), `+calls,
		append([]any{lockTimeout.String()}, keys...)...).Error
	if sqlState(err) == lockNotAvailable {
		return errLockIsHeld
	}
	return err
}

func evictFrozenWriter(db *gorm.DB) error {
	return db.Exec(`SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = ?
		AND datname = current_database() AND wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => ?)`,
		int64(writeLock), frozenAfter.Seconds()).Error
}
