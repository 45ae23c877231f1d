//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestTypesSurviveFanOutsCallsAndRuns(t *testing.T) {
	p := apply(t, files{
		"project.yaml": "connections: {db: 'sqlite:types.db'}",
		"child.pipeline.yaml": `
params: {v: null}
outputs: {type: "${read:type}", v: "${v}"}
tasks: [{name: read, sql: {connection: db, script: "SELECT typeof(${v}) AS type"}}]`,
		"p.pipeline.yaml": `
outputs: {all: "${each:v}"}
tasks:
  - {name: make, sql: {connection: db, collect: true, script: "SELECT '123' AS v UNION ALL SELECT 9007199254740993 UNION ALL SELECT 2.0"}}
  - {name: each, needs: make, foreach: {values: {v: "${make:v}"}}, pipeline: {name: child, params: {v: "${item:v}"}}}
  - {name: back, needs: each, sql: {connection: db, script: "SELECT json_array(${each:v}) AS now, json_array(${prev:all|default=0}) AS earlier"}}
  - name: rules
    foreach: {values: {rule: ["'2027-02-01' >= ${date}"]}}
    sql: {connection: db, script: "SELECT ${item:rule|raw} AS holds"}`,
	})
	var run testbed.Run
	for _, date := range []string{"2027-03-01", "2027-03-02"} {
		run = p.End(p.Start("p", "--date", date))
		require.Equal(t, pipeline.Succeeded, run.State, run.Error)
	}
	require.Equal(t, `["text","integer","real"]`, run.Task("each").Outputs["type"].String())
	require.Equal(t, `["123",9007199254740993,2.0]`, run.Task("back").Outputs["now"].String())
	require.Equal(t, `["123",9007199254740993,2.0]`, run.Task("back").Outputs["earlier"].String())
	require.Equal(t, "[0]", run.Task("rules").Outputs["holds"].String())
}

func TestAFanOutHidesNoMissingValue(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - {name: some, foreach: {values: {n: [1, 2]}}, shell: 'if [ ${item:n} = 1 ]; then echo v=a > $TIDEWAY_OUTPUT; fi'}
  - {name: strict, needs: some, shell: 'echo ${some:v|json}'}
  - {name: lenient, needs: some, shell: 'echo v=${some:v|default=b|json} > $TIDEWAY_OUTPUT'}`})
	run := p.End(p.Start("p"))
	require.Contains(t, run.Task("strict").Error, `item 2 of task "some" has no output "v"`)
	require.Equal(t, `["a","b"]`, run.Task("lenient").Outputs["v"].String())
}

func TestWhatIsPublishedRunsAsFromItsFolder(t *testing.T) {
	t.Parallel()
	p := testbed.NewProject(t, shared(t).Client, files{
		".gitignore": ".env", ".env": "PASSWORD=x", ".hidden": "",
		"p.pipeline.yaml": `tasks: [{name: t, shell: 'test -d out; test -z "$(ls -A out)"; test -f .hidden; test ! -e .env; lib/job.sh'}]`,
	})
	require.NoError(t, os.WriteFile(filepath.Join(p.Scratch, "job.sh"), []byte("#!/bin/sh\n"), 0o755))
	require.NoError(t, os.Symlink(p.Scratch, filepath.Join(p.Dir, "lib")))
	require.NoError(t, os.Mkdir(filepath.Join(p.Dir, "out"), 0o755))
	refused(t, p.Try("apply", p.Dir), 2, `"lib" is a link to a folder`)

	p.Write(files{".tidewayignore": "!lib"})
	require.Contains(t, p.Try("apply", p.Dir).Err, "not published: .env")
	run := p.End(p.Start("p"))
	require.Equal(t, pipeline.Succeeded, run.State, run.Error)

	// An upload that holds the file is treated alike.
	p.Write(files{"p.pipeline.yaml": "tasks: [{name: t, shell: '. ./.env'}]"})
	_, err := p.Client.Apply(t.Context(), p.Name, os.DirFS(p.Dir), api.ApplyOptions{})
	require.ErrorContains(t, err, ".env is needed")
}
