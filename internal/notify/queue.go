package notify

import (
	"context"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

func (s *Service) Queue(tx txn.Tx, group string, channels []pipeline.Channel, m alert.Message, quoted api.Ref) error {
	for _, channel := range channels {
		row := &models.Alert{
			Project:    m.Project,
			AlertGroup: group,
			Channel:    channel,
			RunID:      m.Run,
			Message:    m,
			State:      pipeline.Pending,
			Created:    tx.Instant(),
		}
		if quoted.Attempt > 0 {
			row.QuotedLog = &quoted
		}
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
		tx.AfterCommit("send an alert", func(ctx context.Context) error { return s.startDelivery(ctx, row.ID) })
	}
	return nil
}
