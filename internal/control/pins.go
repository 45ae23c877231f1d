package control

import (
	"path"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func pinKey(subject api.Subject, name string) string { return string(subject) + ":" + path.Clean(name) }

// resourceNames lists the uploads and the repositories that the version's tasks use.
func (d *definition) resourceNames() (uploads, repositories []string) {
	for _, t := range d.Tasks {
		for _, r := range t.Resources {
			if r.Upload != "" {
				uploads = append(uploads, path.Clean(r.Upload))
			} else if !slices.Contains(repositories, r.Repository) {
				repositories = append(repositories, r.Repository)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(uploads))), repositories
}

// pinUploads begins the run's pins with its uploads as they now are. Its
// repositories are pinned by workers, since only they need be able to reach them.
func (l ledger) pinUploads() error {
	l.run.Pins = nil
	names, _ := l.def.resourceNames()
	if len(names) == 0 {
		return nil
	}
	rows, err := l.tx.Uploads(l.run.Project, names...)
	for _, row := range rows {
		l.run.Pins = derive.Overlay(l.run.Pins, map[string]string{pinKey(api.SubjectUpload, row.Path): row.Digest})
	}
	return err
}

// unpinned lists the repositories that the entry's attempt should pin for the run.
func (e entry) unpinned(settings pipeline.Settings) []string {
	if len(settings.Repositories) == 0 || len(e.task.Needs) > 0 || e.row.Item > 1 || e.row.WaitingFor != "" {
		return nil
	}
	_, names := e.def.resourceNames()
	return slices.DeleteFunc(names, func(name string) bool { return e.run.Pins[pinKey(api.SubjectRepository, name)] != "" })
}

// pinCommits keeps the first commit that is offered for each repository.
func (l ledger) pinCommits(commits map[string]string) error {
	if len(commits) == 0 {
		return nil
	}
	offered := map[string]string{}
	for name, commit := range commits {
		offered[pinKey(api.SubjectRepository, name)] = commit
	}
	l.run.Pins = derive.Overlay(offered, l.run.Pins)
	return l.save()
}
