package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const (
	// storingLease outlasts any upload.
	storingLease = time.Hour
	// sweepLease is well over sweepTime, so that a sweep never deletes without a lease.
	sweepLease = 30 * time.Second
)

var errLeaseTaken = api.Conflict("the stored files are in use")

// takeLease takes a lease on the stored files. Many may hold one for storing, but a sweep's excludes all others.
func (s *Service) takeLease(ctx context.Context, lease models.FileLease, duration time.Duration) (giveBack func(), err error) {
	lease.ID = txn.RandomID()
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		others, err := tx.Rows.FileLeases(tx.Instant())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(others, func(other models.FileLease) bool { return lease.Sweep || other.Sweep }) {
			return errLeaseTaken
		}
		lease.Expires = models.At(tx.Now.Add(duration))
		return models.Put(tx.Rows, &lease)
	})
	if err != nil {
		return nil, err
	}
	return func() {
		// If this fails, the lease expires.
		_ = s.db.Write(context.WithoutCancel(ctx), func(tx txn.Tx) error { return tx.Rows.DeleteFileLease(lease.ID) })
	}, nil
}

// awaitStoringLease takes a lease for storing files, once any sweep has ended.
func (s *Service) awaitStoringLease(ctx context.Context) (giveBack func(), err error) {
	for {
		giveBack, err := s.takeLease(ctx, models.FileLease{}, storingLease)
		if !errors.Is(err, errLeaseTaken) {
			return giveBack, err
		}
		if !s.db.Background.Sleep(50 * time.Millisecond) { // the server is stopping
			return nil, err
		}
	}
}

// StoringFiles keeps any sweep away while store puts files and then commits the rows that name them.
func (s *Service) StoringFiles(ctx context.Context, store func() error) error {
	giveBack, err := s.awaitStoringLease(ctx)
	if err != nil {
		return err
	}
	err = store()
	giveBack()
	if err != nil {
		s.sweepSoon()
	}
	return err
}
