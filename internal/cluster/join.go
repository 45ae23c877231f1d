package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// JoinOptions say how a server joins its database.
type JoinOptions struct {
	// Embedded tells the engine that is embedded in this server from those of other servers. It is empty for an outside Temporal.
	Embedded string
	// Restored says that the database comes from a backup, without its engine or its workers.
	Restored bool
	// TakeOver makes the server's key, storage and namespace the database's, whatever it had.
	TakeOver bool
}

// membership is what a server knows of its database and its engine, once it has joined.
type membership struct {
	databaseID string
	embeddedID string                 // JoinOptions.Embedded
	lastEngine atomic.Pointer[string] // what identifyEngine last answered
}

// Join refuses a server whose key, storage or engine is not that of its database, and
// brings what an earlier release stored up to date. It comes before any workflow runs.
func (s *Service) Join(ctx context.Context, j JoinOptions) error {
	installation, err := s.ensureInstallation(ctx)
	if err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	s.member.databaseID = installation.ID
	s.member.embeddedID = j.Embedded
	if err := s.joinKey(ctx, j.TakeOver); err != nil {
		return err
	}
	if err := s.joinStorage(ctx, installation, j.TakeOver); err != nil {
		return err
	}
	if err := s.joinEngine(ctx, installation, j); err != nil {
		return err
	}
	if err := s.recordMissingRefs(ctx); err != nil {
		return err
	}
	return s.catalog.RecordPastBuilds(ctx)
}

// ensureInstallation gives the row that identifies the database, which the first server makes.
func (s *Service) ensureInstallation(ctx context.Context) (row *models.Installation, err error) {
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

// changeInstallation changes that row in one write.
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
			return fmt.Errorf("read the sealed secrets: %w", err)
		}
		losesSecrets := len(sealed) > 0 && !slices.ContainsFunc(sealed, s.projects.CanUnseal)
		othersMayUseOldKey := row.KeyCheck != "" && s.db.Store.Shared()
		if !takeOver && (losesSecrets || othersMayUseOldKey) {
			return errOtherKey
		}
		row.KeyCheck = s.projects.SealText(row.ID)
		return nil
	})
}
