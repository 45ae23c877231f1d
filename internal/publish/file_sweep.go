package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
)

const (
	// sweepTime is how long one sweep deletes, since it holds up every upload and apply.
	sweepTime = 5 * time.Second
	sweepKey  = "sweep"
)

// sweepSoon says that some files may have lost their last use.
func (s *Service) sweepSoon() { s.db.Notifier.Notify(sweepKey) }

// SweepFilesWhenDue deletes unused files for as long as the service runs: when some may have lost their last use, and at intervals.
func (s *Service) SweepFilesWhenDue() {
	asked := make(chan struct{}, 1)
	stopListening := s.db.Notifier.Listen(asked, sweepKey)
	defer stopListening()
	// The pause also lets one sweep serve a burst of requests.
	for s.db.Background.Sleep(2 * time.Second) {
		more := false
		s.db.Background.Try("delete unused files", func(ctx context.Context) (err error) {
			more, err = s.sweepFiles(ctx)
			return err
		})
		if more {
			continue
		}
		select {
		case <-asked:
		case <-time.After(runs.PruneInterval(s.o.Retention)):
		case <-s.db.Background.Ctx.Done():
		}
	}
}

// sweepFiles deletes the stored files that no version, upload or kept run names.
// It reports whether some may be left, because it ran out of time or files were being stored.
func (s *Service) sweepFiles(ctx context.Context) (more bool, err error) {
	unused, err := s.sweepableFiles(ctx)
	if err != nil || len(unused) == 0 {
		return false, err
	}
	readManifests := map[string]bool{}
	if err := s.dropUsed(ctx, unused, readManifests); err != nil {
		return false, err
	}
	if len(unused) == 0 {
		return false, nil
	}
	deadline := time.Now().Add(sweepTime)
	giveBack, err := s.takeLease(ctx, models.FileLease{Sweep: true}, sweepLease)
	if errors.Is(err, errLeaseTaken) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer giveBack()
	// Some files may have been on their way into the database.
	if err := s.dropUsed(ctx, unused, readManifests); err != nil {
		return false, err
	}
	for digest := range unused {
		if time.Now().After(deadline) {
			return true, nil
		}
		if err := s.o.Blobs.Remove(digest); err != nil {
			return false, fmt.Errorf("delete the file %s: %w", digest, err)
		}
	}
	return false, nil
}

// sweepableFiles gives the digests of all stored files, or none if another database has stored some:
// this one could not tell which of those are unused.
func (s *Service) sweepableFiles(ctx context.Context) (map[string]bool, error) {
	installation, err := s.db.Store.Read(ctx).Installation()
	if err != nil || installation == nil {
		return nil, err
	}
	inventory, err := s.o.Blobs.Inventory()
	if err != nil {
		return nil, fmt.Errorf("list the stored files: %w", err)
	}
	if !slices.Equal(inventory.Marks, []string{installation.ID}) {
		return nil, nil
	}
	digests := map[string]bool{}
	for _, digest := range inventory.Digests {
		digests[digest] = true
	}
	return digests, nil
}

// dropUsed takes the digests that are in use out of a set. It passes over the manifests that it has read before.
func (s *Service) dropUsed(ctx context.Context, digests, readManifests map[string]bool) error {
	manifests, contents, err := s.db.Store.Read(ctx).UsedFiles()
	if err != nil {
		return fmt.Errorf("list the files in use: %w", err)
	}
	for _, digest := range slices.Concat(manifests, contents) {
		delete(digests, digest)
	}
	for _, digest := range manifests {
		if readManifests[digest] {
			continue
		}
		readManifests[digest] = true
		manifest, err := s.o.Blobs.Manifest(digest)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("read the manifest %s: %w", digest, err)
		}
		for _, entry := range manifest {
			delete(digests, entry.Digest)
		}
	}
	return nil
}
