package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// definition is a version, decoded. It is shared, and must not be changed.
type definition struct {
	*pipeline.Pipeline
	version models.Version
}

func (d desk) definition(versionID int64) (*definition, error) {
	if def, ok := d.definitions.Get(versionID); ok {
		return def, nil
	}
	version, err := d.tx.VersionByID(versionID)
	if err != nil {
		return nil, fmt.Errorf("read version %d: %w", versionID, err)
	}
	def := &definition{Pipeline: &pipeline.Pipeline{}, version: *version}
	if err := json.Unmarshal([]byte(version.Definition), def.Pipeline); err != nil {
		return nil, fmt.Errorf("read version %d: %w", versionID, err)
	}
	if version.Refs != nil { // nil only until the server has recorded those of an earlier release
		def.Refs = *version.Refs
	}
	d.definitions.Add(versionID, def)
	return def, nil
}

type projectRevision struct {
	name     string
	revision int64
}

// settingsOf gives a project's present settings with what it is granted; for
// no project, the server's own objects. They are shared, and must not be changed.
func (d desk) settingsOf(project string) (pipeline.Settings, error) {
	if project == "" {
		return merge(d.tx.SharedObjects("", ""))
	}
	revision, err := d.tx.ProjectRevision(project)
	if settings, ok := d.projects.Get(projectRevision{project, revision}); ok || err != nil {
		return settings, err
	}
	row, err := d.project(project)
	if err != nil {
		return pipeline.Settings{}, err
	}
	settings, err := d.withGranted(project, row.Settings)
	if err == nil {
		d.projects.Add(projectRevision{project, row.Revision}, settings)
	}
	return settings, err
}

func (d desk) project(name string) (*models.Project, error) {
	row, err := d.tx.Project(name)
	if !errors.Is(err, models.ErrNotFound) {
		return row, err
	}
	return nil, unknownProject(name)
}

func unknownProject(name string) error {
	return api.NotFound("unknown project %q; check its name, or make it in the web UI or with `tideway apply PATH`", name)
}

// pipeline finds a pipeline that has not been deleted.
func (d desk) pipeline(project, name string) (*models.Pipeline, error) {
	row, err := d.tx.Pipeline(project, name)
	if err == nil && !row.Deleted || err != nil && !errors.Is(err, models.ErrNotFound) {
		return row, err
	}
	if _, err := d.project(project); err != nil {
		return nil, err
	}
	others, err := d.tx.Pipelines(models.PipelineFilter{Project: project})
	if err != nil {
		return nil, err
	}
	names := derive.Each(others, func(p models.Pipeline) string { return p.Name })
	return nil, api.NotFound("project %q has no pipeline %q%s", project, name, cmp.Or(pipeline.Suggest(name, names), "; the web UI and `tideway pipelines list` show those that it has"))
}

// numbered gives a published version of a pipeline; number 0 means the newest.
func (d desk) numbered(row *models.Pipeline, number int) (*definition, error) {
	switch {
	case row.Version == 0:
		return nil, api.Conflict("pipeline %q has only a draft; publish it, or run the draft", row.Name)
	case number == 0 || number == row.Version:
		return d.definition(row.VersionID)
	}
	version, err := d.tx.Version(row.ID, number)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("pipeline %q has no version %d; its newest is %d", row.Name, number, row.Version)
	} else if err != nil {
		return nil, err
	}
	return d.definition(version.ID)
}

func (d desk) draft(row *models.Pipeline) (*definition, error) {
	if row.DraftID == 0 {
		return nil, api.NotFound("pipeline %q has no draft; save one in the web UI or with `tideway apply --draft`", row.Name)
	}
	return d.definition(row.DraftID)
}

// clockOf resolves a version's time under its project's present settings.
func (d desk) clockOf(project string, def *definition) (pipeline.Clock, pipeline.Settings, error) {
	settings, err := d.settingsOf(project)
	if err != nil {
		return pipeline.Clock{}, settings, err
	}
	clock, err := def.Clock(settings)
	if err != nil {
		err = api.Conflict("version %d of %q no longer fits its project: %v", def.version.Number, def.Name, err)
	}
	return clock, settings, err
}
