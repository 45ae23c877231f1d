package models

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// Tx runs queries, inside a write or, from [Store.Read], outside any.
type Tx struct {
	db    *gorm.DB
	hooks []func()
	// beside says that other tasks' writes may be under way.
	beside bool
}

func (tx *Tx) committed() {
	for _, hook := range tx.hooks {
		hook()
	}
}

// OnCommit calls hook once this write has committed.
func (tx *Tx) OnCommit(hook func()) { tx.hooks = append(tx.hooks, hook) }

// Try runs a part of a write. If that part fails it is undone, its hooks too, and the write can go on.
func (tx *Tx) Try(change func() error) error {
	if err := tx.db.Exec("SAVEPOINT part").Error; err != nil {
		return err
	}
	hooks := len(tx.hooks)
	failure := change()
	if failure != nil {
		tx.hooks = tx.hooks[:hooks]
		if err := tx.db.Exec("ROLLBACK TO SAVEPOINT part").Error; err != nil {
			return fmt.Errorf("undo a change that failed (%s): %w", failure.Error(), err)
		}
	}
	if err := tx.db.Exec("RELEASE SAVEPOINT part").Error; err != nil {
		return err
	}
	return failure
}

// Put inserts a row, or replaces the one with the same key. A generated key is filled in.
func Put[Row any](tx *Tx, row *Row) error {
	switch row := any(row).(type) {
	case *TaskRun:
		return taskRuns.put(tx, row)
	case *Attempt:
		return attempts.put(tx, row)
	}
	return tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(row).Error
}

// PutAll is [Put] for many rows.
func PutAll[Row any](tx *Tx, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	return Put(tx, &rows)
}

func one[Row any](query *gorm.DB) (*Row, error) {
	var row Row
	err := query.Take(&row).Error
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return nil, ErrNotFound
	}
	return &row, err
}

// optional is like one, but gives nil for a missing row.
func optional[Row any](query *gorm.DB) (*Row, error) {
	rows, err := all[Row](query.Limit(1))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

func all[Row any](query *gorm.DB) ([]Row, error) {
	var rows []Row
	err := query.Find(&rows).Error
	return rows, err
}

func remove[Row any](query *gorm.DB) error {
	return query.Delete(new(Row)).Error
}

// Page bounds a list that is ordered by a growing key, newest first.
type Page struct {
	Before int64 // 0 starts from the newest
	Limit  int
}

func (p Page) of(query *gorm.DB, key string) *gorm.DB {
	if p.Before > 0 {
		query = query.Where(key+" < ?", p.Before)
	}
	return query.Order(key + " DESC").Limit(p.Limit)
}

// Instant is a time in microseconds since 1970, which sorts alike in every
// database. Zero means none.
type Instant int64

// At converts a time.
func At(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	return Instant(t.UnixMicro())
}

// Time is the instant in UTC, or the zero time.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

// batchSize is a number of keys that every database takes in one query.
const batchSize = 400

// inBatches asks about many keys, a batch at a time.
func inBatches[Key, Row any](keys []Key, ask func([]Key) ([]Row, error)) (rows []Row, err error) {
	for batch := range slices.Chunk(keys, batchSize) {
		more, err := ask(batch)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// scan reads each row into one value, without gorm's reflection, which would take most of a walk's time.
func scan[Row any](query *gorm.DB, columns string, row *Row, fields ...any) ([]Row, error) {
	rows, err := query.Select(columns).Rows()
	if err != nil {
		return nil, err
	}
	return scanRows(rows, row, fields)
}

// scanSQL is scan for a query that goes round gorm, since a plan or a grid asks it thousands of times.
func scanSQL[Row any](tx *Tx, query string, args []any, row *Row, fields ...any) ([]Row, error) {
	s := tx.db.Statement
	if err := s.Context.Err(); err != nil {
		return nil, err
	}
	ctx := s.Context
	if tx.db.Name() == "sqlite" { // its seeks cannot hang, and watching a context costs each two goroutines
		ctx = context.WithoutCancel(ctx)
	}
	rows, err := s.ConnPool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return scanRows(rows, row, fields)
}

func scanRows[Row any](rows *sql.Rows, row *Row, fields []any) (all []Row, err error) {
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		all = append(all, *row)
	}
	return all, rows.Err()
}

// Within narrows the lists of runs, pipelines and the like to some projects. It does not hide a row that is asked for by its key.
func (tx *Tx) Within(projects []string) *Tx {
	return &Tx{db: tx.db.Where("project IN ?", projects).Session(&gorm.Session{})}
}
