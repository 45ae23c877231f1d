package tasks

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// The example of docs/adding-a-task-type.md.

type sqlmeshOptions struct {
	Command string        `json:"command" required:"true" shorthand:"true" enum:"run,audit,test" doc:"What SQLMesh does."`
	Select  pipeline.Text `json:"select,omitempty" doc:"The models, as in tag:nightly. Default: all."`
	Now     bool          `json:"ignore_cron,omitempty" doc:"Also runs the models that are not due."`
}

func (o sqlmeshOptions) Check(c *pipeline.Checker) {
	if o.Now && o.Command != "run" {
		c.Errorf("ignore_cron", "only a run goes by cron")
	}
}

func planSQLMesh(t *activities.Task, o sqlmeshOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "sqlmesh", home: "SQLMESH_HOME"}, o.Command)
	j.option("--select-model", o.Select)
	j.flag("--ignore-cron", o.Now)
	return j.step()
}

func TestTheManualsExampleTypeWorks(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "adding-a-task-type.md"))
	require.NoError(t, err)
	source, err := os.ReadFile("manual_test.go")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(manual, -1)
	require.Len(t, examples, 2)
	for _, example := range examples {
		require.Contains(t, string(source), string(example[1]))
	}

	r := workertest.NewRig(t, activities.NewRegistry(
		signIn,
		activities.Define("sqlmesh", "Runs SQLMesh.", planSQLMesh),
	))
	r.Write("bin/sqlmesh", "#!/bin/sh\necho \"got $*\"")
	t.Setenv("SQLMESH_HOME", r.Root)
	a := r.Run(`sqlmesh: {command: run, select: "tag:${region}", ignore_cron: true}`).Succeeds()
	require.Contains(t, a.Logged(), "got run --select-model tag:eu --ignore-cron\n")
	require.Contains(t, r.Run(`sqlmesh: audit`).Succeeds().Logged(), "got audit\n")
	require.Contains(t, r.Validate(`sqlmesh: {command: test, ignore_cron: true}`).Error(), "goes by cron")
}
