package tasks

import (
	"context"
	"errors"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/shell"
)

// commandOptions are a program and its arguments.
type commandOptions []pipeline.Text

func (o commandOptions) Check(c *pipeline.Checker) {
	if len(o) == 0 || o[0] == "" {
		c.Errorf("", "command needs a program to run")
	}
}

func planCommand(t *activities.Task, o commandOptions) (activities.Step, error) {
	args, err := t.Args(o)
	if err == nil && (len(args) == 0 || args[0] == "") {
		err = errors.New("the command's program is empty")
	}
	return activities.Step{Preview: commandLine(args), Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		err := a.Exec(ctx, args)
		if err == nil {
			a.GatherLineage(func() { addShellLineage(a, commandLine(args)) })
		}
		return nil, err
	}}, err
}

// commandLine shows arguments as one would type them.
func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if arg == "" || strings.ContainsAny(arg, " \t\r\n\"'`$&|;<>()[]{}*?#~!\\") {
			words[i] = shell.Quote(arg)
		}
	}
	return strings.Join(words, " ")
}
