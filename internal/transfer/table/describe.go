package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// These give each column's name and type, and then whether it has a default, is generated, and refuses a null.
const (
	// A domain is followed down to the type that it is made from.
	postgresColumns = `WITH RECURSIVE c AS (
			SELECT attnum, attname, atttypid AS type, atttypmod AS modifier, atthasdef OR attidentity <> '' AS has_default,
				coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '' AS generated, attnotnull
			FROM pg_attribute a WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped
		UNION ALL
			SELECT attnum, attname, typbasetype, typtypmod, has_default OR typdefault IS NOT NULL, generated, attnotnull
			FROM c JOIN pg_type ON oid = type WHERE typtype = 'd')
		SELECT attname, format_type(type, modifier), has_default::int, generated::int, attnotnull::int
		FROM c JOIN pg_type ON oid = type WHERE typtype <> 'd' ORDER BY attnum`
	mySQLColumns = `SELECT column_name, column_type, nullif(column_default, 'NULL') IS NOT NULL OR extra LIKE '%%auto_increment%%',
			extra LIKE '%%VIRTUAL GENERATED%%' OR extra LIKE '%%STORED GENERATED%%', is_nullable = 'NO' AND extra NOT LIKE '%%auto_increment%%'
		FROM information_schema.columns WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position`
	// A lone INTEGER PRIMARY KEY numbers itself.
	sqliteColumns = `SELECT name, type, dflt_value IS NOT NULL OR numbered, hidden > 1, "notnull" AND NOT numbered
		FROM (SELECT *, pk = 1 AND max(pk) OVER () = 1 AND upper(type) = 'INTEGER' AS numbered FROM pragma_table_xinfo(%[2]s, %[1]s))
		WHERE hidden <> 1 ORDER BY cid`
)

func (t *Table) ownName() string { return t.literal(t.parts[len(t.parts)-1]) }

func (t *Table) describe(ctx context.Context) error {
	var query string
	switch t.dialect {
	case sqlparse.Postgres:
		query = fmt.Sprintf(postgresColumns, t.regclass())
	case sqlparse.MySQL:
		query = fmt.Sprintf(mySQLColumns, t.schema(), t.ownName())
	default:
		query = fmt.Sprintf(sqliteColumns, t.schema(), t.ownName())
	}
	found, err := t.query(ctx, query)
	if err != nil {
		return fmt.Errorf("look up its columns: %w", err)
	}
	set := func(v pipeline.Value) bool { return v.String() == "1" }
	t.Columns = nil
	for _, row := range found.Rows {
		column := record.Column{Name: row[0].String(), Type: sqltype.Parse(t.dialect, row[1].String())}
		t.Columns = append(t.Columns, Column{Column: column, Default: set(row[2]), Generated: set(row[3]), NotNull: set(row[4])})
	}
	return nil
}

// CheckEngine refuses a table of MySQL whose changes could not be rolled back.
func (t *Table) CheckEngine(ctx context.Context) error {
	if t.dialect != sqlparse.MySQL {
		return nil
	}
	found, err := t.query(ctx, `SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
		WHERE transactions <> 'YES' AND table_schema = `+t.schema()+" AND table_name = "+t.ownName())
	if err == nil && len(found.Rows) > 0 {
		return fmt.Errorf("its engine, %s, has no transactions, so nothing that is written to it can be rolled back; use InnoDB", found.First())
	}
	return err
}

// checkCascade refuses to delete rows if a foreign key would have that change another table.
func (t *Table) checkCascade(ctx context.Context) error {
	var query string
	switch t.dialect {
	case sqlparse.Postgres:
		query = "SELECT conrelid::regclass FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd') AND conrelid <> confrelid AND confrelid = " +
			t.regclass()
	case sqlparse.MySQL:
		query = `SELECT table_name FROM information_schema.referential_constraints WHERE delete_rule IN ('CASCADE', 'SET NULL')
			AND table_name <> referenced_table_name AND unique_constraint_schema = ` + t.schema() + " AND referenced_table_name = " + t.ownName()
	default:
		query = `SELECT t.name FROM pragma_foreign_keys, sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE foreign_keys AND t.type = 'table'
			AND k.on_delete NOT IN ('NO ACTION', 'RESTRICT') AND lower(t.name) <> lower(k."table") AND lower(k."table") = lower(` + t.ownName() + ")"
	}
	found, err := t.query(ctx, query)
	if err == nil && len(found.Rows) > 0 {
		return fmt.Errorf("replacing its rows would, by a foreign key, delete or change those of %s; use mode: merge",
			strings.Trim(found.First().String(), `"`))
	}
	return err
}
