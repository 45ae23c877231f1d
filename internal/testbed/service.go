package testbed

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// Service is an outside server of a test's own, which it may stop.
type Service struct {
	*Process
	Start func()
}

// NewService starts a server, and waits until it prints that it is ready.
func NewService(t testing.TB, ready string, command func() *exec.Cmd) Service {
	s := Service{Process: NewProcess(t)}
	s.Start = func() {
		s.Spawn(command())
		s.Prints(ready)
	}
	s.Start()
	return s
}

// NewTemporal starts Temporal's development server, and gives its address.
func NewTemporal(t testing.TB) (Service, string) {
	program, port, file := testenv.Program(t, "temporal"), testenv.SteadyPort(t), filepath.Join(t.TempDir(), "temporal.db")
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", file,
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}
	return NewService(t, "Server: ", func() *exec.Cmd { return exec.Command(program, args...) }), "127.0.0.1:" + port
}
