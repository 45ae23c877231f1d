package models

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"gorm.io/gorm/schema"
)

// keyed reads and writes a table's rows by their key, with statements that are written once.
// It is for the tables that every attempt touches, where gorm's building of a
// statement costs as much as running it.
type keyed[Row any] struct {
	fields              []*schema.Field
	get, insert, upsert string
}

func keyedBy[Row any](key ...string) keyed[Row] {
	table, err := schema.Parse(new(Row), &sync.Map{}, schema.NamingStrategy{})
	if err != nil {
		panic(err)
	}
	var matches, places, changes []string
	for i, column := range key {
		matches = append(matches, fmt.Sprintf("%s = $%d", column, i+1))
	}
	for i, field := range table.Fields {
		places = append(places, fmt.Sprint("$", i+1))
		if !field.PrimaryKey {
			changes = append(changes, field.DBName+" = excluded."+field.DBName)
		}
	}
	columns := strings.Join(table.DBNames, ", ")
	insert := fmt.Sprintf(
		"INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (%s)",
		table.Table,
		columns,
		strings.Join(places, ", "),
		strings.Join(key, ", "),
	)
	return keyed[Row]{
		fields: table.Fields,
		get:    fmt.Sprintf("SELECT %s FROM %s WHERE %s", columns, table.Table, strings.Join(matches, " AND ")),
		insert: insert + " DO NOTHING",
		upsert: insert + " DO UPDATE SET " + strings.Join(changes, ", "),
	}
}

// find gives the row with a key, or nil.
func (k keyed[Row]) find(tx *Tx, key ...any) (*Row, error) {
	row, s := new(Row), tx.db.Statement
	switch err := s.ConnPool.QueryRowContext(s.Context, k.get, key...).Scan(k.columns(row)...); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return row, nil
}

func (k keyed[Row]) put(tx *Tx, row *Row) error {
	s := tx.db.Statement
	_, err := s.ConnPool.ExecContext(s.Context, k.upsert, k.columns(row)...)
	return err
}

// add inserts a row, unless there is one with its key.
func (k keyed[Row]) add(tx *Tx, row *Row) (added bool, err error) {
	s := tx.db.Statement
	result, err := s.ConnPool.ExecContext(s.Context, k.insert, k.columns(row)...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// columns points at a row's fields, to scan them or to send them.
func (k keyed[Row]) columns(row *Row) []any {
	columns, value := make([]any, len(k.fields)), reflect.ValueOf(row).Elem()
	for i, field := range k.fields {
		columns[i] = value.FieldByIndex(field.StructField.Index).Addr().Interface()
		if field.Serializer != nil {
			columns[i] = asJSON{columns[i]}
		}
	}
	return columns
}

// asJSON stores a field as gorm's serializer does: as text, or NULL for nil.
type asJSON struct{ field any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.field)
	if err != nil || string(text) == "null" {
		return nil, err
	}
	return string(text), nil
}

func (j asJSON) Scan(column any) error {
	var text sql.Null[[]byte]
	if err := text.Scan(column); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal(text.V, j.field)
}
