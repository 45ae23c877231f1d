package control

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// sealingUpgrade is the name that the migration gives this step.
const sealingUpgrade = "seal typed secrets"

// sealedTree is a stored tree without its typed secrets.
type sealedTree struct {
	digest string
	found  map[string]string
}

// SealStoredSecrets takes the typed secrets out of the settings, versions and alerts
// that an earlier release stored. It does so once, all or nothing.
func (s *Service) SealStoredSecrets(ctx context.Context) error {
	pending, err := s.o.Store.Read(ctx).IsPending(sealingUpgrade)
	if err != nil || !pending {
		return err
	}
	// The next sweep deletes the files as they were typed.
	return s.storingFiles(ctx, func() error { return s.sealStored(ctx) })
}

func (s *Service) sealStored(ctx context.Context) error {
	trees, err := s.sealTrees(s.o.Store.Read(ctx))
	if err != nil {
		return fmt.Errorf("seal the secrets in stored versions: %w", err)
	}
	return s.write(ctx, func(d desk) error {
		pending, err := d.tx.IsPending(sealingUpgrade)
		if err != nil || !pending { // another server has done it meanwhile
			return err
		}
		if err := d.sealRows(trees); err != nil {
			return fmt.Errorf("seal the secrets in stored settings: %w", err)
		}
		d.tx.OnCommit(d.definitions.Purge)
		return d.tx.FinishUpgrade(sealingUpgrade)
	})
}

// sealTrees stores a sealed copy of every tree, before the write, since storage may be slow.
func (s *Service) sealTrees(tx *models.Tx) (map[string]sealedTree, error) {
	digests, err := tx.VersionTrees()
	if err != nil {
		return nil, err
	}
	projects, err := tx.Projects()
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		digests = append(digests, project.Tree)
	}
	trees := map[string]sealedTree{}
	for _, digest := range digests {
		tree, err := s.sealTree(digest)
		if api.Refused(err) || errors.Is(err, fs.ErrNotExist) {
			s.o.Logger.Warn("the secrets in a stored project.yaml were not sealed", "files", digest, "error", err)
			continue
		} else if err != nil {
			return nil, err
		}
		trees[digest] = tree
	}
	return trees, nil
}

func (s *Service) sealTree(digest string) (sealedTree, error) {
	tree := sealedTree{digest, map[string]string{}}
	manifest, err := s.o.Blobs.Manifest(digest)
	if err != nil || manifest["project.yaml"].Digest == "" {
		return tree, err
	}
	data, err := s.o.Blobs.Read(manifest["project.yaml"].Digest)
	if err != nil {
		return tree, err
	}
	sealed, err := sealProjectFile(data, tree.found)
	if err != nil || bytes.Equal(data, sealed) {
		return tree, err
	}
	file, err := s.o.Blobs.Put(bytes.NewReader(sealed))
	if err != nil {
		return tree, err
	}
	manifest["project.yaml"] = files.Entry{Digest: file}
	tree.digest, err = s.o.Blobs.PutManifest(manifest)
	return tree, err
}

func (d desk) sealRows(trees map[string]sealedTree) error {
	for old, tree := range trees {
		if tree.digest == old {
			continue
		}
		if err := d.tx.ReplaceVersionTree(old, tree.digest); err != nil {
			return err
		}
	}
	if err := d.sealSharedObjects(); err != nil {
		return err
	}
	projects, err := d.tx.Projects()
	if err != nil {
		return err
	}
	channels, err := d.tx.AlertChannels()
	if err != nil {
		return err
	}
	for i := range projects {
		if err := d.sealProject(&projects[i], trees[projects[i].Tree], channels); err != nil {
			return err
		}
	}
	return nil
}

func (d desk) sealSharedObjects() error {
	objects, err := d.tx.SharedObjects("", "")
	if err != nil {
		return err
	}
	found := map[string]string{}
	for i := range objects {
		objects[i].Settings = sealSettings(objects[i].Settings, found)
	}
	if err := models.PutAll(d.tx, objects); err != nil {
		return err
	}
	if _, err := d.putTypedSecrets("", Administrator, found, false); err != nil {
		return err
	}
	return d.dropUnusedSharedSecrets()
}

func (d desk) sealProject(row *models.Project, tree sealedTree, channels []models.AlertChannel) error {
	found := tree.found
	if found == nil {
		found = map[string]string{}
	}
	row.Settings, row.Tree = sealSettings(row.Settings, found), cmp.Or(tree.digest, row.Tree)
	row.Revision++
	if err := models.Put(d.tx, row); err != nil {
		return err
	}
	if _, err := d.putTypedSecrets(row.Name, Administrator, found, false); err != nil {
		return err
	}
	if err := d.sealAlerts(row.Name, channels); err != nil {
		return err
	}
	return d.dropTypedSecrets(row.Name, found)
}

// sealAlerts gives a project's alerts words of their own, whose values are dropped once none is unsent.
func (d desk) sealAlerts(project string, channels []models.AlertChannel) error {
	found := map[string]string{}
	for _, old := range channels {
		if old.Project != project {
			continue
		}
		group := "alerts of " + old.AlertGroup
		settings := pipeline.Settings{AlertGroups: map[string][]pipeline.Channel{group: {old.Channel}}}
		settings = withSealedPasswords(sealSettings(settings, found))
		if err := d.tx.ReplaceAlertChannel(old, settings.AlertGroups[group][0]); err != nil {
			return err
		}
	}
	_, err := d.putTypedSecrets(project, Administrator, found, false)
	return err
}
