package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
)

// Token is the administrator's, on every server of a test.
const Token = "a-token-for-tests"

// Process is a program that a test starts, stops and starts again. It is killed when the test ends.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	log     string
}

// NewProcess prepares a process.
func NewProcess(t testing.TB) *Process {
	p := &Process{t: t, log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.Signal(os.Kill)
		if t.Failed() {
			log := p.Output()
			t.Logf("the end of a process's log:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	return p
}

// Spawn starts a command, and does not wait for it.
func (p *Process) Spawn(command *exec.Cmd, env ...string) {
	p.t.Helper()
	log, err := os.Create(p.log)
	require.NoError(p.t, err)
	p.command, command.Env, command.Stdout, command.Stderr = command, append(os.Environ(), env...), log, log
	require.NoError(p.t, command.Start())
	require.NoError(p.t, log.Close())
}

// Prints waits for the process to print a pattern, and gives the pattern's last group.
func (p *Process) Prints(pattern string) (found string) {
	p.t.Helper()
	Eventually(p.t, func() (bool, string) {
		log := p.Output()
		require.NotRegexp(p.t, "(?m)^(tideway|panic): ", log)
		match := regexp.MustCompile(pattern).FindStringSubmatch(log)
		if match != nil {
			found = match[len(match)-1]
		}
		return match != nil, "it has not printed " + pattern
	})
	return found
}

// Signal sends a signal, and waits for the process to exit.
func (p *Process) Signal(signal os.Signal) {
	if p.command != nil {
		_ = p.command.Process.Signal(signal) // it may be gone already
		_ = p.command.Wait()
		p.command = nil
	}
}

// PID is the id of the process.
func (p *Process) PID() int { return p.command.Process.Pid }

// Output is what the process has printed since it was last started.
func (p *Process) Output() string {
	log, _ := os.ReadFile(p.log) // empty before the first start
	return string(log)
}

// Server is `tideway serve`.
type Server struct {
	*Process
	*api.Client
	Data       string
	Flags, Env []string
}

// NewServer prepares a server with a new data folder.
func NewServer(t testing.TB, flags ...string) *Server {
	data := filepath.Join(t.TempDir(), "data") // made first, so that it is removed last
	return &Server{Process: NewProcess(t), Client: &api.Client{Token: Token}, Data: data, Flags: flags}
}

// Launch starts the server, and does not wait for it.
func (s *Server) Launch() {
	s.t.Helper()
	args := slices.Concat([]string{"serve", "--data", s.Data, "--listen", "127.0.0.1:0"}, s.Flags)
	s.Spawn(Command(s.t, args...), append([]string{"TIDEWAY_TOKEN=" + Token}, s.Env...)...)
}

// Start starts the server, or starts it again, and waits until it serves.
func (s *Server) Start() *Server {
	s.t.Helper()
	s.Launch()
	s.URL = s.Prints(`serving at (\S+),`)
	return s
}

// Worker is `tideway worker`.
type Worker struct {
	*Process
	Data       string
	Flags, Env []string
}

// NewWorker prepares a worker of some groups, with a token that is good only for those.
func NewWorker(t testing.TB, server *api.Client, groups []string, flags ...string) *Worker {
	t.Helper()
	token, err := api.Send[api.Token](t.Context(), server, api.Post("/tokens", ""), api.TokenRequest{Name: "a test's worker", Groups: groups})
	require.NoError(t, err)
	for _, group := range groups {
		flags = append(flags, "--group", group)
	}
	data := t.TempDir()
	return &Worker{NewProcess(t), data, flags, []string{"TIDEWAY_SERVER=" + server.URL, "TIDEWAY_TOKEN=" + token.Secret}}
}

// Start starts the worker, or starts it again, and waits until it polls.
func (w *Worker) Start() *Worker {
	w.t.Helper()
	w.Spawn(Command(w.t, append([]string{"worker", "--data", w.Data}, w.Flags...)...), w.Env...)
	w.Prints("msg=working")
	return w
}

// ID is the worker's, once it has started.
func (w *Worker) ID() string {
	id, err := os.ReadFile(filepath.Join(w.Data, "worker", "id"))
	require.NoError(w.t, err)
	return string(id)
}
