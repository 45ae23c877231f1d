package tasks

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type waitShellOptions struct {
	Script pipeline.ShellScript `json:"script" required:"true" shorthand:"true" doc:"A script. The wait ends when it exits with 0."`
	Every  pipeline.Duration    `json:"every,omitzero" doc:"The pause between two tries. Default: 10s."`
}

func planWaitShell(t *activities.Task, o waitShellOptions) (activities.Step, error) {
	source, err := t.Shell(o.Script)
	return activities.Step{Preview: source, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		args, err := scriptCommand(a, source)
		if err != nil {
			return nil, err
		}
		exit, err := a.ExecStatus(ctx, args)
		switch {
		case err != nil || exit.Code == 0:
			return nil, err
		case exit.Code == notFoundStatus: // no amount of waiting mends a misspelt program
			return nil, fmt.Errorf("%w: the script calls a program that was not found", exit.Err())
		}
		return nil, &activities.NotYet{WaitingFor: fmt.Sprintf("its script to succeed; the last try ended with %v", exit.Err()), Every: o.Every}
	}}, err
}
