package runs

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// eventNotice is that of a message from a task, which nobody has to ask for.
const eventNotice pipeline.Event = "notice"

var defaultEvents = []pipeline.Event{pipeline.EventFailure, pipeline.EventTimeout, pipeline.EventDeadline, pipeline.EventApproval}

func (r Run) alertGroup() string { return cmp.Or(r.Row.Launch.AlertGroup, r.Def.Notify.Group) }

// wants reports whether anyone is to be told of an event of the run.
func (r Run) wants(event pipeline.Event) bool {
	if r.Row.Debug || r.alertGroup() == "" {
		return false
	}
	for _, events := range [][]pipeline.Event{r.Row.Launch.Notify, r.Def.Notify.Events} {
		if len(events) > 0 {
			return slices.Contains(events, event)
		}
	}
	return slices.Contains(defaultEvents, event)
}

// message describes an event of the run or, if ref names one, of a task.
func (r Run) message(event pipeline.Event, ref api.Ref, happened, text string) alert.Message {
	run := r.Row
	subject := fmt.Sprintf("%s/%s for %s", run.Project, run.Pipeline, run.Date)
	if ref.Task != "" {
		subject = fmt.Sprintf("Task %s of %s", ref.Label(), subject)
	}
	m := alert.Message{
		Event: event, Title: subject + " " + happened, Text: text, At: r.Tx.Now,
		Project: run.Project, Pipeline: run.Pipeline, Run: run.ID, Date: run.Date, Task: ref.Task,
	}
	if r.s.o.URL != "" && run.ID != "" {
		m.Link = r.s.o.URL + "/runs/" + url.PathEscape(run.ID)
	}
	return m
}

// Alert tells the run's group, if it wants the event.
func (r Run) Alert(event pipeline.Event, ref api.Ref, happened, text string) error {
	if !r.wants(event) {
		return nil
	}
	shown := ref
	position, err := r.s.PositionOf(r.Tx, models.TaskKey{RunID: ref.Run, Task: ref.Task, Item: ref.Item})
	if err != nil {
		return err
	}
	shown.Item = position
	return r.queueAlert(r.message(event, shown, happened, text), ref)
}

// queueAlert queues a message for each channel of the run's group. It will quote the attempt's log, if quoted names one.
func (r Run) queueAlert(m alert.Message, quoted api.Ref) error {
	settings, err := r.Settings()
	if err != nil {
		return err
	}
	return r.s.notify.Queue(r.Tx, r.alertGroup(), settings.AlertGroups[r.alertGroup()], m, quoted)
}

// sendNotices passes on what an attempt has to say, besides its result.
func (t Task) sendNotices(outcome api.Outcome) error {
	if outcome.TimedOut {
		if err := t.Run.Alert(pipeline.EventTimeout, t.attemptRef(), "timed out", outcome.Error); err != nil {
			return err
		}
	}
	if t.Run.Row.Debug {
		return nil
	}
	for _, notice := range outcome.Notices {
		m := t.Run.message(eventNotice, api.Ref{Task: t.Def.Name}, "", notice.Text)
		m.Title, m.Table = notice.Title, notice.Table
		var err error
		if len(notice.To) > 0 {
			err = t.s.notify.Queue(t.Tx, "", []pipeline.Channel{{Email: notice.To}}, m, api.Ref{})
		} else {
			err = t.Run.queueAlert(m, api.Ref{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t Task) alertOfTask() error {
	switch t.Row.State {
	case pipeline.Succeeded:
		return t.Run.Alert(pipeline.EventTaskSuccess, t.attemptRef(), "succeeded", "")
	case pipeline.Failed:
		return t.Run.Alert(pipeline.EventTaskFailure, t.attemptRef(), "failed", t.Row.Error)
	}
	return nil
}

// alertOfRun tells of a run's end. A timeout is one message, whichever event asks for it.
func (r Run) alertOfRun(culprit Task, timedOut bool) error {
	switch {
	case r.Row.State == pipeline.Succeeded:
		return r.Alert(pipeline.EventSuccess, api.Ref{}, "succeeded", "")
	case r.Row.State == pipeline.Failed && timedOut && r.wants(pipeline.EventTimeout):
		return r.Alert(pipeline.EventTimeout, api.Ref{}, "timed out", r.Row.Error)
	case r.Row.State != pipeline.Failed || !r.wants(pipeline.EventFailure):
		return nil
	}
	m := r.message(pipeline.EventFailure, api.Ref{}, "failed", r.Row.Error)
	var ref api.Ref
	if culprit.Row != nil {
		ref = culprit.attemptRef()
		items, err := r.Tx.Rows.Items(ref.Run, ref.Task, 0, 1, pipeline.Failed)
		if err != nil {
			return err
		} else if len(items) > 0 {
			ref.Item, ref.Attempt = items[0].Item, items[0].Attempts
		}
		m.Task = ref.Task
	}
	return r.queueAlert(m, ref)
}
