package control

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Render shows a task as it would be executed now, with secrets by name only.
func (s *Service) Render(ctx context.Context, ref api.Ref) (api.Rendered, error) {
	e, err := s.read(ctx).entryAt(ref)
	if err != nil {
		return api.Rendered{}, err
	}
	spec, err := e.spec()
	if err != nil {
		return api.Rendered{}, err
	}
	// What is not known yet, such as a later task's outputs, stays as written.
	spec.Inputs.DryRun = true
	if e.row.State.Ended() && e.row.Attempts > 0 {
		spec.Inputs.Attempt = e.row.Attempts
	}
	tree, err := s.resources(e.def)
	if err != nil {
		return api.Rendered{}, err
	}
	rendered, err := RenderTask(*spec, activities.Source(e.lookup), tree)
	if err != nil {
		return rendered, api.Conflict("task %q cannot be rendered: %v", ref.Task, err)
	}
	return rendered, nil
}

func (s *Service) resources(def *definition) (fs.FS, error) {
	if def.version.Root != "" {
		return os.DirFS(def.version.Root), nil
	}
	manifest, err := s.o.Blobs.Manifest(def.version.Files)
	return s.o.Blobs.Tree(manifest), err
}

// RenderTask renders a task of any type, with secrets by name only.
func RenderTask(spec api.Spec, source pipeline.Source, tree fs.FS) (rendered api.Rendered, err error) {
	t := spec.Task
	if t.Kind != pipeline.KindNoop && !onServer(t) {
		return activities.Render(spec, source, tree)
	}
	spec.Inputs.Preview = true
	scope := pipeline.NewScope(spec.Inputs, source, nil)
	shown := struct {
		Switch      *pipeline.Switch  `json:"switch,omitempty"`
		Call        *pipeline.Call    `json:"pipeline,omitempty"`
		Approval    string            `json:"approval,omitempty"`
		WaitFor     *pipeline.WaitFor `json:"wait_for,omitempty"`
		AdvanceDate string            `json:"advance_date,omitempty"`
	}{Switch: t.Switch, WaitFor: t.WaitFor, AdvanceDate: t.AdvanceDate}
	switch {
	case t.Call != nil:
		shown.Call = &pipeline.Call{Name: t.Call.Name}
		shown.Call.Params, err = scope.Values(t.Call.Params)
	case t.Approval != nil:
		shown.Approval, err = scope.Text(t.Approval.Message)
	}
	if err != nil {
		return rendered, err
	}
	text, err := json.MarshalIndent(shown, "", "  ")
	if err != nil {
		return rendered, err
	}
	rendered.Task, rendered.Text = t.Name, string(text)
	rendered.Params, err = scope.Params()
	return rendered, err
}
