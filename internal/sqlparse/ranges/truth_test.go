package ranges

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/testenv"
)

var (
	trials    = flag.Uint64("trials", 300, "how many random statements to try on each database")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
)

// truth is a database with a few small tables, and two views.
type truth struct {
	*testing.T
	db      *sql.DB
	dialect sqlparse.Dialect
	// catalogs tell everything, no types, and only the views.
	catalogs []Catalog
}

var (
	storedTables = []string{"a", "b", "c", "t", "u"}
	views        = map[string]string{
		"recent": "CREATE VIEW recent AS SELECT ship AS day, day AS ship, k, v FROM a WHERE day >= '2027-03-09'",
		"paired": "CREATE VIEW paired AS SELECT b.day, c.ship, b.k, c.v FROM b LEFT JOIN c ON c.day = b.day AND c.k = b.k",
	}
)

func onEachTruth(t *testing.T, test func(truth, *generator, Catalog) (narrowed bool)) {
	for _, dialect := range []sqlparse.Dialect{sqlparse.SQLite, sqlparse.Postgres} {
		t.Run(string(dialect), func(t *testing.T) {
			t.Parallel()
			db, narrowed := newTruth(t, dialect), 0
			for seed := *firstSeed; seed < *firstSeed+*trials; seed++ {
				g := &generator{
					Rand:     rand.New(rand.NewPCG(seed, 1)),
					postgres: dialect == sqlparse.Postgres,
					tables:   []string{"a", "b", "c", "recent", "paired"},
				}
				if test(db, g, db.catalogs[seed%3]) {
					narrowed++
				}
			}
			t.Logf("%d of %d trials had rows outside a range", narrowed, *trials)
			require.Greater(t, narrowed, int(*trials/5), "too few ranges were claimed for the test to mean anything")
		})
	}
}

func newTruth(t *testing.T, dialect sqlparse.Dialect) truth {
	driver, address := "sqlite", ":memory:"
	if dialect == sqlparse.Postgres {
		driver, address = "pgx", testenv.Postgres(t)
	}
	db, err := sql.Open(driver, address)
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	g := generator{Rand: rand.New(rand.NewPCG(0, 0))}
	typed, plain, bare := map[string]Description{}, map[string]Description{}, map[string]Description{}
	var script []string
	if dialect == sqlparse.Postgres {
		script = append(script, "SET jit = off")
	}
	for _, name := range storedTables {
		script = append(script, "CREATE TABLE "+name+" (day DATE, ship DATE, k INTEGER, v INTEGER)")
		for i := range 2 * (dayCount + 2) {
			day := fmt.Sprintf("'2027-03-%02d'", firstDay-1+i/2)
			if name != "u" {
				day = g.pick(day, day, day, day, g.literal(), "NULL")
			}
			script = append(
				script,
				fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %d, %d)", name, day, g.pick(g.literal(), day, day, "NULL"), i%2, g.IntN(9)),
			)
		}
		typed[name] = Description{Columns: columns("day:date ship:date k v"), Keys: [][]string{{"day", "k"}}}
		plain[name] = Description{Columns: columns("day ship k v")}
	}
	for name, definition := range views {
		script = append(script, definition)
		typed[name], plain[name], bare[name] = Description{
			Definition: definition,
		}, Description{
			Definition: definition,
		}, Description{
			Definition: definition,
		}
	}
	_, err = db.Exec(strings.Join(append(script, "CREATE UNIQUE INDEX u_key ON u (day, k)"), ";"))
	require.NoError(t, err)
	return truth{t, db, dialect, []Catalog{described{tables: typed}, described{tables: plain}, described{tables: bare}}}
}

// row is the text of day, ship, k and v.
type row [4]string

func (r row) in(rows dates.Range) bool {
	at := literal(r[slices.Index([]string{"day", "ship", ""}, rows.Column)])
	return rows.Whole() || at.known() && rows.Overlaps(dates.Of("", dates.Span{From: at.spans.Bounds().From, To: at.spans.Bounds().From + 1}))
}

func (db truth) rows(tx *sql.Tx, query string) (all []row, err error) {
	found, err := tx.Query("SELECT CAST(day AS TEXT), CAST(ship AS TEXT), k, v FROM (" + query + ") result ORDER BY 1, 2, 3, 4")
	if err != nil {
		return nil, err
	}
	defer func() { _ = found.Close() }()
	for found.Next() {
		var cells [4]sql.NullString
		require.NoError(db, found.Scan(&cells[0], &cells[1], &cells[2], &cells[3]))
		all = append(all, row{cells[0].String, cells[1].String, cells[2].String, cells[3].String})
	}
	return all, found.Err()
}

func (db truth) table(tx *sql.Tx, name string) []row {
	rows, err := db.rows(tx, "SELECT * FROM "+name)
	require.NoError(db, err)
	return rows
}

// undone does some work in a transaction that is rolled back.
func (db truth) undone(work func(*sql.Tx)) {
	tx, err := db.db.Begin()
	require.NoError(db, err)
	defer func() { _ = tx.Rollback() }()
	work(tx)
}

// keepOnly deletes the rows of some tables that a job does not claim to read, and reports whether it has read any of them in part.
func (db truth) keepOnly(tx *sql.Tx, j *Job, tables ...string) (narrowed bool) {
	for _, name := range tables {
		kept := []string{"1 = 0"}
		for _, read := range j.Reads() {
			if read.Dataset.Name != name {
				continue
			}
			narrowed = narrowed || !read.Range.Whole()
			if read.Range.Whole() {
				kept = append(kept, "1 = 1")
			}
			for d := firstDay - 1; d <= firstDay+dayCount && !read.Range.Whole(); d++ {
				if date := fmt.Sprintf("2027-03-%02d", d); (row{date, date}).in(read.Range) {
					kept = append(kept, fmt.Sprintf("%s = '%s'", read.Range.Column, date))
				}
			}
		}
		_, err := tx.Exec("DELETE FROM " + name + " WHERE (" + strings.Join(kept, " OR ") + ") IS NOT TRUE")
		require.NoError(db, err)
	}
	return narrowed
}

func TestQueriesNeedNoRowsOutsideTheirRanges(t *testing.T) {
	onEachTruth(t, func(db truth, g *generator, catalog Catalog) (narrowed bool) {
		query := g.query(g.IntN(3))
		if g.IntN(3) > 0 {
			query = "SELECT * FROM (" + query + ") q WHERE " + g.pick("day", "day", "ship") + g.pick(" = ", " >= ", " < ") + g.date()
		}
		var j Job
		j.Follow(query, db.dialect, catalog)
		db.undone(func(tx *sql.Tx) {
			want, err := db.rows(tx, query)
			if err != nil {
				return // as for a FULL JOIN that PostgreSQL cannot plan
			}
			narrowed = db.keepOnly(tx, &j, "a", "b", "c")
			got, err := db.rows(tx, query)
			require.NoError(db, err)
			require.True(db, slices.Equal(want, got), "%s\n%s", query, sketch(&j))
		})
		return narrowed
	})
}

// less gives the rows that are left when each of others has taken one away.
func less(rows, others []row) []row {
	rows = slices.Clone(rows)
	for _, other := range others {
		if i := slices.Index(rows, other); i >= 0 {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	return rows
}

func TestWritesKeepToTheirRanges(t *testing.T) {
	onEachTruth(t, func(db truth, g *generator, catalog Catalog) (narrowed bool) {
		script := g.write()
		var j Job
		j.Follow(script, db.dialect, catalog)
		story := script + "\n" + sketch(&j)
		var want []row
		db.undone(func(tx *sql.Tx) {
			before := map[string][]row{"t": db.table(tx, "t"), "u": db.table(tx, "u")}
			if _, err := tx.Exec(script); err != nil {
				return
			}
			inside := true
			for name, old := range before {
				inside = db.checkWrites(&j, name, old, db.table(tx, name), story) && inside
			}
			narrowed = slices.ContainsFunc(j.Writes(), func(w Write) bool { return !w.Range.Whole() })
			want = append(db.table(tx, "t"), db.table(tx, "u")...)
			// Keys that MERGE has changed or deleted are not met again.
			if inside && repeatable(&j) && !strings.HasPrefix(script, "MERGE") {
				_, err := tx.Exec(script)
				require.NoError(db, err)
				require.True(db, slices.Equal(want, append(db.table(tx, "t"), db.table(tx, "u")...)), "a repeat changes the table: %s", story)
			}
		})
		db.undone(func(tx *sql.Tx) {
			if want != nil {
				db.keepOnly(tx, &j, "a", "c")
				_, err := tx.Exec(script)
				require.NoError(db, err)
				require.True(db, slices.Equal(want, append(db.table(tx, "t"), db.table(tx, "u")...)), "it reads more: %s", story)
			}
		})
		return narrowed
	})
}

func repeatable(j *Job) bool {
	return !slices.ContainsFunc(j.Writes(), func(w Write) bool {
		return w.Kind == Append || slices.ContainsFunc(j.Reads(), func(r Read) bool { return r.Dataset == w.Of })
	})
}

// checkWrites compares a table's change with the job's writes, and reports whether all its new rows lie in them.
func (db truth) checkWrites(j *Job, name string, before, after []row, story string) (inside bool) {
	inside = true
	writes := slices.DeleteFunc(j.Writes(), func(w Write) bool { return w.Of.Name != name })
	for _, r := range less(before, after) {
		require.True(db, slices.ContainsFunc(writes, func(w Write) bool { return r.in(w.Range) }), "the row %v has gone: %s", r, story)
	}
	// Rows that follow a DELETE are taken to fall inside it, unless more is known.
	assumed := slices.ContainsFunc(writes, func(w Write) bool { return w.Kind == Replace })
	for _, r := range less(after, before) {
		held := slices.ContainsFunc(writes, func(w Write) bool {
			return r.in(w.Range) || w.Range.Column == "day" && r[0] == "" || w.Range.Column == "ship" && r[1] == ""
		})
		require.True(db, held || assumed, "the row %v has come: %s", r, story)
		inside = inside && held
	}
	for _, w := range writes {
		if w.Empties && w.Slice == "" && len(writes) == 1 {
			require.False(db, slices.ContainsFunc(after, func(r row) bool { return r.in(w.Range) }), "rows are left: %s", story)
		}
	}
	return inside
}
