package tasks

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

//go:embed python_call.py
var pythonCaller string

// functionCall is what python_call.py is told.
type functionCall struct {
	File     string              `json:"file"`
	Function string              `json:"function"`
	Params   map[string]argument `json:"params"`
	// Result and Error are the files for the function's outputs, and for the last line of its exception.
	Result string `json:"result"`
	Error  string `json:"error"`
}

// argument is a parameter, with its declared type and that of its elements, if it has any.
type argument struct {
	Value pipeline.Value `json:"value"`
	Type  string         `json:"type"`
	Items string         `json:"items"`
}

var argumentName = strings.NewReplacer(".", "_", "-", "_")

func functionArguments(a *activities.Attempt) (map[string]argument, error) {
	params, err := a.Params()
	if err != nil {
		return nil, err
	}
	in := a.Spec.Inputs
	arguments := map[string]argument{}
	for name, written := range in.Params {
		if written.IsNull() { // which leaves it out of params
			arguments[argumentName.Replace(name)] = argument{}
		}
	}
	for name, value := range derive.Overlay(in.Item, params) {
		declared := in.Types[name]
		arguments[argumentName.Replace(name)] = argument{value.Plain(), declared.Type, declared.Items}
	}
	arguments["date"] = argument{Value: pipeline.TextValue(in.Date.String()), Type: pipeline.TypeDate}
	return arguments, nil
}

// call runs the task's function, and gives what it returned.
func (p pythonTask) call(ctx context.Context, a *activities.Attempt, python string, variables []string) (pipeline.Values, error) {
	arguments, err := functionArguments(a)
	if err != nil {
		return nil, err
	}
	call := functionCall{p.file, p.function, arguments, a.PrivatePath("result.json"), a.PrivatePath("exception")}
	text, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	request, err := a.WriteFile("call.json", string(text))
	if err != nil {
		return nil, err
	}
	caller, err := a.WriteFile("tideway_call.py", pythonCaller)
	if err != nil {
		return nil, err
	}
	if err := a.Exec(ctx, p.command(python, caller, request), variables...); err != nil {
		exception, _ := os.ReadFile(call.Error) // without one, it was killed or never started
		if len(exception) == 0 || ctx.Err() != nil || len(a.Spec.Task.SecretOutputs) > 0 {
			return nil, err
		}
		return nil, errors.New(a.Excerpt(string(exception), 1000))
	}
	result, err := os.ReadFile(call.Result)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the process ended before %s returned", p.function)
	}
	if err != nil {
		return nil, err
	}
	return pipeline.ParseOutputs(result)
}
