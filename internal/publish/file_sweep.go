package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const (
	// storingLease outlasts any upload. A sweep deletes for sweepTime, well inside its sweepLease.
	storingLease = time.Hour
	sweepLease   = 30 * time.Second
	sweepTime    = 5 * time.Second
	sweepKey     = "sweep"
)

var errLeaseTaken = api.Conflict("the stored files are in use")

// leaseFiles takes a lease for storing files, which many may hold, or for a sweep, which excludes all others.
func (s *Service) leaseFiles(ctx context.Context, sweep bool, duration time.Duration) (release func(), err error) {
	id := txn.RandomID()
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		leases, err := tx.Rows.FileLeases(tx.Instant())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(leases, func(other models.FileLease) bool { return sweep || other.Sweep }) {
			return errLeaseTaken
		}
		return models.Put(tx.Rows, &models.FileLease{ID: id, Sweep: sweep, Expires: models.At(tx.Now.Add(duration))})
	})
	return func() {
		// If this fails, the lease expires.
		_ = s.db.Write(context.WithoutCancel(ctx), func(tx txn.Tx) error { return tx.Rows.DeleteFileLease(id) })
	}, err
}

// StoringFiles keeps any sweep away while store puts files and then commits the rows that name them.
func (s *Service) StoringFiles(ctx context.Context, store func() error) error {
	release, err := s.leaseFiles(ctx, false, storingLease)
	for errors.Is(err, errLeaseTaken) && s.db.Background.Sleep(50*time.Millisecond) {
		release, err = s.leaseFiles(ctx, false, storingLease)
	}
	if err != nil {
		return err
	}
	err = store()
	release()
	if err != nil {
		s.sweepSoon()
	}
	return err
}

// sweepSoon says that some files may have lost their last use.
func (s *Service) sweepSoon() { s.db.Notifier.Notify(sweepKey) }

func (s *Service) SweepFilesWhenDue() {
	asked := make(chan struct{}, 1)
	defer s.db.Notifier.Listen(asked, sweepKey)()
	// The pause also lets one sweep serve a burst of requests.
	for s.db.Background.Sleep(2 * time.Second) {
		done := false
		s.db.Background.Try("delete unused files", func(ctx context.Context) (err error) {
			done, err = s.sweepFiles(ctx)
			done = done || err != nil
			return err
		})
		if !done {
			continue
		}
		select {
		case <-asked:
		case <-time.After(runs.PruneInterval(s.o.Retention)):
		case <-s.db.Background.Ctx.Done():
		}
	}
}

// sweepFiles deletes stored files that no version, upload or kept run names, and reports whether none is left.
func (s *Service) sweepFiles(ctx context.Context) (done bool, err error) {
	installation, err := s.db.Store.Read(ctx).Installation()
	if installation == nil {
		return true, err
	}
	held, err := s.o.Blobs.Inventory()
	// Where another database has stored files, this one cannot tell which are unused.
	if err != nil || !slices.Equal(held.Marks, []string{installation.ID}) {
		return true, err
	}
	unused, read := map[string]bool{}, map[string]bool{}
	for _, digest := range held.Digests {
		unused[digest] = true
	}
	if err := s.dropUsed(ctx, unused, read); err != nil || len(unused) == 0 {
		return true, err
	}
	deadline := time.Now().Add(sweepTime)
	release, err := s.leaseFiles(ctx, true, sweepLease)
	if err != nil {
		return false, txn.Ignore(err, errLeaseTaken)
	}
	defer release()
	// Some may have been on their way into the database.
	if err := s.dropUsed(ctx, unused, read); err != nil {
		return false, err
	}
	for digest := range unused {
		if time.Now().After(deadline) {
			return false, nil
		}
		if err := s.o.Blobs.Remove(digest); err != nil {
			return false, err
		}
	}
	return true, nil
}

// dropUsed takes the digests that are in use out of a set. It passes over the manifests that it has read.
func (s *Service) dropUsed(ctx context.Context, digests, read map[string]bool) error {
	manifests, contents, err := s.db.Store.Read(ctx).UsedFiles()
	if err != nil {
		return err
	}
	for _, digest := range slices.Concat(manifests, contents) {
		delete(digests, digest)
	}
	for _, digest := range manifests {
		if read[digest] {
			continue
		}
		read[digest] = true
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
