package control

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

func uploadOf(u *models.Upload) api.Upload {
	return api.Upload{Path: u.Path, Size: u.Size, Digest: u.Digest, Actor: u.Actor, Updated: u.Updated.Time()}
}

// Upload stores a file for a project's tasks, in place of any at its path. Runs that have started keep the old one.
func (s *Service) Upload(ctx context.Context, actor, project, name string, content io.Reader) (api.Upload, error) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\\\x00") {
		return api.Upload{}, api.Invalid("%q is not a path such as lib/job.jar", name)
	}
	if _, err := s.read(ctx).project(project); err != nil {
		return api.Upload{}, err
	}
	limited := &io.LimitedReader{R: content, N: api.MaxUploadBytes + 1}
	digest, err := s.o.Blobs.Put(refuseEnd{limited})
	if err != nil {
		return api.Upload{}, err
	}
	row := &models.Upload{Project: project, Path: name, Digest: digest, Size: api.MaxUploadBytes + 1 - limited.N, Actor: actor}
	err = s.write(ctx, func(d desk) error {
		row.Updated = d.instant()
		return models.Put(d.tx, row)
	})
	return uploadOf(row), err
}

// refuseEnd fails at its limit, so that what was read is not stored as if it were whole.
type refuseEnd struct{ *io.LimitedReader }

func (r refuseEnd) Read(data []byte) (int, error) {
	if r.N == 0 {
		return 0, api.Invalid("the file exceeds the limit of %d GiB", api.MaxUploadBytes>>30)
	}
	return r.LimitedReader.Read(data)
}

// Uploads lists a project's uploads.
func (s *Service) Uploads(ctx context.Context, project string) ([]api.Upload, error) {
	d := s.read(ctx)
	if _, err := d.project(project); err != nil {
		return nil, err
	}
	rows, err := d.tx.Uploads(project)
	return mapSlice(rows, uploadOf), err
}

// DeleteUpload removes an upload from later runs.
func (s *Service) DeleteUpload(ctx context.Context, project, name string) error {
	return s.write(ctx, func(d desk) error {
		if rows, err := d.tx.Uploads(project, name); err != nil {
			return err
		} else if len(rows) == 0 {
			return api.NotFound("project %q has no upload %q", project, name)
		}
		return d.tx.DeleteUpload(project, name)
	})
}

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

// lookupFor answers what only an attempt can ask, and then any reference of the run.
func (l ledger) lookupFor(ask api.Lookup) (api.Found, error) {
	found := api.Found{Pin: l.run.Pins[pinKey(ask.Subject, ask.Name)]}
	switch ask.Subject {
	case api.SubjectHistory:
		return l.history(ask.Ref)
	case api.SubjectUpload:
		if found.Pin != "" {
			return found, nil
		}
		// One that was missing when the run began can be uploaded, and the run retried.
		rows, err := l.tx.Uploads(l.run.Project, path.Clean(ask.Name))
		if len(rows) == 0 {
			return found, cmp.Or(err, api.NotFound("it has not been uploaded; use tideway uploads put %s FILE %s", l.run.Project, ask.Name))
		}
		return api.Found{Pin: rows[0].Digest}, nil
	case api.SubjectRepository:
		settings, err := l.settings()
		if found.Repository = settings.Repositories[ask.Name]; err == nil && found.Repository.URL == "" {
			err = api.NotFound("project %q has no repository %q", l.run.Project, ask.Name)
		}
		return found, err
	}
	return l.lookup(ask.Subject, ask.Name)
}

func (l ledger) history(ref api.Ref) (found api.Found, err error) {
	e, err := l.entry(ref.Task, ref.Item)
	if err != nil {
		return found, err
	}
	rows, err := l.tx.EarlierSuccesses(l.run, ref.Task, ref.Item, api.MaxHistory)
	for _, row := range rows {
		// An item's place in the list may have been another's then.
		if maps.EqualFunc(row.ItemValues, e.row.ItemValues, func(a, b pipeline.Value) bool { return a.String() == b.String() }) {
			found.History = append(found.History, row.Outputs)
		}
	}
	return found, err
}

// TestConnection signs in to one of a project's connections, from the server.
func (s *Service) TestConnection(ctx context.Context, project, name string) (api.ConnectionTest, error) {
	d := s.read(ctx)
	settings, err := d.settingsOf(project)
	if err != nil {
		return api.ConnectionTest{}, err
	} else if _, ok := settings.Connections[name]; !ok {
		return api.ConnectionTest{}, api.NotFound("project %q has no connection %q%s", project, name, pipeline.Suggest(name, slices.Sorted(maps.Keys(settings.Connections))))
	}
	source := activities.Source(func(subject api.Subject, name string) (api.Found, error) { return d.lookupIn(project, subject, name) })
	return activities.TestConnection(ctx, name, settings.Params, source, ""), nil
}
