package lineage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var testJob = Job{Project: "sales", Pipeline: "daily", Task: "load"}

func table(name string) Dataset { return Dataset{"test://db", name} }

func fields(text string) (columns []Field) {
	for word := range strings.FieldsSeq(text) {
		name, kind, _ := strings.Cut(word, ":")
		columns = append(columns, Field{name, kind})
	}
	return columns
}

func memoryOf(tables map[string]string) Memory {
	return func(d Dataset) Known { return Known{Columns: fields(tables[d.Name])} }
}

func script(sql string) Script {
	return Script{SQL: sql, Dialect: sqlparse.Postgres, Place: Place{Namespace: "test://db"}}
}

func traced(job Job, sql string, memory Memory) Record {
	return Trace(job, &Evidence{Scripts: []Script{script(sql)}}, memory)
}

func sketch(edges []Edge) string {
	return strings.Join(derive.Each(edges, func(e Edge) string {
		return strings.TrimSuffix(fmt.Sprintf("%s>%s:%s", e.From.Label(), e.To.Label(), e.Role), ":table")
	}), " ")
}

func TestTrace(t *testing.T) {
	memory := memoryOf(map[string]string{"a": "id x", "b": "id y"})
	for sql, want := range map[string]string{
		"INSERT INTO b SELECT * FROM a":                         "a>b a.id>b.id:copy a.x>b.y:copy",
		"INSERT INTO b (y) SELECT x * 2 FROM a WHERE id > 0":    "a>b a.x>b.y:value a.id>b:filter",
		"INSERT INTO b (id) VALUES (1); DELETE FROM b":          ">b.id:value >b",
		"CREATE TABLE c AS SELECT * FROM unseen":                "unseen>c unseen.*>c.*:copy",
		"-- note\nSELECT sum(x) FROM a WHERE id = 1":            "a.id>:read a.x>:read a>",
		"SELECT count(*) FROM a":                                "a>",
		"CREATE TABLE IF NOT EXISTS c (id INT)":                 "",
		"COPY a FROM 's3://lake/a'":                             "s3://lake/a>a s3://lake/a.*>a.*:unknown",
		"INSERT INTO b SELECT id, 1 FROM a; SELECT x FROM held": "a>b a.id>b.id:copy >b.y:value held.x>:read held>",
	} {
		r := traced(testJob, sql, memory)
		require.Equal(t, want, sketch(r.Edges), sql)
		require.Empty(t, r.Gaps, sql)
	}
}

func TestTracePrefersTheCatalogueAndCountsRows(t *testing.T) {
	s := script("DELETE FROM b;\nINSERT INTO b (y) SELECT * FROM a;\nINSERT INTO b (y) VALUES (1)")
	s.Rows, s.Tables = map[int]int64{1: 100, 2: 7, 3: 1}, map[string]Described{"a": {Dataset: table("other.a"), Columns: fields("live:int")}}
	r := Trace(testJob, &Evidence{Scripts: []Script{s}}, memoryOf(map[string]string{"other.a": "stale"}))
	require.Contains(t, sketch(r.Edges), "other.a.live>b.y:copy")
	require.Equal(
		t,
		[]Use{
			{Dataset: table("other.a"), Access: Read, Columns: fields("live:int")},
			{Dataset: table("b"), Access: Written, Rows: new(int64(8))},
		},
		r.Uses,
	)
}

func TestTraceAdmitsGaps(t *testing.T) {
	none := memoryOf(nil)
	r := traced(testJob, "INSERT INTO b SELECT x FROM a WHERE ((;\nINSERT INTO d (x) SELECT x FROM c", none)
	require.Len(t, r.Gaps, 1)
	require.Contains(t, sketch(r.Edges), "c.x>d.x:copy")
	require.Equal(t, []string{"column x could be of several tables"}, traced(testJob, "INSERT INTO c (x) SELECT x FROM a, b", none).Gaps)

	long := Trace(testJob, &Evidence{Reads: []Dataset{table(strings.Repeat("x", maxName))}}, none)
	require.Equal(t, []int{0, 1}, []int{len(long.Edges), len(long.Gaps)})

	call := Evidence{Scripts: []Script{script("CALL fill()")}}
	require.Len(t, Trace(testJob, &call, none).Gaps, 1)
	call.Reads, call.Writes = []Dataset{table("a")}, []Dataset{table("b")}
	r = Trace(testJob, &call, none)
	require.Empty(t, r.Gaps)
	require.Equal(t, "a>b a.*>b.*:unknown", sketch(r.Edges))
}

func TestTraceInventsNoDatasets(t *testing.T) {
	for _, name := range []string{"${t}", "s_${day}", "${db}.t", "$db.t", "s_$day", ":t", "dw.:t", "t_$[yyyyMMdd]", "{{ params.t }}", "{t}"} {
		for sql, want := range map[string]string{
			"INSERT INTO b (y) SELECT x FROM NAME WHERE id > 0": ">b.y:value >b",
			"INSERT INTO NAME (y) SELECT x FROM a WHERE id > 0": "a.x>:read a.id>:read a>",
			"CREATE TABLE NAME (x INT); SELECT x FROM NAME":     "",
			"ALTER TABLE NAME DROP COLUMN x; DROP TABLE NAME":   "",
		} {
			sql = strings.ReplaceAll(sql, "NAME", name)
			r := traced(testJob, sql, memoryOf(nil))
			require.Equal(t, want, sketch(r.Edges), sql)
			require.Len(t, r.Gaps, 1, sql)
			require.Empty(t, r.Snapshots, sql)
			require.Empty(t, r.Removed, sql)
			require.LessOrEqual(t, len(r.Uses), 1, sql)
		}
	}
	r := traced(testJob, "INSERT INTO b SELECT * FROM v$session; COPY b FROM 's3://lake/a/dt=${day}'", memoryOf(nil))
	require.Empty(t, r.Gaps)
	require.Equal(
		t,
		[]Use{
			{Dataset: table("v$session"), Access: Read},
			{Dataset: table("b"), Access: Written},
			{Dataset: DatasetAt("s3://lake/a"), Access: Read},
		},
		r.Uses,
	)
	require.Equal(
		t,
		[]string{"a dataset's name depends on ${day}, whose value is not known"},
		traced(testJob, "COPY b FROM '/in/${day}.csv'", memoryOf(nil)).Gaps,
	)
}

func TestSameType(t *testing.T) {
	for declared, listed := range map[string]string{"INT": "integer", "integer": "int(11)", "VARCHAR (9)": "character varying(9)", "DECIMAL(9, 2)": "numeric(9,2)", "timestamptz": "timestamp with time zone"} {
		require.True(t, sameType(declared, listed), declared)
	}
	require.False(t, sameType("varchar(9)", "character varying(20)"))
}

func TestTraceKnowsWhoShapedATable(t *testing.T) {
	for sql, own := range map[string]bool{
		"CREATE TABLE IF NOT EXISTS a (x INT)":               false,
		"INSERT INTO a VALUES (1)":                           false,
		"DROP TABLE a; CREATE TABLE IF NOT EXISTS a (x INT)": true,
		"ALTER TABLE a ALTER COLUMN x TYPE text":             true,
	} {
		s := script(sql)
		s.Tables = map[string]Described{"a": {Dataset: table("a"), Columns: fields("x:text")}}
		r := Trace(testJob, &Evidence{Scripts: []Script{s}}, memoryOf(map[string]string{"a": "x:int"}))
		require.Equal(t, []SchemaSnapshot{{Dataset: table("a"), Columns: fields("x:text"), Source: ByCatalogue, Own: own}}, r.Snapshots, sql)
	}
}

func TestDiff(t *testing.T) {
	for after, want := range map[string]string{
		"A:INT b:int c:text":       "",
		"c:text a:int b:int":       "",
		"a:int z:int c:text":       "renamed b z",
		"a:int c:text z:int":       "dropped b ;added  z",
		"a:int z:date c:text":      "dropped b ;added  z",
		"a:bigint b:int c:text":    "retyped a a",
		"y:int z:int c:text d:int": "renamed a y;renamed b z;added  d",
	} {
		changes := derive.Each(Diff(fields("a:int b:int c:text"), fields(after), true), func(c ColumnChange) string {
			return fmt.Sprint(c.Kind, " ", c.Old.Name, " ", c.New.Name)
		})
		require.Equal(t, want, strings.Join(changes, ";"), after)
	}
	require.Empty(t, Diff(fields("a:int"), fields("a:integer"), false))
}

func TestDatasetAnswers(t *testing.T) {
	d := Dataset{"postgres://db:5432", "dw.public.orders"}
	for _, name := range []string{"orders", "Public.Orders", "dw.public.orders", "postgres://db:5432/dw.public.orders"} {
		require.True(t, d.Answers(name), name)
		require.Equal(t, LastPart(d.Name), LastPart(name))
	}
	for _, name := range []string{"ders", "other.orders", "postgres://db2:5432/dw.public.orders"} {
		require.False(t, d.Answers(name), name)
	}
	for _, address := range []string{"/data/a.csv", "file:///data/a.csv", "s3://lake/a/", "data/a.csv"} {
		require.True(t, DatasetAt(address).Answers(address), address)
	}
}
