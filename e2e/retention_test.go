//go:build unix

package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// expiring gives a project on a server whose clock a test moves past the retention, and a way to wait until a run has gone.
func expiring(t *testing.T, f files) (p *testbed.Project, skip func(time.Duration), gone func(runID string)) {
	t.Parallel()
	var ahead atomic.Int64
	in := private(t, func(o *instance.Options) {
		o.Dir, o.Settings.Retention = t.TempDir(), 10*time.Second
		stopped := time.Now()
		o.Settings.Now = func() time.Time { return stopped.Add(time.Duration(ahead.Add(int64(time.Microsecond)))) }
	})
	p = testbed.Apply(t, in.Client, f)
	return p, func(d time.Duration) { ahead.Add(int64(d)) }, func(runID string) {
		testbed.Eventually(t, func() (bool, string) {
			run, err := in.Client.Run(t.Context(), runID, 0)
			return run.Pruned || api.StatusOf(err) == http.StatusNotFound, "the run is still whole"
		})
	}
}

func TestRetentionKeepsWhatLaterRunsLookBackOn(t *testing.T) {
	const query = "SELECT ${ prev.date|default=never} AS since"
	p, skip, gone := expiring(t, files{
		"project.yaml":        "connections: {db: 'sqlite:x.db'}\nparams: {name: since}",
		"since.sql":           query,
		"file.pipeline.yaml":  "tasks: [{name: t, sql: {connection: db, file: since.sql}}]",
		"named.pipeline.yaml": "tasks: [{name: t, sql: {connection: db, file: '${name}.sql'}}]",
		"count.pipeline.yaml": `
params: {n: 100}
tasks:
  - {name: load, sql: {connection: db, script: "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT CAST(${n} AS INTEGER) AS n"}}
  - {name: steady, needs: load, check: {connection: db, table: t, rules: [{change: {of: "sum(n)", max: "10%"}}]}}
`,
	})
	var ids []string
	for _, name := range []string{"file", "named", "count"} {
		run := p.End(p.Start(name, "--date", "2020-03-01"))
		require.Equal(t, pipeline.Succeeded, run.State, run.Error)
		ids = append(ids, run.ID)
	}
	skip(11 * time.Second)
	for _, id := range ids {
		gone(id)
	}
	for _, name := range []string{"file", "named"} {
		assert.Equal(t, "2020-03-01", p.End(p.Start(name, "--date", "2020-03-02")).Task("t").Outputs["since"].String(), name)
	}
	assert.Contains(t, p.End(p.Start("count", "--date", "2020-03-02", "-p", "n=5")).Error, "against an average of 100")
}

func TestKeyStartsAnewOnceItsRunIsPruned(t *testing.T) {
	p, skip, gone := expiring(
		t,
		files{"job.sh": "#!/bin/sh\n", "p.pipeline.yaml": "outputs: {kept: yes}\ntasks: [{name: a, shell: ./job.sh}]"},
	)
	first := p.End(p.Start("p", "--key", "k")).ID
	assert.Equal(t, first, p.Start("p", "--key", "k"))
	skip(11 * time.Second)
	gone(first)
	second := p.End(p.Start("p", "--key", "k"))
	assert.NotEqual(t, first, second.ID)
	assert.Equal(t, "succeeded: a=succeeded", second.States())
}

func TestBackfillCountsItsPrunedRuns(t *testing.T) {
	p, skip, gone := expiring(t, files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: |
      if [ ${date} = 2027-03-03 ]; then AWAIT last; fi
      test ${date} != 2027-03-02 -o -e SCRATCH/mended
`})
	id := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--first", "2027-03-01", "--last", "2027-03-03").ID
	testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) == 3, "the last date has not begun" })
	runs := p.Runs("p")
	skip(6 * time.Second)
	p.Open("last")
	require.Equal(t, pipeline.Failed, awaitBackfill(p, id).State)
	skip(6 * time.Second)
	gone(runs[0].ID)
	gone(runs[1].ID)
	assert.Equal(t, map[pipeline.State]int{pipeline.Succeeded: 2, pipeline.Failed: 1}, awaitBackfill(p, id).Runs)

	p.Open("mended")
	p.Must("backfills", "retry", id)
	backfill := awaitBackfill(p, id)
	assert.Equal(t, pipeline.Succeeded, backfill.State)
	assert.Equal(t, map[pipeline.State]int{pipeline.Succeeded: 3}, backfill.Runs)
}
