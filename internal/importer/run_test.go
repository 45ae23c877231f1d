package importer

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// standIns walks imported pipelines by the format's rules, with given results in place of work.
type standIns struct {
	t       *testing.T
	project *pipeline.Project
	// given holds results by task, as "call:task" in a sub-pipeline. Any other task succeeds.
	given map[string]pipeline.Result

	states map[string]pipeline.State
	params map[string]pipeline.Values
	scopes map[string]*pipeline.Scope
}

type results struct {
	pipeline.Source
	byTask map[string]pipeline.Result
}

func (r results) Task(name string) (pipeline.Result, bool, error) {
	result, ok := r.byTask[name]
	return result, ok, nil
}

func outputs(text string) (result pipeline.Result) {
	result.State = pipeline.Succeeded
	if err := json.Unmarshal([]byte(text), &result.Outputs); err != nil {
		panic(err)
	}
	return result
}

var failure = pipeline.Result{State: pipeline.Failed}

func imported(t *testing.T, tool Tool, source string) *pipeline.Project {
	t.Helper()
	result, err := Import(tool, archive(source), options)
	require.NoError(t, err)
	return load(t, result)
}

func walk(
	t *testing.T,
	project *pipeline.Project,
	name string,
	launch pipeline.Values,
	given map[string]pipeline.Result,
) (*standIns, pipeline.State) {
	s := &standIns{t, project, given, map[string]pipeline.State{}, map[string]pipeline.Values{}, map[string]*pipeline.Scope{}}
	return s, s.run(project.Pipeline(name), "", launch).State
}

// run relies on an import's writing each task after its needs.
func (s *standIns) run(p *pipeline.Pipeline, prefix string, launch pipeline.Values) pipeline.Result {
	require.NoError(s.t, p.CheckLaunch(pipeline.Launch{Params: launch}, s.project.Settings))
	ended, whole := results{byTask: map[string]pipeline.Result{}}, pipeline.Result{State: pipeline.Succeeded}
	at := time.Date(2027, time.March, 1, 2, 0, 0, 0, time.UTC)
	in := pipeline.Inputs{Date: calendar.DateOf(at), Time: at, Params: p.Params, Launch: launch}
	for _, task := range p.Tasks {
		own, name := in, prefix+task.Name
		own.Params, own.Task = pipeline.Settings{Params: p.Params}.With(pipeline.Settings{Params: task.Params}).Params, task.Name
		scope := pipeline.NewScope(own, ended, nil)
		state, err := p.Judge(task, scope)
		require.NoError(s.t, err)
		result, given := s.given[name]
		switch {
		case state != pipeline.Running:
			result = pipeline.Result{State: state}
		case task.Switch != nil:
			result.State = pipeline.Succeeded
			result.Outputs, err = task.Switch.Choose(task, scope)
		case task.Call != nil:
			params, err := scope.Values(task.Call.Params)
			require.NoError(s.t, err)
			result = s.run(s.project.Pipeline(task.Call.Name), name+":", params)
		case !given:
			result.State = pipeline.Succeeded
		}
		require.NoError(s.t, err)
		s.params[name], err = scope.Params()
		require.NoError(s.t, err)
		ended.byTask[task.Name], s.states[name], s.scopes[name] = result, result.State, scope
		if result.State == pipeline.Failed && !task.AllowFailure {
			whole.State = pipeline.Failed
		}
	}
	if whole.State == pipeline.Succeeded {
		var err error
		whole.Outputs, err = pipeline.NewScope(in, ended, nil).Values(p.Outputs)
		require.NoError(s.t, err)
	}
	return whole
}

// prints runs a shell or command task of a walked pipeline, as a worker would.
func (s *standIns) prints(p *pipeline.Pipeline, task string) string {
	var args []string
	var err error
	if raw := p.Task(task).Options; p.Task(task).Kind == "command" {
		var texts []pipeline.Text
		require.NoError(s.t, json.Unmarshal(raw, &texts))
		args, err = s.scopes[task].Args(texts)
	} else {
		var source pipeline.ShellScript
		require.NoError(s.t, json.Unmarshal(raw, &source))
		args = []string{testenv.Program(s.t, "bash"), "-c", ""}
		args[2], err = s.scopes[task].Shell(source)
		if !strings.HasPrefix(args[2], "#!") {
			args[1] = "-ec"
		}
	}
	require.NoError(s.t, err)
	out, err := exec.CommandContext(s.t.Context(), args[0], args[1:]...).CombinedOutput()
	require.NoError(s.t, err, string(out))
	return string(out)
}
