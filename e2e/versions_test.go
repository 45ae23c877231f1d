//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func changes(p *testbed.Project, flags ...string) string {
	var parts []string
	for _, result := range testbed.JSON[api.Applied](p, append([]string{"apply", p.Dir}, flags...)...).Pipelines {
		parts = append(parts, result.Name+" "+string(result.Change))
	}
	return strings.Join(parts, ", ")
}

func TestRunKeepsItsVersion(t *testing.T) {
	const head = "tasks:\n- name: a\n  shell: AWAIT go\n- {name: b, needs: a, shell: ./job.sh}\n"
	p := apply(t, files{"jobs/job.sh": "#!/bin/sh\necho one\n", "jobs/p.pipeline.yaml": head + "- {name: c, needs: b, noop: {}}\n"})
	id := p.Start("p")
	p.Write(files{"jobs/job.sh": "#!/bin/sh\necho two\n", "jobs/p.pipeline.yaml": head})
	p.Must("apply", p.Dir, "-m", "drop c")
	p.Open("go")
	assert.Equal(t, "succeeded: a=succeeded b=succeeded c=succeeded", p.End(id).States())
	log := func(flags ...string) string { return p.Must("runs", "logs", p.End(p.Start("p", flags...)).ID, "b") }
	assert.Equal(t, "one\n", p.Must("runs", "logs", id, "b"))
	assert.Equal(t, "two\n", log())
	assert.Equal(t, "one\n", log("--version", "1"))
	refused(t, p.Try("start", p.Path("p"), "--version", "7"), 1, "no version 7")

	diff := p.Must("diff", p.Path("p"))
	assert.Contains(t, diff, "-echo one\n+echo two\n")
	assert.Contains(t, diff, "-- {name: c, needs: b, noop: {}}\n")

	p.Must("rollback", p.Path("p"))
	assert.Equal(t, "one\n", log())
	versions := testbed.JSON[[]api.Version](p, "versions", p.Path("p"))
	require.Len(t, versions, 3)
	assert.Equal(
		t,
		[]string{"Roll back to version 1", "drop c", "first"},
		[]string{versions[0].Message, versions[1].Message, versions[2].Message},
	)

	p.Dir = filepath.Join(t.TempDir(), p.Name)
	p.Must("export", p.Path("p"), "--out", p.Dir)
	assert.Equal(t, "p unchanged", changes(p), "an export is the version, modes included")
}

func TestApplyIsAllOrNothing(t *testing.T) {
	p := apply(t, files{"a.pipeline.yaml": noopTask, "b.pipeline.yaml": noopTask})
	assert.Equal(t, "a unchanged, b unchanged", changes(p))
	revision := testbed.JSON[api.Applied](p, "apply", p.Dir).Revision

	p.Write(files{"a.pipeline.yaml": noopTask + "\nlabels: [x]", "c.pipeline.yaml": "tasks: [{name: a, wait_for: nowhere/up}]"})
	refused(t, p.Try("apply", p.Dir), 2, "nowhere/up")
	p.Write(files{"c.pipeline.yaml": "tasks: [{name: a, wait_for: b}]"})
	assert.Equal(t, "a updated, b unchanged, c created", changes(p, "--dry-run"))
	assert.Equal(t, "a updated, b unchanged, c created", changes(p, "--if-match", "1"))
	require.EqualValues(t, 1, revision)
	p.Write(files{"a.pipeline.yaml": noopTask})
	refused(t, p.Try("apply", p.Dir, "--if-match", "1"), 1, "has changed since")

	run := p.End(p.Start("a"))
	refused(t, p.Try("delete", p.Path("b")), 1, "still needed")
	require.NoError(t, os.Remove(filepath.Join(p.Dir, "a.pipeline.yaml")))
	assert.Equal(t, "b unchanged, c unchanged, a kept", changes(p))
	assert.Equal(t, "b unchanged, c unchanged, a deleted", changes(p, "--prune"))
	refused(t, p.Try("start", p.Path("a")), 1, `no pipeline "a"`)
	assert.Equal(t, run.States(), p.Show(run.ID).States(), "its runs stay")
	assert.Len(t, p.Runs("a"), 1)
}

func TestCircleAcrossProjectsIsRefused(t *testing.T) {
	a := apply(t, files{"p.pipeline.yaml": "tasks: [{name: t, noop: {}}]"})
	b := testbed.Apply(t, a.Client, files{"q.pipeline.yaml": "tasks: [{name: t, wait_for: " + a.Path("p") + "}]"})
	a.Write(files{"p.pipeline.yaml": "tasks: [{name: t, pipeline: " + b.Path("q") + "}]"})
	refused(t, a.Try("apply", a.Dir), 2, "calls "+b.Path("q"))
}

func TestDraftRunsWithoutBeingPublished(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": "tasks: [{name: a, shell: echo published}]\n"})
	p.Write(files{"p.pipeline.yaml": "tasks: [{name: a, shell: echo drafted}]\n"})
	assert.Equal(t, "p drafted", changes(p, "--draft"))
	draft := p.End(p.Start("p", "--draft"))
	assert.True(t, draft.Launch.Debug)
	assert.Equal(t, "drafted\n", p.Must("runs", "logs", draft.ID, "a"))
	assert.Equal(t, "published\n", p.Must("runs", "logs", p.End(p.Start("p")).ID, "a"))
	assert.Contains(t, p.Must("diff", p.Path("p"), "--draft"), "+tasks: [{name: a, shell: echo drafted}]")

	assert.Equal(t, 2, testbed.JSON[api.Pipeline](p, "publish", p.Path("p"), "-m", "ready").Version)
	assert.Equal(t, "tasks: [{name: a, shell: echo drafted}]\n", p.Must("export", p.Path("p")))
	refused(t, p.Try("publish", p.Path("p")), 1, "no draft")
}

func TestRunsAreFiltered(t *testing.T) {
	p := apply(
		t,
		files{"good.pipeline.yaml": "labels: [money]\ntasks: [{name: a, noop: {}}]", "bad.pipeline.yaml": "tasks: [{name: a, shell: exit 1}]"},
	)
	march1, march2, failed := p.Start(
		"good",
		"--date",
		"2027-03-01",
	), p.Start(
		"good",
		"--date",
		"2027-03-02",
	), p.Start(
		"bad",
		"--date",
		"2027-03-02",
	)
	for _, id := range []string{march1, march2, failed} {
		p.End(id)
	}
	for flags, want := range map[string][]string{
		"": {failed, march2, march1}, "--label money": {march2, march1}, "--state failed,cancelled": {failed},
		"--date 2027-03-01": {march1}, "--first 20270302": {failed, march2}, "--limit 1": {failed},
	} {
		var got []string
		for _, run := range testbed.JSON[[]api.Run](p, append([]string{"runs", "list", p.Name}, strings.Fields(flags)...)...) {
			got = append(got, run.ID)
			assert.Empty(t, run.Tasks)
		}
		assert.Equal(t, want, got, flags)
	}
}

func TestRetentionSparesWhatIsNeeded(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	in := private(t, func(o *instance.Options) { o.Dir, o.Settings.Retention = data, 5*time.Second })
	p := testbed.Apply(t, in.Client, files{
		"plain.pipeline.yaml": "tasks: [{name: a, shell: echo hello}]",
		"up.pipeline.yaml":    "tasks: [{name: a, shell: echo hello}]",
		"mark.pipeline.yaml":  "outputs: {seen: '${prev:seen|default=}x'}\ntasks: [{name: a, noop: {}}]",
		"down.pipeline.yaml":  "tasks: [{name: a, wait_for: {pipeline: up, task: a}}]",
		"live.pipeline.yaml":  "tasks: [{name: a, shell: echo hello}, {name: ask, needs: a, approval: 'Go on?'}]",
	})
	today := time.Now().Format(time.DateOnly)
	live := p.Start("live")
	p.Waits(live, "ask", "approval")
	gone := []string{p.Start("plain"), p.Start("up", "--date", today), p.Start("mark", "--date", "2020-01-01")}
	testbed.Eventually(t, func() (bool, string) {
		logs, _ := os.ReadDir(filepath.Join(data, "logs"))
		folders, _ := os.ReadDir(filepath.Join(data, "worker", "runs"))
		return len(testbed.JSON[[]api.Run](p, "runs", "list", p.Name)) == 1 && len(logs) == 1 && len(folders) == 1, "old runs remain"
	})
	refused(t, p.Try("runs", "show", gone[0]), 1, "unknown run")
	refused(t, p.Try("runs", "rerun", gone[1]), 1, "pruned")
	assert.Equal(t, "hello\n", p.Must("runs", "logs", live, "a"))
	assert.Equal(t, pipeline.Succeeded, p.End(p.Start("down", "--date", today)).State)
	assert.Equal(t, "xx", p.End(p.Start("mark", "--date", "2020-01-02")).Outputs["seen"].String())
}

func TestTheAuditTrailHasARetentionOfItsOwn(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	in := private(t, func(o *instance.Options) {
		o.Settings.AuditRetention = 10 * time.Second
		stopped := time.Now()
		o.Settings.Now = func() time.Time { return stopped.Add(time.Duration(ahead.Load())) }
	})
	p := testbed.NewProject(t, in.Client, nil)
	p.Must("users", "set", "early")
	ahead.Store(int64(time.Minute))
	p.Must("users", "set", "late")
	testbed.Eventually(t, func() (bool, string) {
		trail := p.Must("audit")
		return !strings.Contains(trail, "early") && strings.Contains(trail, "late"), trail
	})
}
