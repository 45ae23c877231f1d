package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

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

	// A namespace is claimed by a workflow that no worker runs. Its memo names the
	// database, and it is lost with the namespace's other workflows, which tells of that.
	claimID   = "database"
	claimMemo = "database"
)

var (
	errOtherDatabase = api.Conflict("the Temporal namespace belongs to another database, whose servers and this one would take " +
		"each other's work; choose another --temporal-namespace, or check --db. If that database is gone, start once with --take-over")
	errOtherEngine = api.Conflict("the database's other servers use another engine or namespace; " +
		"give every server the same --temporal and --temporal-namespace, or stop them all before you change those")
)

func (s *Service) joinEngine(ctx context.Context, installation *models.Installation, j JoinOptions) error {
	_, err := s.identifyEngine(ctx)
	if errors.Is(err, errOtherDatabase) && j.TakeOver {
		err = s.engine.TerminateWorkflow(ctx, claimID, "", "another database has taken the namespace over")
	}
	if err != nil {
		return err
	}
	replaced, err := s.confirmEngine(ctx)
	switch alone := !s.db.Store.Shared(); {
	case err != nil:
		return err
	case j.Restored:
		return s.recoverFromBackup(ctx)
	case replaced && alone: // it may have been here before, and have left workflows that are out of date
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

// confirmEngine notes in the database that this server sees its engine, and reports whether that
// has replaced another. Servers that go on seeing the other make it refuse.
func (s *Service) confirmEngine(ctx context.Context) (replaced bool, err error) {
	for deadline := time.Now().Add(engineSilence + EngineCheckInterval); ; {
		engine, err := s.identifyEngine(ctx)
		if err != nil {
			return false, err
		}
		err = s.changeInstallation(ctx, func(tx txn.Tx, row *models.Installation) error {
			replaced = row.Engine != "" && row.Engine != engine
			last := s.member.engine.Load()
			wasOurs := last != nil && *last == row.Engine
			if replaced && !wasOurs && s.db.Store.Shared() && tx.Now.Sub(row.EngineSeen.Time()) < engineSilence {
				return errOtherEngine
			}
			row.Engine, row.EngineSeen = engine, tx.Instant()
			return nil
		})
		if err == nil {
			s.member.engine.Store(&engine)
			return replaced, nil
		}
		if !errors.Is(err, errOtherEngine) || time.Now().After(deadline) {
			return false, err
		}
		s.db.Background.Sleep(EngineCheckInterval / 4)
	}
}

// identifyEngine claims a namespace that has no claim. The answer changes when the engine loses its workflows.
func (s *Service) identifyEngine(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	for {
		description, err := s.engine.DescribeWorkflowExecution(ctx, claimID, "")
		claim := description.GetWorkflowExecutionInfo()
		switch {
		case err != nil && !txn.IsGone(err):
			return "", err
		case s.member.embedded != "" && s.db.Store.Shared():
			return "embedded in " + s.member.embedded, nil
		case s.member.embedded != "":
			return "embedded", nil
		case claim.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
			var owner string
			if err := converter.GetDefaultDataConverter().FromPayload(claim.GetMemo().GetFields()[claimMemo], &owner); err != nil {
				return "", fmt.Errorf("read the namespace's claim: %w", err)
			}
			if owner != s.member.database {
				return "", errOtherDatabase
			}
			return claim.GetExecution().GetRunId(), nil
		}
		options := txn.WorkflowOptions(claimID)
		options.TaskQueue, options.Memo = workflows.Queue+".claim", map[string]any{claimMemo: s.member.database}
		if _, err := s.engine.ExecuteWorkflow(ctx, options, "ClaimNamespace"); err != nil {
			return "", fmt.Errorf("claim the namespace: %w", err)
		}
	}
}
