package control

import (
	"context"

	"github.com/tideway-dev/tideway/workflows"
)

// ForWorkflows is the service as the workflows see it.
func (s *Service) ForWorkflows() workflows.Control { return &adapter{s.Runs.Control(), s} }

// adapter must not embed a service, since Temporal makes an activity of every exported method.
type adapter struct {
	workflows.RunControl
	s *Service
}

func (a *adapter) Tick(ctx context.Context, pipelineID int64) (workflows.NextWake, error) {
	return a.s.Schedules.Tick(ctx, pipelineID)
}

func (a *adapter) AdvanceBackfill(ctx context.Context, id string) (workflows.NextWake, error) {
	return a.s.Schedules.AdvanceBackfill(ctx, id)
}

func (a *adapter) AdvanceRepair(ctx context.Context, id string) (workflows.NextWake, error) {
	return a.s.Repairs.AdvanceRepair(ctx, id)
}

func (a *adapter) RecordEvidence(ctx context.Context, run string) (bool, error) {
	return a.s.Catalog.RecordEvidence(ctx, run)
}

func (a *adapter) Deliver(ctx context.Context, alertID int64) error {
	return a.s.Notify.Deliver(ctx, alertID)
}
