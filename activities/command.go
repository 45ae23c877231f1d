package activities

import (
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
	return runs(args), err
}
