//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

func ownPostgres(t *testing.T) (testbed.Service, string) {
	bin, port := filepath.Dir(testenv.Program(t, "initdb")), testenv.SteadyPort(t)
	dir, err := os.MkdirTemp("", "tideway-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(bin, name), append(args, "-D", dir)...)
		c.Dir = dir
		if os.Geteuid() == 0 { // PostgreSQL refuses root
			const nobody = 65534
			require.NoError(t, os.Chown(dir, nobody, nobody))
			c.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return c
	}
	made := testbed.Finish(t, command("initdb", "-U", "tideway", "-A", "trust", "-E", "UTF8", "--no-sync"))
	require.Zero(t, made.Status, made.Err)
	s := testbed.NewService(
		t,
		"ready to accept connections",
		func() *exec.Cmd { return command("postgres", "-p", port, "-h", "127.0.0.1", "-k", dir, "-F") },
	)
	t.Cleanup(func() { s.Signal(syscall.SIGQUIT) })
	return s, "postgres://tideway@127.0.0.1:" + port + "/postgres"
}

// TestClusterOutlivesEachOfItsParts runs the topology of docker-compose.yml, with a second server, as processes.
// It is not parallel, since it needs the machine.
func TestClusterOutlivesEachOfItsParts(t *testing.T) {
	temporal, engine := testbed.NewTemporal(t)
	postgres, database := ownPostgres(t)
	storage := t.TempDir()
	var servers []*testbed.Server
	for range 2 { // they start together, on a database with no tables
		s := testbed.NewServer(t, "--db", database, "--temporal", engine, "--storage", storage, "--key", "one-key-for-both-servers",
			"--slots", "0", "--listen", "127.0.0.1:"+testenv.SteadyPort(t))
		s.Launch()
		servers = append(servers, s)
	}
	var workers []*testbed.Worker
	for _, s := range servers {
		s.URL = s.Prints(`serving at (\S+),`)
		workers = append(workers, testbed.NewWorker(t, s.Client, []string{api.DefaultGroup}).Start())
	}
	const every = 4 * time.Second
	p := testbed.Apply(
		t,
		servers[0].Client,
		files{
			"project.yaml": "pools: {two: 2}",
			"job.sh":       "#!/bin/sh\necho $1 >> SCRATCH/starts; echo in the log; sleep 0.2\n",
			"p.pipeline.yaml": `
schedule: {cron: "*/4 * * * * ?", catch_up: all}
tasks:
  - {name: a, pool: two, shell: './job.sh a-${run.id}'}
  - {name: b, needs: a, pool: two, shell: './job.sh b-${run.id}'}
`,
		},
	)
	p.Must("online", p.Path("p"))
	progress := func() {
		since := time.Now()
		testbed.Eventually(t, func() (bool, string) {
			runs, _ := api.Collect[api.Run](
				t.Context(),
				p.Client,
				"/runs",
				map[string][]string{"state": {"succeeded"}},
				1,
			) // a part may still be starting
			return len(runs) == 1 && runs[0].Time.After(since), "no new run has succeeded"
		})
	}
	progress()
	for i, s := range servers {
		s.Signal(os.Kill)
		p.Client = servers[1-i].Client
		before := len(p.Runs("p"))
		testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) > before, "the other server fires no tick" })
		s.Start()
		progress()
	}
	for _, w := range workers {
		w.Signal(os.Kill)
		w.Start()
		progress()
	}
	for _, part := range []testbed.Service{postgres, temporal} {
		part.Signal(os.Interrupt)
		testbed.Eventually(t, func() (bool, string) {
			answer, err := http.Get(p.Client.URL + "/readyz")
			require.NoError(t, err)
			require.NoError(t, answer.Body.Close())
			return answer.StatusCode == http.StatusServiceUnavailable, "the server says that it is ready"
		})
		time.Sleep(2 * every) // the outage, which ticks fall into
		part.Start()
		progress()
	}
	p.Must("offline", p.Path("p"))

	runs := p.Runs("p")
	var want []string
	for i, run := range runs {
		assert.Equal(t, runs[0].Time.Add(time.Duration(i)*every), run.Time, "each tick has one run")
		assert.Equal(t, "succeeded: a=succeeded b=succeeded", p.End(run.ID).States())
		assert.Equal(t, "in the log\n", p.Must("runs", "logs", run.ID, "b"))
		want = append(want, "a-"+run.ID, "b-"+run.ID)
	}
	assert.ElementsMatch(t, want, strings.Fields(p.Read("starts")))
	pool := testbed.JSON[[]api.Pool](p, "pools", "list", p.Name)[0]
	assert.Empty(t, slices.Concat(pool.Holders, pool.Waiting))

	request, err := http.NewRequest(http.MethodGet, p.Client.URL+"/temporal/api/v1/namespaces/tideway/workflows/run-"+runs[0].ID, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+testbed.Token)
	page, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, page.Body.Close())
	assert.Equal(t, http.StatusOK, page.StatusCode, "Temporal's UI shows the cluster")
}

func TestFilesAndLogsInS3(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t, "--storage", "s3://tideway/under/here?endpoint="+testenv.S3(t))
	s.Env = []string{"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=" + testenv.S3Secret, "AWS_EC2_METADATA_DISABLED=true"}
	s.Start()
	p := testbed.Apply(t, s.Client, files{
		"job.sh":          "#!/bin/sh\nseq 1 50000; sleep 0.5; seq 50001 200000\n",
		"p.pipeline.yaml": "tasks: [{name: a, shell: ./job.sh}]",
	})
	require.NoError(t, os.RemoveAll(filepath.Join(s.Data, "files")), "the copies are only a cache")
	run := p.End(p.Start("p"))
	require.Equal(t, pipeline.Succeeded, run.State, run.Error)
	var want strings.Builder
	for n := 1; n <= 200_000; n++ {
		fmt.Fprintln(&want, n)
	}
	assert.True(t, want.String() == p.Must("runs", "logs", run.ID, "a"), "the log comes back whole")
	tail, err := s.Log(t.Context(), api.Ref{Run: run.ID, Task: "a"}, -7, false)
	require.NoError(t, err)
	assert.Equal(t, "200000\n", string(tail.Data))
	assert.NoDirExists(t, filepath.Join(s.Data, "logs"))
}

func TestComposeFileHasNoDefaultPassword(t *testing.T) {
	t.Parallel()
	config := func(env ...string) testbed.Result {
		command := exec.Command(testenv.Program(t, "docker-compose"), "--env-file", os.DevNull, "config")
		command.Dir, command.Env = testenv.Root(t), env
		return testbed.Finish(t, command)
	}
	secrets := []string{"POSTGRES_PASSWORD=a", "TIDEWAY_TOKEN=b", "TIDEWAY_KEY=c"}
	whole := config(secrets...)
	require.Zero(t, whole.Status, whole.Err)
	assert.NotContains(t, whole.Out, ":latest")
	for i, secret := range secrets {
		name, _, _ := strings.Cut(secret, "=")
		assert.Contains(t, config(slices.Delete(slices.Clone(secrets), i, i+1)...).Err, name)
	}
}
