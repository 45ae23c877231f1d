package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

func (s *Service) startDelivery(ctx context.Context, alertID int64) error {
	_, err := s.engine.ExecuteWorkflow(ctx, txn.WorkflowOptions(workflows.AlertID(alertID)), workflows.DeliverAlert, alertID)
	return err
}

// Deliver tries once to send an alert, and records how that went. It returns an error
// only if the alert deserves another try. An alert that has ended is not sent again.
func (s *Service) Deliver(ctx context.Context, alertID int64) error {
	row, err := s.db.Store.Read(ctx).Alert(alertID)
	if errors.Is(err, models.ErrNotFound) { // it has been pruned
		return nil
	}
	if err != nil {
		return fmt.Errorf("read alert %d: %w", alertID, err)
	}
	if row.State.Ended() {
		return nil
	}
	if row.QuotedLog != nil {
		row.Message.Log = s.quoteLog(*row.QuotedLog)
		row.QuotedLog = nil
	}
	recordTry(row, s.send(ctx, row.Channel, row.Message))

	// The try is recorded even if the server is stopping, or the alert would be sent twice.
	err = s.db.Write(context.WithoutCancel(ctx), func(tx txn.Tx) error { return models.Put(tx.Rows, row) })
	if err != nil {
		return fmt.Errorf("record a try of alert %d: %w", alertID, err)
	}
	if row.State.Ended() {
		return nil
	}
	return activities.Expected(row.Error)
}

// recordTry counts a try. An alert fails for good when its receiver refuses it, or its tries run out.
func recordTry(row *models.Alert, sendErr error) {
	row.Tries++
	if sendErr == nil {
		row.State, row.Error = pipeline.Succeeded, ""
		return
	}
	row.State, row.Error = pipeline.Running, sendErr.Error()
	if row.Tries >= workflows.DeliveryTries || errors.Is(sendErr, alert.ErrRefused) {
		row.State = pipeline.Failed
	}
}

// quoteLog gives an attempt's last lines, if they come soon: an alert without them is better than none.
func (s *Service) quoteLog(ref api.Ref) string {
	const lines, timeout = 20, 5 * time.Second
	read := make(chan string, 1)
	go func() {
		tail, _ := s.logs.Tail(ref.LogKey(), lines)
		read <- tail
	}()
	select {
	case tail := <-read:
		return tail
	case <-time.After(timeout):
		return ""
	}
}

// StartUnsent starts the delivery of the alerts whose start was lost, as in a crash just after their commit.
func (s *Service) StartUnsent(ctx context.Context) error {
	unsent, err := s.db.Store.Read(ctx).Alerts(models.Alert{State: pipeline.Pending}, models.Page{Limit: 200})
	if err != nil {
		return fmt.Errorf("list the unsent alerts: %w", err)
	}
	before := s.db.AbandonedBefore(20 * time.Second)
	for _, row := range unsent {
		if row.Created >= before {
			continue
		}
		if err := s.startDelivery(ctx, row.ID); err != nil {
			return fmt.Errorf("start the delivery of alert %d: %w", row.ID, err)
		}
	}
	return nil
}
