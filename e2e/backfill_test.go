//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/workflows"
)

func TestBackfillGivesEachRunItsTick(t *testing.T) {
	p := apply(t, files{
		"child.pipeline.yaml": "timezone: Asia/Shanghai\ntasks: [{name: a, shell: 'echo child ${date} >> SCRATCH/ran'}]",
		"p.pipeline.yaml": `
schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai, params: {word: No}, on_failure: stop}
params: {word: Yes}
outputs: {mark: "${date}"}
tasks:
  - name: a
    retries: 1
    retry_delay: 10ms
    shell: echo ${time} $[yyyyMMdd-1] ${word} ${prev:mark|default=none} >> SCRATCH/ran; test ${task.attempt} = 2
  - {name: call, needs: a, pipeline: child}
`})
	b := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--first", "2027-03-01", "--last", "2027-03-02", "--wait")
	assert.Equal(t, map[pipeline.State]int{pipeline.Succeeded: 2}, b.Runs)
	assert.Equal(t, pipeline.Stop, p.Runs("p")[0].Launch.OnFailure)
	first, second := "2027-03-01T02:00:00+08:00 20270228 No none\n", "2027-03-02T02:00:00+08:00 20270301 No 2027-03-01\n"
	assert.Equal(t, first+first+"child 2027-03-01\n"+second+second+"child 2027-03-02\n", p.Read("ran"))
	keep(t, shared(t), workflows.BackfillID(b.ID), "backfill")
}

func TestBackfillKeepsWhatPartialRunsHaveDone(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
schedule: {cron: "0 1,9 * * *", params: {region: eu}}
params: {region: none}
tasks:
  - name: one
    shell: echo one $[ddHH] ${region} >> SCRATCH/ran; echo at=$[ddHH] > "$TIDEWAY_OUTPUT"
  - {name: two, needs: one, shell: "echo two ${one:at|default=early} >> SCRATCH/ran"}
`})
	part := func(tick, task, region string) {
		p.Must("start", p.Path("p"), "--time", "2020-03-"+tick+":00", "--only", task, "-p", "region="+region, "--wait")
	}
	part("01 09", "one", "eu")
	part("02 01", "one", "eu")
	part("02 01", "two", "eu")
	part("02 09", "one", "us")
	part("03 01", "two", "eu")
	part("03 01", "one", "eu")
	before := p.Read("ran")

	days := []string{"backfill", p.Path("p"), "--first", "2020-03-01", "--last", "2020-03-03", "--skip-succeeded"}
	plan := testbed.JSON[api.BackfillPlan](p, append(days, "--preview")...)
	require.Len(t, plan.Warnings, 2)
	assert.Contains(t, plan.Warnings[1], ": one for 2020-03-02, two for 2020-03-03")
	p.Must(append(days, "--wait")...)
	assert.Equal(t, before+`one 0101 eu
two 0101
two 0109
one 0209 eu
two 0209
two 0301
one 0309 eu
two 0309
`, p.Read("ran"))
	assert.Zero(t, testbed.JSON[api.BackfillPlan](p, append(days, "--preview")...).Count)
}

func TestBackfillPreview(t *testing.T) {
	p := apply(t, files{
		"p.pipeline.yaml":      "schedule: {cron: '0 7,9 * * *', timezone: America/Los_Angeles}\ntasks: [{name: a, noop: {}}]",
		"second.pipeline.yaml": "schedule: {cron: '* * * * * ?'}\ntasks: [{name: a, noop: {}}]",
	})
	march := []string{"backfill", p.Path("p"), "--first", "2020-03-07", "--last", "2020-03-09", "--preview"}
	plan := testbed.JSON[api.BackfillPlan](p, march...)
	assert.Equal(t, 6, plan.Count)
	assert.Equal(t, testbed.JSON[[]calendar.Tick](p, "schedule", "preview", p.Path("p"), "--after", "2020-03-07", "--count", "6"), plan.Ticks)
	assert.Equal(
		t,
		testbed.JSON[[]calendar.Tick](
			p,
			"schedule",
			"preview",
			filepath.Join(p.Dir, "p.pipeline.yaml"),
			"--after",
			"2020-03-07",
			"--count",
			"6",
		),
		plan.Ticks,
	)
	assert.Empty(t, p.Runs("p"))

	p.Must("start", p.Path("p"), "--time", "2020-03-09 09:00", "--wait")
	plan = testbed.JSON[api.BackfillPlan](p, append(march, "--skip-succeeded", "--newest-first")...)
	assert.Equal(t, []int{5, 1}, []int{plan.Count, plan.Skipped})
	assert.Equal(t, "2020-03-09 07:00 -07:00", plan.Ticks[0].Time.Format("2006-01-02 15:04 -07:00"))

	refused(t, p.Try("backfill", p.Path("second"), "--first", "2000-01-01", "--last", "2030-01-01"), 2, "limit of 10,000 runs")
	refused(t, p.Try("backfill", p.Path("p"), "--first", "2027-01-02", "--last", "2027-01-01"), 2, "is after the last")
	refused(t, p.Try("backfill", p.Path("p"), "--first", "2027-01-02"), 2, "the first and the last")
}

func TestSteeringABackfill(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: AWAIT ${date}; test ${date} != 2027-03-02 -o -e SCRATCH/fixed
`})
	id := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--first", "2027-03-01", "--last", "2027-03-05", "--parallel", "2").ID
	started := func(n int) []api.Run {
		testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) >= n, "too few runs" })
		return p.Runs("p")
	}
	runs := started(2)
	p.Must("backfills", "pause", id)
	p.Open("2027-03-01")
	p.Open("2027-03-02")
	p.End(runs[0].ID)
	p.End(runs[1].ID)
	assert.Len(t, p.Runs("p"), 2)
	refused(t, p.Try("backfills", "retry", id), 1, "paused")

	p.Must("backfills", "resume", id)
	started(4)
	assert.Equal(t, 1, p.Try("backfills", "cancel", id, "--wait").Status)
	b := testbed.JSON[api.Backfill](p, "backfills", "show", id)
	assert.Equal(t, pipeline.Cancelled, b.State)
	assert.Equal(t, map[pipeline.State]int{pipeline.Succeeded: 1, pipeline.Failed: 1, pipeline.Cancelled: 2}, b.Runs)

	for _, name := range strings.Fields("fixed 2027-03-03 2027-03-04 2027-03-05") {
		p.Open(name)
	}
	assert.Equal(t, map[pipeline.State]int{pipeline.Succeeded: 5}, testbed.JSON[api.Backfill](p, "backfills", "retry", id, "--wait").Runs)
	assert.Equal(t, 1, p.Show(runs[0].ID).Task("a").Attempts)
}

func TestBackfillYieldsToOtherRuns(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": "concurrency: skip\ntasks:\n- name: a\n  shell: echo $[dd] >> SCRATCH/order; AWAIT go"})
	id := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--dates", "2027-03-02,2027-03-01", "--parallel", "2").ID
	written(t, p, "order")
	p.Until(p.Start("p", "--date", "2027-03-20"), queued)
	p.Open("go")
	p.Must("backfills", "wait", id)
	assert.Equal(t, "01\n20\n02\n", p.Read("order"))
}

func TestMonthEndExample(t *testing.T) {
	t.Parallel()
	p := testbed.NewProject(t, shared(t).Client, nil)
	p.Name, p.Dir = "finance", example(t, "month-end")
	p.Must("apply", p.Dir)
	id := p.Start("close", "--date", "2027-05-31")
	run := p.Waits(id, "all_days_posted", "2027-05-03 (no run)")
	assert.NotContains(t, run.Reason("all_days_posted"), "05-01")

	b := testbed.JSON[api.Backfill](
		p,
		"backfill",
		p.Path("post_day"),
		"--first",
		"2027-05-01",
		"--last",
		"2027-05-31",
		"--parallel",
		"4",
		"--wait",
	)
	assert.Equal(t, 19, b.Total)
	p.Waits(id, "sign_off", "19 days")
	p.Must("runs", "approve", id, "sign_off", "-m", "agreed with the bank")
	run = p.End(id)
	require.Equal(t, pipeline.Succeeded, run.State, run.Error)
	assert.Contains(t, p.Must("runs", "logs", id, "announce"), "2027-05 is closed")
}
