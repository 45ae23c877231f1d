package tasks

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pyenv"
)

type pythonOptions struct {
	Script   pipeline.PythonScript `json:"script,omitempty" shorthand:"true" doc:"Python source. It reads parameters from os.environ."`
	File     pipeline.Text         `json:"file,omitempty" doc:"A file to run, relative to the working folder."`
	Function string                `json:"function,omitempty" doc:"A function to call with the parameters that it names. Its result is output."`
	Args     []pipeline.Text       `json:"args,omitempty" doc:"Its arguments."`
}

var pythonName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func (o pythonOptions) Check(c *pipeline.Checker) {
	switch {
	case (o.Script == "") == (o.File == ""):
		c.Errorf("", "python needs either a script or a file")
	case o.File != "":
		c.File("file", o.File)
	}
	if o.Function != "" && !pythonName.MatchString(o.Function) {
		c.Errorf("function", "function is a name alone, such as main")
	}
}

// pythonTask is a python task, rendered.
type pythonTask struct {
	// launcher is the interpreter that a variable names, if one does.
	launcher               string
	source, file, function string
	args                   []string
}

func planPython(t *activities.Task, o pythonOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	p := pythonTask{source: r.keep(t.Python(o.Script)), file: r.text(o.File), function: o.Function, args: r.args(o.Args)}
	if t.Spec.Environment.Python == nil {
		p.launcher = r.keep(t.Variable("PYTHON_LAUNCHER"))
	}
	preview := p.source
	if o.File != "" {
		preview = commandLine(p.command("python3", p.file))
	}
	if p.function != "" {
		preview = strings.TrimRight(preview, "\n") + "\n# calls " + p.function + "()"
	}
	return activities.Step{Preview: preview, Run: p.run}, r.err
}

// command has -u to keep the log live, and -- to keep a file's name from being read as an option.
func (p pythonTask) command(python string, words ...string) []string {
	return slices.Concat([]string{cmp.Or(p.launcher, python), "-u", "--"}, words, p.args)
}

func (p pythonTask) run(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
	var variables []string
	if p.file == "" {
		var err error
		p.file, err = a.WriteFile("script.py", p.source)
		if err != nil {
			return nil, err
		}
		// An inline script imports from the working folder, as a file there would.
		inherited, err := a.Variable("PYTHONPATH")
		if err != nil {
			return nil, err
		}
		separator := string(os.PathListSeparator)
		variables = append(variables, "PYTHONPATH="+strings.TrimSuffix(a.Dir+separator+inherited, separator))
	}
	source, _ := os.ReadFile(a.InDir(p.file)) // Python says if it is missing
	if p.launcher == "" && !a.InContainer() && pyenv.Inline(source) != "" {
		a.Script = a.InDir(p.file)
	}
	python := "python3"
	if a.Script != "" || a.Spec.Environment.Python != nil {
		python = "python" // which an environment has on every system
	}
	if p.function != "" {
		return p.call(ctx, a, python, variables)
	}
	return nil, a.Exec(ctx, p.command(python, p.file), variables...)
}
