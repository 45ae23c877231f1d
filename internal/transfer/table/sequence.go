package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// postgresSequences gives each column that a sequence numbers, the sequence, whether it rises, and whether the session may set it.
const postgresSequences = `SELECT attname, seqrelid::regclass::text, (seqincrement > 0)::int,
		(has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT'))::int
	FROM pg_attribute, LATERAL (
			SELECT objid AS id FROM pg_depend WHERE deptype = 'i' AND classid = 'pg_class'::regclass
				AND refclassid = classid AND refobjid = attrelid AND refobjsubid = attnum
		UNION
			SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
			WHERE adrelid = attrelid AND adnum = attnum AND refclassid = 'pg_class'::regclass AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%'
		) used JOIN pg_sequence ON seqrelid = used.id
	WHERE attnum > 0 AND attrelid = `

// AdvanceSequences moves the sequences of some columns past their values, as MySQL and SQLite do by themselves.
// No rollback undoes that, so it never moves one back.
func (t *Table) AdvanceSequences(ctx context.Context, filled []string, logf func(format string, args ...any)) error {
	numbered := func(c Column) bool { return c.Default && c.Type.Kind.IsNumber() && slices.Contains(filled, c.Name) }
	if t.dialect != sqlparse.Postgres || !slices.ContainsFunc(t.Columns, numbered) {
		return nil
	}
	found, err := t.query(ctx, postgresSequences+t.regclass())
	if err != nil {
		return fmt.Errorf("look up the table's sequences: %w", err)
	}
	for _, row := range found.Rows {
		column, sequence := row[0].String(), row[1].String()
		if !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Name == column && numbered(c) }) {
			continue
		} else if row[3].String() != "1" {
			logf("the sequence %s may now be behind %s; to have it moved on, grant SELECT and UPDATE on it", sequence, column)
			continue
		}
		furthest, past := "max", ">"
		if row[2].String() != "1" {
			furthest, past = "min", "<"
		}
		err := t.exec(ctx, fmt.Sprintf(`SELECT setval(seqrelid, v::bigint) FROM pg_sequence, %s, LATERAL (
				SELECT %s(t.%s) AS v FROM %s t WHERE t.%[3]s BETWEEN seqmin AND seqmax) tideway_furthest
			WHERE seqrelid = %[5]s::regclass AND (v %[6]s last_value OR v = last_value AND NOT is_called)`,
			sequence, furthest, sqlparse.QuoteIdentifier(column, t.dialect), t.quoted, t.literal(sequence), past))
		if err != nil {
			return fmt.Errorf("move the sequence %s on: %w", sequence, err)
		}
	}
	return nil
}
