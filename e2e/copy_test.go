package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // registers "sqlite"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestIngestExample(t *testing.T) {
	t.Parallel()
	dir := example(t, "ingest")
	api := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "api"))))
	defer api.Close()
	run := func(flags ...string) string {
		result := testbed.Tideway(t, append([]string{"run", dir, "--date", "2027-03-01", "-p", "api=" + api.URL}, flags...)...)
		require.Zero(t, result.Status, result.Err)
		return result.Out + result.Err
	}
	require.Regexp(t, `Store ID +text +-> +id`, run("--dry-run"))
	require.NoFileExists(t, filepath.Join(dir, "warehouse.db"))
	for range 2 { // the second run meets the tables that the first made
		run()
		revenue, err := os.ReadFile(filepath.Join(dir, "out", "revenue-2027-03-01.csv"))
		require.NoError(t, err)
		require.Equal(t, "zip,revenue\n01067,67.25\n80331,121.5\n", string(revenue))
	}
}

func TestACopyThatIsKilledCostsNoRetry(t *testing.T) {
	t.Parallel()
	open := make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/first" {
			fmt.Fprint(w, `{"rows": [{"id": 1}], "next": "/second"}`)
			return
		}
		select {
		case <-open:
			fmt.Fprint(w, `{"rows": [{"id": 2}]}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(api.Close)
	s, out := testbed.NewServer(t).Start(), t.TempDir()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": fmt.Sprintf(
		"tasks: [{name: a, copy: {from: {url: %q, records: rows, next: next}, to: {file: %q}}}]", api.URL+"/first", out+"/ids.csv")})
	id := p.Start("p")
	shown := p.Until(id, func(run testbed.Run) bool { return run.Task("a").Progress != "" })
	require.Contains(t, shown.Task("a").Progress, "read 1 row")
	s.Signal(syscall.SIGKILL)
	left, err := os.ReadDir(out)
	require.NoError(t, err)
	require.Empty(t, left)

	close(open)
	s.Start()
	task := p.End(id).Task("a")
	require.Equal(t, pipeline.Succeeded, task.State, task.Error)
	require.Equal(t, 1, task.Attempts)
	require.Empty(t, task.Progress)
	ids, err := os.ReadFile(out + "/ids.csv")
	require.NoError(t, err)
	require.Equal(t, "id\n1\n2\n", string(ids))
	require.Contains(t, p.Must("lineage", "upstream", "ids.csv"), "/first")
}

func TestARepairPassesThroughCopies(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	shop, err := sql.Open("sqlite", out+"/shop.db")
	require.NoError(t, err)
	defer func() { require.NoError(t, shop.Close()) }()
	_, err = shop.ExecContext(
		t.Context(),
		"CREATE TABLE orders (day TEXT, amount INT); INSERT INTO orders VALUES ('2027-03-01', 1), ('2027-03-02', 2)",
	)
	require.NoError(t, err)
	p := testbed.Apply(t, testbed.NewServer(t).Start().Client, files{
		"project.yaml": "connections: {shop: 'sqlite:" + out + "/shop.db', dw: 'sqlite:dw.db'}",
		"load.pipeline.yaml": `tasks:
- name: load
  copy:
    from: {connection: shop, table: orders, where: "day = ${date}", rename: {amount: total}}
    to: {connection: dw, table: raw_orders, mode: replace, where: "day = ${date}", create: true}
- name: export
  needs: load
  copy: {from: {connection: dw, table: raw_orders, columns: total, where: "day = ${date}"}, to: {file: "` + out + `/totals-${date}.csv"}}`,
	})
	for _, date := range []string{"2027-03-01", "2027-03-02"} {
		p.Must("start", p.Path("load"), "--date", date, "--wait")
	}
	require.Contains(t, p.Must("lineage", "downstream", "orders.amount"), "totals-*.csv.total")
	_, err = shop.ExecContext(t.Context(), "UPDATE orders SET amount = amount * 10")
	require.NoError(t, err)
	p.Must("repair", "orders.amount", "--date", "2027-03-02", "--yes", "--wait")
	for date, want := range map[string]string{"2027-03-01": "total\n1\n", "2027-03-02": "total\n20\n"} {
		totals, err := os.ReadFile(out + "/totals-" + date + ".csv")
		require.NoError(t, err)
		require.Equal(t, want, string(totals))
	}
}
