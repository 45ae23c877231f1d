package runs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

func (w world) concerns(kind api.ConcernKind) (runs []string) {
	found, err := w.Runs.Concerns(w.T.Context(), 1000)
	require.NoError(w.T, err)
	for _, c := range found.Items {
		if c.Kind == kind {
			runs = append(runs, c.Run)
		}
	}
	return runs
}

// ended makes a run of a date that has ended in a state.
func (w world) ended(date string, state pipeline.State, launch pipeline.Launch) string {
	var err error
	launch.Date, err = calendar.ParseDate(date)
	require.NoError(w.T, err)
	run, err := w.Runs.Start(w.T.Context(), "user", "x", "p", "", api.Start{Launch: launch})
	require.NoError(w.T, err)
	w.StopAt(w.Now().Add(time.Second))
	ending := workflows.Ending{State: state}
	ending.Run = run.ID
	require.NoError(w.T, w.ForWorkflows().End(w.T.Context(), ending))
	return run.ID
}

func TestAFailureIsAConcernUntilItsWorkIsDone(t *testing.T) {
	onEachDatabase(t, "", "params: {region: eu}\ntasks: [{name: a, shell: x}, {name: b, shell: x}]", func(t *testing.T, w world) {
		whole, part := pipeline.Launch{}, pipeline.Launch{Only: []string{"b"}}
		failed := w.ended("2027-02-01", pipeline.Failed, whole)
		w.ended("2027-02-01", pipeline.Cancelled, whole)
		w.ended("2027-02-01", pipeline.Succeeded, part)
		w.ended("2027-02-01", pipeline.Succeeded, pipeline.Launch{DryRun: true})
		w.ended("2027-02-01", pipeline.Succeeded, pipeline.Launch{Params: pipeline.Values{"region": pipeline.TextValue("us")}})
		w.ended("2027-02-02", pipeline.Succeeded, whole)
		assert.Equal(t, []string{failed}, w.concerns(api.ConcernFailure))

		stranger := auth.WithCaller(t.Context(), &api.Caller{User: "other", Roles: map[string]api.Role{"y": api.Owner}})
		seen, err := w.Runs.Concerns(stranger, 10)
		require.NoError(t, err)
		assert.Zero(t, seen.Total)

		again := w.ended("2027-02-01", pipeline.Failed, whole)
		assert.Equal(t, []string{again}, w.concerns(api.ConcernFailure), "a date is listed once")
		w.ended("2027-02-01", pipeline.Succeeded, whole)
		w.ended("2027-02-03", pipeline.Failed, part)
		w.ended("2027-02-03", pipeline.Succeeded, part)
		assert.Empty(t, w.concerns(api.ConcernFailure))
	})
}

func TestEveryLongWaitAndMissedDeadlineIsAConcern(t *testing.T) {
	onEachDatabase(t, "", "deadline: '00:40'\ntasks: [{name: a, worker_group: absent, shell: x}]", func(t *testing.T, w world) {
		var runs []string
		for range 35 {
			runs = append(runs, w.begin().Run)
		}
		w.StopAt(w.Now().Add(20 * time.Minute))
		assert.Empty(t, w.concerns(api.ConcernLongWait))

		w.StopAt(w.Now().Add(25 * time.Minute))
		require.NoError(t, w.Runs.FireAlarms(t.Context()))
		assert.Equal(t, runs, w.concerns(api.ConcernLongWait))
		assert.ElementsMatch(t, runs, w.concerns(api.ConcernDeadline), "though there is no alert group")

		ending := workflows.Ending{State: pipeline.Succeeded}
		ending.Run, ending.Execution = runs[0], execution
		require.NoError(t, w.ForWorkflows().End(t.Context(), ending))
		w.StopAt(w.Now().Add(48 * time.Hour))
		assert.ElementsMatch(t, runs[1:], w.concerns(api.ConcernDeadline))
	})
}

func TestAFailureOutlastsHundredsOfNewerRuns(t *testing.T) {
	onEachDatabase(t, "", oneTask, func(t *testing.T, w world) {
		failed := w.ended("2027-02-01", pipeline.Failed, pipeline.Launch{})
		for range 501 {
			w.ended("2027-02-02", pipeline.Succeeded, pipeline.Launch{})
		}
		assert.Equal(t, []string{failed}, w.concerns(api.ConcernFailure))
	})
}
