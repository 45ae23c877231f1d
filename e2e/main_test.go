//go:build unix

package e2e

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

type files = testbed.Files

// marker is the value of the secret "marker" on the shared server.
const marker = "s3cr3t/m@rker+value"

var sharedDatabase = flag.String("db", "", "put the shared server on this empty PostgreSQL database")

var (
	sharedOnce sync.Once
	sharedUp   *instance.Instance
	sharedErr  error
)

func TestMain(m *testing.M) {
	status := testbed.Main(m)
	if sharedUp != nil {
		_ = sharedUp.Close()
	}
	os.Exit(status)
}

func options() instance.Options {
	return instance.Options{
		Listen: "127.0.0.1:0", Slots: 64, Grace: time.Second,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Settings: control.Options{
			Mail:   alert.SMTP{URL: os.Getenv("TIDEWAY_TEST_SMTP"), From: "tideway@example.com"},
			Secret: func(name string) (string, bool) { return marker, name == "marker" },
		},
	}
}

// shared is the server of the tests that neither kill it nor need settings of their own.
func shared(t *testing.T) *instance.Instance {
	sharedOnce.Do(func() {
		o := options()
		o.Database = *sharedDatabase
		sharedUp, sharedErr = instance.Start(context.Background(), o)
		if sharedErr == nil {
			_, sharedErr = sharedUp.Control.Auth.FirstToken(context.Background(), testbed.Token)
			sharedUp.Serve()
		}
	})
	require.NoError(t, sharedErr)
	return sharedUp
}

// private starts a server in this process, for one test.
func private(t *testing.T, adjust func(*instance.Options)) *instance.Instance {
	o := options()
	adjust(&o)
	in, err := instance.Start(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, in.Close()) })
	in.Serve()
	return in
}

// apply makes a test parallel, and gives it a project on the shared server.
func apply(t *testing.T, f files) *testbed.Project {
	t.Parallel()
	return testbed.Apply(t, shared(t).Client, f)
}

// refused checks a command's exit status and its message.
func refused(t *testing.T, result testbed.Result, status int, says string) {
	t.Helper()
	require.Equal(t, status, result.Status, result.Out+result.Err)
	require.Contains(t, result.Err, says)
}

// written waits for a task to write a line to a file, and gives the file's content.
func written(t *testing.T, p *testbed.Project, name string) string {
	t.Helper()
	testbed.Eventually(t, func() (bool, string) { return strings.HasSuffix(p.Read(name), "\n"), name + " is not written" })
	return p.Read(name)
}

func pidIn(t *testing.T, p *testbed.Project, name string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(written(t, p, name)))
	require.NoError(t, err)
	return pid
}

// alive counts a zombie as dead, since a container's first process may never reap it.
func alive(pid int) bool {
	if _, err := os.Stat("/proc/self"); err == nil {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.HasPrefix(string(state), "Z")
}

const noopTask = "tasks: [{name: a, noop: {}}]"

// example gives a copy of an example project.
func example(t *testing.T, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(t), "examples", name))))
	return dir
}
