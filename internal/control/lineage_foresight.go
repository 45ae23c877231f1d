package control

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// foresight is a pipeline with all that it takes to read its tasks before they run.
type foresight struct {
	*pipeline.Pipeline
	settings pipeline.Settings
	files    fs.FS
	root     string // of a pipeline that runs in place
}

// sourceOf answers references from settings that may not be published yet, with stand-ins for what is not known.
func (d desk) sourceOf(project string, settings pipeline.Settings) pipeline.Source {
	return activities.Source(func(subject api.Subject, name string) (found api.Found, err error) {
		ok := true
		switch subject {
		case api.SubjectSecret:
			// One that is not stored yet is most likely a password, which no dataset's name holds.
			if found.Secret, err = d.secret(project, name); api.Refused(err) {
				found.Secret, err = "unset", nil
			}
		case api.SubjectTask: // its outputs get stand-ins, as in a dry run
			found.Task = &pipeline.Result{State: pipeline.Succeeded}
		case api.SubjectConnection:
			found.Connection, ok = settings.Connections[name]
		case api.SubjectCalendar:
			found.Calendar, ok = settings.Calendars[name]
		}
		if !ok {
			err = api.NotFound("there is no %s %q", subject, name)
		}
		return found, err
	})
}

// locate gives a connection's address. A relative SQLite path is on a worker, so it is looked for among those that runs have used.
func (d desk) locate(f foresight, in pipeline.Inputs, name pipeline.ConnectionName, failure *error) (*url.URL, error) {
	address, err := pipeline.NewScope(in, d.sourceOf(in.Project, f.settings), func(string) {}).Connection(name)
	if err != nil || !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, err
	}
	file := pipeline.DatabaseOf(address)
	if filepath.IsAbs(file) {
		return &url.URL{Scheme: "sqlite", Path: file}, nil
	} else if f.root != "" {
		return &url.URL{Scheme: "sqlite", Path: path.Join(filepath.ToSlash(f.root), file)}, nil
	}
	file = path.Join("/projects", in.Project, file)
	namespaces, err := d.tx.Atlas(false).SQLiteNamespaces()
	*failure = cmp.Or(*failure, err)
	if i := slices.IndexFunc(namespaces, func(namespace string) bool { return strings.HasSuffix(namespace, file) }); i >= 0 {
		file = strings.TrimPrefix(namespaces[i], "sqlite:")
	}
	return &url.URL{Scheme: "sqlite", Path: file}, nil
}

func (d desk) evidenceOf(f foresight, t *pipeline.Task, in pipeline.Inputs, failure *error) *lineage.Evidence {
	spec := api.Spec{Task: t, Inputs: in, Folder: path.Dir(f.File), Environment: f.settings.Environments[cmp.Or(t.Environment, f.Environment)]}
	return activities.Foresee(spec, d.sourceOf(in.Project, f.settings), f.files, func(name pipeline.ConnectionName) (*url.URL, error) {
		return d.locate(f, in, name, failure)
	})
}

// foresee tells from a task's definition what it would read and write. A fault is left in failure.
func (d desk) foresee(f foresight, t *pipeline.Task, in pipeline.Inputs, failure *error) lineage.Record {
	job := lineage.Job{Project: in.Project, Pipeline: f.Name, Task: t.Name}
	return lineage.Trace(job, d.evidenceOf(f, t, in, failure), d.memory(false, failure))
}

func (d desk) foresightOf(row *models.Pipeline) (f foresight, err error) {
	def, err := d.definition(row.VersionID)
	if err != nil {
		return f, err
	}
	if f.settings, err = d.settingsOf(row.Project); err != nil {
		return f, err
	}
	f.Pipeline, f.root = def.Pipeline, def.version.Root
	f.files, err = d.resources(def)
	return f, err
}
