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

type dbtOptions struct {
	Command string        `json:"command" required:"true" shorthand:"true" enum:"run,test,build" doc:"What dbt does."`
	Select  pipeline.Text `json:"select,omitempty" doc:"The models, as in tag:nightly. Default: all."`
	Full    bool          `json:"full_refresh,omitempty" doc:"Rebuilds incremental models."`
}

func (o dbtOptions) Check(c *pipeline.Checker) {
	if o.Full && o.Command == "test" {
		c.Errorf("full_refresh", "a test builds nothing to refresh")
	}
}

func planDBT(t *activities.Task, o dbtOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "dbt", home: "DBT_HOME"}, o.Command)
	j.option("--select", o.Select)
	j.flag("--full-refresh", o.Full)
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
		activities.Define("dbt", "Runs dbt.", planDBT),
	))
	r.Write("bin/dbt", "#!/bin/sh\necho \"got $*\"")
	t.Setenv("DBT_HOME", r.Root)
	a := r.Run(`dbt: {command: run, select: "tag:${region}", full_refresh: true}`).Succeeds()
	require.Contains(t, a.Logged(), "got run --select tag:eu --full-refresh\n")
	require.Contains(t, r.Run(`dbt: build`).Succeeds().Logged(), "got build\n")
	require.Contains(t, r.Validate(`dbt: {command: test, full_refresh: true}`).Error(), "nothing to refresh")
}
