package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// recordMissingRefs loads again the versions that were stored without a record of what they refer to.
func (s *Service) recordMissingRefs(ctx context.Context) error {
	defer s.projects.ForgetCached()
	for {
		versions, err := s.db.Store.Read(ctx).VersionsWithoutRefs(100)
		if err != nil {
			return fmt.Errorf("list the versions to upgrade: %w", err)
		}
		if len(versions) == 0 {
			return nil
		}
		for i := range versions {
			versions[i].Refs, err = s.refsOf(ctx, versions[i].ID)
			if err != nil {
				return fmt.Errorf("read what version %d refers to: %w", versions[i].ID, err)
			}
		}
		err = s.db.Write(ctx, func(tx txn.Tx) error {
			for _, version := range versions {
				if err := tx.Rows.SetRefs(version.ID, version.Refs); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("record what versions refer to: %w", err)
		}
	}
}

// refsOf loads a version from its files. One that no longer loads is
// taken to read ${prev}, which errs towards keeping its watermark.
func (s *Service) refsOf(ctx context.Context, versionID int64) (*pipeline.References, error) {
	tx := s.db.Read(ctx)
	def, err := s.projects.Definition(tx, versionID)
	if err != nil {
		return nil, err
	}
	row, err := tx.Rows.PipelineByID(def.Version.PipelineID)
	if err != nil {
		return nil, err
	}
	project, err := s.projects.FindProject(tx, row.Project)
	if err != nil {
		return nil, err
	}
	tree := os.DirFS(def.Version.Root)
	if def.Version.Root == "" {
		manifest, err := s.blobs.Manifest(def.Version.Tree)
		if errors.Is(err, os.ErrNotExist) {
			return &pipeline.References{Prev: true}, nil
		}
		if err != nil {
			return nil, err
		}
		manifest[def.File] = files.Entry{Digest: def.Version.Source}
		tree = s.blobs.Tree(manifest)
	}
	loaded, _, err := s.publish.Load(ctx, project.Name, tree, api.ApplyOptions{Profile: project.Profile, Entry: def.File})
	if err != nil {
		return nil, err
	}
	if len(loaded.Pipelines) == 0 || len(loaded.Pipelines[0].Tasks) != len(def.Tasks) {
		return &pipeline.References{Prev: true}, nil
	}
	return &loaded.Pipelines[0].Refs, nil
}
