package projects

import (
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// MergeShared gives the settings that some shared objects define together.
func MergeShared(objects []models.SharedObject) pipeline.Settings {
	var all pipeline.Settings
	for _, object := range objects {
		all = all.With(object.Settings)
	}
	return all
}

// WithGranted gives all the settings that a project may use: its own, over the shared objects that it is granted.
func (s *Service) WithGranted(tx txn.Tx, project string, own pipeline.Settings) (pipeline.Settings, error) {
	granted, err := tx.Rows.GrantedObjects(project)
	if err != nil {
		return pipeline.Settings{}, fmt.Errorf("read the grants of project %q: %w", project, err)
	}
	return WithSecretReferences(MergeShared(granted).With(own)), nil
}

// projectRevision is the key of cached settings. Whatever changes them, a grant too, raises the revision.
type projectRevision struct {
	name     string
	revision int64
}

// Settings gives a project's present settings with what it is granted or, if project
// is empty, all the shared objects. The result is cached, and must not be changed.
func (s *Service) Settings(tx txn.Tx, project string) (pipeline.Settings, error) {
	if project == "" {
		objects, err := tx.Rows.SharedObjects("", "")
		return MergeShared(objects), err
	}
	revision, err := tx.Rows.ProjectRevision(project)
	if err != nil {
		return pipeline.Settings{}, err
	}
	if settings, ok := s.settings.Get(projectRevision{project, revision}); ok {
		return settings, nil
	}
	row, err := s.FindProject(tx, project)
	if err != nil {
		return pipeline.Settings{}, err
	}
	settings, err := s.WithGranted(tx, project, row.Settings)
	if err != nil {
		return pipeline.Settings{}, err
	}
	s.settings.Add(projectRevision{project, row.Revision}, settings)
	return settings, nil
}

// Clock gives a version's schedule, time zone and calendar under its project's present settings, and those settings.
func (s *Service) Clock(tx txn.Tx, project string, def *Definition) (pipeline.Clock, pipeline.Settings, error) {
	settings, err := s.Settings(tx, project)
	if err != nil {
		return pipeline.Clock{}, settings, err
	}
	clock, err := def.Clock(settings)
	if err != nil {
		err = api.Conflict("version %d of %q no longer fits its project: %v", def.Version.Number, def.Name, err)
	}
	return clock, settings, err
}
