package pipeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const withProjectDefaults = `
x-quick: &quick {timeout: 1m}
online: ${live}
worker_group: own
defaults: {env: {B: pipeline}}
on_update: {table: orders}
tasks:
  - {name: a, sql: {script: SELECT 1}, reads: {table: orders}}
  - {name: b, sql: {connection: other, script: SELECT 1}, retries: 0, <<: *quick}
  - {name: c, pipeline: shop/quiet}
-- quiet.pipeline.yaml --
notify: null
tasks: {name: a, noop: }
-- project.yaml --
name: shop
x-dw: &dw sqlite:dw.db
params: {tries: 1, limit: 1h, lane: small, live: false}
connections: {dw: *dw, other: *dw}
pools: {small: 1, large: 8}
alert_groups: {team: {email: a@example.com}, pager: {email: b@example.com}}
notify: {group: team, events: success}
defaults: {connection: dw, retries: "${tries}", timeout: "${limit}", pool: "${lane}", worker_group: shared, env: {A: project, B: project}}
profiles:
  prod: {name: shop-prod, params: {tries: 5, lane: large, live: true}, notify: pager, defaults: {connection: other}}
`

func TestProjectDefaults(t *testing.T) {
	project := mustLoad(t, withProjectDefaults)
	p := project.Pipeline("p")
	a, b := p.Task("a"), p.Task("b")
	assert.JSONEq(t, `{"connection": "dw", "script": "SELECT 1"}`, string(a.Options))
	assert.JSONEq(t, `{"connection": "other", "script": "SELECT 1"}`, string(b.Options))
	assert.Equal(t, []Dataset{{Connection: "dw", Table: "orders"}}, a.Reads)
	assert.Equal(t, a.Reads, p.OnUpdate)
	assert.Equal(t, []int{1, 0}, []int{a.Retries, b.Retries})
	assert.Equal(t, []Duration{Duration(time.Hour), Duration(time.Minute)}, []Duration{a.Timeout.After, b.Timeout.After})
	assert.Equal(t, "small", a.Pool)
	assert.Empty(t, a.WorkerGroup, "the pipeline's own wins")
	assert.Equal(t, map[string]Text{"A": "project", "B": "pipeline"}, a.Env)
	assert.Equal(t, Notify{Group: "team", Events: []Event{EventSuccess}}, p.Notify)
	assert.Zero(t, project.Pipeline("quiet").Notify)
	assert.False(t, *p.Online)

	assert.ErrorContains(t, p.CheckLaunch(Launch{Params: Values{"tries": TextValue("9")}}, project.Settings), `"tries" is read by retries`)
	assert.NoError(t, p.CheckLaunch(Launch{Params: Values{"tries": TextValue("1"), "live": TextValue("true")}}, project.Settings))
}

func TestAProfileChangesDefaultsAndTheName(t *testing.T) {
	project := mustLoad(t, withProjectDefaults, LoadOptions{Profile: "prod"})
	p := project.Pipeline("p")
	assert.Equal(t, "shop-prod", project.Name)
	assert.Equal(t, "quiet", p.Task("c").Call.Name, "a call stays in the project")
	assert.Equal(t, 5, p.Task("a").Retries)
	assert.Equal(t, "large", p.Task("a").Pool)
	assert.Contains(t, string(p.Task("a").Options), `"other"`)
	assert.Equal(t, "pager", p.Notify.Group)
	assert.Contains(t, p.Notify.Events, EventFailure)
	assert.True(t, *p.Online)
}

func TestOneCronIsStoredAsText(t *testing.T) {
	for written, stored := range map[string]string{`"@daily"`: `"@daily"`, `["@daily", "0 9 * * *"]`: `["@daily","0 9 * * *"]`} {
		schedule := mustLoad(t, "schedule: "+written+"\ntasks: {name: a, noop: }").Pipelines[0].Schedule
		assert.Equal(t, `{"cron":`+stored+`}`, toJSON(t, schedule))
		assert.Equal(t, schedule, fromJSON[Schedule](t, toJSON(t, schedule)))
	}
}
