// Package models holds Tideway's tables, queries and migrations, for SQLite
// and PostgreSQL. It is exported for the binary's own use and is not an API.
package models

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// Store is an open, migrated database.
type Store struct {
	reader, writer *gorm.DB
	beside         *gorm.DB // for the writes that need no turn; only on PostgreSQL
	writes         chan *write
	closing        chan struct{}
	closed         chan struct{}
	// Only a durable SQLite database turns its sync off, for unsynced writes.
	syncOptional, syncOff bool
}

func open(ctx context.Context, dialector func() gorm.Dialector) (*Store, error) {
	writer, err := connect(dialector(), 1)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, writer); err != nil {
		return nil, errors.Join(err, disconnect(writer))
	}
	reader, err := connect(dialector(), 8)
	if err != nil {
		return nil, errors.Join(err, disconnect(writer))
	}
	s := &Store{
		reader: reader, writer: writer,
		writes: make(chan *write), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	go s.commitBatches()
	if s.Shared() {
		s.beside, err = connect(dialector(), 16)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func connect(dialector gorm.Dialector, connections int) (*gorm.DB, error) {
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, CreateBatchSize: 100})
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return db, nil
}

func disconnect(db *gorm.DB) error {
	if db == nil {
		return nil
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	return pool.Close()
}

// Read returns queries that see what has been committed.
func (s *Store) Read(ctx context.Context) *Tx {
	return &Tx{db: s.reader.WithContext(ctx)}
}

// Close finishes the writes under way and closes the database.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return errors.Join(disconnect(s.reader), disconnect(s.writer), disconnect(s.beside))
}

// Shared reports whether several servers may use the database.
func (s *Store) Shared() bool { return s.writer.Name() == "postgres" }
