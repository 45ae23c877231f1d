package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestFullDiskIsToldAndOutlived(t *testing.T) {
	t.Parallel()
	const size = 32 << 20
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=32m"); err != nil {
		testenv.Missing(t, "needs the right to mount a small disk: "+err.Error())
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	s := testbed.NewServer(t)
	s.Data = filepath.Join(disk, "data")
	s.Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: echo ${run.id} >> SCRATCH/a; AWAIT go; echo > SCRATCH/done
  - {name: b, needs: a, shell: 'echo ${run.id} >> SCRATCH/b'}
`})
	id := p.Start("p")
	written(t, p, "a")
	filler := filepath.Join(disk, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, size), 0o600), syscall.ENOSPC)
	testbed.Eventually(t, func() (bool, string) {
		result := p.Try("start", p.Path("p"), "--dry-run")
		if result.Status != 0 {
			refused(t, result, 1, "the server's disk is full")
		}
		return result.Status != 0, "the server still has room"
	})
	p.Open("go")
	written(t, p, "done")

	require.NoError(t, os.Remove(filler))
	assert.Equal(t, "succeeded: a=succeeded b=succeeded", p.End(id).States())
	assert.Equal(t, id+"\n", p.Read("a"))
	assert.Equal(t, id+"\n", p.Read("b"))
	assert.Equal(t, pipeline.Succeeded, p.End(p.Start("p")).State)
}
