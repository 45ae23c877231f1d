package pipetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// compare lists how the ended run differs from what the test expects.
func (h *harness) compare(ctx context.Context, id string) ([]string, error) {
	run, err := h.service.Runs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	want, found := h.c.test.Expect, []string{}
	if state := cmp.Or(want.State, pipeline.Succeeded); run.State != state {
		found = append(found, strings.TrimSuffix(fmt.Sprintf("the run: expected %s, got %s: %s", state, run.State, run.Error), ": "))
	} else if h.tables != nil { // those of a run that has ended otherwise tell nothing more
		found = h.tables.differences(ctx, found)
	}
	found = append(found, differences("the run", run.Outputs, want.Outputs)...)
	if took := pipeline.Duration(run.EndedAt.Sub(*run.StartedAt).Round(time.Second)); want.Takes != nil && took != *want.Takes {
		found = append(found, fmt.Sprintf("the run: expected it to take %s, got %s", want.Takes, took))
	}
	for _, task := range run.Tasks {
		for _, standIn := range h.c.test.Tasks[task.Name] {
			if len(standIn.Item) > 0 && !h.matched[itemKey(task.Name, standIn)] {
				item := pipeline.MapValue(standIn.Item)
				found = append(found, fmt.Sprintf("task %s: no item has the values %s that a stand-in is for", task.Name, item))
			}
		}
		if expected, ok := want.Tasks[task.Name]; ok {
			text, rendered := h.rendered[task.Name]
			if !rendered && task.Attempts > 0 { // it was real
				shown, _ := h.service.Runs.Render(ctx, api.Ref{Run: id, Task: task.Name}) // its own error tells why not
				text = shown.Text
			}
			found = append(found, expected.differences(task, text)...)
		}
	}
	if want.Alerts == nil {
		return found, nil
	}
	alerts, err := h.service.Notify.Alerts(ctx, api.AlertFilter{Paging: api.Paging{Limit: pipeline.MaxItems}})
	return append(found, alertDifferences(alerts.Items, want.Alerts)...), err
}

func (want taskExpectation) differences(task api.Task, rendered string) (found []string) {
	subject := "task " + task.Name
	if want.State != "" && task.State != want.State {
		found = append(found, strings.TrimSuffix(fmt.Sprintf("%s: expected %s, got %s: %s", subject, want.State, task.State, task.Error), ": "))
	}
	if want.Attempts != nil && task.Attempts != *want.Attempts {
		found = append(found, fmt.Sprintf("%s: expected %d attempts, got %d", subject, *want.Attempts, task.Attempts))
	}
	lacks := func(what, text string, parts []string) {
		for _, part := range parts {
			if !strings.Contains(text, strings.TrimSuffix(part, "\n")) {
				found = append(found, fmt.Sprintf("%s: expected its %s to hold\n%s\ngot\n%s", subject, what, indent(part), indent(text)))
			}
		}
	}
	lacks("rendering", rendered, want.Rendered)
	lacks("error", task.Error, want.Error)
	return append(found, differences(subject, task.Outputs, want.Outputs)...)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(cmp.Or(strings.TrimSpace(text), "(nothing)"), "\n", "\n  ")
}

// differences compares the expected keys only. A number equals the same number as text.
func differences(subject string, got, want pipeline.Values) (found []string) {
	for _, key := range derive.Keys(want) {
		if value, ok := got[key]; !ok {
			found = append(found, fmt.Sprintf("%s: expected output %s to be %q, but it has none", subject, key, want[key]))
		} else if asText(value).String() != asText(want[key]).String() {
			found = append(found, fmt.Sprintf("%s: expected output %s to be %q, got %q", subject, key, want[key], value))
		}
	}
	return found
}

func asText(v pipeline.Value) pipeline.Value {
	if items, ok := v.List(); ok {
		return pipeline.ListValue(derive.Each(items, asText))
	}
	if fields, ok := v.Map(); ok {
		texts := pipeline.Values{}
		for key, field := range fields {
			texts[key] = asText(field)
		}
		return pipeline.MapValue(texts)
	}
	return pipeline.TextValue(v.String())
}

// alertDifferences counts a message once, however many channels it goes to.
func alertDifferences(alerts []api.Alert, want []alertExpectation) (found []string) {
	alerts = slices.CompactFunc(alerts, func(a, b api.Alert) bool {
		return a.Message.Title == b.Message.Title && a.Message.At.Equal(b.Message.At)
	})
	// Those that name a task choose first.
	byTask := func(a, b alertExpectation) int { return cmp.Compare(b.Task, a.Task) }
	for _, expected := range slices.SortedStableFunc(slices.Values(want), byTask) {
		i := slices.IndexFunc(alerts, func(a api.Alert) bool {
			return a.Message.Event == expected.Event && (expected.Task == "" || a.Message.Task == expected.Task)
		})
		if i >= 0 {
			alerts = slices.Delete(alerts, i, i+1)
			continue
		}
		missing := string(expected.Event)
		if expected.Task != "" {
			missing += " for task " + expected.Task
		}
		found = append(found, "alerts: expected "+missing+", and none was raised")
	}
	for _, a := range alerts {
		found = append(found, fmt.Sprintf("alerts: did not expect %s: %s", a.Message.Event, a.Message.Title))
	}
	return found
}
