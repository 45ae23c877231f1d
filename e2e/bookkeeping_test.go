//go:build unix

package e2e

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/workflows"
)

func TestAPlainRunAsksTheBooksOnlyToLoadAndToEnd(t *testing.T) {
	const chain = "tasks: [{name: a, shell: 'true'}, {name: b, needs: a, shell: 'true'}]"
	p := apply(t, files{"plain.pipeline.yaml": chain, "queued.pipeline.yaml": "concurrency: queue\n" + chain})
	for name, want := range map[string][]string{"plain": {"AcquireRun", "End"}, "queued": {"AcquireRun", "TakeTurn", "End"}} {
		run := p.End(p.Start(name))
		require.NotNil(t, run.StartedAt)
		require.NoError(t, shared(t).Temporal.GetWorkflow(t.Context(), workflows.RunID(run.ID), "").Get(t.Context(), nil))
		var asked []string
		for _, event := range history(t, shared(t), workflows.RunID(run.ID)).Events {
			for _, payload := range event.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads() {
				var marker struct{ ActivityType string }
				require.NoError(t, json.Unmarshal(payload.GetData(), &marker))
				if marker.ActivityType != "AwaitAttempts" { // on a busy machine, a task may outlast its offer
					asked = append(asked, marker.ActivityType)
				}
			}
		}
		assert.Equal(t, want, asked, name)
	}
}

func TestAlertOfAChangedColumnLinksToTheWebUI(t *testing.T) {
	const notified = "notify: {group: team, events: [deadline]}\n"
	p := apply(t, files{
		"project.yaml":       "connections: {db: 'sqlite:x.db'}\nalert_groups: {team: [{webhook: '" + shared(t).Client.URL + "/healthz'}]}",
		"use.pipeline.yaml":  notified + "tasks: [{name: t, sql: {connection: db, script: 'CREATE TABLE a (x, y); CREATE TABLE b AS SELECT y FROM a'}}]",
		"drop.pipeline.yaml": "tasks: [{name: t, sql: {connection: db, script: 'ALTER TABLE a DROP COLUMN y'}}]",
	})
	p.End(p.Start("use"))
	p.End(p.Start("drop"))
	var alerts []api.Alert
	testbed.Eventually(t, func() (bool, string) {
		alerts = testbed.JSON[[]api.Alert](p, "alerts", "list", p.Name)
		return len(alerts) > 0, "there is no alert"
	})
	link, err := url.Parse(alerts[0].Message.Link)
	require.NoError(t, err)
	assert.Equal(t, "/lineage", link.Path)
	assert.Contains(t, p.Must("lineage", "show", link.Query().Get("dataset")), "Column y of a was dropped")
}
