package activities

import (
	"context"
	"errors"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// commandOptions are a program and its arguments.
type commandOptions []pipeline.Text

func (o commandOptions) Check(c *pipeline.Checker) {
	if len(o) == 0 || o[0] == "" {
		c.Errorf("", "command needs a program to run")
	}
}

func planCommand(t *task, o commandOptions) (step, error) {
	args, err := t.Args(o)
	if err == nil && (len(args) == 0 || args[0] == "") {
		err = errors.New("the command's program is empty")
	}
	return step{preview: commandLine(args), run: func(ctx context.Context, a *attempt) (pipeline.Values, error) {
		err := a.exec(ctx, args)
		if err == nil {
			a.forLineage(func() { a.sqlInScript(commandLine(args)) })
		}
		return nil, err
	}}, err
}
