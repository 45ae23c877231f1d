package catalog

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// StaticPipeline is a pipeline with all that it takes to read its tasks' lineage before they run.
type StaticPipeline struct {
	Def      *pipeline.Pipeline
	Settings pipeline.Settings
	Files    fs.FS
	Root     string // the folder of a pipeline that runs in place
	// Run, if set, has the outputs of the tasks that have succeeded.
	Run *runs.Run
}

// sourceOf answers references from settings that may not be published yet, with stand-ins for what is not known.
func (s *Service) sourceOf(tx txn.Tx, project string, static StaticPipeline) pipeline.Source {
	settings := static.Settings
	return activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		var answer api.Found
		exists := true
		switch subject {
		case api.SubjectSecret:
			value, err := s.projects.SecretValue(tx, project, name)
			if api.Refused(err) {
				// A secret that is not stored yet is most likely a password, which no dataset's name holds.
				return api.Found{Secret: "unset"}, nil
			}
			return api.Found{Secret: value}, err
		case api.SubjectPrev:
			if static.Run != nil {
				return static.Run.Result(subject, name)
			}
		case api.SubjectTask:
			if static.Run != nil && static.Run.Row.ID != "" {
				found, err := static.Run.Result(subject, name)
				if err == nil && found.Task != nil && found.Task.State == pipeline.Succeeded {
					return found, nil
				}
			}
			// Its outputs get stand-ins, as in a dry run.
			answer.Task = &pipeline.Result{State: pipeline.Succeeded}
		case api.SubjectConnection:
			answer.Connection, exists = settings.Connections[name]
		case api.SubjectCalendar:
			answer.Calendar, exists = settings.Calendars[name]
		}
		if !exists {
			return answer, api.NotFound("there is no %s %q", subject, name)
		}
		return answer, nil
	})
}

// StaticEvidence tells from a task's definition what it would read and write. What cannot be told is a gap, not an error.
func (s *Service) StaticEvidence(tx txn.Tx, static StaticPipeline, task *pipeline.Task, in pipeline.Inputs) (*lineage.Evidence, error) {
	spec := api.Spec{
		Task:        task,
		Inputs:      in,
		Folder:      path.Dir(static.Def.File),
		Environment: static.Settings.Environments[cmp.Or(task.Environment, static.Def.Environment)],
	}
	var queryErr error // a fault of the server's must not pass for a gap
	locate := func(name pipeline.ConnectionName) (*url.URL, error) {
		address, err := s.connectionAddress(tx, static, in, name)
		if err != nil {
			return nil, err
		}
		address, err = locateSQLite(tx, in.Project, static.Root, address)
		queryErr = cmp.Or(queryErr, err)
		return address, err
	}
	evidence := s.o.TaskTypes.StaticLineage(spec, s.sourceOf(tx, in.Project, static), static.Files, locate)
	return evidence, queryErr
}

// connectionAddress renders the address of one of a pipeline's connections.
func (s *Service) connectionAddress(tx txn.Tx, static StaticPipeline, in pipeline.Inputs, name pipeline.ConnectionName) (*url.URL, error) {
	source := s.sourceOf(tx, in.Project, static)
	return pipeline.NewScope(in, source, func(string) {}).Connection(name)
}

// locateSQLite makes a SQLite address absolute, and gives any other as it is. Unless the pipeline runs
// in place, a relative path is on a worker, so it is looked for among the databases that runs have used.
func locateSQLite(tx txn.Tx, project, root string, address *url.URL) (*url.URL, error) {
	if !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, nil
	}
	file := pipeline.DatabaseOf(address)
	if filepath.IsAbs(file) {
		return &url.URL{Scheme: "sqlite", Path: file}, nil
	}
	if root != "" {
		return &url.URL{Scheme: "sqlite", Path: path.Join(filepath.ToSlash(root), file)}, nil
	}
	namespaces, err := tx.Rows.Lineage(models.Production).SQLiteNamespaces()
	if err != nil {
		return nil, fmt.Errorf("list the known SQLite databases: %w", err)
	}
	file = path.Join("/projects", project, file)
	for _, namespace := range namespaces {
		if strings.HasSuffix(namespace, file) {
			return &url.URL{Scheme: "sqlite", Path: strings.TrimPrefix(namespace, "sqlite:")}, nil
		}
	}
	return &url.URL{Scheme: "sqlite", Path: file}, nil
}

// StaticPipelineOf gives a stored version with its files and its project's present settings.
func (s *Service) StaticPipelineOf(tx txn.Tx, project string, def *projects.Definition) (StaticPipeline, error) {
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return StaticPipeline{}, err
	}
	tree, err := s.projects.Files(def)
	if err != nil {
		return StaticPipeline{}, err
	}
	return StaticPipeline{Def: def.Pipeline, Settings: settings, Files: tree, Root: def.Version.Root}, nil
}
