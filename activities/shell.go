package activities

import (
	"context"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

func planShell(t *task, script pipeline.ShellScript) (step, error) {
	source, err := t.Shell(script)
	if err != nil {
		return step{}, err
	}
	return step{preview: source, run: func(ctx context.Context, a *attempt) (pipeline.Values, error) {
		args, err := a.script(source)
		if err != nil {
			return nil, err
		}
		if err = a.exec(ctx, args); err == nil {
			a.forLineage(func() { a.sqlInScript(source) })
		}
		return nil, err
	}}, nil
}

// script saves a script and gives the command line that runs it. It names the
// interpreter itself, so that the data folder may be mounted noexec.
func (a *attempt) script(source string) ([]string, error) {
	interpreter := defaultShell()
	firstLine, _, _ := strings.Cut(source, "\n")
	if shebang, ok := strings.CutPrefix(firstLine, "#!"); ok && strings.TrimSpace(shebang) != "" {
		interpreter = strings.Fields(shebang)
	}
	file, err := a.writeFile("script", source)
	return append(slices.Clone(interpreter), file), err
}
