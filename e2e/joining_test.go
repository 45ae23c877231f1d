//go:build linux

package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// refusedToServe starts a server that must not come up, and gives what it said.
func refusedToServe(t *testing.T, flags ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Timeout)
	defer cancel()
	command := testbed.Command(t, slices.Concat([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags)...)
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	result := testbed.Finish(t, command)
	require.Equal(t, 1, result.Status, result.Err)
	return result.Err
}

func isReady(t *testing.T, s *testbed.Server) bool {
	answer, err := http.Get(s.URL + "/readyz")
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	return answer.StatusCode == http.StatusOK
}

func TestServersOfOneDatabaseShareAllItsParts(t *testing.T) {
	t.Parallel()
	database, storage := testenv.Postgres(t), t.TempDir()
	port := testenv.SteadyPort(t)
	temporal := testbed.NewService(t, "Server: ", func() *exec.Cmd { // it keeps nothing
		return exec.Command(testenv.Program(t, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port)
	})
	flags := []string{"--db", database, "--temporal", "127.0.0.1:" + port, "--storage", storage, "--key", "one-key-for-all-servers"}
	with := func(flag, value string) []string {
		changed := slices.Clone(flags)
		changed[slices.Index(changed, flag)+1] = value
		return changed
	}
	s := testbed.NewServer(t, flags...).Start()
	assert.Contains(t, refusedToServe(t, with("--key", "a-key-of-this-server-alone")...), "same --key")
	assert.Contains(t, refusedToServe(t, with("--storage", t.TempDir())...), "same --storage")
	assert.Contains(t, refusedToServe(t, with("--db", testenv.Postgres(t))...), "belongs to another database")
	assert.Contains(t, refusedToServe(t, append(flags, "--temporal-namespace", "other")...), "another engine or namespace")
	assert.True(t, isReady(t, s))

	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": `
tasks:
  - name: long
    shell: echo >> SCRATCH/starts; AWAIT go
  - {name: last, needs: long, shell: 'true'}
`})
	id := p.Start("p")
	written(t, p, "starts")
	temporal.Signal(os.Kill)
	assert.False(t, isReady(t, s))
	temporal.Start()
	p.Open("go")
	assert.Equal(t, "succeeded: long=succeeded last=succeeded", p.End(id).States())
	assert.Equal(t, "\n", p.Read("starts"))
	testbed.Eventually(t, func() (bool, string) { return isReady(t, s), "it is not ready" })

	require.NoError(t, os.Rename(filepath.Join(storage, "files"), filepath.Join(storage, "unmounted")))
	assert.False(t, isReady(t, s))
}
