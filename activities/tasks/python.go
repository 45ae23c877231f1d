package tasks

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type pythonOptions struct {
	Script pipeline.PythonScript `json:"script,omitempty" shorthand:"true" doc:"Python source. It reads parameters from os.environ."`
	File   pipeline.Text         `json:"file,omitempty" doc:"A file to run, relative to the working folder."`
	Args   []pipeline.Text       `json:"args,omitempty" doc:"Its arguments."`
}

func (o pythonOptions) Check(c *pipeline.Checker) {
	switch {
	case (o.Script == "") == (o.File == ""):
		c.Errorf("", "python needs either a script or a file")
	case o.File != "":
		c.File("file", o.File)
	}
}

func planPython(t *activities.Task, o pythonOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	launcher, source, args := r.keep(t.Variable("PYTHON_LAUNCHER")), r.keep(t.Python(o.Script)), r.args(o.Args)
	// -u keeps the log live, and -- keeps a file's name from being read as an option.
	command := func(file string) []string {
		return append([]string{cmp.Or(launcher, "python3"), "-u", "--", file}, args...)
	}
	if o.File != "" {
		line := command(r.text(o.File))
		return activities.Step{Preview: commandLine(line), Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
			return nil, a.Exec(ctx, line)
		}}, r.err
	}
	return activities.Step{Preview: source, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		script, err := a.WriteFile("script.py", source)
		if err != nil {
			return nil, err
		}
		// An inline script imports from the working folder, as a file there would.
		inherited, err := a.Variable("PYTHONPATH")
		if err != nil {
			return nil, err
		}
		separator := string(os.PathListSeparator)
		return nil, a.Exec(ctx, command(script), "PYTHONPATH="+strings.TrimSuffix(a.Dir+separator+inherited, separator))
	}}, r.err
}
