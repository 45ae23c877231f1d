//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestProcessOutlivesItsServer(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: |
      for stage in 1 2; do
        seq $((stage*1000)) $((stage*1000+499)); echo > SCRATCH/at$stage
        AWAIT down$stage
        seq $((stage*1000+500)) $((stage*1000+999)); echo > SCRATCH/past$stage
        AWAIT up$stage
      done
      echo n=7 > $TIDEWAY_OUTPUT
  - {name: b, needs: a, allow_failure: true, shell: 'echo ${a:n} >> SCRATCH/b; echo $$ > SCRATCH/pid; while [ ! -e SCRATCH/down3 ]; do sleep 0.05; done; exit 9'}
`})
	id := p.Start("p")
	for i, signal := range []os.Signal{os.Kill, syscall.SIGTERM} {
		stage := strconv.Itoa(i + 1)
		written(t, p, "at"+stage)
		s.Signal(signal)
		p.Open("down" + stage)
		written(t, p, "past"+stage)
		s.Start()
		p.Open("up" + stage)
	}
	pid := pidIn(t, p, "pid")
	s.Signal(os.Kill)
	p.Open("down3")
	testbed.Eventually(t, func() (bool, string) { return !alive(pid), "b is running" })
	s.Start()

	run := p.End(id)
	assert.Equal(t, "succeeded: a=succeeded b=failed", run.States())
	assert.Contains(t, run.Task("b").Error, "9")
	assert.Equal(t, "7\n", p.Read("b"))
	var want strings.Builder
	for n := 1000; n < 3000; n++ {
		fmt.Fprintln(&want, n)
	}
	assert.Equal(t, want.String(), p.Must("runs", "logs", id, "a"))
}

func TestWorkThatEndsWhileItsWorkerIsFrozenIsNotRepeated(t *testing.T) {
	t.Parallel()
	const items, timeout = 8, 10 * time.Second
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": fmt.Sprintf(`
tasks:
  - name: a
    foreach: {values: {n: {from: 1, to: %d}}}
    timeout: %s
    retries: 1
    retry_delay: 10ms
    shell: echo >> SCRATCH/began; AWAIT go; echo >> SCRATCH/done
`, items, timeout)})
	id := p.Start("p")
	testbed.Eventually(t, func() (bool, string) { return len(p.Read("began")) == items, "not all have begun" })
	require.NoError(t, syscall.Kill(s.PID(), syscall.SIGSTOP))
	p.Open("go")
	time.Sleep(timeout) // the freeze
	require.NoError(t, syscall.Kill(s.PID(), syscall.SIGCONT))
	assert.Equal(t, pipeline.Succeeded, p.End(id).State)
	assert.Len(t, p.Read("done"), items)
}

func TestAttemptIsLostWithItsProcess(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": `
tasks:
  - name: a
    retries: 1
    retry_delay: 10ms
    shell: test ${task.attempt} = 2 || { echo $$ > SCRATCH/pid; AWAIT never; }
`})
	id := p.Start("p")
	pid := pidIn(t, p, "pid")
	group, err := syscall.Getpgid(pid)
	require.NoError(t, err)
	s.Signal(os.Kill)
	require.NoError(t, syscall.Kill(-group, syscall.SIGKILL))
	s.Start()
	assert.Equal(t, pipeline.Succeeded, p.End(id).State)
	attempts := testbed.JSON[[]api.Attempt](p, "runs", "attempts", id, "a")
	require.Len(t, attempts, 2)
	assert.Contains(t, attempts[0].Error, "lost")
}

func TestAttemptIsLostWithItsWorker(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t, "--worker-patience", "3s").Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": "tasks:\n- name: a\n  shell: echo $$ > SCRATCH/pid; AWAIT never"})
	id := p.Start("p")
	pid := pidIn(t, p, "pid")
	s.Signal(os.Kill)
	s.Flags = []string{"--slots", "0", "--worker-patience", "3s"}
	s.Start()
	assert.Contains(t, p.End(id).Task("a").Error, "lost: its worker did not return within 3s")
	assert.True(t, alive(pid))

	s.Signal(os.Kill)
	s.Flags = nil
	s.Start()
	testbed.Eventually(t, func() (bool, string) { return !alive(pid), "the worker that returned has not ended the process" })
}

const mixed = `
outputs: {total: "${total:n}"}
defaults: {retry_delay: 100ms}
tasks:
  - {name: seed, shell: 'echo ${run.id} seed >> SCRATCH/starts; sleep 0.3; echo n=5 > $TIDEWAY_OUTPUT'}
  - {name: slow, shell: 'echo ${run.id} slow >> SCRATCH/starts; for i in 1 2 3 4 5 6; do echo $i; sleep 0.4; done'}
  - {name: flaky, needs: seed, retries: 1, shell: 'echo ${run.id} flaky${task.attempt} >> SCRATCH/starts; test ${task.attempt} = 2'}
  - name: each
    needs: seed
    pool: two
    foreach: {values: {n: [1, 2, 3, 4]}}
    shell: echo ${run.id} each${item:n} >> SCRATCH/starts; sleep 0.2; echo n=${item:n} > $TIDEWAY_OUTPUT
  - {name: pick, needs: [seed, flaky], switch: {cases: [{if: "${seed:n} == 5", then: call}], default: never}}
  - {name: never, needs: pick, shell: 'echo ${run.id} never >> SCRATCH/starts'}
  - {name: call, needs: pick, pipeline: {name: child, params: {caller: "${run.id}"}}}
  - {name: file, needs: seed, wait_file: {path: SCRATCH/starts, every: 100ms}}
  - {name: doomed, needs: seed, delay: 200ms, allow_failure: true, shell: 'echo ${run.id} doomed >> SCRATCH/starts; exit 3'}
  - name: total
    needs: [each, call, slow, file, doomed]
    retries: 5 # a commit that a kill cuts off has an unknown effect
    sql: {connection: db, script: "SELECT ${seed:n} + max(${each:n}) AS n"}
`

// listed are short tasks, which workers take as a chain and as lists.
const listed = `
  - {name: a, shell: 'echo ${caller} child >> SCRATCH/starts'}
  - {name: b, needs: a, shell: 'echo ${caller} b >> SCRATCH/starts; sleep 0.05'}
  - {name: c, needs: b, shell: 'echo ${caller} c >> SCRATCH/starts; sleep 0.05'}
  - {name: d, needs: c, foreach: {values: {n: {from: 1, to: 6}}, parallel: 1}, shell: 'echo ${caller} d${item:n} >> SCRATCH/starts'}
`

// TestTwentyKills kills the server at moments that a seed chooses: while it starts, recovers, or runs.
func TestTwentyKills(t *testing.T) {
	t.Parallel()
	killTwentyTimes(t, testbed.NewServer(t).Start())
}

func TestTwentyKillsOnPostgres(t *testing.T) {
	database := testenv.Postgres(t)
	t.Parallel()
	killTwentyTimes(t, testbed.NewServer(t, "--db", database).Start())
}

func killTwentyTimes(t *testing.T, s *testbed.Server) {
	random := rand.New(rand.NewPCG(20, 27))
	p := testbed.Apply(t, s.Client, files{
		"project.yaml":        "pools: {two: 2}\nconnections: {db: 'sqlite:x.db'}",
		"p.pipeline.yaml":     mixed,
		"child.pipeline.yaml": "params: {caller: null}\ntasks:\n" + listed,
	})
	var ids []string
	for kill := range 20 {
		s.Signal(os.Kill)
		if kill%4 == 3 {
			s.Launch()
		} else {
			s.Start()
			ids = append(ids, p.Start("p"))
		}
		time.Sleep(time.Duration(random.Int64N(int64(2500 * time.Millisecond)))) // the moment of the next kill
	}
	s.Signal(os.Kill)
	s.Start()

	var want []string
	for _, id := range ids {
		run := p.End(id)
		assert.Equal(t, "succeeded: seed=succeeded slow=succeeded flaky=succeeded each=succeeded pick=succeeded never=skipped "+
			"call=succeeded file=succeeded doomed=failed total=succeeded", run.States(), run.Error)
		assert.Equal(t, "9", run.Outputs["total"].String())
		assert.Equal(t, "1\n2\n3\n4\n5\n6\n", p.Must("runs", "logs", id, "slow"))
		for _, process := range strings.Fields("seed slow flaky1 flaky2 each1 each2 each3 each4 child b c d1 d2 d3 d4 d5 d6 doomed") {
			want = append(want, id+" "+process)
		}
	}
	assert.ElementsMatch(t, want, strings.Split(strings.TrimSpace(p.Read("starts")), "\n"), "every process starts exactly once")
	pools := testbed.JSON[[]api.Pool](p, "pools", "list", p.Name)
	assert.Empty(t, slices.Concat(pools[0].Holders, pools[0].Waiting))
}

func TestEachTickRunsOnceAcrossKills(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": `
schedule: {cron: "* * * * * ?", catch_up: all}
tasks: [{name: a, shell: 'echo ${time} >> SCRATCH/ticks'}]
`})
	p.Must("online", p.Path("p"))
	for range 4 {
		before := len(p.Runs("p"))
		testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) >= before+2, "the schedule does not fire" })
		s.Signal(os.Kill)
		s.Start()
	}
	restarted := time.Now()
	testbed.Eventually(t, func() (bool, string) {
		runs := p.Runs("p")
		return runs[len(runs)-1].Time.After(restarted), "the schedule has not caught up"
	})
	p.Must("offline", p.Path("p"))

	runs := p.Runs("p")
	var want []string
	for i, run := range runs {
		assert.Equal(t, runs[0].Time.Add(time.Duration(i)*time.Second), run.Time)
		assert.Equal(t, pipeline.Succeeded, p.End(run.ID).State)
		want = append(want, run.Time.Format(time.RFC3339))
	}
	assert.ElementsMatch(t, want, strings.Fields(p.Read("ticks")))
}

func TestServerOwnsItsFolderAndIsFoundByClients(t *testing.T) {
	t.Parallel()
	home := "XDG_CONFIG_HOME=" + t.TempDir()
	s := testbed.NewServer(t, example(t, "sales"))
	s.Env = []string{home, "HOME=" + t.TempDir()}
	s.Start()
	testbed.Eventually(t, func() (bool, string) {
		return strings.Contains(s.Output(), "/api/v1/auth/sign-in?code="), "no sign-in link"
	})
	assert.NotContains(t, s.Output(), testbed.Token)
	refused(t, testbed.Tideway(t, "serve", "--data", s.Data, "--listen", "127.0.0.1:0"), 1, "in use by another tideway")

	client := func(args ...string) testbed.Result {
		command := testbed.Command(t, args...)
		command.Env = append(os.Environ(), s.Env...)
		return testbed.Finish(t, command)
	}
	result := client("start", "sales/daily_sales", "--wait")
	assert.Zero(t, result.Status, result.Err)
	s.Signal(os.Kill)
	refused(t, client("runs", "list"), 1, "no server is running here")
}

func TestBackupOfARunningServer(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t, "--key", "a key that is kept apart", "--storage", t.TempDir()).Start()
	p := testbed.Apply(
		t,
		s.Client,
		files{"project.yaml": "connections: {db: 'sqlite:x.db'}", "job.sh": "#!/bin/sh\necho from the file\n", "p.pipeline.yaml": `
tasks:
  - {name: make, sql: {connection: db, script: CREATE TABLE t (n INTEGER)}}
  - {name: use, needs: [make, ask], sql: {connection: db, script: SELECT count(*) FROM t}}
  - {name: a, secret_outputs: [key], shell: './job.sh; echo key=sealed > $TIDEWAY_OUTPUT'}
  - {name: ask, needs: [a, make], approval: "Go on?"}
  - {name: b, needs: ask, shell: './job.sh; test ${a:key} = sealed'}
  - name: cut
    retries: 1
    retry_delay: 10ms
    shell: test ${task.attempt} = 2 || { AWAIT never; }
`},
	)
	id := p.Start("p")
	p.Waits(id, "ask", "approval")
	p.Reach(id, "cut", pipeline.Running)
	archive := filepath.Join(t.TempDir(), "backup.zip")
	require.Zero(t, testbed.Tideway(t, "backup", archive, "--data", s.Data).Status)
	refused(t, testbed.Tideway(t, "backup", archive, "--data", s.Data), 1, "replaces nothing")
	refused(t, testbed.Tideway(t, "restore", archive, "--data", s.Data), 1, "not empty")

	s.Signal(os.Kill)
	s.Data, s.Flags = filepath.Join(t.TempDir(), "restored"), s.Flags[:2]
	require.Zero(t, testbed.Tideway(t, "restore", archive, "--data", s.Data).Status)
	s.Start()
	assert.Equal(t, "from the file\n", p.Must("runs", "logs", id, "a"))
	p.Must("runs", "approve", id, "ask")
	assert.Equal(t, "succeeded: make=succeeded use=succeeded a=succeeded ask=succeeded b=succeeded cut=succeeded", p.End(id).States())
}
