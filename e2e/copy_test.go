package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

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
