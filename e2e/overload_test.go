//go:build unix

package e2e

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func turnedAway(t *testing.T, err error, says string) {
	t.Helper()
	problem, ok := errors.AsType[*api.Problem](err)
	require.True(t, ok, err)
	require.Equal(t, http.StatusTooManyRequests, problem.Status)
	require.GreaterOrEqual(t, problem.RetryAfter, time.Second)
	require.Contains(t, problem.Detail, says)
}

func TestStartsPastMaxRunsAreTurnedAway(t *testing.T) {
	t.Parallel()
	in := private(t, func(o *instance.Options) { o.Settings.MaxRuns = 5 })
	p := testbed.Apply(t, in.Client, files{"p.pipeline.yaml": "tasks: [{name: a, shell: 'AWAIT go'}]"})
	name := api.Name{Project: p.Name, Pipeline: "p"}
	first := p.Start("p", "--key", "first")

	errs := make([]error, 30)
	var starts sync.WaitGroup
	for i := range errs {
		starts.Go(func() { _, errs[i] = p.Client.Start(t.Context(), name, "", api.Start{}) })
	}
	starts.Wait()
	for _, err := range errs {
		if err != nil {
			turnedAway(t, err, "--max-runs is 5")
		}
	}
	require.Equal(t, first, p.Start("p", "--key", "first"), "a repeat makes no new run, so it is answered")

	p.Open("go")
	accepted := p.Runs("p")
	require.Len(t, accepted, 5)
	for _, run := range accepted {
		require.Equal(t, pipeline.Succeeded, p.End(run.ID).State)
	}
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("p")).State)
}

func TestABusyServerStillFinishesAndCancelsRuns(t *testing.T) {
	t.Parallel()
	p := testbed.Apply(t, private(t, func(*instance.Options) {}).Client, files{
		"p.pipeline.yaml": "tasks: [{name: a, shell: 'AWAIT ${run.id}'}, {name: b, needs: a, shell: 'true'}]",
	})
	finishing, doomed := p.Start("p"), p.Start("p")

	// Uploads that send nothing take every turn.
	body, stalled := io.Pipe()
	var uploads sync.WaitGroup
	for range 100 {
		uploads.Go(func() {
			_, _ = api.Call[api.Applied](
				t.Context(),
				p.Client,
				api.Request{Method: http.MethodPut, Path: "/projects/slow", Body: io.NopCloser(body)},
			)
		})
	}
	var err error
	testbed.Eventually(t, func() (bool, string) {
		_, err = p.Client.Start(t.Context(), api.Name{Project: p.Name, Pipeline: "absent"}, "", api.Start{})
		return api.StatusOf(err) != http.StatusNotFound, "requests are still served"
	})
	turnedAway(t, err, "more requests than it can serve")

	p.Must("runs", "cancel", doomed)
	p.Open(finishing)
	require.Equal(t, pipeline.Cancelled, p.End(doomed).State)
	require.Equal(t, pipeline.Succeeded, p.End(finishing).State)

	require.NoError(t, stalled.Close())
	uploads.Wait()
	p.Must("runs", "cancel", p.Start("p"), "--wait=false")
}
