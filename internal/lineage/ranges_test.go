package lineage

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

func sketchRanges(r Ranges) string {
	var parts []string
	for _, i := range r.Inputs {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("read %s: %s, %s", i.Dataset.Name, i.Range, i.Pick), ", "))
	}
	for _, o := range r.Outputs {
		rows := o.Range.String()
		if o.OfRunDate {
			rows = "the run's date"
		}
		if o.Empties {
			o.Kind = "empty"
		}
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s %s: %s, %s", o.Kind, o.Dataset.Name, rows, o.Slice), ", "))
	}
	return strings.Join(parts, "; ")
}

func TestStatedRanges(t *testing.T) {
	march := &Partition{table("t"), dates.Of("day", dates.Days("2027-03-01", "2027-03-31"))}
	memory := func(d Dataset) Known {
		return map[string]Known{"t": {Columns: fields("day v")}, "t_mar": {Parent: march}, "v": {Definition: "CREATE VIEW v AS SELECT day AS d FROM t"}}[d.Name]
	}
	const day, insert = "day = '2027-03-01'", "INSERT INTO t SELECT * FROM a WHERE day = '2027-03-02'"
	for _, c := range []struct {
		sql, name string
		access    Access
		kind      Kind
		where     string
		want      string
	}{
		{"", "a", Read, "", "", "read a: all rows"},
		{"", "a", Read, "", day + " AND k = 1", "read a: day 2027-03-01"},
		{"", "a", Read, "", "date(ts) = '2027-03-01'", "read a: all rows, by_date"},
		{"", "a", Read, "", "((", "read a: all rows"},
		{"", "v", Read, "", "d = '2027-03-01'", "read t: day 2027-03-01"},
		{"", "t_mar", Read, "", "", "read t: day 2027-03-01 to 2027-03-31"},
		{"", "t", Written, "", "", "replace t: the run's date"},
		{"", "t", Written, Replace, "", "replace t: the run's date"},
		{"", "t", Written, Append, "", "append t: all rows"},
		{"", "t", Written, "", "true", "replace t: all rows"},
		{"", "t", Written, "", day + " AND region = 'eu'", "replace t: day 2027-03-01, region = 'eu'"},
		{"", "t", Written, Patch, day + " AND region = 'eu'", "patch t: day 2027-03-01"},
		{"", "t", Written, "", "((", "replace t: all rows, (("},
		{"", "t_mar", Written, "", "true", "replace t: day 2027-03-01 to 2027-03-31"},
		{insert, "a", Read, "", day, "read a: day 2027-03-01; append t: day 2027-03-02"},
		{insert, "t", Written, "", "", "read a: day 2027-03-02, all; append t: day 2027-03-02"},
		{insert, "t", Written, Replace, "", "read a: day 2027-03-02, all; replace t: day 2027-03-02"},
		{insert, "t", Written, "", day, "read a: day 2027-03-02, all; append t: day 2027-03-01"},
		{"INSERT INTO t VALUES (f(), 1)", "t", Written, Replace, "", "replace t: the run's date"},
		{"DELETE FROM t WHERE " + day, "t", Written, "", "", "replace t: day 2027-03-01"},
		{"DELETE FROM t WHERE day < '2027-01-01'", "t", Written, "", "", "empty t: day up to 2026-12-31; replace t: the run's date"},
	} {
		e := &Evidence{Scripts: []Script{script(c.sql)}}
		e.State(table(c.name), c.access, c.kind, c.where, sqlparse.Postgres)
		assert.Equal(t, c.want, sketchRanges(Trace(testJob, e, memory).Ranges), "%+v", c)
	}
}

func TestAnAuthorOverrulesATaskType(t *testing.T) {
	var e, stated Evidence
	e.State(table("a"), Read, "", "day = '2027-03-01'", sqlparse.ANSI)
	e.State(table("t"), Written, Patch, "true", sqlparse.ANSI)
	stated.State(table("a"), Read, "", "day = '2027-03-02'", sqlparse.ANSI)
	stated.State(table("t"), Written, "", "day = '2027-03-02'", sqlparse.ANSI)
	e.Overrule(&stated)
	require.Equal(t, "read a: day 2027-03-02; patch t: day 2027-03-02", sketchRanges(Trace(testJob, &e, memoryOf(nil)).Ranges))
}

func TestDatesInPaths(t *testing.T) {
	for path, want := range map[string]string{
		"orders/dt=2027-03-01":                "orders: dt 2027-03-01",
		"orders/dt=20270301/hr=10/*.parquet":  "orders: dt 2027-03-01, hr = '10'",
		"orders/dt=2027-03-01/part-0.csv":     "orders: dt 2027-03-01, file part-0.csv",
		"orders/year=2027/month=3/day=1/":     "orders: 2027-03-01",
		"orders/region=eu":                    "orders: the run's date, region = 'eu'",
		"orders/2027/03/01/":                  "orders: 2027-03-01",
		"orders/2027/03/01/10":                "orders: 2027-03-01, folder 10",
		"in/orders_20270301.csv":              "in/orders_*.csv: 2027-03-01",
		"in/2027-03-01/orders_2027-03-01.csv": "in/*/orders_*.csv: 2027-03-01",
		"in/dt=2027-03-01/orders.csv":         "in/dt=*/orders.csv: 2027-03-01",
		"in/orders_20270301_20270307.csv":     "in/orders_20270301_20270307.csv: the run's date",
		"in/orders_20271399.csv":              "in/orders_20271399.csv: the run's date",
		"in/batch_120270301.csv":              "in/batch_120270301.csv: the run's date",
	} {
		r := Trace(testJob, &Evidence{Writes: []Dataset{DatasetAt("s3://lake/" + path)}}, memoryOf(nil))
		assert.Equal(t, "replace "+want, sketchRanges(r.Ranges), path)
		assert.Equal(t, []Dataset{r.Ranges.Outputs[0].Dataset}, r.Datasets(Written), path)
	}
	dated := Dataset{"postgres://db:5432", "dw.public.orders_20270301"}
	r := Trace(testJob, &Evidence{Reads: []Dataset{dated}}, memoryOf(nil))
	require.Equal(t, []Dataset{dated}, r.Datasets(Read))
}

func TestAViewIsRememberedWhereItWasMade(t *testing.T) {
	known := map[Dataset]Known{}
	run := func(database, sql string) string {
		e := &Evidence{Scripts: []Script{{SQL: sql, Dialect: sqlparse.Hive, Place: Metastore("", database)}}}
		r := Trace(testJob, e, func(d Dataset) Known { return known[d] })
		for _, s := range r.Snapshots {
			known[s.Dataset] = Known{s.Columns, s.Definition, s.Parent}
		}
		return sketchRanges(r.Ranges)
	}
	const read = "SELECT * FROM dw.v WHERE d = '20270301'"
	require.Empty(t, run("ods", "CREATE VIEW dw.v AS SELECT dt AS d FROM orders"))
	require.Equal(t, "read ods.orders: dt 2027-03-01, all", run("", read))
	require.Empty(t, run("", "USE raw; ALTER VIEW dw.v AS SELECT dt AS d FROM orders"))
	require.Equal(t, "read raw.orders: dt 2027-03-01, all", run("", read))
	require.Empty(t, run("dw", "DROP VIEW v"))
	require.Equal(t, "read dw.v: d 2027-03-01, all", run("", read))
}

func TestRangesSpanAJobsScripts(t *testing.T) {
	e := &Evidence{Scripts: []Script{
		script("DELETE FROM t WHERE day = '2027-03-01'; TRUNCATE stg"),
		script("INSERT INTO stg SELECT * FROM a; INSERT INTO t SELECT * FROM stg, ${unknown}"),
	}}
	require.Equal(
		t,
		"read a: all rows, all; replace t: day 2027-03-01; replace stg: all rows",
		sketchRanges(Trace(testJob, e, memoryOf(nil)).Ranges),
	)
}

func TestRangesOfEvents(t *testing.T) {
	const orders, totals = `{"namespace": "postgres://db:5432", "name": "dw.public.orders"}`, `{"namespace": "postgres://db:5432", "name": "dw.public.Totals"`
	for _, c := range [][3]string{
		{"", totals + "}", "read dw.public.orders: all rows; replace dw.public.totals: the run's date"},
		{"", totals + `, "facets": {"lifecycleStateChange": {"lifecycleStateChange": "TRUNCATE"}}}`, "read dw.public.orders: all rows; empty dw.public.totals: all rows"},
		{"", `{"namespace": "s3://lake", "name": "totals/dt=2027-02-28"}`, "read dw.public.orders: all rows; replace totals: dt 2027-02-28"},
		{"INSERT INTO totals SELECT * FROM orders WHERE day = '2027-02-28'", totals + "}", "read dw.public.orders: day 2027-02-28, all; append dw.public.totals: all rows"},
		{"INSERT INTO totals SELECT * FROM orders WHERE (", totals + "}", "read dw.public.orders: all rows; replace dw.public.totals: the run's date"},
	} {
		events, err := ParseEvents(
			fmt.Appendf(nil, `{"eventTime": "2027-03-01T02:00:00Z", "job": {"namespace": "n", "name": "j", "facets": {"sql": {"query": %q}}},
			"inputs": [%s], "outputs": [%s]}`, c[0], orders, c[1]),
		)
		require.NoError(t, err)
		assert.Equal(t, c[2], sketchRanges(events[0].Record().Ranges))
	}
}

func TestEvidenceOfRangesIsMaskedAndStored(t *testing.T) {
	s := script("REPLACE INTO t SELECT * FROM v")
	s.Tables = map[string]Described{
		"v": {Dataset: table("v"), Columns: fields("x"), View: true, Definition: "CREATE VIEW v AS SELECT 'hunter2' AS x FROM a"},
		"t": {Dataset: table("t"), Columns: fields("x"), Keys: [][]string{}},
		"p": {Parent: &Partition{Of: table("hunter2")}, Keys: [][]string{{"hunter2"}}},
	}
	e := &Evidence{Scripts: []Script{s}}
	e.State(table("hunter2"), Read, "", "hunter2 = '2027-03-01'", sqlparse.ANSI)
	e.State(table("u"), Written, "", "token = 'hunter2'", sqlparse.ANSI)
	stored, err := json.Marshal(e.Masked(strings.NewReplacer("hunter2", "***").Replace))
	require.NoError(t, err)
	require.NotContains(t, string(stored), "hunter2")
	var read Evidence
	require.NoError(t, json.Unmarshal(stored, &read))
	require.Equal(t, "read a: all rows, all; read ***: *** 2027-03-01; replace u: all rows, token = '***'; append t: all rows",
		sketchRanges(Trace(testJob, &read, memoryOf(nil)).Ranges))
}
