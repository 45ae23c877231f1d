//go:build linux

package bench

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

var copyRows = flag.Int("copy-rows", 3_000_000, "how many rows the benchmarks of copy move")

const (
	ordersColumns = "(id bigint, customer int, amount numeric(12, 2), rate double precision, state varchar(10), note text, day date, at timestamp(6))"
	// ordersRows is about 115 bytes a row as CSV.
	ordersRows = `SELECT n, n %% 99991, n %% 1000003 / 100.0, n %% 977 / 8.0, (ARRAY['open', 'paid', 'returned'])[1 + n %% 3],
		CASE WHEN n %% 10 > 0 THEN 'order, ' || md5(n::text) END, DATE '2027-01-01' + n %% 365, TIMESTAMP '2027-01-01' + n * INTERVAL '1.000003 s'
		FROM generate_series(1, %d) n`
)

// copyBench has the table orders in PostgreSQL, and a database to copy it to.
type copyBench struct {
	b              *testing.B
	source, target string
}

func newCopyBench(b *testing.B) copyBench {
	c := copyBench{b, testenv.Postgres(b), testenv.Postgres(b)}
	c.sql(c.source, "CREATE TABLE orders "+ordersColumns+"; INSERT INTO orders "+fmt.Sprintf(ordersRows, *copyRows))
	c.sql(c.source, "VACUUM (FREEZE, ANALYZE) orders")
	return c
}

func (c copyBench) sql(address, text string) string {
	parsed, err := url.Parse(address)
	require.NoError(c.b, err)
	conn, err := database.Open(c.b.Context(), parsed, database.Options{})
	require.NoError(c.b, err)
	result, err := conn.Query(c.b.Context(), text, 1)
	require.NoError(c.b, err)
	require.NoError(c.b, conn.Close())
	return result.First().String()
}

// timed gives each contender an empty table and a server with nothing left to write, and counts the rows afterwards.
func (c copyBench) timed(table string, copies int, load func() time.Duration) float64 {
	c.sql(c.target, "DROP SCHEMA IF EXISTS dlt CASCADE; DROP TABLE IF EXISTS orders; CREATE TABLE orders "+ordersColumns+
		" WITH (autovacuum_enabled = false); CHECKPOINT")
	took := load()
	require.Equal(c.b, fmt.Sprint(*copyRows*copies), c.sql(c.target, "SELECT count(*) FROM "+table))
	return took.Seconds()
}

// tideway starts a server with a pipeline that copies to the table orders. load runs it, and notes the rise of the server's peak memory.
func (c copyBench) tideway(source, from string) (load func() time.Duration) {
	s := testbed.NewServer(c.b).Start()
	p := testbed.Apply(c.b, s.Client, testbed.Files{
		"project.yaml":       fmt.Sprintf("connections: {source: %q, target: %q}", source, c.target),
		"warm.pipeline.yaml": chain("shell: 'true'"),
		"p.pipeline.yaml":    chain("copy: {from: {" + from + "}, to: {connection: target, table: orders, mode: replace}}"),
	})
	timeOf(c.b, p, "warm")
	idle := memory(c.b, s.PID(), "VmRSS")
	return func() time.Duration {
		before := cpu(c.b, s.PID())
		took := timeOf(c.b, p, "p")
		c.b.ReportMetric((cpu(c.b, s.PID()) - before).Seconds(), "s-cpu")
		c.b.ReportMetric(memory(c.b, s.PID(), "VmHWM")-idle, "MiB-rise")
		return took
	}
}

// psql times a script that is given the source and the target.
func (c copyBench) psql(script string, args ...string) func() time.Duration {
	testenv.Program(c.b, "psql")
	return func() time.Duration {
		began := time.Now()
		out, err := exec.Command("bash", append([]string{"-eo", "pipefail", "-c", script, "-", c.source, c.target}, args...)...).
			CombinedOutput()
		require.NoError(c.b, err, string(out))
		return time.Since(began)
	}
}

// against has Tideway and a peer take turns, and reports the medians of their times and of each round's ratio.
func (c copyBench) against(ours, peer func() time.Duration, peerTable string) {
	var own, theirs, ratios []float64
	for c.b.Loop() {
		own, theirs = append(own, c.timed("orders", 1, ours)), append(theirs, c.timed(peerTable, 1, peer))
		ratios = append(ratios, own[len(own)-1]/theirs[len(theirs)-1])
	}
	c.b.Logf("ratios by round: %.2f", ratios)
	c.b.ReportMetric(median(own), "s-tideway")
	c.b.ReportMetric(median(theirs), "s-peer")
	c.b.ReportMetric(median(ratios), "x-peer")
}

func BenchmarkCopyPostgres(b *testing.B) {
	c := newCopyBench(b)
	pipe := c.psql(`psql -X "$1" -c 'COPY orders TO STDOUT' | psql -X "$2" -c 'COPY orders FROM STDIN'`)
	c.against(c.tideway(c.source, "connection: source, table: orders"), pipe, "orders")
}

func BenchmarkCopyCSV(b *testing.B) {
	c, file := newCopyBench(b), filepath.Join(b.TempDir(), "orders.csv")
	c.psql(`psql -X "$1" -c "\copy orders TO '$3' CSV HEADER"`, file)()
	c.against(c.tideway(c.source, "file: "+file), c.psql(`psql -X "$2" -c "\copy orders FROM '$3' CSV HEADER"`, file), "orders")
}

// BenchmarkCopyMySQL first tries both bulk loaders of dlt behind ConnectorX, its fastest back end, and then takes turns with the faster.
func BenchmarkCopyMySQL(b *testing.B) {
	python := os.Getenv("TIDEWAY_TEST_DLT")
	if python == "" {
		b.Skip("set TIDEWAY_TEST_DLT to a Python that has dlt; docs/performance.md lists what to install")
	}
	c, mysql := newCopyBench(b), testenv.MySQL(b)
	p := testbed.Apply(b, testbed.NewServer(b).Start().Client, testbed.Files{
		"project.yaml":    fmt.Sprintf("connections: {source: %q, target: %q}", c.source, mysql),
		"p.pipeline.yaml": chain("copy: {from: {connection: source, table: orders}, to: {connection: target, table: orders, mode: append}}"),
	})
	c.sql(mysql, "CREATE TABLE orders "+strings.Replace(ordersColumns, "timestamp", "datetime", 1))
	b.Logf("filling MySQL from PostgreSQL took %s", timeOf(b, p, "p"))

	var fastest func() time.Duration
	least := 0.0
	for _, way := range [][]string{{"connectorx", "parquet"}, {"connectorx", "csv"}} {
		dlt := func() time.Duration {
			target := strings.Replace(c.target, "postgres://", "postgresql://", 1)
			command := exec.Command(python, append([]string{"testdata/dlt_copy.py", mysql, target}, way...)...)
			command.Env, command.Stderr = append(
				os.Environ(),
				"RUNTIME__DLTHUB_TELEMETRY=false",
				"RUNTIME__LOG_LEVEL=ERROR",
				"DLT_DATA_DIR="+b.TempDir(),
			), os.Stderr
			out, err := command.Output()
			require.NoError(b, err)
			seconds, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
			require.NoError(b, err)
			return time.Duration(seconds * float64(time.Second))
		}
		took := c.timed("dlt.orders", 1, dlt)
		if b.Logf("dlt with %s took %.1f s", way, took); fastest == nil || took < least {
			fastest, least = dlt, took
		}
	}
	c.against(c.tideway(mysql, "connection: source, table: orders"), fastest, "dlt.orders")
}

// BenchmarkCopyTenfold shows the memory that ten times the rows take, from PostgreSQL to PostgreSQL.
func BenchmarkCopyTenfold(b *testing.B) {
	c := newCopyBench(b)
	load := c.tideway(c.source, "connection: source, query: 'SELECT orders.* FROM orders, generate_series(1, 10)'")
	for b.Loop() {
		b.ReportMetric(c.timed("orders", 10, load), "s-tideway")
	}
}
