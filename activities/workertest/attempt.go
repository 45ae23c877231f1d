package workertest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Attempt is one attempt, as the server would know it.
type Attempt struct {
	api.Outcome
	rig  *Rig
	Ref  api.Ref
	Spec api.Spec
	done chan struct{}

	// Guarded by rig.mu.
	log          []byte
	remote, link string
	claimed      bool
	nodes        []api.Node
	progress     string
	ended        bool
}

func (a *Attempt) Start() *Attempt {
	a.rig.commands <- api.WorkerCommand{Ref: a.Ref}
	return a
}

func (a *Attempt) Wait() *Attempt {
	a.rig.T.Helper()
	select {
	case <-a.done:
	case <-time.After(Timeout):
		a.rig.T.Fatalf("the attempt did not end; its log is:\n%s", a.Logged())
	}
	return a
}

// Retry runs the task's next attempt.
func (a *Attempt) Retry() *Attempt {
	a.rig.mu.Lock()
	ref := a.Ref
	ref.Attempt++
	next := a.rig.admit(ref, a.Spec)
	a.rig.mu.Unlock()
	return next.Start()
}

func (a *Attempt) Cancel() *Attempt {
	a.rig.T.Helper()
	a.rig.commands <- api.WorkerCommand{Ref: a.Ref, Stop: true}
	return a.Wait()
}

// Poll asks once whether a wait is over, and gives what it waits for if not.
func (a *Attempt) Poll() string {
	a.rig.T.Helper()
	a.rig.mu.Lock()
	a.Spec.Polled = true
	a.rig.mu.Unlock()
	_, pause, err := a.rig.runner.Look(a.rig.T.Context(), api.Claim{Dispatch: api.Dispatch{Ref: a.Ref}})
	require.NoError(a.rig.T, err)
	if pause > 0 {
		return a.Spec.WaitingFor
	}
	return ""
}

func (a *Attempt) Logged() string {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	return string(a.log)
}

// Until waits for something that the attempt should bring about before it ends.
func (a *Attempt) Until(what string, holds func() bool) *Attempt {
	a.rig.T.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(20 * time.Millisecond) {
		select {
		case <-a.done:
			require.True(a.rig.T, holds(), "it ended before %s: %s\n%s", what, a.Error, a.Logged())
		default:
			require.True(a.rig.T, time.Now().Before(deadline), "gave up waiting for %s\n%s", what, a.Logged())
		}
	}
	return a
}

func (a *Attempt) UntilLogged(text string) *Attempt {
	a.rig.T.Helper()
	return a.Until("it logged "+text, func() bool { return strings.Contains(a.Logged(), text) })
}

// Succeeds checks the outcome and, given as JSON, some of the outputs.
func (a *Attempt) Succeeds(outputs ...string) *Attempt {
	t := a.rig.T
	t.Helper()
	require.Equal(t, pipeline.Succeeded, a.State, "%s\n%s", a.Error, a.Logged())
	for _, want := range outputs {
		var wanted pipeline.Values
		require.NoError(t, json.Unmarshal([]byte(want), &wanted))
		for key, value := range wanted {
			require.Contains(t, a.Outputs, key)
			require.Equal(t, value, a.Outputs[key].Plain(), key)
		}
	}
	return a
}

func (a *Attempt) Fails(says ...string) *Attempt {
	a.rig.T.Helper()
	require.Equal(a.rig.T, pipeline.Failed, a.State, "%s\n%s", a.Error, a.Logged())
	for _, text := range says {
		require.Contains(a.rig.T, a.Error, text)
	}
	return a
}

// Hides checks that text is in nothing that left the worker.
func (a *Attempt) Hides(text string) *Attempt {
	a.rig.T.Helper()
	outcome := a.Outcome
	outcome.Secrets = nil
	data, err := json.Marshal(outcome)
	require.NoError(a.rig.T, err)
	require.NotContains(a.rig.T, string(data)+a.Logged()+a.Spec.WaitingFor, text)
	return a
}

// HasLineage checks the datasets in the evidence, each given as its namespace, a space and its name.
func (a *Attempt) HasLineage(reads, writes []string) *Attempt {
	a.rig.T.Helper()
	require.NotNil(a.rig.T, a.Evidence)
	inputs, outputs := a.Evidence.Reads, a.Evidence.Writes
	for _, input := range a.Evidence.Inputs {
		inputs = append(inputs, input.Dataset)
	}
	for _, output := range a.Evidence.Outputs {
		outputs = append(outputs, output.Dataset)
	}
	for _, script := range a.Evidence.Scripts {
		read := sqlparse.Analyze(script.SQL, script.Dialect, nil)
		for _, name := range read.Inputs {
			inputs = append(inputs, script.Place.Table(name))
		}
		for _, name := range read.Outputs {
			outputs = append(outputs, script.Place.Table(name))
		}
	}
	names := func(datasets []lineage.Dataset) (all []string) {
		for _, d := range datasets {
			all = append(all, d.Namespace+" "+d.Name)
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	require.ElementsMatch(a.rig.T, reads, names(inputs), "reads")
	require.ElementsMatch(a.rig.T, writes, names(outputs), "writes")
	return a
}

// PollSucceeds polls once, and expects the wait to be over.
func (a *Attempt) PollSucceeds(outputs ...string) *Attempt {
	a.rig.T.Helper()
	require.Empty(a.rig.T, a.Poll())
	return a.Succeeds(outputs...)
}

func (a *Attempt) PollFails(says ...string) *Attempt {
	a.rig.T.Helper()
	require.Empty(a.rig.T, a.Poll())
	return a.Fails(says...)
}

// Remote gives the id and the link of the attempt's job on another system.
func (a *Attempt) Remote() (id, link string) {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	return a.remote, a.link
}

// Progress is what the attempt last said of how far it has come.
func (a *Attempt) Progress() string {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	return a.progress
}

// HasRemote reports whether the attempt has shown the id of its job.
func (a *Attempt) HasRemote() bool {
	id, _ := a.Remote()
	return id != ""
}

// GiveUp ends the attempt on the server, as for a worker that is lost.
func (a *Attempt) GiveUp() {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	a.ended = true
}

// Nodes gives what was last reported of each node, by its name.
func (a *Attempt) Nodes() map[string]api.Node {
	a.rig.mu.Lock()
	defer a.rig.mu.Unlock()
	nodes := map[string]api.Node{}
	for _, node := range a.nodes {
		nodes[node.Name] = node
	}
	return nodes
}
