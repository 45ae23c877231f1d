package control

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// The events of messages that nobody has to ask for.
const (
	eventNotice pipeline.Event = "notice"
	eventTest   pipeline.Event = "test"
)

var defaultEvents = []pipeline.Event{pipeline.EventFailure, pipeline.EventTimeout, pipeline.EventDeadline, pipeline.EventApproval}

func (l ledger) alertGroup() string { return cmp.Or(l.run.Launch.AlertGroup, l.def.Notify.Group) }

// wants reports whether anyone is to be told of an event of the run.
func (l ledger) wants(event pipeline.Event) bool {
	if l.run.Trial || l.alertGroup() == "" {
		return false
	}
	for _, events := range [][]pipeline.Event{l.run.Launch.Notify, l.def.Notify.Events} {
		if len(events) > 0 {
			return slices.Contains(events, event)
		}
	}
	return slices.Contains(defaultEvents, event)
}

// message describes an event of the run or, if ref names one, of a task.
func (l ledger) message(event pipeline.Event, ref api.Ref, happened, text string) alert.Message {
	run := l.run
	subject := fmt.Sprintf("%s/%s for %s", run.Project, run.Pipeline, run.Date)
	if ref.Task != "" {
		subject = fmt.Sprintf("Task %s of %s", ref.Label(), subject)
	}
	m := alert.Message{
		Event: event, Title: subject + " " + happened, Text: text, At: l.now,
		Project: run.Project, Pipeline: run.Pipeline, Run: run.ID, Date: run.Date, Task: ref.Task,
	}
	if l.o.URL != "" && run.ID != "" {
		m.Link = l.o.URL + "/runs/" + url.PathEscape(run.ID)
	}
	return m
}

// raise alerts the run's group, if it wants the event.
func (l ledger) raise(event pipeline.Event, ref api.Ref, happened, text string) error {
	if !l.wants(event) {
		return nil
	}
	shown := ref
	var err error
	if shown.Item, err = l.positionOf(models.TaskKey{RunID: ref.Run, Task: ref.Task, Item: ref.Item}); err != nil {
		return err
	}
	return l.post(l.message(event, shown, happened, text), ref)
}

// post queues a message for each channel of the run's group. It will quote the attempt's log, if quoted names one.
func (l ledger) post(m alert.Message, quoted api.Ref) error {
	settings, err := l.settings()
	if err != nil {
		return err
	}
	return l.queue(l.alertGroup(), settings.AlertGroups[l.alertGroup()], m, quoted)
}

func (d desk) queue(group string, channels []pipeline.Channel, m alert.Message, quoted api.Ref) error {
	for _, channel := range channels {
		row := &models.Alert{Project: m.Project, AlertGroup: group, Channel: channel, RunID: m.Run, Message: m, State: pipeline.Pending, Created: d.instant()}
		if quoted.Attempt > 0 {
			row.QuotedLog = &quoted
		}
		if err := models.Put(d.tx, row); err != nil {
			return err
		}
		d.afterwards("send an alert", func(ctx context.Context) error { return d.startDelivery(ctx, row.ID) })
	}
	return nil
}

// notify passes on what an attempt has to say, besides its result.
func (e entry) notify(outcome api.Outcome) error {
	if outcome.TimedOut {
		if err := e.raise(pipeline.EventTimeout, e.ref(), "timed out", outcome.Error); err != nil {
			return err
		}
	}
	for _, notice := range outcome.Notices {
		if e.run.Trial {
			break
		}
		m := e.message(eventNotice, api.Ref{Task: e.task.Name}, "", notice.Text)
		m.Title, m.Table = notice.Title, notice.Table
		var err error
		if len(notice.To) > 0 {
			err = e.queue("", []pipeline.Channel{{Email: notice.To}}, m, api.Ref{})
		} else {
			err = e.post(m, api.Ref{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e entry) alertOfTask() error {
	switch e.row.State {
	case pipeline.Succeeded:
		return e.raise(pipeline.EventTaskSuccess, e.ref(), "succeeded", "")
	case pipeline.Failed:
		return e.raise(pipeline.EventTaskFailure, e.ref(), "failed", e.row.Error)
	}
	return nil
}

// alertOfRun tells of a run's end. A timeout is one message, whichever event asks for it.
func (l ledger) alertOfRun(culprit entry, timedOut bool) error {
	switch {
	case l.run.State == pipeline.Succeeded:
		return l.raise(pipeline.EventSuccess, api.Ref{}, "succeeded", "")
	case l.run.State == pipeline.Failed && timedOut && l.wants(pipeline.EventTimeout):
		return l.raise(pipeline.EventTimeout, api.Ref{}, "timed out", l.run.Error)
	case l.run.State != pipeline.Failed || !l.wants(pipeline.EventFailure):
		return nil
	}
	m := l.message(pipeline.EventFailure, api.Ref{}, "failed", l.run.Error)
	var ref api.Ref
	if culprit.row != nil {
		ref = culprit.ref()
		items, err := l.tx.Items(ref.Run, ref.Task, 0, 1, pipeline.Failed)
		if err != nil {
			return err
		} else if len(items) > 0 {
			ref.Item, ref.Attempt = items[0].Item, items[0].Attempts
		}
		m.Task = ref.Task
	}
	return l.post(m, ref)
}
