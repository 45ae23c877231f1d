//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestMetricsNameOnlyTheProjectsThatATokenMayView(t *testing.T) {
	t.Parallel()
	in := private(t, func(*instance.Options) {})
	p := testbed.Apply(t, in.Client, files{
		"project.yaml": "connections: {db: 'sqlite:x.db'}\npools: {one: 1}",
		"p.pipeline.yaml": `
tasks:
  - {name: source, shell: 'if [ -e SCRATCH/bad ]; then echo n=-1; else echo n=1; fi > $TIDEWAY_OUTPUT'}
  - {name: load, needs: source, sql: {connection: db, script: "DROP TABLE IF EXISTS a; CREATE TABLE a AS SELECT ${source:n} AS n"}}
  - {name: guard, needs: load, check: {connection: db, table: a, rules: [{range: {column: n, min: 0}}]}}
  - {name: report, needs: guard, sql: {connection: db, script: "DROP TABLE IF EXISTS b; CREATE TABLE b AS SELECT n FROM a"}}
`,
		"line.pipeline.yaml": "tasks: [{name: a, pool: one, foreach: {values: {n: [1, 2]}}, shell: 'sleep 0.3'}]",
	})
	other := testbed.Apply(t, in.Client, files{"p.pipeline.yaml": noopTask})
	good := p.End(p.Start("p", "--date", "2027-03-01"))
	p.Open("bad")
	p.End(p.Start("p", "--date", "2027-03-01"))
	p.End(p.Start("p", "--dry-run"))
	p.End(p.Start("line"))
	p.Must("users", "set", "watcher")
	p.Must("projects", "role", p.Name, "watcher", "viewer")
	token := testbed.JSON[api.Token](p, "tokens", "create", "metrics", "--user", "watcher").Secret

	scrape := func(token string, status int) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, in.Client.URL+"/metrics", nil)
		require.NoError(t, err)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		answer, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = answer.Body.Close() }()
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		require.Equal(t, status, answer.StatusCode)
		return string(text)
	}
	scrape("wrong", http.StatusUnauthorized)
	assert.NotContains(t, scrape("", http.StatusOK), p.Name)
	text := scrape(token, http.StatusOK)
	assert.NotContains(t, text, other.Name)
	value := func(name string) float64 {
		found := regexp.MustCompile(`(?m)^tideway_` + regexp.QuoteMeta(name) + ` (.+)$`).FindStringSubmatch(text)
		require.NotNil(t, found, name)
		number, err := strconv.ParseFloat(found[1], 64)
		require.NoError(t, err)
		return number
	}
	labels := fmt.Sprintf(`{pipeline="p",project=%q}`, p.Name)
	assert.WithinDuration(
		t,
		*good.EndedAt,
		time.UnixMicro(int64(1e6*value("pipeline_last_success_timestamp_seconds"+labels))),
		time.Millisecond,
	)
	assert.InDelta(t, good.EndedAt.Sub(*good.StartedAt).Seconds(), value("pipeline_last_success_duration_seconds"+labels), 0.001)
	assert.EqualValues(t, 1, value("pipeline_failures_since_success"+labels))
	assert.EqualValues(t, 1, value("pipeline_failures_last_day"+labels))
	assert.EqualValues(t, 1, value(`tables{state="rejected"}`))
	assert.EqualValues(t, 1, value(fmt.Sprintf(`project_tables{project=%q,state="stale"}`, p.Name)))
	assert.Greater(t, value("slot_wait_seconds_sum"), 0.25, "the second item waited for the first")
}
