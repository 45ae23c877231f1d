package activities

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// task is what a task type may use to render its options.
type task struct {
	*pipeline.Scope
	spec  *api.Spec
	files fs.FS // the project's
	ref   api.Ref
	// private is the attempt's own folder.
	private string
	secrets *masker
}

func (t *task) path(name string) string { return filepath.Join(t.private, name) }

// previewing reports whether the task is only being shown, so that some of its values may be stand-ins.
func (t *task) previewing() bool { return t.spec.Inputs.Preview || t.spec.Inputs.DryRun }

// readFile reads a project file that is named relative to the pipeline's folder.
func (t *task) readFile(name pipeline.Text) ([]byte, error) {
	relative, err := t.Text(name)
	if err != nil {
		return nil, err
	}
	inProject := path.Join(t.spec.Folder, relative)
	if path.IsAbs(relative) || !fs.ValidPath(inProject) {
		return nil, fmt.Errorf("file %q is outside the project", relative)
	}
	data, err := fs.ReadFile(t.files, inProject)
	if errors.Is(err, fs.ErrNotExist) && t.previewing() && len(t.spec.Task.Resources) > 0 {
		return []byte("-- " + relative + " comes with the task's resources"), nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the project has no file %q", inProject)
	}
	return data, err
}

// variables are the environment's and the task's own, expanded. The task's win.
func (t *task) variables() (map[string]string, error) {
	expanded := map[string]string{}
	for _, set := range []map[string]pipeline.Text{t.spec.Environment.Env, t.spec.Task.Env} {
		for name, text := range set {
			value, err := t.Text(text)
			if err != nil {
				return nil, fmt.Errorf("env %s: %w", name, err)
			}
			expanded[name] = value
		}
	}
	return expanded, nil
}

// Render shows a worker's task as it would be executed, with secrets by name only.
func Render(spec api.Spec, source pipeline.Source, files fs.FS) (api.Rendered, error) {
	spec.Inputs.Preview = true
	t := &task{Scope: pipeline.NewScope(spec.Inputs, source, nil), spec: &spec, files: files, private: "PRIVATE", secrets: &masker{}}
	t.ref = api.Ref{Run: spec.Inputs.RunID, Task: spec.Task.Name, Attempt: spec.Inputs.Attempt}
	rendered := api.Rendered{Task: spec.Task.Name}
	planned, err := t.plan()
	if err != nil {
		return rendered, err
	}
	rendered.Text = planned.preview
	if rendered.Params, err = t.Params(); err != nil {
		return rendered, err
	}
	rendered.Env, err = t.variables()
	return rendered, err
}
