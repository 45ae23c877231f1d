package tasks

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// everyType has a column of each type that copy knows, as each database declares it.
var everyType = []struct{ name, postgres, mysql, sqlite string }{
	{"id", "int", "INT", "INTEGER"},
	{"big", "bigint", "BIGINT", "INTEGER"},
	{"price", "numeric(38,10)", "DECIMAL(38,10)", "TEXT"},
	{"small", "numeric(9,2)", "DECIMAL(9,2)", "NUMERIC"},
	{"wide", "float8", "DOUBLE", "REAL"},
	{"narrow", "float4", "FLOAT", "REAL"},
	{"flag", "boolean", "BOOLEAN", "BOOLEAN"},
	{"note", "text", "TEXT", "TEXT"},
	{"day", "date", "DATE", "DATE"},
	{"clock", "time", "TIME(6)", "TEXT"},
	{"wall", "timestamp", "DATETIME(6)", "DATETIME"},
	{"at", "timestamptz", "TIMESTAMP(6) NULL", "TIMESTAMPTZ"},
	{"tag", "uuid", "CHAR(36)", "TEXT"},
	{"content", "bytea", "BLOB", "BLOB"},
	{"doc", "jsonb", "JSON", "JSON TEXT"},
}

func everyTypeTable(engine, name string) string {
	var columns []string
	for _, c := range everyType {
		columns = append(columns, c.name+" "+map[string]string{"postgres": c.postgres, "mysql": c.mysql, "sqlite": c.sqlite}[engine])
	}
	return "CREATE TABLE " + name + " (" + strings.Join(columns, ", ") + ")"
}

var awkwardTexts = []string{
	"",
	" ",
	"007",
	"1.10",
	"1e5",
	"NULL",
	`\N`,
	`\.`,
	`\x41`,
	"true",
	"2027-03-01",
	"a,b",
	"a;b",
	`"`,
	`""`,
	"'",
	`\`,
	"\t",
	"\n",
	"\r\n",
	"\r",
	"上海",
	"🙂",
	"\ufeff",
	"=1+1",
	"%s",
	"?",
	"\x1a",
	"é",
}

func randomRow(random *rand.Rand, id int) []any {
	text := func() (joined string) {
		for range 1 + random.IntN(3)*random.IntN(2) {
			joined += awkwardTexts[random.IntN(len(awkwardTexts))]
		}
		return joined
	}
	digits := func(whole, fraction int) string {
		number := []byte("-"[random.IntN(2):])
		for range 1 + random.IntN(whole) {
			number = append(number, byte('0'+random.IntN(10)))
		}
		return fmt.Sprintf("%s.%0*d", number, fraction, random.Int64N(int64(math.Pow10(fraction))))
	}
	content := make([]byte, random.IntN(4)*random.IntN(10))
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	wall := time.UnixMicro(random.Int64N(283e15) - 30e15).UTC()
	doc, _ := json.Marshal([]any{map[string]any{text(): []any{text(), nil, random.Int64(), 0.25}}, text(), random.Int64()}[random.IntN(3)])
	row := []any{
		id, []int64{math.MinInt64, math.MaxInt64, 0, int64(random.Uint64())}[random.IntN(4)], digits(28, 10), digits(7, 2),
		random.NormFloat64() * math.Pow10(random.IntN(60)-30), float32(random.NormFloat64() * math.Pow10(random.IntN(20)-13)),
		random.IntN(2) == 0, text(), wall.Format(time.DateOnly), wall.Format("15:04:05.999999"), wall,
		time.UnixMicro(1e6 + random.Int64N(2e15)), fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), content, string(doc),
	}
	for i := 1; i < len(row); i++ {
		if random.IntN(8) == 0 {
			row[i] = nil
		}
	}
	return row
}

// fillEveryType makes the table origin in PostgreSQL, without the help of copy.
func fillEveryType(t *testing.T, address string, seed uint64) *sql.DB {
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	_, err = db.ExecContext(t.Context(), everyTypeTable("postgres", "origin")+"; "+everyTypeTable("postgres", "back"))
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range 200 {
		_, err := db.ExecContext(t.Context(), "INSERT INTO origin VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
			randomRow(random, id)...)
		require.NoError(t, err)
	}
	return db
}

// requireSame has PostgreSQL itself compare the tables origin and back.
func requireSame(t *testing.T, db *sql.DB, route string, except ...string) {
	t.Helper()
	for _, c := range everyType {
		var differences sql.NullString
		require.NoError(t, db.QueryRowContext(t.Context(), fmt.Sprintf(`SELECT min(format('row %%s: %%L became %%L', id, o.%[1]s, b.%[1]s))
			FROM origin o FULL JOIN back b USING (id) WHERE o.%[1]s IS DISTINCT FROM b.%[1]s`, c.name)).Scan(&differences))
		if !slices.Contains(except, c.name) {
			require.Empty(t, differences.String, "%s, column %s", route, c.name)
		}
	}
}

// TestCopyRoundEachPairOfStores sends random rows from PostgreSQL to one store, on to another, and back.
func TestCopyRoundEachPairOfStores(t *testing.T) {
	stores := []string{"postgres", "mysql", "sqlite", "csv", "jsonl.zst", "parquet"}
	for seed, first := range stores {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			r, home := newRig(t), testenv.Postgres(t)
			db := fillEveryType(t, home, uint64(seed))
			// The sessions are in other zones than UTC, which must not show.
			r.Connect("postgres", home+"&timezone=America/St_Johns&datestyle=German&extra_float_digits=-3", "sqlite", "sqlite:a.db",
				"mysql", testenv.MySQL(t)+"?time_zone=%27%2B05%3A45%27")
			isFile := func(store string) bool { return slices.Index(stores, store) > 2 }
			place := func(store, name string) string {
				if isFile(store) {
					return "file: " + name + "." + store
				}
				return "connection: " + store + ", table: " + name
			}
			move := func(from, store, name, options string) {
				t.Helper()
				if isFile(store) {
					options = ""
				}
				r.Run("copy: {from: {" + from + "}, to: {" + place(store, name) + options + "}}").Succeeds(`{"rows": 200}`)
			}
			move(place("postgres", "origin"), first, "first", ", mode: append, create: true")
			for i, second := range stores {
				if !isFile(second) {
					r.Run("sql: {connection: " + second + ", script: '" + everyTypeTable(second, "second") + "'}").Succeeds()
				}
				move(place(first, "first"), second, "second", []string{", mode: replace", ", mode: merge, key: id"}[(seed+i)%2])
				move(place(second, "second"), "postgres", "back", ", mode: replace")
				// From one file straight to another, nothing tells binary and JSON from the text that spells them.
				var except []string
				if first == "csv" && second != "csv" && isFile(second) {
					except = []string{"content", "doc"}
				} else if first == "jsonl.zst" && second != first && isFile(second) {
					except = []string{"content"}
				}
				requireSame(t, db, first+" to "+second, except...)
			}
		})
	}
}

// TestCopyOfPostgresAtItsEdges goes through both formats of COPY, of which a column of time or of an array calls for text.
func TestCopyOfPostgresAtItsEdges(t *testing.T) {
	t.Parallel()
	r, home := newRig(t), testenv.Postgres(t)
	db := fillEveryType(t, home, 8)
	_, err := db.ExecContext(t.Context(), `CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS numeric(9, 2);
		ALTER TABLE origin ADD free numeric, ADD short smallint, ADD code char(3), ADD cost cents, ADD kept json,
			ADD feeling mood, ADD cash money, ADD tags text[], ADD span interval;
		UPDATE origin SET free = price * 0.001, short = -id, code = 'a', cost = small, kept = '{"b":  1.10, "a": 1}',
			feeling = 'ok', cash = -small, tags = ARRAY[note], span = '-1 month 2.5 seconds';
		INSERT INTO origin (id, free, wide, day, wall, at) VALUES (-1, 'NaN', 'NaN', 'infinity', '-infinity', 'infinity'),
			(-2, 1e300, '-Infinity', '4713-02-28 BC', '0001-12-31 23:59:59.5 BC', '0044-03-15 12:00+01 BC'),
			(-3, 0.000, 5e-324, '5874897-12-31', '294276-12-31 23:59:59.999999', '10000-02-29 00:00:00+00')`)
	require.NoError(t, err)
	r.Connect("db", home+"&timezone=Europe/Amsterdam")
	for _, dropped := range []string{"ADD more int", "DROP clock, DROP feeling, DROP cash, DROP tags, DROP span"} {
		_, err := db.ExecContext(t.Context(), "ALTER TABLE origin "+dropped+"; DROP TABLE back; CREATE TABLE back (LIKE origin)")
		require.NoError(t, err)
		r.Run("copy: {from: {connection: db, table: origin}, to: {connection: db, table: back, mode: append}}").Succeeds(`{"rows": 203}`)
		var changed sql.NullString
		require.NoError(t, db.QueryRowContext(t.Context(),
			"SELECT min(t) FROM (SELECT o::text t FROM origin o EXCEPT SELECT b::text FROM back b) d").Scan(&changed))
		require.Empty(t, changed.String)
	}
}

const sparkRoundTrip = `from pyspark.sql import SparkSession
spark = SparkSession.builder.config("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED") \
    .config("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED").getOrCreate()
ours = spark.read.parquet("ours.parquet")
print(ours.schema.simpleString())
ours.repartition(2).write.parquet("theirs")
`

func TestCopyParquetThroughSpark(t *testing.T) {
	r, home := newSparkRig(t), testenv.Postgres(t)
	db := fillEveryType(t, home, 7)
	r.Connect("db", home)
	r.Write("job.py", sparkRoundTrip)
	r.Run("copy: {from: {connection: db, table: origin}, to: {file: ours.parquet}}").Succeeds()
	require.Contains(
		t,
		r.Run(pySparkApp).Succeeds().Logged(),
		"struct<id:int,big:bigint,price:decimal(38,10),small:decimal(9,2),wide:double,"+
			"narrow:float,flag:boolean,note:string,day:date,clock:string,wall:timestamp_ntz,at:timestamp,tag:string,content:binary,doc:string>",
	)
	r.Run("copy: {from: {file: theirs}, to: {connection: db, table: back, mode: append}}").Succeeds(`{"rows": 200}`)
	requireSame(t, db, "through Spark")
}
