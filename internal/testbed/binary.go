// Package testbed drives a whole Tideway, as its users do, for tests and benchmarks.
package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/cli"
)

// Timeout is how long a test waits for a condition. Only a failing test uses it up.
const Timeout = 2 * time.Minute

var binary, home string

// Main runs a package's tests, and gives their exit status. They use the binary
// in $TIDEWAY_TEST_BINARY. Without one, the test's own executable stands in,
// which has the same code and spares a slow link.
func Main(m *testing.M) int {
	if filepath.Base(os.Args[0]) == "tideway" {
		return cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	}
	self, selfErr := os.Executable()
	var homeErr error
	home, homeErr = os.MkdirTemp("", "tideway-test-")
	defer func() { _ = os.RemoveAll(home) }()
	err := errors.Join(selfErr, homeErr)
	binary = os.Getenv("TIDEWAY_TEST_BINARY")
	if binary == "" && err == nil {
		binary = filepath.Join(home, "tideway")
		err = os.Symlink(self, binary)
	}
	// Neither the developer's own server nor their settings may be reached.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TIDEWAY_") && !strings.HasPrefix(name, "TIDEWAY_TEST_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if err = errors.Join(err, os.Setenv("HOME", home), os.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// Command prepares a call of the binary.
func Command(t testing.TB, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), binary, args...)
}

// Result is how a command ended.
type Result struct {
	Status   int
	Out, Err string
}

// Finish runs a prepared command to its end.
func Finish(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	var out, errOut bytes.Buffer
	command.Stdout, command.Stderr = &out, &errOut
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return Result{command.ProcessState.ExitCode(), out.String(), errOut.String()}
}

// Tideway calls the binary.
func Tideway(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Files are a project's, by slash path.
type Files map[string]string

// Write puts the files in a folder, and returns it. A file that starts with #! is executable.
func (files Files) Write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(dir, filepath.FromSlash(name)), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), mode))
	}
	return dir
}

// Eventually waits for a condition, and fails the test with what it last said.
func Eventually(t testing.TB, holds func() (ok bool, state string)) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); ; time.Sleep(20 * time.Millisecond) {
		ok, state := holds()
		if ok {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", state)
		}
	}
}
