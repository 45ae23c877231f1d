//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestWorkFilesOutlastPackingAndARestore(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t, "--key", "a key that is kept apart").Start()
	p := testbed.Apply(t, s.Client, files{"job.sh": "#!/bin/sh\necho given\n", "changed": "before\n", "deleted": "", "p.pipeline.yaml": `
same_worker: true
tasks:
  - {name: a, shell: 'echo left > left; echo after > changed; rm deleted; mkdir empty; ln -s left link'}
  - {name: ask, needs: a, approval: "Go on?"}
  - {name: b, needs: ask, shell: 'test -e SCRATCH/mended; test -d empty -a -L link -a ! -e deleted; ./job.sh; cat link changed'}
`})
	failed, live := p.Start("p"), p.Start("p")
	p.Waits(live, "ask", "approval")
	p.Waits(failed, "ask", "approval")
	p.Must("runs", "approve", failed, "ask")
	require.Equal(t, pipeline.Failed, p.End(failed).State)
	copyOf := func(run string) string { return filepath.Join(s.Data, "worker", "runs", run, "project", "job.sh") }
	testbed.Eventually(t, func() (bool, string) {
		_, err := os.Stat(copyOf(failed))
		return os.IsNotExist(err), "the ended run still has its copy"
	})
	assert.FileExists(t, copyOf(live))

	archive := filepath.Join(t.TempDir(), "backup.zip")
	require.Zero(t, testbed.Tideway(t, "backup", archive, "--data", s.Data).Status)
	s.Signal(os.Kill)
	s.Data = filepath.Join(t.TempDir(), "restored")
	require.Zero(t, testbed.Tideway(t, "restore", archive, "--data", s.Data).Status)
	s.Start()
	p.Open("mended")
	p.Must("runs", "approve", live, "ask")
	p.Must("runs", "retry", failed)
	for _, id := range []string{live, failed} {
		assert.Equal(t, pipeline.Succeeded, p.End(id).State)
		assert.Equal(t, "given\nleft\nafter\n", p.Must("runs", "logs", id, "b"))
	}
}

func TestEndlessLogLeavesRoomForOtherRunsAndItsCancel(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=96m"); err != nil {
		testenv.Missing(t, "needs the right to mount a small disk: "+err.Error())
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	s := testbed.NewServer(t)
	s.Data = filepath.Join(disk, "data")
	s.Start()
	p := testbed.Apply(t, s.Client, files{
		"loud.pipeline.yaml":  `tasks: [{name: a, shell: 'echo first; yes again | head -c 200000000 || true; echo last; echo > SCRATCH/full; AWAIT never'}]`,
		"quiet.pipeline.yaml": `tasks: [{name: a, shell: echo hello}]`,
	})
	loud := p.Start("loud")
	written(t, p, "full")
	quiet := p.Start("quiet")
	assert.Equal(t, pipeline.Succeeded, p.End(quiet).State)
	assert.Equal(t, "hello\n", p.Must("runs", "logs", quiet, "a"))
	p.Must("runs", "cancel", loud)
	assert.Equal(t, pipeline.Cancelled, p.End(loud).State)
	log := p.Must("runs", "logs", loud, "a")
	assert.True(
		t,
		strings.HasPrefix(log, "first\nagain\n") && strings.Contains(log, "are left out]\nagain\n") && strings.Contains(log, "last\n"),
	)
}

func TestRestartedWorkerKeepsItsGroupsSlotsApart(t *testing.T) {
	p := applyToGroup(t, files{
		"long.pipeline.yaml":  "worker_group: GROUP\ntasks: [{name: a, shell: 'echo > SCRATCH/a; AWAIT go'}]",
		"other.pipeline.yaml": "worker_group: GROUP-b\ntasks: [{name: a, shell: 'true'}]",
	})
	w := testbed.NewWorker(t, p.Client, []string{p.Name, p.Name + "-b"}, "--slots", "1").Start()
	long := p.Start("long")
	written(t, p, "a")
	w.Signal(os.Kill)
	w.Start()
	assert.Equal(t, pipeline.Succeeded, p.End(p.Start("other")).State)
	p.Open("go")
	assert.Equal(t, pipeline.Succeeded, p.End(long).State)
}
