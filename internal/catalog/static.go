package catalog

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
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// StaticPipeline is a pipeline with all that it takes to read its tasks before they run.
type StaticPipeline struct {
	*pipeline.Pipeline
	Settings pipeline.Settings
	Files    fs.FS
	Root     string // of a pipeline that runs in place
}

// sourceOf answers references from settings that may not be published yet, with stand-ins for what is not known.
func (s *Service) sourceOf(tx txn.Tx, project string, settings pipeline.Settings) pipeline.Source {
	return activities.Source(func(subject api.Subject, name string) (found api.Found, err error) {
		ok := true
		switch subject {
		case api.SubjectSecret:
			// One that is not stored yet is most likely a password, which no dataset's name holds.
			found.Secret, err = s.projects.SecretValue(tx, project, name)
			if api.Refused(err) {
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
func (s *Service) locate(tx txn.Tx, f StaticPipeline, in pipeline.Inputs, name pipeline.ConnectionName, failure *error) (*url.URL, error) {
	address, err := pipeline.NewScope(in, s.sourceOf(tx, in.Project, f.Settings), func(string) {}).Connection(name)
	if err != nil || !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, err
	}
	file := pipeline.DatabaseOf(address)
	if filepath.IsAbs(file) {
		return &url.URL{Scheme: "sqlite", Path: file}, nil
	} else if f.Root != "" {
		return &url.URL{Scheme: "sqlite", Path: path.Join(filepath.ToSlash(f.Root), file)}, nil
	}
	file = path.Join("/projects", in.Project, file)
	namespaces, err := tx.Rows.Lineage(models.Production).SQLiteNamespaces()
	*failure = cmp.Or(*failure, err)
	if i := slices.IndexFunc(namespaces, func(namespace string) bool { return strings.HasSuffix(namespace, file) }); i >= 0 {
		file = strings.TrimPrefix(namespaces[i], "sqlite:")
	}
	return &url.URL{Scheme: "sqlite", Path: file}, nil
}

func (s *Service) StaticEvidence(tx txn.Tx, f StaticPipeline, t *pipeline.Task, in pipeline.Inputs, failure *error) *lineage.Evidence {
	spec := api.Spec{
		Task:        t,
		Inputs:      in,
		Folder:      path.Dir(f.File),
		Environment: f.Settings.Environments[cmp.Or(t.Environment, f.Environment)],
	}
	return s.o.TaskTypes.StaticLineage(spec, s.sourceOf(tx, in.Project, f.Settings), f.Files, func(name pipeline.ConnectionName) (*url.URL, error) {
		return s.locate(tx, f, in, name, failure)
	})
}

// staticLineage tells from a task's definition what it would read and write. A fault is left in failure.
func (s *Service) staticLineage(tx txn.Tx, f StaticPipeline, t *pipeline.Task, in pipeline.Inputs, failure *error) lineage.Record {
	job := lineage.Job{Project: in.Project, Pipeline: f.Name, Task: t.Name}
	return lineage.Trace(job, s.StaticEvidence(tx, f, t, in, failure), s.KnownColumns(tx, false, failure))
}

func (s *Service) StaticPipelineOf(tx txn.Tx, row *models.Pipeline) (f StaticPipeline, err error) {
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return f, err
	}
	if f.Settings, err = s.projects.Settings(tx, row.Project); err != nil {
		return f, err
	}
	f.Pipeline, f.Root = def.Pipeline, def.Version.Root
	f.Files, err = s.projects.Files(def)
	return f, err
}
