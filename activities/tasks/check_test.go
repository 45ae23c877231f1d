package tasks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (r dbRig) withOrders() dbRig {
	r.T.Helper()
	r.sql(`CREATE TABLE customers (id INT); INSERT INTO customers VALUES (1), (2);
		CREATE TABLE orders (id INT, customer INT, state VARCHAR(9), amount DECIMAL(9, 2), at TIMESTAMP NULL, ${reserved|id} INT);
		INSERT INTO orders VALUES (1, 1, 'paid', 10, '2027-02-28 20:00:00', 1), (2, 2, '数据', 20.5, '2027-02-28 23:00:00', NULL),
		(2, 2, ' ', -1, NULL, 1), (3, 9, NULL, 500, NULL, 1), (NULL, NULL, 'paid', NULL, NULL, 1)`).Succeeds()
	return r
}

func (r dbRig) check(rules string, options ...string) *workertest.Attempt {
	r.T.Helper()
	for _, option := range options {
		rules += ", " + option
	}
	return r.Run("check: {connection: db, table: orders, rules: " + rules + "}")
}

func TestCheckRules(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.Launch = workertest.TextValues("reserved", "user")
		r.withOrders()
		for _, c := range []struct {
			rule, measured string
			passes         bool
		}{
			{`not_null: [id, state]`, "2", false},
			{`not_null: user`, "1", false},
			{`not_null: id, max_violations: 20%`, "1", true},
			{`not_null: id, max_violations: 19.9%`, "1", false},
			{`not_empty: state, max_violations: 2`, "2", true},
			{`unique: id`, "1", false},
			{`unique: [id, customer]`, "1", false},
			{`unique: [id, state]`, "0", true},
			{`allowed: {column: state, values: [paid, "it's"]}`, "2", false},
			{`allowed: {column: customer, values: [1, 2, 9]}`, "0", true},
			{`pattern: {column: state, regex: '^[a-z]+$'}`, "2", false},
			{`pattern: {column: id, regex: '^\d$'}`, "0", true},
			{`length: {column: state, min: 2, max: 2}`, "3", false},
			{`range: {column: amount, min: 0, max: 20.5}`, "2", false},
			{`range: {column: at, max: "${date}"}`, "0", true},
			{`condition: id <= customer AND amount > 0`, "1", false},
			{`exists_in: {columns: customer, table: customers, keys: id}`, "1", false},
			{`exists_in: {columns: customer, table: customers, keys: id, where: id > 1}`, "2", false},
			{`sql: "SELECT id FROM orders WHERE amount > 15; -- large"`, "2", false},
			{`row_count: {min: 5, max: 5}`, "5", true},
			{`row_count: {min: 6}`, "5", false},
			{`freshness: {column: at, within: 3h}`, "10800", true},
			{`freshness: {column: at, within: 2h}`, "10800", false},
			{`metric: {query: SELECT count(*) FROM customers, max: 1}`, "2", false},
			{`metric: {query: SELECT max(id) FROM customers WHERE id > 5, min: 0}`, "", false},
			{`compare: {query: SELECT sum(amount) FROM orders, with: SELECT 529.5}`, "0", true},
			{`compare: {query: SELECT sum(amount) FROM orders, with: SELECT 530}`, "1", false},
			{`compare: {query: SELECT sum(amount) FROM orders, with: SELECT 530, tolerance: 0.1%}`, "0", true},
			{`compare: {query: SELECT id FROM customers ORDER BY id, with: SELECT 1}`, "1", false},
			{`compare: {query: SELECT 9007199254740993, with: SELECT 9007199254740992}`, "1", false},
		} {
			a := r.check("[{" + c.rule + "}]")
			require.NotNil(t, a.Evidence, "%s: %s", c.rule, a.Error)
			result := a.Evidence.Checks[0]
			require.Equal(t, c.measured, result.Measured, c.rule)
			require.Equal(t, c.passes, result.Passed, c.rule)
			require.Equal(t, c.passes, a.State == pipeline.Succeeded, c.rule)
		}
		r.check(`[{not_null: id}, {unique: id}, {row_count: {max: 0}}]`, "where: id > 5").
			Succeeds(`{"rows": 0, "not_null_id": 0, "passed": true}`)
		r.check(`[{not_null: misspelt}]`).Fails(`connection "db"`, "misspelt")
	})
}

func TestCheckRulesCountAlikeEverywhere(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.Launch = workertest.TextValues("tab", "\t", "spaces", " \r\n\u3000", "none", "")
		r.Settings = ""
		r.Connect("db", r.address.String(), "other", "sqlite:other.db")
		r.sql(`CREATE TABLE orders (state VARCHAR(9), n INT, code VARCHAR(9), price DECIMAL(9, 2), paid BOOLEAN);
			INSERT INTO orders VALUES ('paid', 0, '7', 10, true), ('PAID', 1, '007', 1.5, false), ('paid ', 7, '100', 2, true),
			(${tab}, 10, 'n/a', NULL, true), (${spaces}, NULL, NULL, NULL, NULL)`).Succeeds()
		for rule, want := range map[string]string{
			`pattern: {column: state, regex: '^paid'}`:                          "3",
			`pattern: {column: state, regex: '(?i)^paid'}`:                      "2",
			`allowed: {column: state, values: paid}`:                            "4",
			`allowed: {column: state, values: [0, paid]}`:                       "4",
			`allowed: {column: n, values: [none]}`:                              "4",
			`allowed: {column: n, values: [1, "007", 10.0, 0.5, n/a]}`:          "2",
			`allowed: {column: code, values: [7, 100.0]}`:                       "3",
			`allowed: {column: code, values: ["007"]}`:                          "3",
			`allowed: {column: price, values: [10, 1.5]}`:                       "1",
			`allowed: {column: paid, values: [true]}`:                           "1",
			`allowed: {column: paid, values: [0]}`:                              "3",
			`range: {column: code, min: 0, max: 20}`:                            "2",
			`range: {column: code, min: 8}`:                                     "3",
			`range: {column: code, min: a}`:                                     "3",
			`range: {column: price, max: 1.5}`:                                  "2",
			`not_empty: state`:                                                  "2",
			`not_empty: n`:                                                      "1",
			`compare: {query: "SELECT '007'", with: "SELECT '7'"}`:              "1",
			`compare: {query: "SELECT '007'", with: "SELECT 7"}`:                "1",
			`compare: {query: "SELECT '1.10'", with: "SELECT '1.1'"}`:           "1",
			`compare: {query: "SELECT 7.0", with: "SELECT '7'"}`:                "0",
			`compare: {query: "SELECT ''", with: "SELECT NULL"}`:                "1",
			`compare: {query: SELECT true, with: SELECT 1, connection: other}`:  "0",
			`compare: {query: SELECT false, with: SELECT 0, connection: other}`: "0",
			`compare: {query: SELECT true, with: SELECT 0, connection: other}`:  "1",
		} {
			a := r.check("[{"+rule+"}]", "on_violation: alert")
			if assert.Equal(t, pipeline.Succeeded, a.State, "%s: %s", rule, a.Error) {
				assert.Equal(t, want, a.Evidence.Checks[0].Measured, rule)
			}
		}
		for _, rule := range []string{`range: {column: n, min: "${none}"}`, `length: {column: state, min: 1, max: "${none}"}`, `row_count: {min: "${none}"}`} {
			r.check("[{" + rule + "}]").Fails(`the bound "${none}" is empty`)
		}
	})
}

func TestCheckReports(t *testing.T) {
	r := newDBRig(t, "sqlite")
	r.Launch = workertest.TextValues("reserved", "order", "note", workertest.Hostile)
	r.withOrders()
	const rules = `[{range: {column: amount, min: 0}}, {range: {column: amount, max: 1000}}, {name: enough, row_count: {min: 1}}]`
	failed := r.check(rules).Fails("orders breaks 1 of 3 rules: range_amount: 1 of 5 rows has a value out of range")
	require.Equal(t, lineage.Check{
		Dataset:  lineage.PlaceOf(r.address).Table("orders"),
		Name:     "range_amount",
		Rule:     "range",
		Columns:  []string{"amount"},
		Measured: "1",
		Summary:  "1 of 5 rows has a value out of range",
		Sample:   [][]string{{"id", "customer", "state", "amount", "at", "order"}, {"2", "2", " ", "-1", "", "1"}},
	}, failed.Evidence.Checks[0])

	alerted := r.check(rules, "on_violation: alert").
		Succeeds(`{"passed": false, "failed_rules": ["range_amount"], "range_amount_2": 0, "enough": 5}`)
	require.Equal(t, "orders breaks 1 of 3 rules", alerted.Notices[0].Title)
	r.Run(`check: {connection: db, table: "${note}", rules: [{not_null: id}]}`).Fails("is not a name")
	r.check(`[{not_null: "${note}"}]`).Fails("no such column")
}

func TestCheckChange(t *testing.T) {
	r := newDBRig(t, "sqlite")
	r.Launch = workertest.TextValues("reserved", "order")
	r.withOrders()
	r.check(`[{change: 0}]`).Succeeds(`{"change": 5}`)
	r.History = []pipeline.Values{
		workertest.TextValues("change", "3"),
		workertest.TextValues("other", "1"),
		workertest.TextValues("change", "5"),
		workertest.TextValues("change", "100"),
	}
	r.check(`[{change: {max: 25%, runs: 2}}]`).Succeeds()
	r.check(`[{change: {max: 24%, runs: 2}}]`).Fails("the value is 5, against an average of 4 in 2 earlier runs")
	r.check(`[{change: {of: max(customer), max: 27}}]`).Succeeds(`{"change": 9}`)
}

func TestCheckRulesShareOneScan(t *testing.T) {
	r := newDBRig(t, "postgres")
	// A sequence counts the rows that are read.
	r.sql(`CREATE SEQUENCE reads; CREATE VIEW orders AS
		SELECT n AS id, 'x' AS state, now() AS at FROM generate_series(1, 100) n WHERE nextval('reads') > 0`).Succeeds()
	r.check(`[{not_null: id}, {unique: id}, {allowed: {column: state, values: x}}, {pattern: {column: state, regex: x}}, {length: {column: state, max: 1}},
  {range: {column: id, min: 1}}, {row_count: {min: 1}}, {freshness: {column: at, within: 36500d}}, {change: 1%}]`).
		Succeeds()
	require.Equal(t, "100", r.value("SELECT last_value FROM reads"))
}

func TestFreshnessOfAnInstantIgnoresZones(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		create := "CREATE TABLE orders (at TIMESTAMP, wall DATETIME); SET time_zone = '+00:00';"
		if r.engine == "postgres" {
			create = "CREATE TABLE orders (at TIMESTAMPTZ, wall TIMESTAMP); SET TIME ZONE 'UTC';"
		}
		r.sql(create + "INSERT INTO orders VALUES ('2027-02-28 21:00:00', '2027-02-28 20:30:00')").Succeeds()
		a := r.Prepare("check: {connection: db, table: orders, where: 1 = 1, on_violation: alert, rules: " +
			"[{freshness: {column: wall, within: 1h}}, {freshness: {column: at, within: 1h}}]}")
		a.Spec.Inputs.Timezone = "America/New_York"
		a.Start().Wait().Succeeds(`{"freshness_at": 18000, "freshness_wall": 1800, "failed_rules": ["freshness_at"]}`)
	}, "postgres", "mysql")
}
