package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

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

// probe reaches the engine, the storage and the database, and checks that they still belong together.
func (s *Service) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	engine, err := s.identifyEngine(ctx)
	if err != nil {
		return fmt.Errorf("ask the engine: %w", err)
	}
	marked, err := s.blobs.Marked(s.member.databaseID)
	if err != nil {
		return fmt.Errorf("read the storage: %w", err)
	}
	if !marked {
		return errOtherStorage
	}
	return s.changeInstallation(ctx, func(_ txn.Tx, row *models.Installation) error {
		switch {
		case row == nil || row.ID != s.member.databaseID:
			return errors.New("the database is not the one that the server started on")
		case !s.projects.CanUnseal(row.KeyCheck):
			return errOtherKey
		case row.Engine != engine:
			return errOtherEngine
		}
		return nil
	})
}
