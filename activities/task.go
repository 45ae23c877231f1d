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

// Task is what a task type may use to render its options.
type Task struct {
	// Scope expands references.
	*pipeline.Scope
	// Spec is the task's definition and inputs, and Ref names its attempt.
	Spec *api.Spec
	Ref  api.Ref

	files      fs.FS  // the project's
	privateDir string // the attempt's own folder
	secrets    *masker
}

// Mask hides the run's secrets in text.
func (t *Task) Mask(text string) string { return t.secrets.text(text) }

// HasSecret reports whether text holds one of the run's secrets.
func (t *Task) HasSecret(text string) bool { return t.secrets.finds(text) }

// AddSecret hides a further text in all that leaves the worker.
func (t *Task) AddSecret(secret string) { t.secrets.add(secret) }

// PrivatePath is the path of a file in the attempt's own folder, which only the worker's user can read.
func (t *Task) PrivatePath(name string) string { return filepath.Join(t.privateDir, name) }

// Previewing reports whether the task is only being shown, so that some of its values may be stand-ins.
func (t *Task) Previewing() bool { return t.Spec.Inputs.Preview || t.Spec.Inputs.DryRun }

// ReadFile reads a project file that is named relative to the pipeline's folder.
func (t *Task) ReadFile(name pipeline.Text) ([]byte, error) {
	relative, err := t.Text(name)
	if err != nil {
		return nil, err
	}
	inProject := path.Join(t.Spec.Folder, relative)
	if path.IsAbs(relative) || !fs.ValidPath(inProject) {
		return nil, fmt.Errorf("file %q is outside the project", relative)
	}
	data, err := fs.ReadFile(t.files, inProject)
	if errors.Is(err, fs.ErrNotExist) && t.Previewing() && len(t.Spec.Task.Resources) > 0 {
		return []byte("-- " + relative + " comes with the task's resources"), nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the project has no file %q", inProject)
	}
	return data, err
}

// variables are the environment's and the task's own, expanded. The task's win.
func (t *Task) variables() (map[string]string, error) {
	expanded := map[string]string{}
	for _, set := range []map[string]pipeline.Text{t.Spec.Environment.Env, t.Spec.Task.Env} {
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
func (r Registry) Render(spec api.Spec, source pipeline.Source, files fs.FS) (api.Rendered, error) {
	spec.Inputs.Preview = true
	t := &Task{Scope: pipeline.NewScope(spec.Inputs, source, nil), Spec: &spec, files: files, privateDir: "PRIVATE", secrets: &masker{}}
	t.Ref = api.Ref{Run: spec.Inputs.RunID, Task: spec.Task.Name, Attempt: spec.Inputs.Attempt}
	rendered := api.Rendered{Task: spec.Task.Name}
	planned, err := r.plan(t)
	if err != nil {
		return rendered, err
	}
	rendered.Text = planned.Preview
	rendered.Params, err = t.Params()
	if err != nil {
		return rendered, err
	}
	rendered.Env, err = t.variables()
	return rendered, err
}
