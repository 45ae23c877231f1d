package projects

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// EachTaskUnder visits some tasks of a project, and those of every pipeline that they call, at any depth.
func (s *Service) EachTaskUnder(tx txn.Tx, project string, tasks []*pipeline.Task, visit func(project string, t *pipeline.Task)) error {
	seen := map[int64]bool{}
	var walk func(project string, tasks []*pipeline.Task) error
	walk = func(project string, tasks []*pipeline.Task) error {
		for _, t := range tasks {
			visit(project, t)
			if t.Call == nil {
				continue
			}
			theirs, name := pipeline.SplitName(t.Call.Name)
			row, err := s.FindPipeline(tx, cmp.Or(theirs, project), name)
			if api.Refused(err) {
				continue
			}
			if err != nil {
				return err
			}
			if seen[row.ID] || row.Version == 0 {
				continue
			}
			seen[row.ID] = true
			def, err := s.Definition(tx, row.VersionID)
			if err != nil {
				return err
			}
			if err := walk(row.Project, def.Tasks); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(project, tasks)
}

// Definition is a version, decoded. It is shared, and must not be changed.
type Definition struct {
	*pipeline.Pipeline
	Version models.Version
}

func (s *Service) Definition(tx txn.Tx, versionID int64) (*Definition, error) {
	if def, ok := s.definitions.Get(versionID); ok {
		return def, nil
	}
	version, err := tx.Rows.VersionByID(versionID)
	if err != nil {
		return nil, fmt.Errorf("read version %d: %w", versionID, err)
	}
	def := &Definition{Pipeline: &pipeline.Pipeline{}, Version: *version}
	if err := json.Unmarshal([]byte(version.Definition), def.Pipeline); err != nil {
		return nil, fmt.Errorf("read version %d: %w", versionID, err)
	}
	if version.Refs != nil { // nil only until the server has recorded those of an earlier release
		def.Refs = *version.Refs
	}
	s.definitions.Add(versionID, def)
	return def, nil
}

type projectRevision struct {
	name     string
	revision int64
}

// Settings gives a project's present settings with what it is granted; for
// no project, the server's own objects. They are shared, and must not be changed.
func (s *Service) Settings(tx txn.Tx, project string) (pipeline.Settings, error) {
	if project == "" {
		objects, err := tx.Rows.SharedObjects("", "")
		return MergeShared(objects), err
	}
	revision, err := tx.Rows.ProjectRevision(project)
	if settings, ok := s.settings.Get(projectRevision{project, revision}); ok || err != nil {
		return settings, err
	}
	row, err := s.FindProject(tx, project)
	if err != nil {
		return pipeline.Settings{}, err
	}
	settings, err := s.WithGranted(tx, project, row.Settings)
	if err == nil {
		s.settings.Add(projectRevision{project, row.Revision}, settings)
	}
	return settings, err
}

func (s *Service) FindProject(tx txn.Tx, name string) (*models.Project, error) {
	row, err := tx.Rows.Project(name)
	if !errors.Is(err, models.ErrNotFound) {
		return row, err
	}
	return nil, UnknownProject(name)
}

func UnknownProject(name string) error {
	return api.NotFound("unknown project %q; check its name, or make it in the web UI or with `tideway apply PATH`", name)
}

// FindPipeline finds a pipeline that has not been deleted.
func (s *Service) FindPipeline(tx txn.Tx, project, name string) (*models.Pipeline, error) {
	row, err := tx.Rows.Pipeline(project, name)
	if err == nil && !row.Deleted || err != nil && !errors.Is(err, models.ErrNotFound) {
		return row, err
	}
	if _, err := s.FindProject(tx, project); err != nil {
		return nil, err
	}
	others, err := tx.Rows.Pipelines(models.PipelineFilter{Project: project})
	if err != nil {
		return nil, err
	}
	names := derive.Each(others, func(p models.Pipeline) string { return p.Name })
	return nil, api.NotFound(
		"project %q has no pipeline %q%s",
		project,
		name,
		cmp.Or(pipeline.Suggest(name, names), "; the web UI and `tideway pipelines list` show those that it has"),
	)
}

// Version gives a published version of a pipeline; number 0 means the newest.
func (s *Service) Version(tx txn.Tx, row *models.Pipeline, number int) (*Definition, error) {
	switch {
	case row.Version == 0:
		return nil, api.Conflict("pipeline %q has only a draft; publish it, or run the draft", row.Name)
	case number == 0 || number == row.Version:
		return s.Definition(tx, row.VersionID)
	}
	version, err := tx.Rows.Version(row.ID, number)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("pipeline %q has no version %d; its newest is %d", row.Name, number, row.Version)
	} else if err != nil {
		return nil, err
	}
	return s.Definition(tx, version.ID)
}

func (s *Service) DraftOf(tx txn.Tx, row *models.Pipeline) (*Definition, error) {
	if row.DraftID == 0 {
		return nil, api.NotFound("pipeline %q has no draft; save one in the web UI or with `tideway apply --draft`", row.Name)
	}
	return s.Definition(tx, row.DraftID)
}

// Clock resolves a version's time under its project's present settings.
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

// ForgetCached empties the caches, after rows were rewritten or a commit was lost.
func (s *Service) ForgetCached() {
	s.definitions.Purge()
	s.settings.Purge()
}

// ResourceNames lists the uploads and the repositories that the version's tasks use.
func (d *Definition) ResourceNames() (uploads, repositories []string) {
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

// Published gives the newest versions of the chosen pipelines, by project.
func (s *Service) Published(tx txn.Tx, chosen func(*models.Pipeline) bool) (map[string][]*pipeline.Pipeline, error) {
	rows, err := tx.Rows.Pipelines(models.PipelineFilter{})
	if err != nil {
		return nil, err
	}
	projects := map[string][]*pipeline.Pipeline{}
	for _, row := range rows {
		if row.Version > 0 && chosen(&row) {
			def, err := s.Definition(tx, row.VersionID)
			if err != nil {
				return nil, err
			}
			projects[row.Project] = append(projects[row.Project], def.Pipeline)
		}
	}
	return projects, nil
}

// Draft stands for the draft where a version's number is asked for.
const Draft = -1

// StoredVersion finds a version whose files the server has: by number, the newest for 0, or the Draft.
func (s *Service) StoredVersion(tx txn.Tx, project, name string, number int) (def *Definition, err error) {
	row, err := s.FindPipeline(tx, project, name)
	switch {
	case err != nil:
	case number == Draft:
		def, err = s.DraftOf(tx, row)
	default:
		def, err = s.Version(tx, row, number)
	}
	if err == nil && def.Version.Root != "" {
		return nil, api.Conflict("version %d ran in place in %s, so the server does not have its files", def.Version.Number, def.Version.Root)
	}
	return def, err
}
