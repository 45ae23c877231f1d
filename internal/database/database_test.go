package database

import (
	"errors"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// scratch is a database with a table t, of the numbers 1 to 3.
type scratch struct {
	*testing.T
	address *url.URL
}

func onEachDatabase(t *testing.T, test func(scratch)) {
	for name, create := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return "sqlite://" + filepath.ToSlash(filepath.Join(t.TempDir(), "db")) },
		"postgres": testenv.Postgres,
		"mysql":    testenv.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, err := url.Parse(create(t))
			require.NoError(t, err)
			db := scratch{t, address}
			require.NoError(t, db.run("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2), (3)", true, allow))
			test(db)
		})
	}
}

func allow() error { return nil }

func (db scratch) session(use func(*Conn)) {
	conn, err := Open(db.Context(), db.address, Options{})
	require.NoError(db, err)
	defer func() { assert.NoError(db, conn.Close()) }()
	use(conn)
}

// run runs a script in a session of its own, as a task does.
func (db scratch) run(script string, transaction bool, effect func() error) (err error) {
	db.session(func(conn *Conn) {
		statements := sqlparse.Split(script, conn.Dialect())
		work := conn.Start(statements, transaction, effect)
		for _, statement := range statements {
			_, err = work.Run(db.Context(), statement, Keep{})
			if err != nil {
				return
			}
		}
		err = work.Finish(db.Context())
	})
	return err
}

func (db scratch) query(text string, rows int) (result Result) {
	db.session(func(conn *Conn) {
		var err error
		result, err = conn.Query(db.Context(), text, rows)
		require.NoError(db, err, text)
	})
	return result
}

func (db scratch) rows() string { return db.query("SELECT count(*) FROM t", 1).First().String() }

func TestAScriptThatFailsChangesNothingUnlessItHasNoTransaction(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		const script = "DELETE FROM t WHERE n = 1; SELECT absent FROM t"
		require.ErrorContains(db, db.run(script, true, allow), "absent")
		assert.Equal(db, "3", db.rows())
		require.ErrorContains(db, db.run(script, false, allow), "absent")
		assert.Equal(db, "2", db.rows())
	})
}

func TestNothingIsCommittedBeforeItsEffectIsRecorded(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		unrecorded := errors.New("the server is away")
		for _, transaction := range []bool{true, false} {
			require.ErrorIs(db, db.run("DELETE FROM t", transaction, func() error { return unrecorded }), unrecorded)
			assert.Equal(db, "3", db.rows())
		}
	})
}

func TestATransactionThatIsLeftOpenFailsAndIsRolledBack(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		require.ErrorContains(db, db.run("BEGIN; DELETE FROM t", true, allow), "never commits")
		assert.Equal(db, "3", db.rows())
	})
}

func TestAResultSaysThatItWasCutShort(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		for keep, more := range map[int]bool{2: true, 3: false} {
			result := db.query("SELECT n FROM t ORDER BY n", keep)
			assert.Equal(db, []string{"n"}, result.Columns)
			assert.Len(db, result.Rows, keep)
			assert.Equal(db, more, result.More)
		}
	})
}

func TestLargeNumbersAndNullsComeBackAsTheyAre(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		row := db.query("SELECT 9007199254740993, NULL, '007'", 1).Rows[0]
		assert.Equal(db, "9007199254740993", row[0].String())
		assert.True(db, row[1].IsNull())
		assert.True(db, row[2].IsText())
		assert.Equal(db, "007", row[2].String())
	})
}

func TestATableThatDoesNotExistHasNoColumns(t *testing.T) {
	onEachDatabase(t, func(db scratch) {
		db.session(func(conn *Conn) {
			for name, columns := range map[string]int{"t": 1, "absent": 0} {
				table, err := conn.Describe(db.Context(), []string{name})
				require.NoError(db, err)
				assert.Len(db, table.Columns, columns, name)
			}
		})
	})
}
