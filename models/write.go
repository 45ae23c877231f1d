package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"gorm.io/gorm"
)

const maxBatch = 64

var errClosed = errors.New("the database is closed")

type write struct {
	apply  func(*Tx) error
	synced bool
	tx     Tx
	err    error
	done   chan struct{}
}

// Write runs apply in a transaction, alone: no other write, from this server or
// another, comes between its reads and its changes. It must not call Write,
// nor do any I/O but its queries, since every other write waits for it.
//
// Writes that arrive together share one commit, and so one disk sync; each
// still succeeds or fails by itself. Once begun, a write outlives ctx.
func (s *Store) Write(ctx context.Context, apply func(*Tx) error) error {
	return s.submit(ctx, &write{apply: apply, synced: true})
}

func (s *Store) submit(ctx context.Context, w *write) error {
	w.done = make(chan struct{})
	select {
	case s.writes <- w:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closing:
		return errClosed
	}
	<-w.done
	if w.err != nil {
		return w.err
	}
	w.tx.committed()
	return nil
}

func (s *Store) commitBatches() {
	defer close(s.closed)
	for {
		select {
		case <-s.closing:
			return
		case first := <-s.writes:
			batch := s.gather(first)
			err := s.commit(batch)
			for _, w := range batch {
				w.err = cmp.Or(w.err, err)
				close(w.done)
			}
		}
	}
}

func (s *Store) gather(first *write) []*write {
	batch := []*write{first}
	for len(batch) < maxBatch {
		select {
		case w := <-s.writes:
			batch = append(batch, w)
		default:
			return batch
		}
	}
	return batch
}

func (s *Store) commit(batch []*write) error {
	if err := s.setSync(slices.ContainsFunc(batch, func(w *write) bool { return w.synced })); err != nil {
		return err
	}
	run := func(db *gorm.DB) error {
		if len(batch) == 1 {
			return batch[0].run(db)
		}
		for _, w := range batch {
			if err := w.runIsolated(db); err != nil {
				return err
			}
		}
		return nil
	}
	if s.Shared() {
		return transactLocked(s.writer, takeWriteLock, run)
	}
	return s.writer.Transaction(run)
}

// setSync says whether the next commits wait for the disk. SQLite has one log,
// so syncing a commit also syncs those before it.
func (s *Store) setSync(on bool) error {
	if !s.syncOptional || s.syncOff != on {
		return nil
	}
	level := "NORMAL"
	if on {
		level = "FULL"
	}
	if err := s.writer.Exec("PRAGMA synchronous = " + level).Error; err != nil {
		return err
	}
	s.syncOff = !on
	return nil
}

// runIsolated undoes a failed write and leaves its neighbours. An error means
// that the whole transaction is lost, as it is when the disk is full.
func (w *write) runIsolated(db *gorm.DB) error {
	if err := db.Exec("SAVEPOINT one_write").Error; err != nil {
		return err
	}
	w.err = w.run(db)
	if w.err != nil {
		if err := db.Exec("ROLLBACK TO SAVEPOINT one_write").Error; err != nil {
			return fmt.Errorf("a write in the same commit failed: %s", w.err.Error())
		}
	}
	return db.Exec("RELEASE SAVEPOINT one_write").Error
}

func (w *write) run(db *gorm.DB) (err error) {
	// The caller's recovery cannot reach this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	w.tx.db = db
	return w.apply(&w.tx)
}
