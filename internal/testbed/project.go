package testbed

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/cli"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Project is a project of a test's own on a server.
type Project struct {
	Name   string
	Dir    string
	Client *api.Client
	// Scratch is a folder that tasks and test share. Its path replaces SCRATCH in the project's files.
	Scratch string

	t testing.TB
}

// NewProject writes a project under a new name, and does not apply it.
func NewProject(t testing.TB, c *api.Client, files Files) *Project {
	t.Helper()
	p := &Project{t: t, Client: c, Name: "p" + strings.ToLower(rand.Text()[:8]), Scratch: t.TempDir()}
	p.Dir = filepath.Join(t.TempDir(), p.Name)
	p.Write(files)
	return p
}

// Apply is NewProject, applied.
func Apply(t testing.TB, c *api.Client, files Files) *Project {
	t.Helper()
	p := NewProject(t, c, files)
	p.Must("apply", p.Dir, "-m", "first")
	return p
}

// Write adds or replaces files. In them, "AWAIT name" is shell that waits for [Project.Open].
func (p *Project) Write(files Files) {
	p.t.Helper()
	// It also ends with the test's folder, so that a failed test leaves no process behind.
	const await = `await() { while [ -d SCRATCH ] && [ ! -e "SCRATCH/$1" ]; do sleep 0.05; done; }; await `
	written := Files{}
	for name, content := range files {
		written[name] = strings.ReplaceAll(strings.ReplaceAll(content, "AWAIT ", await), "SCRATCH", p.Scratch)
	}
	written.Write(p.t, p.Dir)
}

// Open lets on the tasks that AWAIT a name.
func (p *Project) Open(name string) {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(filepath.Join(p.Scratch, name), nil, 0o600))
}

// Read gives a file that a task wrote in SCRATCH, or nothing.
func (p *Project) Read(name string) string {
	content, _ := os.ReadFile(filepath.Join(p.Scratch, name)) // not written yet
	return string(content)
}

// Path is PROJECT/NAME.
func (p *Project) Path(name string) string { return p.Name + "/" + name }

// Try runs a client command against the project's server.
func (p *Project) Try(args ...string) Result { return p.Feed("", args...) }

// As is the project as the holder of another token sees it.
func (p *Project) As(token string) *Project {
	other := *p
	other.Client = &api.Client{URL: p.Client.URL, Token: token}
	return &other
}

// Feed is Try with standard input.
func (p *Project) Feed(input string, args ...string) Result {
	var out, errOut bytes.Buffer
	status := cli.Main(
		append(slices.Clone(args), "--server", p.Client.URL, "--token", p.Client.Token),
		strings.NewReader(input),
		&out,
		&errOut,
	)
	return Result{status, out.String(), errOut.String()}
}

// Must is Try for a command that has to succeed. It returns the output.
func (p *Project) Must(args ...string) string {
	p.t.Helper()
	result := p.Try(args...)
	require.Zero(p.t, result.Status, "tideway %s\n%s%s", strings.Join(args, " "), result.Out, result.Err)
	return result.Out
}

// JSON is Must with --json, decoded.
func JSON[Answer any](p *Project, args ...string) (answer Answer) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.Must(append(args, "--json")...)), &answer))
	return answer
}

// Start starts one of the project's pipelines, and returns the run's id.
func (p *Project) Start(name string, flags ...string) string {
	p.t.Helper()
	return JSON[api.Run](p, append([]string{"start", p.Path(name)}, flags...)...).ID
}

// Runs lists a pipeline's runs, oldest first.
func (p *Project) Runs(name string) []api.Run {
	p.t.Helper()
	runs := JSON[[]api.Run](p, "runs", "list", p.Path(name), "--limit", "0")
	slices.Reverse(runs)
	return runs
}

// Run is a run with its tasks at hand by name.
type Run struct{ api.Run }

// Task finds a task.
func (r Run) Task(name string) api.Task {
	return r.Tasks[slices.IndexFunc(r.Tasks, func(t api.Task) bool { return t.Name == name })]
}

// Reason is what a task waits for, if anything.
func (r Run) Reason(name string) string {
	if reason := r.Task(name).WaitingFor; reason != nil {
		return *reason
	}
	return ""
}

// States sums a run up, as in "failed: a=succeeded b=failed".
func (r Run) States() string {
	text := string(r.State) + ":"
	for _, t := range r.Tasks {
		text += " " + t.Name + "=" + string(t.State)
	}
	return text
}

// Until waits for a run to meet a condition.
func (p *Project) Until(id string, holds func(Run) bool) (run Run) {
	p.t.Helper()
	Eventually(p.t, func() (bool, string) {
		var err error
		run.Run, err = p.Client.Run(p.t.Context(), id, 0)
		require.NoError(p.t, err)
		if holds(run) {
			return true, ""
		}
		described, err := json.Marshal(run)
		require.NoError(p.t, err)
		require.Nil(p.t, run.EndedAt, "the run has ended without meeting the condition: %s", described)
		return false, string(described)
	})
	return run
}

// Show gives a run as it stands.
func (p *Project) Show(id string) Run {
	p.t.Helper()
	return p.Until(id, func(Run) bool { return true })
}

// Reach waits until a task is in a state.
func (p *Project) Reach(id, task string, state pipeline.State) Run {
	p.t.Helper()
	return p.Until(id, func(r Run) bool { return r.Task(task).State == state })
}

// Waits waits until a task gives a reason that holds some text.
func (p *Project) Waits(id, task, reason string) Run {
	p.t.Helper()
	return p.Until(id, func(r Run) bool { return strings.Contains(r.Reason(task), reason) })
}

// End waits for a run to end.
func (p *Project) End(id string) Run {
	p.t.Helper()
	run, err := p.Client.Run(p.t.Context(), id, time.Minute)
	require.NoError(p.t, err)
	if run.EndedAt != nil {
		return Run{run}
	}
	return p.Until(id, func(r Run) bool { return r.EndedAt != nil })
}
