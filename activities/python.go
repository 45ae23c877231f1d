package activities

import (
	"cmp"
	"context"
	"os"
	"strings"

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

func planPython(t *task, o pythonOptions) (step, error) {
	r := &renderer{task: t}
	launcher, source, args := r.keep(t.variable("PYTHON_LAUNCHER")), r.keep(t.Python(o.Script)), r.args(o.Args)
	// -u keeps the log live, and -- keeps a file's name from being read as an option.
	command := func(file string) []string {
		return append([]string{cmp.Or(launcher, "python3"), "-u", "--", file}, args...)
	}
	if o.File != "" {
		line := command(r.text(o.File))
		return step{preview: commandLine(line), run: func(ctx context.Context, a *attempt) (pipeline.Values, error) {
			return nil, a.exec(ctx, line)
		}}, r.err
	}
	return step{preview: source, run: func(ctx context.Context, a *attempt) (pipeline.Values, error) {
		script, err := a.writeFile("script.py", source)
		if err != nil {
			return nil, err
		}
		// An inline script imports from the working folder, as a file there would.
		inherited, err := a.variable("PYTHONPATH")
		if err != nil {
			return nil, err
		}
		separator := string(os.PathListSeparator)
		return nil, a.exec(ctx, command(script), "PYTHONPATH="+strings.TrimSuffix(a.dir+separator+inherited, separator))
	}}, r.err
}
