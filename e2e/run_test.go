//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
)

func decodeRun(t *testing.T, result testbed.Result) (run testbed.Run) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Out), &run.Run), result.Err)
	return run
}

func TestSalesExample(t *testing.T) {
	t.Parallel()
	dir := example(t, "sales")
	first := testbed.Tideway(t, "run", dir, "--date", "2027-03-01")
	require.Zero(t, first.Status, first.Err)
	assert.Regexp(t, `sales/daily_sales for 2027-03-01 succeeded`, first.Out)
	assert.Regexp(t, `load +countries, orders, shop_orders +orders`, first.Out)
	report, err := os.ReadFile(filepath.Join(dir, "reports", "sales-2027-03-01.txt"))
	require.NoError(t, err)
	assert.Regexp(t, `^Sales for 2027-03-01: 4\d\d\d paid orders\n(\w+ +\d+ orders +\d+\.\d\d\n){3}$`, string(report))

	again := decodeRun(t, testbed.Tideway(t, "run", dir, "--date", "2027-03-01", "--json", "-p", "orders=50"))
	assert.Equal(
		t,
		"succeeded: create_tables=succeeded make_orders=succeeded load=succeeded aggregate=skipped report=skipped warn_of_thin_day=succeeded",
		again.States(),
	)
}

func TestSummaryQuotesTheFailedTask(t *testing.T) {
	t.Parallel()
	dir := files{
		"p.pipeline.yaml": "tasks:\n- {name: a, shell: 'seq 100; printf unended; exit 3'}\n- {name: b, needs: a, noop: {}}",
	}.Write(
		t,
		t.TempDir(),
	)
	result := testbed.Tideway(t, "run", dir)
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `a +failed +1 .*3`, result.Out)
	assert.Contains(t, result.Out, "The last lines of a\n  92\n")
	assert.Contains(t, result.Err, "a | 1\n")
	assert.Contains(t, result.Err, "a | unended\n")
	assert.NotContains(t, result.Out+result.Err, "\x1b", "a pipe gets plain lines")
}

func TestInvalidCallsExitTwo(t *testing.T) {
	t.Parallel()
	dir := files{
		"good/a.pipeline.yaml": "params: {n: 1}\ntasks: [{name: a, shell: touch ran}]",
		"good/b.pipeline.yaml": "params: {why: null}\ntasks: [{name: b, shell: touch ran}]",
		"bad.pipeline.yaml":    "tasks:\n  - {name: load, needs: extrct, noop: {}}\n  - {name: extract, shel: x}",
	}.Write(t, t.TempDir())
	for says, args := range map[string][]string{
		"bad.pipeline.yaml:2:25: ":  {"run", "bad.pipeline.yaml"},
		"bad.pipeline.yaml:3:21: ":  {"validate", "bad.pipeline.yaml"},
		"name one after it: a, b":   {"run", "good"},
		`unknown pipeline "c"`:      {"run", "good", "c"},
		`declares no parameter "m"`: {"run", "good", "a", "-p", "m=1"},
		`parameter "why"`:           {"run", "good", "b"},
		"NAME=VALUE":                {"run", "good", "a", "-p", "n"},
		"not both":                  {"run", "good", "a", "--date", "2027-01-01", "--time", "2027-01-01T00:00:00Z"},
		"is not a time":             {"render", "x", "--time", "noon"},
		"no such file or folder":    {"run", "absent"},
		"unknown command":           {"runs", "shwo"},
		"PROJECT/PIPELINE":          {"start", "sales"},
	} {
		command := testbed.Command(t, args...)
		command.Dir = dir
		refused(t, testbed.Finish(t, command), 2, says)
	}
	assert.NoFileExists(t, filepath.Join(dir, "good", "ran"))
}

func TestRenderKeepsTheTypedClock(t *testing.T) {
	t.Parallel()
	result := testbed.Tideway(t, "render", "$[yyyy-MM-dd HH:mm]", "$[yyyyMMdd-1]", "${time}", "--time", "2027-03-01T02:00:00+08:00")
	assert.Equal(t, "2027-03-01 02:00\n20270228\n2027-03-01T02:00:00+08:00\n", result.Out, result.Err)
}

func TestInterruptCancelsTheRun(t *testing.T) {
	t.Parallel()
	p := testbed.NewProject(
		t,
		nil,
		files{"p.pipeline.yaml": "tasks:\n- name: a\n  shell: echo $$ > SCRATCH/pid; AWAIT never\n- {name: b, needs: a, noop: {}}"},
	)
	var out bytes.Buffer
	command := testbed.Command(t, "run", p.Dir, "--json")
	command.Stdout = &out
	require.NoError(t, command.Start())
	pid := pidIn(t, p, "pid")
	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.Error(t, command.Wait())
	assert.Equal(t, 1, command.ProcessState.ExitCode())
	assert.Equal(t, "cancelled: a=cancelled b=cancelled", decodeRun(t, testbed.Result{Out: out.String()}).States())
	assert.False(t, alive(pid))
}

func TestDebuggerAtTheTerminal(t *testing.T) {
	t.Parallel()
	dir := files{"p.pipeline.yaml": `
params: {who: world}
tasks:
  - {name: a, shell: echo n=7 > $TIDEWAY_OUTPUT}
  - {name: b, needs: a, breakpoint: true, command: [echo, "hello ${who} ${a:n}", "${secret:key}"]}
  - {name: c, needs: b, shell: exit 1}
  - {name: d, needs: c, approval: "Send ${a:n} rows?"}
  - {name: e, needs: d, shell: echo done}
`}.Write(t, t.TempDir())
	command := testbed.Command(t, "run", dir, "--debug", "--json")
	command.Env = append(os.Environ(), "TIDEWAY_SECRET_KEY=hush-hush")
	command.Stdin = strings.NewReader("show\nset who=you all\nset nobody=1\nstep\nskip\ncontinue\napprove looks right\n")
	result := testbed.Finish(t, command)
	run := decodeRun(t, result)
	assert.Equal(t, "succeeded: a=succeeded b=succeeded c=skipped d=succeeded e=succeeded", run.States(), result.Err)
	for _, text := range []string{"Held before b", "hello world 7", "${secret:key}", `no parameter "nobody"`, "b | hello you all 7 ***", "Send 7 rows?"} {
		assert.Contains(t, result.Err, text)
	}
	assert.NotContains(t, result.Err+result.Out, "hush-hush")
	assert.Equal(t, "looks right", run.Task("d").Outputs["comment"].String())
}

func TestRunKeepsItsDataWhenAsked(t *testing.T) {
	t.Parallel()
	dir, data := files{"p.pipeline.yaml": `
outputs: {mark: "${a:mark}"}
tasks:
  - {name: a, shell: 'echo "mark=${prev:mark|default=start}+${date}" > $TIDEWAY_OUTPUT'}
`}.Write(t, t.TempDir()), t.TempDir()
	var run testbed.Run
	for _, date := range []string{"2027-03-01", "2027-03-02"} {
		run = decodeRun(t, testbed.Tideway(t, "run", dir, "--data", data, "--date", date, "--json"))
	}
	assert.Equal(t, "start+2027-03-01+2027-03-02", run.Outputs["mark"].String())
}
