package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const (
	// EngineCheckInterval is how often a server that shares its database or its engine calls CheckEngine.
	EngineCheckInterval = 2 * time.Second
	// engineSilence is how long no server must have seen an engine before another may replace it.
	engineSilence = 4 * EngineCheckInterval
	engineTimeout = 10 * time.Second

	// A database claims a namespace with a workflow that no worker runs, whose memo names the database.
	// An engine that loses its workflows loses the claim too, so a new claim shows that they are gone.
	claimID   = "database"
	claimMemo = "database"
)

var (
	errOtherDatabase = api.Conflict("the Temporal namespace belongs to another database, whose servers and this one would take " +
		"each other's work; choose another --temporal-namespace, or check --db. If that database is gone, start once with --take-over")
	errOtherEngine = api.Conflict("the database's other servers use another engine or namespace; " +
		"give every server the same --temporal and --temporal-namespace, or stop them all before you change those")
)

// joinEngine makes the engine the database's, and replaces the workflows that it lacks or that are out of date.
func (s *Service) joinEngine(ctx context.Context, installation *models.Installation, j JoinOptions) error {
	_, err := s.identifyEngine(ctx)
	if errors.Is(err, errOtherDatabase) && j.TakeOver {
		err = s.engine.TerminateWorkflow(ctx, claimID, "", "another database has taken the namespace over")
	}
	if err != nil {
		return err
	}
	replaced, err := s.confirmEngine(ctx)
	if err != nil {
		return err
	}
	alone := !s.db.Store.Shared()
	switch {
	case j.Restored:
		return s.recoverFromBackup(ctx)
	case replaced && alone: // this engine may have served the database before, and have workflows that are out of date
		return s.renewWorkflows(ctx, true)
	case installation.WorkflowsVersion < workflows.Version:
		return s.renewWorkflows(ctx, alone)
	case replaced:
		s.db.Background.Run("give live work its workflows", s.restartLostWorkflows)
	}
	return nil
}

// CheckEngine gives all live work new workflows if the engine has lost them. A refusal means that the server must stop.
func (s *Service) CheckEngine(ctx context.Context) error {
	replaced, err := s.confirmEngine(ctx)
	if replaced {
		s.log.Warn("the engine has lost its workflows, so live work gets new ones")
		s.db.Background.Run("give live work its workflows", s.restartLostWorkflows)
	}
	return err
}

// confirmEngine records this server's engine in the database, and reports whether it has replaced another.
// It waits for the other engine's servers to fall silent, and refuses if they do not.
func (s *Service) confirmEngine(ctx context.Context) (replaced bool, err error) {
	try := func() (bool, error) {
		replaced, err := s.recordEngine(ctx)
		if err != nil && !errors.Is(err, errOtherEngine) {
			return false, backoff.Permanent(err)
		}
		return replaced, err
	}
	pause := backoff.NewConstantBackOff(EngineCheckInterval / 4)
	return backoff.Retry(ctx, try, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(engineSilence+EngineCheckInterval))
}

// recordEngine is one try of confirmEngine.
func (s *Service) recordEngine(ctx context.Context) (replaced bool, err error) {
	engine, err := s.identifyEngine(ctx)
	if err != nil {
		return false, err
	}
	err = s.changeInstallation(ctx, func(tx txn.Tx, row *models.Installation) error {
		replaced = row.Engine != "" && row.Engine != engine
		last := s.member.lastEngine.Load()
		wasOurs := last != nil && *last == row.Engine
		stillInUse := s.db.Store.Shared() && tx.Now.Sub(row.EngineSeen.Time()) < engineSilence
		if replaced && !wasOurs && stillInUse {
			return errOtherEngine
		}
		row.Engine, row.EngineSeen = engine, tx.Instant()
		return nil
	})
	if err != nil {
		return false, err
	}
	s.member.lastEngine.Store(&engine)
	return replaced, nil
}

// identifyEngine gives a name for the engine, which changes when an outside Temporal loses its workflows.
// It claims a namespace that has no claim, and refuses one that another database has claimed.
func (s *Service) identifyEngine(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	for {
		description, err := s.engine.DescribeWorkflowExecution(ctx, claimID, "")
		claim := description.GetWorkflowExecutionInfo()
		switch {
		case err != nil && !txn.IsGone(err):
			return "", err
		case s.member.embeddedID != "" && s.db.Store.Shared():
			return "embedded in " + s.member.embeddedID, nil
		case s.member.embeddedID != "":
			return "embedded", nil
		case claim.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
			var owner string
			if err := converter.GetDefaultDataConverter().FromPayload(claim.GetMemo().GetFields()[claimMemo], &owner); err != nil {
				return "", fmt.Errorf("read the namespace's claim: %w", err)
			}
			if owner != s.member.databaseID {
				return "", errOtherDatabase
			}
			return claim.GetExecution().GetRunId(), nil
		}
		options := txn.WorkflowOptions(claimID)
		options.TaskQueue = workflows.Queue + ".claim"
		options.Memo = map[string]any{claimMemo: s.member.databaseID}
		if _, err := s.engine.ExecuteWorkflow(ctx, options, "ClaimNamespace"); err != nil {
			return "", fmt.Errorf("claim the namespace: %w", err)
		}
	}
}
