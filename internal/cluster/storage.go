package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

var errOtherStorage = api.Conflict("this server's storage is not the one that holds the database's files; " +
	"give every server the same --storage, or to move it, copy files/ and logs/ there first. " +
	"If the files are lost, start once with --take-over, and apply the projects again")

// joinStorage makes sure that the storage has the database's mark, a file that is named after its id.
func (s *Service) joinStorage(ctx context.Context, installation *models.Installation, takeOver bool) error {
	marked, err := s.blobs.Marked(installation.ID)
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
		return fmt.Errorf("list the projects: %w", err)
	}
	projects = slices.DeleteFunc(projects, func(p models.Project) bool { return p.Tree == "" })
	for _, project := range projects {
		has, err := s.blobs.Has(project.Tree)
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
		if err := s.markForeignFiles(); err != nil {
			return fmt.Errorf("write to the storage: %w", err)
		}
	}
	if err := s.blobs.Mark(installation.ID); err != nil {
		return fmt.Errorf("write to the storage: %w", err)
	}
	return nil
}

// markForeignFiles keeps the sweep away from files that some other database left with no mark.
func (s *Service) markForeignFiles() error {
	stored, err := s.blobs.Inventory()
	if err != nil {
		return err
	}
	if len(stored.Digests) == 0 || len(stored.Marks) > 0 {
		return nil
	}
	return s.blobs.Mark("unknown")
}
