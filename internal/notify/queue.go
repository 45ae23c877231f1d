package notify

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Queue stores an alert for each of a group's channels, and starts their delivery once the write has committed.
// If quoted names an attempt, the alert gets the last lines of that attempt's log when it is first sent.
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
			return fmt.Errorf("queue an alert for group %q: %w", group, err)
		}
		tx.AfterCommit("send an alert", func(ctx context.Context) error { return s.startDelivery(ctx, row.ID) })
	}
	return nil
}

// Alerts lists the alerts that the caller may view, and how their delivery went, newest first.
func (s *Service) Alerts(ctx context.Context, f api.AlertFilter) (api.List[api.Alert], error) {
	filter := models.Alert{Project: f.Project, RunID: f.Run, State: pipeline.State(f.State)}
	read := func(page models.Page) ([]models.Alert, error) { return auth.Visible(ctx, s.db).Alerts(filter, page) }
	return txn.List(f.Paging, read, describeAlert)
}

func describeAlert(a *models.Alert) (described api.Alert, id int64) {
	return api.Alert{
		ID: a.ID, Group: a.AlertGroup, Channel: channelKind(a.Channel), State: a.State, Tries: a.Tries, Error: a.Error, Message: a.Message,
	}, a.ID
}
