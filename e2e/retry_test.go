//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestApprovalOfAnOutputHoldsTheParametersBehindIt(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
params: {amount: 100}
tasks:
  - {name: calc, shell: 'echo due=$amount > $TIDEWAY_OUTPUT'}
  - {name: ok, needs: calc, approval: "Pay ${calc:due}?"}
  - {name: pay, needs: ok, shell: 'echo ${amount} >> SCRATCH/paid; test -e SCRATCH/bank'}
`})
	id := p.Start("p")
	p.Waits(id, "ok", "Pay 100?")
	refused(t, p.Try("runs", "set", id, "amount=90000"), 1, "made with the old parameters")
	p.Must("runs", "approve", id, "ok")
	require.Equal(t, pipeline.Failed, p.End(id).State)
	refused(t, p.Try("runs", "retry", id, "-p", "amount=90000"), 1, "made with the old parameters")

	p.Open("bank")
	p.Must("runs", "rerun", id, "calc", "-p", "amount=90000")
	p.Waits(id, "ok", "Pay 90000?")
	p.Must("runs", "approve", id, "ok", "--wait")
	assert.Equal(t, "100\n90000\n", p.Read("paid"))
}

func TestApprovalStandsForWhatItShowed(t *testing.T) {
	p := apply(t, files{
		"pay.pipeline.yaml": `
params: {amount: 100, note: none}
tasks:
  - {name: ok, approval: "Pay ${amount}?"}
  - {name: pay, needs: ok, shell: 'echo ${amount} >> SCRATCH/paid; test -e SCRATCH/bank'}
`,
		"outer.pipeline.yaml": "params: {amount: 100}\ntasks: [{name: call, pipeline: {name: pay, params: {amount: '${amount}'}}}]",
	})
	id := p.Start("pay")
	p.Waits(id, "ok", "Pay 100?")
	refused(t, p.Try("runs", "set", id, "amount=90000"), 1, `"Pay 100?", which would become "Pay 90000?"`)
	p.Must("runs", "set", id, "note=unrelated")
	p.Must("runs", "approve", id, "ok")
	require.Equal(t, pipeline.Failed, p.End(id).State)
	refused(t, p.Try("runs", "retry", id, "-p", "amount=90000"), 1, "rerun it from that task")
	assert.Equal(t, "failed: ok=succeeded pay=failed", p.Show(id).States())

	p.Open("bank")
	p.Must("runs", "rerun", id, "ok", "-p", "amount=90000")
	p.Waits(id, "ok", "Pay 90000?")
	p.Must("runs", "approve", id, "ok", "--wait")
	assert.Equal(t, "100\n90000\n", p.Read("paid"))

	outer := p.Start("outer")
	p.Reach(outer, "call", pipeline.Running)
	refused(t, p.Try("runs", "set", outer, "amount=90000"), 1, "has asked for approval")
	p.Must("runs", "cancel", outer)
}

func TestRetriedParentKeepsAMendedChild(t *testing.T) {
	p := apply(t, files{
		"child.pipeline.yaml": `
params: {mode: broken, day: none}
tasks:
  - {name: once, shell: 'echo ${day} >> SCRATCH/loads'}
  - {name: fussy, needs: once, shell: 'test ${mode} = mended'}
`,
		"parent.pipeline.yaml": "params: {day: one}\ntasks: [{name: call, retries: 1, retry_delay: 1ms, pipeline: {name: child, params: {day: '${day}'}}}]",
	})
	id := p.End(p.Start("parent")).ID
	p.Must("runs", "retry", p.Runs("child")[0].ID, "-p", "mode=mended", "--wait")
	p.Must("runs", "retry", id, "--wait")
	assert.Len(t, p.Runs("child"), 2)
	assert.Equal(t, "one\none\n", p.Read("loads"))

	id = p.End(p.Start("parent")).ID
	p.Must("runs", "retry", p.Runs("child")[3].ID, "-p", "mode=mended", "--wait")
	p.Must("runs", "retry", id, "-p", "day=two")
	assert.Equal(t, pipeline.Failed, p.End(id).State, "a child of other parameters does not count")
}

func TestItemsKeepTheirOwnAttemptsWhenTheListChanges(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
params: {list: "a,b,c"}
tasks:
  - name: each
    foreach: {values: {x: "${list|split=,}"}}
    shell: echo ${item:x} ${task.attempt}; echo x=${item:x} > $TIDEWAY_OUTPUT; test ${item:x}${task.attempt} != b1
`})
	id := p.End(p.Start("p")).ID
	shown := func() (lines []string) {
		for _, item := range testbed.JSON[[]api.Task](p, "runs", "items", id, "each") {
			log := p.Must("runs", "logs", id, "each", "--item", strconv.Itoa(item.Item))
			attempts := testbed.JSON[[]api.Attempt](p, "runs", "attempts", id, "each", "--item", strconv.Itoa(item.Item))
			lines = append(
				lines,
				fmt.Sprint(item.Item, " ", item.Values["x"], " ", item.Attempts, "/", len(attempts), ": ", strings.TrimSpace(log)),
			)
		}
		return lines
	}
	p.Must("runs", "retry", id, "-p", "list=d,c,b", "--wait")
	assert.Equal(t, []string{"1 d 1/1: d 1", "2 c 1/1: c 1", "3 b 2/2: b 2"}, shown())
	assert.Equal(t, `["d","c","b"]`, p.Show(id).Task("each").Outputs["x"].String())

	p.Must("runs", "rerun", id, "-p", "list=e,a", "--wait")
	assert.Equal(t, []string{"1 e 1/1: e 1", "2 a 2/2: a 2"}, shown())
	refused(t, p.Try("runs", "logs", id, "each", "--item", "3"), 1, "no item 3")
}

func awaitBackfill(p *testbed.Project, id string) api.Backfill {
	p.Try("backfills", "wait", id)
	return testbed.JSON[api.Backfill](p, "backfills", "show", id)
}

func TestBackfillFollowsARunRetriedByItself(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": "tasks: [{name: a, shell: 'test ${date} = 2027-03-01 -o -e SCRATCH/mended'}]"})
	id := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--dates", "2027-03-01,2027-03-02").ID
	require.Equal(t, pipeline.Failed, awaitBackfill(p, id).State)
	run := p.Runs("p")[1].ID

	p.Open("mended")
	p.Must("runs", "retry", run)
	backfill := awaitBackfill(p, id)
	assert.Equal(t, pipeline.Succeeded, backfill.State)
	assert.Empty(t, backfill.Error)

	require.NoError(t, os.Remove(filepath.Join(p.Scratch, "mended")))
	p.Must("runs", "rerun", run)
	assert.Equal(t, "1 of 2 runs did not succeed", awaitBackfill(p, id).Error)
}

func TestRefusedBackfillRetryChangesNoRun(t *testing.T) {
	p := apply(t, files{"project.yaml": "environments: {e: {env: {A: '1'}}}", "p.pipeline.yaml": "tasks: [{name: a, fail: broken}]"})
	id := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--dates", "2027-03-01", "--environment", "e").ID
	awaitBackfill(p, id)
	saveFile(t, p, "project.yaml", "pools: {one: 1}")
	p.Must("backfills", "retry", id)
	assert.Contains(t, awaitBackfill(p, id).Error, `environment "e"`)
	assert.Equal(t, "failed: a=failed", p.Show(p.Runs("p")[0].ID).States())
}

func TestBackfillThatWaitsForItselfRunsOldestFirst(t *testing.T) {
	p := apply(t, files{
		"day.pipeline.yaml":   "tasks: [{name: after, wait_for: {pipeline: day, period: yesterday}}]",
		"outer.pipeline.yaml": "tasks: [{name: call, pipeline: day}]",
	})
	p.End(p.Start("day", "--date", "2027-03-01"))
	result := p.Try("backfill", p.Path("day"), "--dates", "2027-03-02,2027-03-03", "--newest-first", "--wait")
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Err, "oldest first")
	p.Must("backfill", p.Path("outer"), "--dates", "2027-03-04,2027-03-05", "--newest-first", "--wait")
	plan := testbed.JSON[api.BackfillPlan](
		p,
		"backfill",
		p.Path("day"),
		"--dates",
		"2027-03-02,2027-03-03",
		"--newest-first",
		"--ignore-waits",
		"--preview",
	)
	assert.Equal(t, "2027-03-03", plan.Ticks[0].Date.String())
}
