package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// snapshot is a project as a change found it. The change commits only at the same revision.
type snapshot struct {
	project models.Project // with no revision if it does not exist
	// files has the published pipelines' files, and all the others.
	files files.Manifest
	// published, drafts and rolledBack are by the pipelines' names.
	published, drafts, rolledBack map[string]*projects.Definition
	// draftFiles has each pipeline's DraftFiles, and unfit marks the drafts that do not load as things are.
	draftFiles map[string]map[string]string
	unfit      map[string]bool
}

// snapshot reads a project's revision before the rest, so that any change made during the other reads is noticed.
func (s *Service) snapshot(tx txn.Tx, project string) (snapshot, error) {
	snap := snapshot{
		project:    models.Project{Name: project},
		published:  map[string]*projects.Definition{},
		drafts:     map[string]*projects.Definition{},
		rolledBack: map[string]*projects.Definition{},
		draftFiles: map[string]map[string]string{},
		unfit:      map[string]bool{},
	}
	row, err := tx.Rows.Project(project)
	if err == nil {
		snap.project = *row
	} else if !errors.Is(err, models.ErrNotFound) {
		return snapshot{}, err
	}
	snap.files, err = s.o.Blobs.Manifest(snap.project.Tree)
	if err != nil {
		return snapshot{}, fmt.Errorf("list the files of project %s: %w", project, err)
	}
	pipelines, err := tx.Rows.Pipelines(models.PipelineFilter{Project: project})
	if err != nil {
		return snapshot{}, err
	}
	for _, p := range pipelines {
		if p.DraftID != 0 {
			draft, err := s.projects.Definition(tx, p.DraftID)
			if err != nil {
				return snapshot{}, err
			}
			snap.drafts[p.Name], snap.draftFiles[p.Name] = draft, p.DraftFiles
			snap.unfit[p.Name] = p.DraftProblem != ""
		}
		if p.VersionID == 0 {
			continue
		}
		def, err := s.projects.Definition(tx, p.VersionID)
		if err != nil {
			return snapshot{}, err
		}
		snap.published[p.Name] = def
		if def.Version.Source != "" { // a version that runs in place has no stored file
			snap.files[def.File] = files.Entry{Digest: def.Version.Source}
		}
		if p.RolledBack {
			snap.rolledBack[p.Name] = def
		}
	}
	return snap, nil
}

func (snap snapshot) exists() bool { return snap.project.Revision > 0 }

// existingSnapshot is snapshot for a project that must exist.
func (s *Service) existingSnapshot(tx txn.Tx, project string) (snapshot, error) {
	snap, err := s.snapshot(tx, project)
	if err != nil {
		return snapshot{}, err
	}
	if !snap.exists() {
		return snapshot{}, projects.UnknownProject(project)
	}
	return snap, nil
}

// fileOf names the file that holds, or would hold, a pipeline.
func (snap snapshot) fileOf(name string) string {
	for _, def := range []*projects.Definition{snap.published[name], snap.drafts[name]} {
		if def != nil {
			return def.File
		}
	}
	return name + ".pipeline.yaml"
}

// withDrafts is the project's files with those of the pipelines that have only a draft.
func (snap snapshot) withDrafts() files.Manifest {
	manifest := maps.Clone(snap.files)
	for name, draft := range snap.drafts {
		if _, taken := manifest[draft.File]; snap.published[name] == nil && !taken {
			manifest[draft.File] = files.Entry{Digest: draft.Version.Source}
		}
	}
	return manifest
}

var errProjectChanged = api.Conflict("the project was changed meanwhile")

// changeProject makes a change again, on the project as it then is, whenever another has come first.
func (s *Service) changeProject(ctx context.Context, project string, change func(snapshot) error) error {
	return s.StoringFiles(ctx, func() error {
		for {
			snap, err := s.snapshot(s.db.Read(ctx), project)
			if err != nil {
				return err
			}
			if err := change(snap); !errors.Is(err, errProjectChanged) {
				return err
			}
		}
	})
}

// isResource reports whether a version holds a file for its tasks. Settings reach
// a version through its definition, and only if they bear on it; tests never do.
func isResource(file string) bool {
	return file != "project.yaml" && path.Base(file) != "params.yaml" && !pipeline.IsTestFile(file) && !pipeline.IsPipelineFile(file)
}

// resourcesIn gives the part of a manifest that is resources.
func resourcesIn(manifest files.Manifest) files.Manifest {
	resources := maps.Clone(manifest)
	maps.DeleteFunc(resources, func(file string, _ files.Entry) bool { return !isResource(file) })
	return resources
}
