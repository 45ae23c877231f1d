package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

func (s *Service) startDelivery(ctx context.Context, alertID int64) error {
	_, err := s.engine.ExecuteWorkflow(ctx, txn.WorkflowOptions(workflows.AlertID(alertID)), workflows.DeliverAlert, alertID)
	return err
}

// Deliver tries once to send an alert.
func (s *Service) Deliver(ctx context.Context, alertID int64) error {
	row, err := s.db.Store.Read(ctx).Alert(alertID)
	if err != nil || row.State.Ended() {
		return txn.Ignore(err, models.ErrNotFound)
	}
	if row.QuotedLog != nil {
		row.Message.Log, row.QuotedLog = s.quoteLog(*row.QuotedLog), nil
	}
	sendErr := s.sendAlert(ctx, row.Channel, row.Message)
	row.Tries++
	row.State, row.Error = pipeline.Succeeded, ""
	if sendErr != nil {
		row.State, row.Error = pipeline.Running, sendErr.Error()
		if row.Tries >= workflows.DeliveryTries || errors.Is(sendErr, alert.ErrRefused) {
			row.State = pipeline.Failed
		}
	}
	if err := s.db.Write(
		context.WithoutCancel(ctx),
		func(tx txn.Tx) error { return models.Put(tx.Rows, row) },
	); err != nil ||
		row.State.Ended() {
		return err
	}
	return activities.Expected(row.Error)
}

// quoteLog gives an attempt's last lines, if they come soon: an alert without them is better than none.
func (s *Service) quoteLog(ref api.Ref) string {
	const lines, timeout = 20, 5 * time.Second
	read := make(chan string, 1)
	go func() {
		tail, _ := s.o.Logs.Tail(ref.LogKey(), lines)
		read <- tail
	}()
	select {
	case tail := <-read:
		return tail
	case <-time.After(timeout):
		return ""
	}
}

// sendAlert resolves a channel's secrets, and keeps them out of the error.
func (s *Service) sendAlert(ctx context.Context, channel pipeline.Channel, m alert.Message) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	tx := s.db.Read(ctx)
	settings, err := s.projects.Settings(tx, m.Project)
	if err != nil {
		return err
	}
	var masks []string
	scope := pipeline.NewScope(
		pipeline.Inputs{Project: m.Project, Pipeline: m.Pipeline, RunID: m.Run, Params: settings.Params},
		s.projects.Source(tx, m.Project),
		func(secret string) {
			if secret != "" {
				masks = append(masks, secret, "***")
			}
		},
	)
	expand := func(text *pipeline.Text, how func(pipeline.Text) (string, error)) {
		expanded, expandErr := how(*text)
		*text, err = pipeline.Text(expanded), errors.Join(err, expandErr)
	}
	for _, address := range []*pipeline.Text{&channel.Webhook, &channel.Slack, &channel.DingTalk, &channel.Feishu, &channel.WeCom} {
		expand(address, scope.URL)
	}
	expand(&channel.Secret, scope.Text)
	if err == nil {
		err = alert.Send(ctx, channel, m, s.o.Mail)
	}
	if err != nil {
		return masked{err, strings.NewReplacer(masks...).Replace(err.Error())}
	}
	return nil
}

// masked is an error with its secrets hidden. It does not unwrap, since Temporal would store the cause.
type masked struct {
	cause error
	text  string
}

func (m masked) Error() string { return m.text }

func (m masked) Is(target error) bool { return errors.Is(m.cause, target) }

func channelKind(c pipeline.Channel) string {
	for kind, address := range map[string]pipeline.Text{"webhook": c.Webhook, "slack": c.Slack, "dingtalk": c.DingTalk, "feishu": c.Feishu, "wecom": c.WeCom} {
		if address != "" {
			return kind
		}
	}
	return "email"
}

const eventTest pipeline.Event = "test"

// TestAlertGroup sends a message to each of a group's channels, once, and tells how that went.
func (s *Service) TestAlertGroup(ctx context.Context, actor, project, group string) ([]api.ChannelTest, error) {
	settings, err := s.projects.Settings(s.db.Read(ctx), project)
	if err != nil {
		return nil, err
	}
	channels, ok := settings.AlertGroups[group]
	if !ok {
		return nil, api.NotFound(
			"project %q has no alert group %q%s",
			project,
			group,
			pipeline.Suggest(group, derive.Keys(settings.AlertGroups)),
		)
	}
	m := alert.Message{
		Event:   eventTest,
		Project: project,
		At:      s.db.Now(),
		Title:   fmt.Sprintf("A test of alert group %s in %s", group, project),
		Text:    "Sent by " + actor + ".",
	}
	return derive.Each(channels, func(channel pipeline.Channel) api.ChannelTest {
		result := api.ChannelTest{Channel: channelKind(channel)}
		if err := s.sendAlert(ctx, channel, m); err != nil {
			result.Error = err.Error()
		}
		return result
	}), nil
}

// Alerts lists alerts and how their delivery went, newest first.
func (s *Service) Alerts(ctx context.Context, f api.AlertFilter) (api.List[api.Alert], error) {
	return txn.List(f.Paging, func(page models.Page) ([]models.Alert, error) {
		return auth.Visible(ctx, s.db).Alerts(models.Alert{Project: f.Project, RunID: f.Run, State: pipeline.State(f.State)}, page)
	}, func(a *models.Alert) (api.Alert, int64) {
		return api.Alert{
			ID:      a.ID,
			Group:   a.AlertGroup,
			Channel: channelKind(a.Channel),
			State:   a.State,
			Tries:   a.Tries,
			Error:   a.Error,
			Message: a.Message,
		}, a.ID
	})
}

// StartUnsent starts the delivery of the alerts that should have had a first try.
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
