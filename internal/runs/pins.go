package runs

import (
	"path"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func pinKey(subject api.Subject, name string) string { return string(subject) + ":" + path.Clean(name) }

// pinUploads begins the run's pins with its uploads as they now are. Its
// repositories are pinned by workers, since only they need be able to reach them.
func (r Run) pinUploads() error {
	r.Row.Pins = nil
	names, _ := r.Def.ResourceNames()
	if len(names) == 0 {
		return nil
	}
	rows, err := r.Tx.Rows.Uploads(r.Row.Project, names...)
	for _, row := range rows {
		r.Row.Pins = derive.Overlay(r.Row.Pins, map[string]string{pinKey(api.SubjectUpload, row.Path): row.Digest})
	}
	return err
}

// unpinned lists the repositories that the task's attempt should pin for the run.
func (t Task) unpinned(settings pipeline.Settings) []string {
	if len(settings.Repositories) == 0 || len(t.Def.Needs) > 0 || t.Row.Item > 1 || t.Row.WaitingFor != "" {
		return nil
	}
	_, names := t.Run.Def.ResourceNames()
	return slices.DeleteFunc(names, func(name string) bool { return t.Run.Row.Pins[pinKey(api.SubjectRepository, name)] != "" })
}

// pinCommits keeps the first commit that is offered for each repository.
func (r Run) pinCommits(commits map[string]string) error {
	if len(commits) == 0 {
		return nil
	}
	offered := map[string]string{}
	for name, commit := range commits {
		offered[pinKey(api.SubjectRepository, name)] = commit
	}
	r.Row.Pins = derive.Overlay(offered, r.Row.Pins)
	return r.Save()
}
