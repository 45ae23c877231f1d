package pipetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// warehouse writes a folder of SQL, whose test profile has a database.
func warehouse(t *testing.T, address, tests string) string {
	root := t.TempDir()
	for name, content := range map[string]string{
		"project.yaml":    "connections: {dw: 'sqlite:dw.db'}\nprofiles: {test: {connections: {dw: '" + address + "'}}}",
		"p.pipeline.yaml": "sql_tasks: {connection: dw, files: .}",
		"p.test.yaml":     tests,
		"orders.csv":      "\ufeffID;Day;Amount\r\n1;2027-03-01;1.50\r\n2;2027-03-01;2\r\n",
		"tables.sql": "DROP TABLE IF EXISTS orders; CREATE TABLE orders (id INT, day DATE, amount DECIMAL(8, 2), note TEXT);" +
			"CREATE TABLE IF NOT EXISTS totals (day DATE, amount DECIMAL(8, 2))",
		"load.sql":   "INSERT INTO orders SELECT * FROM shop_orders",
		"kept.sql":   "DROP VIEW IF EXISTS kept; CREATE VIEW kept AS SELECT * FROM orders WHERE note IS NULL",
		"totals.sql": "INSERT INTO totals SELECT day, sum(amount) FROM kept GROUP BY day",
		"other.sql":  "CREATE TABLE other AS SELECT * FROM missing",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root
}

func TestTables(t *testing.T) {
	const tests = `
tests:
  - name: from a file, into a table that a script defines
    given: {orders: orders.csv}
    expect: {tables: {totals: [{day: 2027-03-01, amount: 3.5}]}}
  - name: in the place of a view
    given: {kept: [{day: 2027-03-02, amount: 1}, {day: "2027-03-03"}]}
    expect:
      tables:
        totals: |
          amount,day
          ,2027-03-03
          1.00,2027-03-02
  - name: from a source that nothing defines, over old rows
    given:
      shop_orders: [{id: 1, day: 2027-03-01, amount: 2, note: null}, {id: 2, day: 2027-03-01, amount: 4, note: ""}]
      totals: [{day: 2027-02-28, amount: 9}]
    expect: {tables: {totals: [{amount: 9}, {amount: 2}]}}
  - name: after a view has lost its table
    given: {orders: {rows: [{day: 2027-03-01, amount: 1}], columns: {day: date, amount: int, note: text}}}
    expect: {tables: {totals: [{amount: 1}]}}
  - name: no rows
    given: {kept: {rows: [], columns: {day: date, amount: int}}}
    expect: {tables: {totals: []}}
`
	for name, address := range map[string]func(testing.TB) string{
		"sqlite": func(testing.TB) string { return "sqlite:test.db" }, "postgres": testenv.Postgres, "mysql": testenv.MySQL,
	} {
		t.Run(name, func(t *testing.T) {
			root := warehouse(t, address(t), tests)
			passes(t, root)
			passes(t, root) // on what the first round left
			assert.NoFileExists(t, filepath.Join(root, "dw.db"))
		})
	}
}

func TestTablesThatDiffer(t *testing.T) {
	const given = "{kept: [{day: 2027-03-01, amount: 1}, {day: 2027-03-02, amount: 2.5}]}"
	for test, want := range map[string]string{
		given + ", expect: {tables: {totals: [{day: 2027-03-01, amount: 1}, {day: 2027-03-02, amount: 2}, {day: 2027-03-01, amount: 1}]}}": `
table totals: 2 rows missing (-), 1 not expected (+), 1 as expected
  day         amount
  2027-03-01  1
- 2027-03-01  1
- 2027-03-02  2
+ 2027-03-02  2.5`,
		given + ", expect: {tables: {totals: [{total: 1}]}}":    "table totals: it has no column total; its columns are day, amount",
		given + ", expect: {tables: {totals: []}}":              "0 rows missing (-), 2 not expected (+)",
		"{orders: [{amuont: 1}]}, expect: {tables: {kept: []}}": "given: table orders: it has no column amuont",
		"{orders: [{id: one}]}, expect: {tables: {kept: []}}":   `p.test.yaml, line 1, column id: "one"`,
		"{kept: []}, expect: {tables: {totals: []}}":            "no row tells its columns",
	} {
		cases, problems := load(t, warehouse(t, "sqlite:test.db", "tests: [{name: x, given: "+test+"}]"))
		require.Empty(t, problems)
		result, err := cases[0].Run(t.Context())
		require.NoError(t, err)
		assert.Contains(t, strings.Join(result.Differences, "\n"), strings.TrimSpace(want))
	}
}

func TestFaultyTables(t *testing.T) {
	for test, says := range map[string]string{
		"expect: {tables: {totls: []}}":                           `no task uses a table totls on a connection of the test profile; did you mean "totals"?`,
		"expect: {tables: {shop_orders: []}}":                     "no sql task that the test runs writes shop_orders",
		"expect: {tables: {totals: gone.csv}}":                    "the project has no file gone.csv",
		"expect: {tables: {totals: [1]}}":                         "must be a map from columns to values",
		"expect: {tables: {totals: {connection: db, rows: []}}}":  `defines no connection "db"`,
		"given: {orders: orders.csv}, expect: {state: succeeded}": "no task would read the given rows",
	} {
		_, problems := load(t, warehouse(t, "sqlite:test.db", "tests: [{name: x, "+test+"}]"))
		assert.Contains(t, problems.Error(), says)
	}
}

func TestTablesInUseAreRefused(t *testing.T) {
	const usual, prod = "another database than the usual one", `another database than that of "dw" in profile prod`
	for _, c := range []struct{ usual, test, says string }{
		{"sqlite:dw.db", "sqlite:./dw.db?_txlock=immediate", usual},
		{"postgres://a@127.0.0.1/dw", "postgresql://b:${secret:b}@LOCALHOST:5432/dw?search_path=test,public", usual},
		{"postgres://db/${name}", "postgres://db/dw", usual},
		{"${secret:url}", "${secret:url}", usual},
		{"postgres://db/dw", "postgres://db/live", prod},
		{"mysql://db/dw", "mysql://db/test", "names the table shop.orders with its database"},
		{"mysql://db/dw", "mysql://other/dw", ""},
		{"postgres://db/dw", "postgres://db/test", ""},
		{"${secret:url}", "${secret:test_url}", ""},
	} {
		root := warehouse(t, c.test, "tests: [{name: x, expect: {tables: {totals: []}}}]")
		project := fmt.Sprintf("params: {name: dw}\nconnections: {dw: %q}\nprofiles: {test: {connections: {dw: %q}}, "+
			"prod: {connections: {dw: 'postgres://db/live'}}}", c.usual, c.test)
		require.NoError(t, os.WriteFile(filepath.Join(root, "project.yaml"), []byte(project), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(root, "load.sql"), []byte("INSERT INTO orders SELECT * FROM shop.orders"), 0o600))
		if _, problems := load(t, root); c.says == "" {
			assert.Empty(t, problems, c.test)
		} else {
			assert.ErrorContains(t, problems, c.says, c.test)
		}
	}
}
