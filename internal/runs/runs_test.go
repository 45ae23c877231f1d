package runs_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/workflows"
)

const execution = "execution"

// world lets a test make the calls of a run's workflow and of its workers, in the order that it chooses.
type world struct{ *controltest.Server }

func onEachDatabase(t *testing.T, settings, definition string, test func(*testing.T, world)) {
	controltest.OnEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, s *controltest.Server) {
		s.Apply("x", controltest.Files{"project.yaml": settings, "p.pipeline.yaml": definition})
		w := world{s}
		w.poll("one")
		test(t, w)
	})
}

func (w world) poll(worker string) []api.WorkerCommand {
	status := api.WorkerStatus{Worker: worker, Groups: []string{api.DefaultGroup}, Slots: 4, Returning: true}
	commands, err := w.Runs.Server().PollCommands(w.T.Context(), status)
	require.NoError(w.T, err)
	return commands
}

// begin starts a run, and gives the first attempt of its task a.
func (w world) begin() api.Ref {
	run, err := w.Runs.Start(w.T.Context(), "user", "x", "p", "", api.Start{})
	require.NoError(w.T, err)
	w.acquire(run.ID, execution)
	return api.Ref{Run: run.ID, Task: "a", Attempt: 1}
}

func (w world) acquire(runID, execution string) workflows.Plan {
	plan, err := w.Runs.Control().AcquireRun(w.T.Context(), workflows.PlanRequest{Run: runID, Execution: execution})
	require.NoError(w.T, err)
	return plan
}

func (w world) claim(ref api.Ref, worker string) api.Grant {
	grant, err := w.Runs.Server().Claim(w.T.Context(), api.Claim{Dispatch: api.Dispatch{Ref: ref}, Worker: worker, Execution: execution})
	require.NoError(w.T, err)
	return grant
}

func (w world) finish(ref api.Ref, state pipeline.State) api.Status {
	status, err := w.Runs.Server().Finish(w.T.Context(), api.Report{Ref: ref, Worker: "one", Outcome: api.Outcome{State: state}})
	require.NoError(w.T, err)
	return status
}

func (w world) stop(ref api.Ref, cause workflows.Cause) api.Status {
	statuses, err := w.Runs.Control().StopAttempts(w.T.Context(), []workflows.Stop{{Ref: ref, Cause: cause}})
	require.NoError(w.T, err)
	return statuses[0]
}

func (w world) await(ref api.Ref) api.Status {
	statuses, err := w.Runs.Control().AwaitAttempts(w.T.Context(), []api.Ref{ref})
	require.NoError(w.T, err)
	return statuses[0]
}

// pass lets some time go by, in which the server looks for silent workers.
func (w world) pass(check func(context.Context) error, d time.Duration) {
	for range d / runs.SilentWorkerInterval {
		w.StopAt(w.Now().Add(runs.SilentWorkerInterval))
		require.NoError(w.T, check(w.T.Context()))
	}
}

func (w world) get(runID string) *api.Run {
	run, err := w.Runs.Get(w.T.Context(), runID)
	require.NoError(w.T, err)
	return run
}
