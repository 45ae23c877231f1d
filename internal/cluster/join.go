package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// JoinOptions says how a server takes up its database.
type JoinOptions struct {
	// Embedded tells the server's own engine from those of other servers. It is empty for a cluster.
	Embedded string
	// Restored says that the database comes from a backup, without its engine or its workers.
	Restored bool
	// TakeOver makes the server's key, storage and namespace the database's, whatever it had.
	TakeOver bool
}

// membership is what a server knows of its place, once it has joined.
type membership struct {
	database string
	embedded string
	engine   atomic.Pointer[string] // as it was last seen
}

// Join refuses a server whose key, storage or engine is not that of its database, and
// brings what an earlier release stored up to date. It comes before any workflow runs.
func (s *Service) Join(ctx context.Context, j JoinOptions) error {
	installation, err := s.installation(ctx)
	if err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	s.member.database, s.member.embedded = installation.ID, j.Embedded
	if err := s.joinKey(ctx, j.TakeOver); err != nil {
		return err
	}
	if err := s.joinStorage(ctx, installation, j.TakeOver); err != nil {
		return err
	}
	if err := s.joinEngine(ctx, installation, j); err != nil {
		return err
	}
	return s.recordMissingRefs(ctx)
}

// installation gives the database's row, which the first server makes.
func (s *Service) installation(ctx context.Context) (row *models.Installation, err error) {
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		row, err = tx.Rows.Installation()
		if row != nil || err != nil {
			return err
		}
		projects, err := tx.Rows.Projects()
		if err != nil {
			return err
		}
		row = &models.Installation{ID: txn.RandomID()}
		if len(projects) == 0 { // it has no workflows yet
			row.WorkflowsVersion = workflows.Version
		}
		return models.Put(tx.Rows, row)
	})
	return row, err
}

func (s *Service) changeInstallation(ctx context.Context, change func(txn.Tx, *models.Installation) error) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		row, err := tx.Rows.Installation()
		if err != nil {
			return err
		}
		if err := change(tx, row); err != nil {
			return err
		}
		return models.Put(tx.Rows, row)
	})
}

var errOtherKey = api.Conflict("this server's key is not the one that the database's secrets are sealed with; " +
	"give every server the same --key, or after a restore put the old key file in the data folder. " +
	"If that key is lost, start once with --take-over, and set the secrets again")

// joinKey lets a key replace another only where nothing is lost by it, and no other server can be using that one.
func (s *Service) joinKey(ctx context.Context, takeOver bool) error {
	return s.changeInstallation(ctx, func(tx txn.Tx, row *models.Installation) error {
		if s.projects.CanUnseal(row.KeyCheck) {
			return nil
		}
		sealed, err := tx.Rows.AnySealed(1000)
		if err != nil {
			return err
		}
		opensNone := len(sealed) > 0 && !slices.ContainsFunc(sealed, s.projects.CanUnseal)
		if !takeOver && (opensNone || row.KeyCheck != "" && s.db.Store.Shared()) {
			return errOtherKey
		}
		row.KeyCheck = s.projects.SealText(row.ID)
		return nil
	})
}

var errOtherStorage = api.Conflict("this server's storage is not the one that holds the database's files; " +
	"give every server the same --storage, or to move it, copy files/ and logs/ there first. " +
	"If the files are lost, start once with --take-over, and apply the projects again")

func (s *Service) joinStorage(ctx context.Context, installation *models.Installation, takeOver bool) error {
	marked, err := s.o.Blobs.Marked(installation.ID)
	if err != nil {
		return fmt.Errorf("read the storage: %w", err)
	}
	if !marked {
		if err := s.markStorage(ctx, installation, takeOver); err != nil {
			return err
		}
	}
	if installation.StorageMarked {
		return nil
	}
	return s.changeInstallation(ctx, func(_ txn.Tx, row *models.Installation) error {
		row.StorageMarked = true
		return nil
	})
}

// markStorage accepts a storage that has the database's files, or any while no other server can have chosen one.
func (s *Service) markStorage(ctx context.Context, installation *models.Installation, takeOver bool) error {
	projects, err := s.db.Store.Read(ctx).Projects()
	if err != nil {
		return err
	}
	projects = slices.DeleteFunc(projects, func(p models.Project) bool { return p.Tree == "" })
	for _, project := range projects {
		has, err := s.o.Blobs.Has(project.Tree)
		if err != nil {
			return fmt.Errorf("read the storage: %w", err)
		}
		if !has && !takeOver {
			return errOtherStorage
		}
	}
	if len(projects) == 0 {
		if installation.StorageMarked && s.db.Store.Shared() && !takeOver {
			return errOtherStorage
		}
		if err := s.markStrangersFiles(); err != nil {
			return fmt.Errorf("write to the storage: %w", err)
		}
	}
	if err := s.o.Blobs.Mark(installation.ID); err != nil {
		return fmt.Errorf("write to the storage: %w", err)
	}
	return nil
}

// markStrangersFiles keeps the sweep away from files that some other database left with no mark.
func (s *Service) markStrangersFiles() error {
	held, err := s.o.Blobs.Inventory()
	if err != nil || len(held.Digests) == 0 || len(held.Marks) > 0 {
		return err
	}
	return s.o.Blobs.Mark("unknown")
}

// Ready reports why a run started now would not run, or nil.
func (s *Service) Ready(ctx context.Context) error {
	// A stalled probe is shared, so that those who keep asking do not pile up behind it.
	select {
	case probed := <-s.probes.DoChan("", func() (any, error) { return nil, s.probe(s.db.Background.Ctx) }):
		return probed.Err
	case <-ctx.Done():
		return fmt.Errorf("the database, the storage or the engine has not answered: %w", ctx.Err())
	}
}

func (s *Service) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	engine, err := s.identifyEngine(ctx)
	if err != nil {
		return fmt.Errorf("ask the engine: %w", err)
	}
	marked, err := s.o.Blobs.Marked(s.member.database)
	if err != nil {
		return fmt.Errorf("read the storage: %w", err)
	}
	if !marked {
		return errOtherStorage
	}
	return s.changeInstallation(ctx, func(_ txn.Tx, row *models.Installation) error {
		switch {
		case row == nil || row.ID != s.member.database:
			return errors.New("the database is not the one that the server started on")
		case !s.projects.CanUnseal(row.KeyCheck):
			return errOtherKey
		case row.Engine != engine:
			return errOtherEngine
		}
		return nil
	})
}
