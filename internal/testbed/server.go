package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
)

// Token is the administrator's, on every server of a test.
const Token = "a-token-for-tests"

// Server is `tideway serve` in a process of its own.
type Server struct {
	*api.Client
	Data  string
	Flags []string
	Env   []string

	t       testing.TB
	command *exec.Cmd
	log     string
}

// NewServer prepares a server with a new data folder. It is killed when the test ends.
func NewServer(t testing.TB, flags ...string) *Server {
	s := &Server{t: t, Client: &api.Client{Token: Token}, Data: filepath.Join(t.TempDir(), "data"), log: filepath.Join(t.TempDir(), "log"), Flags: flags}
	t.Cleanup(func() {
		if s.Signal(os.Kill); t.Failed() {
			t.Logf("the server's log:\n%s", s.Log())
		}
	})
	return s
}

// Launch starts the server, and does not wait for it.
func (s *Server) Launch() {
	s.t.Helper()
	log, err := os.Create(s.log)
	require.NoError(s.t, err)
	s.command = Command(s.t, append([]string{"serve", "--data", s.Data, "--listen", "127.0.0.1:0"}, s.Flags...)...)
	s.command.Env, s.command.Stderr = append(append(os.Environ(), "TIDEWAY_TOKEN="+Token), s.Env...), log
	require.NoError(s.t, s.command.Start())
	require.NoError(s.t, log.Close())
}

var serving = regexp.MustCompile(`serving at (\S+),`)

// Start starts the server, or starts it again, and waits until it serves.
func (s *Server) Start() *Server {
	s.t.Helper()
	s.Launch()
	Eventually(s.t, func() (bool, string) {
		log := s.Log()
		require.NotRegexp(s.t, "(?m)^(tideway|panic): ", log)
		if match := serving.FindStringSubmatch(log); match != nil {
			s.URL = match[1]
			return true, ""
		}
		return false, "the server has not started"
	})
	return s
}

// Signal sends a signal, and waits for the server to exit.
func (s *Server) Signal(signal os.Signal) {
	if s.command != nil {
		_ = s.command.Process.Signal(signal) // it may be gone already
		_ = s.command.Wait()
		s.command = nil
	}
}

// PID is the id of the server's process.
func (s *Server) PID() int { return s.command.Process.Pid }

// Log is what the server has printed since it was last started.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.log) // empty before the first start
	return string(log)
}
