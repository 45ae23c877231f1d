package projects

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Definition is a version, decoded. It is cached, and must not be changed.
type Definition struct {
	*pipeline.Pipeline
	Version models.Version
}

// Definition gives the version that has an id.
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
	}
	if err != nil {
		return nil, err
	}
	return s.Definition(tx, version.ID)
}

// DraftOf gives a pipeline's draft, and refuses if it has none.
func (s *Service) DraftOf(tx txn.Tx, row *models.Pipeline) (*Definition, error) {
	if row.DraftID == 0 {
		return nil, api.NotFound("pipeline %q has no draft; save one in the web UI or with `tideway apply --draft`", row.Name)
	}
	return s.Definition(tx, row.DraftID)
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
	slices.Sort(uploads)
	return slices.Compact(uploads), repositories
}

// Published gives the newest versions of the chosen pipelines, by project.
func (s *Service) Published(tx txn.Tx, chosen func(*models.Pipeline) bool) (map[string][]*pipeline.Pipeline, error) {
	rows, err := tx.Rows.Pipelines(models.PipelineFilter{})
	if err != nil {
		return nil, err
	}
	projects := map[string][]*pipeline.Pipeline{}
	for _, row := range rows {
		if row.Version == 0 || !chosen(&row) {
			continue
		}
		def, err := s.Definition(tx, row.VersionID)
		if err != nil {
			return nil, err
		}
		projects[row.Project] = append(projects[row.Project], def.Pipeline)
	}
	return projects, nil
}

// Draft stands for the draft where a version's number is asked for.
const Draft = -1

// StoredVersion finds a version whose files the server has: by number, the newest for 0, or the Draft.
func (s *Service) StoredVersion(tx txn.Tx, project, name string, number int) (*Definition, error) {
	row, err := s.FindPipeline(tx, project, name)
	if err != nil {
		return nil, err
	}
	var def *Definition
	if number == Draft {
		def, err = s.DraftOf(tx, row)
	} else {
		def, err = s.Version(tx, row, number)
	}
	if err != nil {
		return nil, err
	}
	if def.Version.Root != "" {
		return nil, api.Conflict("version %d ran in place in %s, so the server does not have its files", def.Version.Number, def.Version.Root)
	}
	return def, nil
}

// Files gives the files that a version's tasks run with: its stored ones, or the folder that it ran in.
func (s *Service) Files(def *Definition) (fs.FS, error) {
	if def.Version.Root != "" {
		return os.DirFS(def.Version.Root), nil
	}
	manifest, err := s.blobs.Manifest(def.Version.Files)
	return s.blobs.Tree(manifest), err
}
