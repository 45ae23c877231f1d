package schedules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

func TestABackfillStartsItsDatesAsRoomAppears(t *testing.T) {
	onEachDatabase(t, "2027-03-10T00:00:00Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '0 6 * * *'}")
		last := calendar.DateOf(w.Now()).AddDays(-5)
		request := api.BackfillRequest{First: last.AddDays(-2), Last: last, Parallel: 2, NewestFirst: true}
		backfill, err := w.Schedules.StartBackfill(t.Context(), "user", "x", "p", "", request)
		require.NoError(t, err)
		advance := func() bool {
			next, err := w.Schedules.AdvanceBackfill(t.Context(), backfill.ID)
			require.NoError(t, err)
			return next.Done
		}
		end := func(position int, state pipeline.State) {
			require.NoError(t, w.Runs.Control().End(t.Context(), workflows.Ending{Run: w.runs()[position].ID, State: state}))
		}

		require.False(t, advance())
		require.False(t, advance())
		assert.Equal(t, []string{"03-05 06", "03-04 06"}, w.times("01-02 15"))
		end(1, pipeline.Failed)
		require.False(t, advance())
		assert.Equal(t, []string{"03-05 06", "03-04 06", "03-03 06"}, w.times("01-02 15"))
		end(0, pipeline.Succeeded)
		end(2, pipeline.Succeeded)
		require.True(t, advance())
		backfill, err = w.Schedules.Backfill(t.Context(), backfill.ID)
		require.NoError(t, err)
		assert.Equal(t, pipeline.Failed, backfill.State)
		assert.Equal(t, "1 of 3 runs did not succeed", backfill.Error)

		request.SkipSucceeded = true
		plan, err := w.Schedules.PlanBackfill(t.Context(), "x", "p", request)
		require.NoError(t, err)
		require.Len(t, plan.Ticks, 1)
		assert.Equal(t, "2027-03-04", plan.Ticks[0].Date.String())
	})
}
