//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestRunKeepsItsResources(t *testing.T) {
	testenv.Program(t, "git")
	origin := t.TempDir()
	p := apply(t, files{
		"project.yaml": "repositories: {jobs: {url: " + origin + ", ref: main}}",
		"p.pipeline.yaml": `tasks:
- name: first
  shell: echo begun; AWAIT go
- {name: use, needs: first, resources: [lib/job.jar, {repository: jobs}], shell: cat lib/job.jar jobs/n}`,
	})
	change := func(n string) {
		git := exec.Command(
			"sh",
			"-ec",
			"git init -q -b main; echo "+n+" >n; git add n; git -c user.name=t -c user.email=t@example.com commit -qm "+n,
		)
		git.Dir = origin
		require.NoError(t, git.Run())
		p.Must("uploads", "put", p.Name, filepath.Join(origin, "n"), "lib/job.jar")
	}
	used := func(id string) string {
		require.Equal(t, pipeline.Succeeded, p.End(id).State)
		return p.Must("runs", "logs", id, "use")
	}
	change("1")
	id := p.Start("p")
	testbed.Eventually(t, func() (bool, string) {
		return p.Try("runs", "logs", id, "first").Out == "begun\n", "first has not begun"
	})
	change("2")
	p.Open("go")
	require.Contains(t, used(id), "\n1\n1\n")
	require.Contains(t, used(p.Start("p")), "\n2\n2\n")

	uploads := testbed.JSON[[]api.Upload](p, "uploads", "list", p.Name)
	require.Len(t, uploads, 1)
	require.EqualValues(t, 2, uploads[0].Size)
	refused(t, p.Try("uploads", "put", p.Name, filepath.Join(origin, "n"), "../n"), 2, "is not a path")
	p.Must("uploads", "delete", p.Name, "lib/job.jar")
	require.Contains(t, p.End(p.Start("p")).Task("use").Error, "tideway uploads put")
}

func TestCheckComparesWithEarlierRuns(t *testing.T) {
	p := apply(t, files{
		"project.yaml": "connections: {db: 'sqlite:a.db'}",
		"p.pipeline.yaml": `params: {n: null}
tasks:
- {name: load, sql: {connection: db, script: "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT ${n} AS n"}}
- {name: check, needs: load, check: {connection: db, table: t, rules: [{change: {of: sum(n), max: 50%}}]}}`,
	})
	run := func(date, n string) testbed.Run { return p.End(p.Start("p", "--date", date, "-p", "n="+n)) }
	require.Equal(t, pipeline.Succeeded, run("2027-03-02", "100").State)
	require.Equal(t, pipeline.Succeeded, run("2027-03-03", "140").State)
	require.Contains(t, run("2027-03-04", "10").Task("check").Error, "against an average of 120 in 2 earlier runs")
	require.Equal(t, pipeline.Succeeded, run("2027-03-01", "10").State, "later dates are no part of its history")
}

func TestConnectionsAreTried(t *testing.T) {
	p := apply(t, files{
		"project.yaml":    "connections: {db: '" + testenv.Postgres(t) + "', wrong: 'ftp://me:${secret:marker}@files.example'}",
		"p.pipeline.yaml": "tasks: [{name: a, noop: {}}]",
	})
	require.Contains(t, p.Must("connections", "test", p.Path("db")), "ok: PostgreSQL")
	require.Contains(t, p.Must("connections", "test", p.Dir, "db"), "ok: PostgreSQL")
	wrong := p.Try("connections", "test", p.Path("wrong"))
	require.Equal(t, 1, wrong.Status)
	require.Contains(t, wrong.Out, "not a database")
	refused(t, p.Try("connections", "test", p.Path("dv")), 1, `no connection "dv"`)
}
