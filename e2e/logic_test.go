//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func queued(r testbed.Run) bool { return r.State == pipeline.Queued && r.WaitingFor != "" }

func TestConcurrency(t *testing.T) {
	const tasks = "\ntasks:\n- name: a\n  shell: echo ${run.id} >> SCRATCH/${run.pipeline}; AWAIT go-${run.pipeline}"
	p := apply(t, files{
		"queue.pipeline.yaml": "concurrency: queue" + tasks, "skip.pipeline.yaml": "concurrency: skip" + tasks,
		"replace.pipeline.yaml": "concurrency: replace" + tasks,
	})
	running := func(name string) string { return p.Reach(p.Start(name), "a", pipeline.Running).ID }

	first := running("queue")
	second, dropped, paused, last := p.Start("queue"), p.Start("queue"), p.Start("queue"), p.Start("queue")
	p.Until(last, queued)
	p.Must("runs", "cancel", dropped)
	p.Must("runs", "pause", paused)
	p.Open("go-queue")
	p.End(last)
	p.Must("runs", "resume", paused, "--wait")
	assert.Equal(t, []string{first, second, last, paused}, strings.Fields(p.Read("queue")))

	first = running("skip")
	skipped := p.End(p.Start("skip"))
	assert.Equal(t, pipeline.Skipped, skipped.State)
	assert.Contains(t, skipped.Error, first)
	p.Open("go-skip")
	p.End(first)

	first = running("replace")
	second = running("replace")
	assert.Equal(t, pipeline.Cancelled, p.Show(first).State, "the new run starts only once the old has ended")
	p.Open("go-replace")
	assert.Equal(t, pipeline.Succeeded, p.End(second).State)
}

func TestPoolAcrossRuns(t *testing.T) {
	p := apply(t, files{
		"project.yaml":           "pools: {db: 1}",
		"p.pipeline.yaml":        "params: {n: null}\ntasks:\n- name: a\n  pool: db\n  shell: echo ${n} >> SCRATCH/order; AWAIT go-${n}",
		"unserved.pipeline.yaml": "tasks: [{name: a, pool: db, worker_group: nobody, shell: 'true'}]",
	})
	unserved := p.Start("unserved", "--priority", "highest")
	p.Waits(unserved, "a", `group "nobody"`)
	holder := p.Reach(p.Start("p", "-p", "n=holder"), "a", pipeline.Running).ID
	wait := func(name, priority string) string {
		p.Open("go-" + name)
		return p.Waits(p.Start("p", "-p", "n="+name, "--priority", priority), "a", `pool "db"`).ID
	}
	low, one, paused, two, high := wait(
		"low",
		"low",
	), wait(
		"one",
		"medium",
	), wait(
		"paused",
		"medium",
	), wait(
		"two",
		"medium",
	), wait(
		"high",
		"high",
	)
	p.Must("runs", "pause", paused)
	pool := testbed.JSON[[]api.Pool](p, "pools", "list", p.Name)[0]
	var line []string
	for _, task := range append(pool.Holders, pool.Waiting...) {
		line = append(line, task.Run)
	}
	assert.Equal(t, []string{holder, unserved, high, one, two, low}, line)

	p.Must("pools", "resize", p.Path("db"), "2")
	p.End(low)
	p.Must("runs", "resume", paused, "--wait")
	assert.Equal(t, "holder high one two low paused", strings.Join(strings.Fields(p.Read("order")), " "))
	p.Open("go-holder")
	p.End(holder)
	p.Must("runs", "cancel", unserved)
}

func TestWaitsAndCallersHoldNoSlot(t *testing.T) {
	t.Parallel()
	in := private(t, func(o *instance.Options) { o.Slots = 1 })
	p := testbed.Apply(t, in.Client, files{
		"project.yaml":        "pools: {one: 1}",
		"child.pipeline.yaml": "concurrency: skip\nparams: {n: null}\noutputs: {n: '${a:n}'}\ntasks: [{name: a, pool: one, shell: 'echo n=${n}${n} > $TIDEWAY_OUTPUT'}]",
		"p.pipeline.yaml": `
tasks:
  - {name: file, pool: one, wait_file: {path: SCRATCH/done, every: 50ms}}
  - {name: each, pool: one, foreach: {values: {n: [a, b, c]}}, pipeline: {name: child, params: {n: "${item:n}"}}}
  - {name: last, needs: each, pool: one, shell: touch SCRATCH/done}
`,
	})
	run := p.End(p.Start("p"))
	assert.Equal(t, "succeeded: file=succeeded each=succeeded last=succeeded", run.States())
	assert.Equal(t, `["aa","bb","cc"]`, run.Task("each").Outputs["n"].String())
}

func TestChildrenFollowTheirParent(t *testing.T) {
	far := apply(t, files{"leaf.pipeline.yaml": "tasks:\n- name: a\n  shell: echo $$ > SCRATCH/pid; AWAIT never"})
	p := testbed.Apply(t, far.Client, files{
		"middle.pipeline.yaml": "tasks: [{name: call, pipeline: " + far.Path("leaf") + "}]",
		"top.pipeline.yaml":    "tasks: [{name: call, pipeline: middle}]",
	})
	id := p.Start("top", "--time", "2027-03-01T05:00:00Z")
	pid := pidIn(t, far, "pid")
	leaf := far.Runs("leaf")[0]
	assert.Equal(t, p.Show(id).Time, leaf.Time)
	assert.Equal(t, "2027-03-01", leaf.Date)
	for _, step := range []struct {
		verb string
		then pipeline.State
	}{{"pause", pipeline.Paused}, {"resume", pipeline.Running}} {
		p.Must("runs", step.verb, id)
		p.Until(leaf.ID, func(r testbed.Run) bool { return r.State == step.then })
	}
	p.Must("runs", "cancel", id)
	assert.Equal(t, "cancelled: call=cancelled", p.End(id).States())
	assert.Equal(t, pipeline.Cancelled, p.Show(leaf.ID).State)
	assert.False(t, alive(pid))
}

func TestRetryKeepsSucceededItems(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - name: each
    foreach: {values: {n: [1, 2, 3]}, parallel: 1}
    shell: echo ${item:n} >> SCRATCH/ran; test ${item:n} != 2 -o -e SCRATCH/fixed; echo n=${item:n} > $TIDEWAY_OUTPUT
`})
	id := p.Start("p")
	assert.Contains(t, p.End(id).Task("each").Error, `1 of 3 items failed; item 2 {"n":2}`)
	p.Open("fixed")
	p.Must("runs", "retry", id)
	assert.Equal(t, `["1","2","3"]`, p.End(id).Task("each").Outputs["n"].String())
	p.Must("runs", "rerun", id, "--wait")
	assert.Equal(t, "1 2 3 2 1 2 3", strings.Join(strings.Fields(p.Read("ran")), " "))
}

func TestWaitForMatchesByDate(t *testing.T) {
	up := apply(t, files{"up.pipeline.yaml": `
schedule: {cron: "0 2 * * *"}
params: {status: 0}
outputs: {day: "${date}"}
tasks: [{name: a, shell: "exit ${status}"}, {name: b, noop: {}}]
`})
	p := testbed.Apply(t, up.Client, files{"p.pipeline.yaml": "tasks: [{name: w, wait_for: " + up.Path("up") + "}]"})
	first, tenth := p.Start("p", "--date", "2027-03-01"), p.Start("p", "--date", "2027-03-10")
	p.Waits(first, "w", "2027-03-01 (no run)")
	for _, flag := range []string{"--dry-run", "--debug", "--only=b"} {
		up.End(up.Start("up", "--date", "2027-03-10", flag))
	}
	failed := up.Start("up", "--date", "2027-03-01", "-p", "status=1")
	p.Waits(first, "w", "2027-03-01 (failed)")
	up.Must("runs", "retry", failed, "-p", "status=0")
	assert.Equal(t, "2027-03-01", p.End(first).Task("w").Outputs["day"].String())
	assert.Contains(t, p.Show(tenth).Reason("w"), "2027-03-10 (no run)")
	p.Must("runs", "skip", tenth, "w", "--wait")
	assert.Equal(t, pipeline.Succeeded, p.End(p.Start("p", "--date", "2027-03-10", "--ignore-waits")).State)
}

func TestWaitForPeriodsAndGroups(t *testing.T) {
	p := apply(t, files{
		"project.yaml":         "calendars: {work: {weekdays: [mon, tue, wed, thu, fri], exclude: [2027-03-05]}}",
		"daily.pipeline.yaml":  "schedule: {cron: '0 2 * * *', calendar: work}\n" + noopTask,
		"twice.pipeline.yaml":  "schedule: {cron: '0 6,18 * * *'}\n" + noopTask,
		"manual.pipeline.yaml": noopTask,
		"slow.pipeline.yaml":   "tasks: [{name: early, noop: {}}, {name: late, approval: 'Now?'}]",
		"p.pipeline.yaml": `
schedule: {cron: "0 20 * * *", calendar: work}
tasks:
  - {name: days, wait_for: {pipeline: daily, period: last_5_days}}
  - {name: business, wait_for: {pipeline: daily, period: {business_days: -1}}}
  - {name: ticks, wait_for: twice}
  - {name: one, wait_for: {pipeline: twice, require: any}}
  - {name: hours, wait_for: {pipeline: manual, period: last_2_hours}}
  - {name: task, wait_for: {pipeline: slow, task: early}}
  - {name: group, wait_for: {any: [{pipeline: slow}, {all: [{pipeline: manual}, {pipeline: daily, period: last_wednesday}]}]}}
`})
	id := p.Start("p", "--date", "2027-03-08")
	run := p.Waits(id, "group", "(no run); or (")
	assert.Contains(t, run.Reason("days"), "on 2027-03-03 (no run), 2027-03-04 (no run)")
	assert.NotContains(t, run.Reason("days"), "03-05")
	assert.Contains(t, run.Reason("business"), "on 2027-03-04 (no run)")
	assert.Contains(t, run.Reason("hours"), "2027-03-08 18:00 (no run), 2027-03-08 19:00 (no run)")

	p.Start("twice", "--time", "2027-03-08 06:00")
	p.Reach(id, "one", pipeline.Succeeded)
	p.Waits(id, "ticks", "succeed on 2027-03-08 18:00 (no run)")
	slow := p.Start("slow", "--date", "2027-03-08")
	p.Reach(id, "task", pipeline.Succeeded)
	p.Start("twice", "--time", "2027-03-08 18:00")
	p.Start("manual", "--time", "2027-03-08 18:10")
	p.Start("manual", "--time", "2027-03-08 19:59")
	p.Must("backfill", p.Path("daily"), "--first", "2027-03-03", "--last", "2027-03-07")
	assert.Equal(t, pipeline.Succeeded, p.End(id).State)
	p.Must("runs", "cancel", slow)
}

func TestWaitForItself(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - {name: before, wait_for: {pipeline: p, period: last_7_days}}
  - {name: own, wait_for: {pipeline: p, task: work}}
  - {name: work, needs: before, noop: {}}
`})
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("p", "--date", "2027-03-01")).State)
	third := p.Start("p", "--date", "2027-03-03")
	p.Waits(third, "before", "succeed on 2027-03-02 (no run)")
	p.Start("p", "--date", "2027-03-02")
	assert.Equal(t, pipeline.Succeeded, p.End(third).State)
}

func TestBusinessDateMovesOnlyWhenTold(t *testing.T) {
	p := apply(t, files{
		"project.yaml": "calendars: {work: {weekdays: [mon, tue, wed, thu, fri]}}\nbusiness_dates: {books: {calendar: work, start: 2027-03-05}}",
		"p.pipeline.yaml": `
business_date: books
concurrency: queue
tasks:
  - name: work
    shell: echo ${date} ${date|business_days=-1} >> SCRATCH/dates; AWAIT go
  - {name: next, needs: work, advance_date: books}
`,
	})
	date := func() string { return testbed.JSON[[]api.BusinessDate](p, "dates", "list", p.Name)[0].Date }
	first, second := p.Start("p"), p.Start("p")
	p.Until(second, queued)
	p.Open("go")
	assert.Equal(t, "2027-03-08", p.End(second).Date)
	assert.Equal(t, "2027-03-05 2027-03-04\n2027-03-08 2027-03-05\n", p.Read("dates"))

	p.Must("runs", "rerun", first, "--wait")
	p.Must("start", p.Path("p"), "--debug", "--wait")
	p.Must("backfill", p.Path("p"), "--dates", "2027-03-09", "--wait")
	assert.Equal(t, "2027-03-09", date())
	refused(t, p.Try("dates", "set", p.Path("books"), "2027-03-13"), 2, "not a day of calendar")
	p.Must("dates", "set", p.Path("books"), "2027-04-01")
	assert.Equal(t, "2027-04-01", p.End(p.Start("p")).Date)
}

func TestQueuedRunMakesUpWhatTheActiveOneWaitsFor(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
concurrency: queue
tasks:
  - {name: before, wait_for: {pipeline: p, period: yesterday}}
  - {name: work, needs: before, shell: 'test -e SCRATCH/fixed; echo $[dd] >> SCRATCH/order'}
`})
	first := p.End(p.Start("p", "--date", "2027-03-01")).ID
	p.Waits(p.Start("p", "--date", "2027-03-03"), "before", "2027-03-02 (no run)")
	last := p.Until(p.Start("p", "--date", "2027-03-04"), queued).ID
	p.Must("backfill", p.Path("p"), "--dates", "2027-03-02")
	testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) == 4, "the backfill has no run" })
	p.Waits(p.Runs("p")[3].ID, "before", "2027-03-01 (failed)")
	p.Open("fixed")
	p.Must("runs", "retry", first)
	assert.Equal(t, pipeline.Succeeded, p.End(last).State)
	assert.Equal(t, "01\n02\n03\n04\n", p.Read("order"))
}

func TestRetryReachesSwitchesChildrenAndNewItems(t *testing.T) {
	p := apply(t, files{
		"child.pipeline.yaml": "tasks: [{name: a, shell: echo a >> SCRATCH/child}, {name: b, needs: a, shell: test -e SCRATCH/fixed}]",
		"p.pipeline.yaml": `
params: {regions: [typo, eu]}
tasks:
  - {name: call, pipeline: child}
  - {name: pick, needs: call, when: all_done, switch: {cases: [{if: 'succeeded("call")', then: publish}], default: page}}
  - {name: publish, needs: pick, noop: {}}
  - {name: page, needs: pick, noop: {}}
  - {name: each, foreach: {values: {r: "${regions}"}, parallel: 1}, shell: 'echo ${item:r} >> SCRATCH/items; test ${item:r} != typo'}
`})
	id := p.Start("p")
	assert.Equal(t, "failed: call=failed pick=succeeded publish=skipped page=succeeded each=failed", p.End(id).States())
	p.Open("fixed")
	p.Must("runs", "retry", id, "-p", `regions=["eu", "us"]`)
	assert.Equal(t, "succeeded: call=succeeded pick=succeeded publish=succeeded page=succeeded each=succeeded", p.End(id).States())
	assert.Equal(t, "a\n", p.Read("child"))
	assert.Equal(t, "typo\neu\nus\n", p.Read("items"))
	p.Must("runs", "rerun", id, "call", "--wait")
	assert.Equal(t, "a\na\n", p.Read("child"))
}
