package table

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// postgresNameBytes is the length at which PostgreSQL cuts a name short.
const postgresNameBytes = 63

var word = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Design gives a missing table the columns that hold some others. key has the positions of its primary key.
func (t *Table) Design(columns []record.Column, key []int) error {
	var definitions, keyNames []string
	for i, column := range columns {
		name, typeName := column.Name, sqltype.Name(t.dialect, column.Type, slices.Contains(key, i))
		if t.dialect == sqlparse.Postgres && len(name) > postgresNameBytes {
			return fmt.Errorf("the name of column %s is longer than PostgreSQL's %d bytes; shorten it with from.rename", name, postgresNameBytes)
		}
		// As in a CREATE TABLE that someone wrote, so that queries need no quotes.
		if t.dialect == sqlparse.Postgres && column.Type.Dialect != string(sqlparse.Postgres) && word.MatchString(name) {
			name = strings.ToLower(name)
		}
		t.Columns = append(t.Columns, Column{Column: record.Column{Name: name, Type: sqltype.Parse(t.dialect, typeName)}})
		definitions = append(definitions, sqlparse.QuoteIdentifier(name, t.dialect)+" "+typeName)
	}
	for _, i := range key {
		keyNames = append(keyNames, t.Columns[i].Name)
	}
	if len(key) > 0 {
		definitions = append(definitions, "PRIMARY KEY ("+list(t.dialect, "", keyNames, ", ")+")")
	}
	t.definition = " (" + strings.Join(definitions, ", ") + ")"
	if t.dialect == sqlparse.MySQL && len(key) > 0 { // whose usual collation would take the keys a and A for one
		t.definition += " CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	} else if t.dialect == sqlparse.MySQL {
		t.definition += " CHARACTER SET utf8mb4"
	}
	return nil
}

// Create makes the table as it was designed, and in PostgreSQL its schema too.
// MySQL would commit a new table at once, so there a temporary one of its name stands in until the commit.
func (t *Table) Create(ctx context.Context) error {
	t.created = true
	switch {
	case t.dialect == sqlparse.MySQL:
		return t.exec(ctx, "CREATE TEMPORARY TABLE "+t.quoted+t.definition)
	case t.dialect == sqlparse.Postgres && len(t.parts) > 1:
		if err := t.createSchema(ctx); err != nil {
			return err
		}
	}
	return t.exec(ctx, "CREATE TABLE "+t.quoted+t.definition)
}

// createSchema asks first, since even IF NOT EXISTS needs the right to create schemas.
func (t *Table) createSchema(ctx context.Context) error {
	found, err := t.query(ctx, "SELECT 1 FROM pg_namespace WHERE nspname = "+t.schema())
	if err != nil || len(found.Rows) > 0 {
		return err
	}
	if err := t.lock(ctx, ""); err != nil {
		return err
	}
	return t.exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+sqlparse.QuoteIdentifier(t.parts[len(t.parts)-2], t.dialect))
}

// publish makes MySQL's table and fills it in one statement, which leaves nothing if it fails.
func (t *Table) publish(ctx context.Context) error {
	if err := t.exec(ctx, "ALTER TABLE "+t.quoted+" RENAME TO "+t.stage()); err != nil {
		return err
	}
	create := sqlparse.Statement{Text: "CREATE TABLE " + t.quoted + t.definition + " SELECT * FROM " + t.stage(), Line: 1}
	_, err := t.work.Run(ctx, create, database.Keep{})
	return err
}
