package repairs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// authorizeRepair refuses a caller who lacks a role in the project of any step.
func authorizeRepair(ctx context.Context, plan api.RepairPlan, role api.Role) error {
	for _, step := range plan.Steps {
		if err := auth.Authorize(ctx, step.Project, role); err != nil {
			return err
		}
	}
	return nil
}

// StartRepair plans a repair and accepts it. The same actor and non-empty key give the same repair.
func (s *Service) StartRepair(ctx context.Context, actor, key string, request api.RepairRequest) (*api.Repair, error) {
	id := txn.RandomID()
	if key != "" {
		id = txn.DerivedID("repair", actor, key)
		earlier, err := s.Repair(ctx, id)
		if !api.Refused(err) {
			return earlier, err
		}
	}
	plan, err := s.makePlan(ctx, request)
	if err != nil {
		return nil, err
	}
	if request.Digest != "" && request.Digest != plan.Digest {
		return nil, api.Conflict("the plan has changed since it was shown; look at it again")
	}
	if len(plan.Steps) == 0 && len(plan.Wrong) == 0 {
		return nil, api.Conflict("there is nothing to rerun")
	}
	err = s.db.Write(ctx, func(tx txn.Tx) error { return s.createRepair(tx, id, actor, plan) })
	if err != nil {
		return nil, err
	}
	if len(plan.Steps) == 0 { // it has only marked what it leaves wrong
		if _, err := s.AdvanceRepair(ctx, id); err != nil {
			return nil, err
		}
	}
	return s.Repair(ctx, id)
}

// checkAlone refuses a repair of datasets that another is writing, since each relies on finding them as it left them.
func checkAlone(tx txn.Tx, id string, plan api.RepairPlan) error {
	live, err := tx.Rows.LiveRepairs("")
	if err != nil {
		return err
	}
	for _, otherID := range slices.DeleteFunc(live, func(other string) bool { return other == id }) {
		other, err := tx.Rows.Repair(otherID)
		if err != nil {
			return err
		}
		for _, dataset := range plan.Writes {
			if slices.Contains(other.Plan.Writes, dataset) {
				return api.Conflict("repair %s is also writing %s; wait for it to end, or cancel it", otherID, dataset.Label())
			}
		}
	}
	return nil
}

// createRepair marks the bad builds, and stores a repair with all its steps pending, unless a request with the same key came first.
func (s *Service) createRepair(tx txn.Tx, id, actor string, plan plan) error {
	_, err := tx.Rows.Repair(id)
	if !errors.Is(err, models.ErrNotFound) {
		return err
	}
	if err := checkAlone(tx, id, plan.RepairPlan); err != nil {
		return err
	}
	steps := make([]models.RepairStep, len(plan.Steps))
	for i, step := range plan.Steps {
		steps[i] = models.RepairStep{RepairID: id, Position: i + 1, State: pipeline.Pending, RunID: step.Run}
	}
	if err := models.PutAll(tx.Rows, steps); err != nil {
		return fmt.Errorf("store the repair's steps: %w", err)
	}
	s.wakeAfterCommit(tx, id)
	if err := models.Put(
		tx.Rows,
		&models.Repair{ID: id, State: pipeline.Running, Plan: plan.RepairPlan, Actor: actor, Created: tx.Instant()},
	); err != nil {
		return err
	}
	if err := s.catalog.MarkStale(tx, plan.bad, plan.reason, plan.held); err != nil {
		return fmt.Errorf("mark what the bad data reached: %w", err)
	}
	return nil
}

func findRepair(tx txn.Tx, id string) (*models.Repair, error) {
	repair, err := tx.Rows.Repair(id)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("unknown repair %q", id)
	}
	return repair, err
}

// SteerRepair pauses, resumes or cancels a repair. A pause lets the steps under way finish.
// A repair that has failed or was cancelled resumes with the steps that did not succeed.
func (s *Service) SteerRepair(ctx context.Context, id string, action api.Action) (*api.Repair, error) {
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		repair, err := findRepair(tx, id)
		if err != nil {
			return err
		}
		if err := authorizeRepair(ctx, repair.Plan, api.Operator); err != nil {
			return err
		}
		active := repair.State == pipeline.Running || repair.State == pipeline.Paused
		switch {
		case action == api.Pause && active:
			repair.State = pipeline.Paused
		case action == api.Cancel && repair.Ended == 0:
			repair.State = pipeline.Cancelling
		case action == api.Resume && (active || repair.State == pipeline.Failed || repair.State == pipeline.Cancelled):
			if err := checkAlone(tx, id, repair.Plan); err != nil {
				return err
			}
			if err := requeueSteps(tx, id); err != nil {
				return err
			}
			repair.State, repair.Ended, repair.Error, repair.Wrong = pipeline.Running, 0, "", nil
		default:
			return api.Conflict("a repair that is %s cannot take %s", repair.State, action)
		}
		s.wakeAfterCommit(tx, id)
		return tx.Rows.SaveRepairState(repair)
	})
	if err != nil {
		return nil, err
	}
	return s.Repair(ctx, id)
}

// requeueSteps makes a repair's failed and cancelled steps pending again.
func requeueSteps(tx txn.Tx, id string) error {
	steps, err := tx.Rows.RepairSteps(id)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(step models.RepairStep) bool { return !endedBadly(step.State) })
	for i := range steps {
		steps[i].State, steps[i].Error = pipeline.Pending, ""
	}
	return models.PutAll(tx.Rows, steps)
}
