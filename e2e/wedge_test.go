//go:build unix

package e2e

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestNothingStoredWedgesARun(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	in := private(t, func(o *instance.Options) { o.Database = address })
	db, err := sql.Open("pgx", address)
	require.NoError(t, err)
	defer func() { assert.NoError(t, db.Close()) }()
	// These stand for any value that the database refuses: for good, or in a way that may pass.
	_, err = db.Exec(`
		ALTER TABLE task_runs ADD CHECK (name <> 'refused' AND outputs NOT LIKE '%refused%');
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'not now'; END $$;
		CREATE TRIGGER stall BEFORE INSERT ON task_runs FOR EACH ROW WHEN (NEW.name = 'stalled') EXECUTE FUNCTION stall()`)
	require.NoError(t, err)
	p := testbed.Apply(t, in.Client, files{
		"ask.pipeline.yaml":    "tasks: [{name: ask, approval: 'Go on?'}]",
		"output.pipeline.yaml": "tasks: [{name: a, shell: 'echo x=refused > $TIDEWAY_OUTPUT'}]",
		"claim.pipeline.yaml":  "tasks: [{name: refused, shell: 'true'}]",
		"stall.pipeline.yaml":  "tasks: [{name: stalled, noop: {}}]",
		"record.pipeline.yaml": `
tasks:
  - name: long
    shell: echo $$ > SCRATCH/pid; AWAIT never
  - {name: ask, approval: 'Go on?'}
  - {name: refused, needs: ask, noop: {}}
`})

	id := p.Start("ask")
	p.Waits(id, "ask", "approval")
	p.Must("runs", "reject", id, "ask", "-m", "a\x00b")
	assert.Contains(t, p.End(id).Error, "a\uFFFDb")

	assert.Contains(t, p.End(p.Start("output")).Task("a").Error, "its result could not be stored")
	assert.Contains(t, p.End(p.Start("claim")).Error, "could not store its progress")

	id = p.Start("record")
	pid := pidIn(t, p, "pid")
	p.Waits(id, "ask", "approval")
	p.Must("runs", "approve", id, "ask")
	run := p.End(id)
	assert.Equal(t, "failed: long=cancelled ask=succeeded refused=pending", run.States())
	assert.Contains(t, run.Error, "could not store its progress")
	testbed.Eventually(t, func() (bool, string) { return !alive(pid), "its process lives on" })

	id = p.Start("stall")
	p.Until(id, func(r testbed.Run) bool { return r.StartedAt != nil })
	p.Must("runs", "cancel", id)
	assert.Equal(t, pipeline.Cancelled, p.End(id).State)
}
