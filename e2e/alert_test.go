//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/workflows"
)

// receiver is a webhook.
type receiver struct {
	project  string // a project.yaml whose group "oncall" posts to it
	mu       sync.Mutex
	down     bool
	messages []alert.Message
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var m alert.Message
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&m))
		if r.down {
			http.Error(w, "down; you sent "+request.URL.Query().Get("key"), http.StatusServiceUnavailable)
			return
		}
		r.messages = append(r.messages, m)
	}))
	t.Cleanup(server.Close)
	r.project = "alert_groups: {oncall: [{webhook: '" + server.URL + "/?key=${secret:marker}'}]}"
	return r
}

func (r *receiver) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = down
}

func (r *receiver) await(t *testing.T, run string, event pipeline.Event, task string) (m alert.Message) {
	t.Helper()
	testbed.Eventually(t, func() (bool, string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.messages, func(m alert.Message) bool { return m.Run == run && m.Event == event && m.Task == task })
		if i >= 0 {
			m = r.messages[i]
		}
		return i >= 0, "no alert of " + string(event)
	})
	return m
}

func TestAlertIsDeliveredOnceItsReceiverReturns(t *testing.T) {
	r := newReceiver(t)
	r.setDown(true)
	p := apply(
		t,
		files{
			"project.yaml":    r.project,
			"p.pipeline.yaml": "notify: oncall\ntasks: [{name: load, shell: 'echo no such table ${secret:marker}; exit 1'}]",
		},
	)
	for _, flag := range []string{"--debug", "--dry-run"} {
		p.End(p.Start("p", flag, "--notify", "success,failure"))
	}
	id := p.End(p.Start("p")).ID
	var alerts []api.Alert
	testbed.Eventually(t, func() (bool, string) {
		alerts = testbed.JSON[[]api.Alert](p, "alerts", "list", p.Name)
		return len(alerts) > 0 && alerts[0].Tries > 0, "no try"
	})
	require.Len(t, alerts, 1, "debug runs send none")
	assert.Contains(t, alerts[0].Error, "503")
	assert.NotContains(t, alerts[0].Error, "s3cr3t")
	assert.Equal(t, 1, p.Try("alerts", "test", p.Path("oncall")).Status)

	r.setDown(false)
	m := r.await(t, id, pipeline.EventFailure, "load")
	assert.Equal(t, "no such table ***", m.Log)
	assert.Equal(t, p.Client.URL+"/runs/"+id, m.Link)
	assert.Contains(t, m.Text, `task "load" failed`)
	assert.Contains(t, p.Must("alerts", "test", p.Path("oncall")), "delivered")
	keep(t, shared(t), workflows.AlertID(alerts[0].ID), "alert")
}

func TestEveryEventAlerts(t *testing.T) {
	r := newReceiver(t)
	p := apply(t, files{"project.yaml": r.project, "p.pipeline.yaml": `
notify: {group: oncall, events: [success, task_success, task_failure, timeout, deadline, approval]}
deadline: "01:00"
timeout: {after: 10ms, then: alert}
concurrency: queue
tasks:
  - {name: ask, deadline: "00:30", approval: "Go on?"}
  - {name: cut, timeout: 100ms, allow_failure: true, shell: sleep 600}
  - name: slow
    timeout: {after: 10ms, then: alert}
    shell: AWAIT go
`})
	id, behind := p.Start("p", "--date", "2020-01-01"), p.Start("p", "--date", "2020-01-02")
	assert.Equal(t, "Go on?", r.await(t, id, pipeline.EventApproval, "ask").Text)
	assert.Equal(t, "The run has not started.", r.await(t, behind, pipeline.EventDeadline, "").Text)
	p.Must("runs", "cancel", behind)
	r.await(t, id, pipeline.EventDeadline, "")
	r.await(t, id, pipeline.EventDeadline, "ask")
	r.await(t, id, pipeline.EventTaskFailure, "cut")
	for _, task := range []string{"", "cut", "slow"} {
		r.await(t, id, pipeline.EventTimeout, task)
	}
	p.Open("go")
	p.Must("runs", "approve", id, "ask", "--wait")
	r.await(t, id, pipeline.EventTaskSuccess, "slow")
	r.await(t, id, pipeline.EventSuccess, "")
}

func TestQueryResultIsMailed(t *testing.T) {
	mail := testenv.Mail(t)
	p := apply(t, files{"project.yaml": "connections: {db: 'sqlite:x.db'}", "p.pipeline.yaml": `
tasks: [{name: totals, sql: {connection: db, script: "SELECT '<b>north</b>' AS region, 12 AS orders", mail_to: [sales@example.com]}}]
`})
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("p")).State)
	var found struct {
		Messages []struct {
			ID          string
			Attachments int
		}
	}
	testbed.Eventually(t, func() (bool, string) {
		require.NoError(t, json.Unmarshal([]byte(mail.Get(t, "/api/v1/search?query="+url.QueryEscape(p.Name))), &found))
		return len(found.Messages) == 1, "no mail"
	})
	assert.Equal(t, 1, found.Messages[0].Attachments)
	assert.Contains(t, mail.Get(t, "/view/"+found.Messages[0].ID+".html"), "&lt;b&gt;north")
}
