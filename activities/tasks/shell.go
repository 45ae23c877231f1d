package tasks

import (
	"context"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func planShell(t *activities.Task, script pipeline.ShellScript) (activities.Step, error) {
	source, err := t.Shell(script)
	if err != nil {
		return activities.Step{}, err
	}
	return activities.Step{Preview: source, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		args, err := scriptCommand(a, source)
		if err != nil {
			return nil, err
		}
		err = a.Exec(ctx, args)
		if err == nil {
			a.GatherLineage(func() { addShellLineage(a, source) })
		}
		return nil, err
	}}, nil
}

// scriptCommand saves a script and gives the command line that runs it. It names the
// interpreter itself, so that the data folder may be mounted noexec.
func scriptCommand(a *activities.Attempt, source string) ([]string, error) {
	interpreter := a.ShellCommand()
	firstLine, _, _ := strings.Cut(source, "\n")
	if shebang, ok := strings.CutPrefix(firstLine, "#!"); ok && strings.TrimSpace(shebang) != "" {
		interpreter = strings.Fields(shebang)
	}
	file, err := a.WriteFile("script", source)
	return append(interpreter, file), err
}
