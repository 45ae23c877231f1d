package tasks

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// batchScript takes no references, since no quoting keeps a value from cmd.exe's parser.
type batchScript string

func (s batchScript) Check(c *pipeline.Checker) {
	if strings.Contains(string(s), "${") || strings.Contains(string(s), "$[") {
		c.Errorf("", "a cmd script cannot hold references; its parameters are environment variables, and env can set more")
	}
}

func planCmd(_ *activities.Task, source batchScript) (activities.Step, error) {
	return activities.Step{Preview: string(source), Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		// cmd.exe loses its place among labels without CRLF, and reads UTF-8 only when told to.
		lines := "@chcp 65001 >nul\n" + strings.ReplaceAll(string(source), "\r\n", "\n") + "\n@exit /b %errorlevel%\n"
		script, err := a.WriteFile("script.cmd", strings.ReplaceAll(lines, "\n", "\r\n"))
		if err != nil {
			return nil, err
		}
		err = a.Exec(ctx, []string{"cmd.exe", "/d", "/q", "/c", "call", script})
		if errors.Is(err, exec.ErrNotFound) {
			err = errors.New("cmd.exe was not found; give the task the worker_group of a Windows worker")
		}
		return nil, err
	}}, nil
}
