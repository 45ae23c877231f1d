package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// sealingUpgrade is the name that the migration gives this step.
const sealingUpgrade = "seal typed secrets"

// sealedTree is a stored tree without its typed secrets.
type sealedTree struct {
	digest string
	found  map[string]string // the secrets, by their placeholders
}

// SealStoredSecrets takes the typed secrets out of the settings, versions and alerts
// that an earlier release stored. It does so once, all or nothing.
func (s *Service) SealStoredSecrets(ctx context.Context) error {
	pending, err := s.db.Store.Read(ctx).IsPending(sealingUpgrade)
	if err != nil || !pending {
		return err
	}
	// The next sweep deletes the files as they were typed.
	return s.publish.StoringFiles(ctx, func() error { return s.sealStored(ctx) })
}

func (s *Service) sealStored(ctx context.Context) error {
	trees, err := s.sealTrees(s.db.Store.Read(ctx))
	if err != nil {
		return fmt.Errorf("seal the secrets in stored versions: %w", err)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		pending, err := tx.Rows.IsPending(sealingUpgrade)
		if err != nil || !pending { // another server has done it meanwhile
			return err
		}
		if err := s.sealRows(tx, trees); err != nil {
			return fmt.Errorf("seal the secrets in stored settings: %w", err)
		}
		tx.Rows.OnCommit(s.projects.ForgetCached)
		return tx.Rows.FinishUpgrade(sealingUpgrade)
	})
}

// sealTrees stores a sealed copy of every tree, before the write, since storage may be slow.
func (s *Service) sealTrees(tx *models.Tx) (map[string]sealedTree, error) {
	digests, err := tx.VersionTrees()
	if err != nil {
		return nil, err
	}
	rows, err := tx.Projects()
	if err != nil {
		return nil, err
	}
	for _, project := range rows {
		digests = append(digests, project.Tree)
	}
	trees := map[string]sealedTree{}
	for _, digest := range digests {
		tree, err := s.sealTree(digest)
		if api.Refused(err) || errors.Is(err, fs.ErrNotExist) {
			s.log.Warn("the secrets in a stored project.yaml were not sealed", "files", digest, "error", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		trees[digest] = tree
	}
	return trees, nil
}

func (s *Service) sealTree(digest string) (sealedTree, error) {
	tree := sealedTree{digest: digest, found: map[string]string{}}
	manifest, err := s.blobs.Manifest(digest)
	if err != nil || manifest["project.yaml"].Digest == "" {
		return tree, err
	}
	data, err := s.blobs.Read(manifest["project.yaml"].Digest)
	if err != nil {
		return tree, err
	}
	sealed, err := projects.SealProjectFile(data, tree.found)
	if err != nil || bytes.Equal(data, sealed) {
		return tree, err
	}
	file, err := s.blobs.Put(bytes.NewReader(sealed))
	if err != nil {
		return tree, err
	}
	manifest["project.yaml"] = files.Entry{Digest: file}
	tree.digest, err = s.blobs.PutManifest(manifest)
	return tree, err
}

func (s *Service) sealRows(tx txn.Tx, trees map[string]sealedTree) error {
	for old, tree := range trees {
		if tree.digest == old {
			continue
		}
		if err := tx.Rows.ReplaceVersionTree(old, tree.digest); err != nil {
			return err
		}
	}
	if err := s.sealSharedObjects(tx); err != nil {
		return err
	}
	rows, err := tx.Rows.Projects()
	if err != nil {
		return err
	}
	channels, err := tx.Rows.AlertChannels()
	if err != nil {
		return err
	}
	for i := range rows {
		if err := s.sealProject(tx, &rows[i], trees[rows[i].Tree], channels); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) sealSharedObjects(tx txn.Tx) error {
	objects, err := tx.Rows.SharedObjects("", "")
	if err != nil {
		return err
	}
	found := map[string]string{}
	for i := range objects {
		objects[i].Settings = projects.SealSettings(objects[i].Settings, found)
	}
	if err := models.PutAll(tx.Rows, objects); err != nil {
		return err
	}
	if _, err := s.projects.PutTypedSecrets(tx, "", auth.Administrator, found, false); err != nil {
		return err
	}
	return s.projects.DropUnusedSharedSecrets(tx)
}

func (s *Service) sealProject(tx txn.Tx, row *models.Project, tree sealedTree, channels []models.AlertChannel) error {
	found := tree.found
	if found == nil {
		found = map[string]string{}
	}
	row.Settings = projects.SealSettings(row.Settings, found)
	row.Tree = cmp.Or(tree.digest, row.Tree)
	row.Revision++
	if err := models.Put(tx.Rows, row); err != nil {
		return err
	}
	if _, err := s.projects.PutTypedSecrets(tx, row.Name, auth.Administrator, found, false); err != nil {
		return err
	}
	if err := s.sealAlerts(tx, row.Name, channels); err != nil {
		return err
	}
	return s.projects.DropTypedSecrets(tx, row.Name, found)
}

// sealAlerts gives a project's stored alerts placeholders of their own, whose values are dropped once every alert has been sent.
func (s *Service) sealAlerts(tx txn.Tx, project string, channels []models.AlertChannel) error {
	found := map[string]string{}
	for _, old := range channels {
		if old.Project != project {
			continue
		}
		group := "alerts of " + old.AlertGroup
		settings := pipeline.Settings{AlertGroups: map[string][]pipeline.Channel{group: {old.Channel}}}
		settings = projects.WithSecretReferences(projects.SealSettings(settings, found))
		if err := tx.Rows.ReplaceAlertChannel(old, settings.AlertGroups[group][0]); err != nil {
			return err
		}
	}
	_, err := s.projects.PutTypedSecrets(tx, project, auth.Administrator, found, false)
	return err
}
