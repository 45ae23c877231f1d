package schedules_test

import (
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	sdk "go.temporal.io/sdk/worker"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

type world struct{ *controltest.Server }

func onEachDatabase(t *testing.T, at string, test func(*testing.T, *world), settings ...controltest.Setting) {
	controltest.OnEachDatabase(t, at, func(t *testing.T, s *controltest.Server) { test(t, &world{s}) }, settings...)
}

// down lets time pass with no server running.
func (w *world) down(d time.Duration) {
	w.StopAt(w.Now().Add(d))
	w.DB.Started = w.Now()
}

// up runs the real workflow of the first pipeline's schedule for a while.
func (w *world) up(d time.Duration) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(w.Options.Logger))
	env, end := suite.NewTestWorkflowEnvironment(), w.Now().Add(d)
	env.SetTestTimeout(time.Minute).SetWorkerOptions(sdk.Options{DeadlockDetectionTimeout: time.Minute}).SetStartTime(w.Now())
	w.Follow(env.Now)
	env.RegisterActivity(w.ForWorkflows())
	env.RegisterDelayedCallback(env.CancelWorkflow, d)
	env.ExecuteWorkflow(workflows.KeepSchedule, int64(1))
	w.StopAt(end)
}

func (w *world) apply(settings, definition string) {
	_, err := w.Publish.Apply(w.T.Context(), "test", "x", fstest.MapFS{
		"project.yaml":    {Data: []byte(settings + "\nalert_groups: {team: [{email: a@example.com}]}")},
		"p.pipeline.yaml": {Data: []byte(definition + "\ntasks: [{name: a, noop: {}}]")},
	}, api.ApplyOptions{})
	require.NoError(w.T, err)
}

func (w *world) online(online bool) {
	_, err := w.Publish.SetOnline(w.T.Context(), "x", "p", "", online)
	require.NoError(w.T, err)
}

func (w *world) runs() []api.Run {
	runs, err := w.Runs.List(w.T.Context(), api.RunFilter{Paging: api.Paging{Limit: 10_000}})
	require.NoError(w.T, err)
	slices.Reverse(runs.Items)
	return runs.Items
}

func (w *world) times(layout string) (times []string) {
	for _, run := range w.runs() {
		times = append(times, run.Time.Format(layout))
	}
	return times
}

func (w *world) missed() []api.MissedTicks {
	missed, err := w.Schedules.MissedTicks(w.T.Context(), "x", "p", api.Paging{})
	require.NoError(w.T, err)
	return missed.Items
}

func (w *world) alerts() (titles []string) {
	require.NoError(w.T, w.Runs.FireAlarms(w.T.Context()))
	alerts, err := w.Notify.Alerts(w.T.Context(), api.AlertFilter{})
	require.NoError(w.T, err)
	for _, a := range alerts.Items {
		titles = append(titles, a.Message.Title+": "+a.Message.Text)
	}
	return titles
}

func TestLiveScheduleCrossesDaylightSaving(t *testing.T) {
	for _, c := range []struct {
		from, schedule string
		want           []string
	}{
		{"2020-03-07T08:00:00Z", "{cron: '0 7,9 * * *', timezone: America/Los_Angeles}",
			[]string{"07 07:00 PST", "07 09:00 PST", "08 07:00 PDT", "08 09:00 PDT", "09 07:00 PDT", "09 09:00 PDT"}},
		{"2027-03-13T05:00:00Z", "{cron: '30 2 * * *', timezone: America/New_York}", []string{"13 02:30 EST", "14 03:00 EDT", "15 02:30 EDT"}},
		{"2027-11-06T04:00:00Z", "{cron: '30 1 * * *', timezone: America/New_York}", []string{"06 01:30 EDT", "07 01:30 EDT", "08 01:30 EST"}},
	} {
		onEachDatabase(t, c.from, func(t *testing.T, w *world) {
			w.apply("", "schedule: "+c.schedule)
			preview, err := w.Schedules.Ticks(t.Context(), "x", "p", time.Time{}, len(c.want))
			require.NoError(t, err)
			w.online(true)
			w.up(71 * time.Hour)
			require.Equal(t, c.want, w.times("02 15:04 MST"))
			for i, run := range w.runs() {
				assert.True(t, preview.Items[i].Time.Equal(run.Time) && run.CreatedAt.Equal(run.Time), "it fires when the preview said")
			}
		})
	}
}

func TestCatchUpAfterAnOutage(t *testing.T) {
	for policy, want := range map[string]struct {
		times  []string
		missed int
	}{
		"latest": {[]string{"00:10", "01:10", "01:20"}, 5},
		"none":   {[]string{"00:10", "01:20"}, 6},
		"all":    {[]string{"00:10", "00:20", "00:30", "00:40", "00:50", "01:00", "01:10", "01:20"}, 0},
	} {
		onEachDatabase(t, "2027-03-01T00:05:00Z", func(t *testing.T, w *world) {
			w.apply("", "schedule: {cron: '*/10 * * * *', catch_up: "+policy+"}")
			w.online(true)
			w.up(10 * time.Minute)
			w.down(time.Hour)
			w.up(10 * time.Minute)
			assert.Equal(t, want.times, w.times("15:04"))
			total := 0
			for _, m := range w.missed() {
				total += m.Count
			}
			assert.Equal(t, want.missed, total)
		})
	}
}

func TestCatchUpIsCapped(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:30Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '* * * * *', catch_up: all}")
		w.online(true)
		w.down(24 * time.Hour)
		w.up(time.Second)
		assert.Len(t, w.runs(), 1000)
		assert.Equal(t, 24*60-1000, w.missed()[0].Count)
	})
}

func TestNothingReleasesABacklog(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:30Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '* * * * *', catch_up: all}")
		w.online(true)
		w.online(false)
		w.up(time.Hour)
		w.online(true)
		w.up(time.Minute)
		assert.Equal(t, []string{"01 01:01"}, w.times("02 15:04"))
		assert.Equal(t, 60, w.missed()[0].Count)
		assert.Equal(t, "the pipeline was offline", w.missed()[0].Reason)

		const daily = "schedule: {cron: '0 0 * * *', catch_up: all, calendar: work}"
		w.apply("calendars: {work: {exclude: [2027-03-02, 2027-03-03, 2027-03-04]}}", daily)
		w.up(48 * time.Hour)
		w.apply("calendars: {work: {exclude: [2027-03-05]}}", daily)
		w.up(72 * time.Hour)
		assert.Equal(t, []string{"01 01:01", "04 00:00", "06 00:00"}, w.times("02 15:04"))
	})
}

func TestDeadlineOfARunThatNeverStarted(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '0 2 * * *', catch_up: none}\ndeadline: '06:00'\nnotify: team")
		w.online(true)
		w.down(3 * time.Hour)
		w.up(2 * time.Hour)
		assert.Empty(t, w.alerts())
		w.up(2 * time.Hour)
		assert.Equal(t, []string{"x/p for 2027-03-01 missed its deadline: The run never started."}, w.alerts())
	})
}

func TestTickThatCannotStartIsTold(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '0 2 * * *', version: 9}\nnotify: team")
		w.online(true)
		w.up(3 * time.Hour)
		assert.Empty(t, w.runs())
		assert.Contains(t, w.missed()[0].Reason, "no version 9")
		assert.Contains(t, w.alerts()[0], "could not start")
	})
}

// finishAll plays the interpreter's part for every live run.
func (w *world) finishAll() {
	ctx, server := w.T.Context(), w.ForWorkflows()
	live, err := w.DB.Store.Read(ctx).LiveRuns(models.Page{Limit: 1000})
	require.NoError(w.T, err)
	for _, run := range live {
		_, err := server.AcquireRun(ctx, workflows.PlanRequest{Run: run.ID, Execution: "e"})
		require.NoError(w.T, err)
		done := workflows.Change{Ref: api.Ref{Run: run.ID, Task: "a", Attempt: 1}, State: pipeline.Succeeded}
		require.NoError(w.T, server.Record(ctx, workflows.Record{Run: run.ID, Tasks: []workflows.Change{done}}))
		require.NoError(w.T, server.End(ctx, workflows.Ending{Run: run.ID, Execution: "e", State: pipeline.Succeeded}))
	}
}

func TestStorageLevelsOffOverAYear(t *testing.T) {
	onEachDatabase(t, "2027-01-01T00:00:00Z", func(t *testing.T, w *world) {
		w.apply("", "schedule: {cron: '0 2 * * *'}\noutputs: {mark: '${date}'}")
		w.online(true)
		for range 36 {
			w.up(10 * 24 * time.Hour)
			w.finishAll()
			require.NoError(t, w.Runs.Prune(t.Context()))
		}
		assert.Len(t, w.runs(), 40)
		kept, err := w.DB.Store.Read(t.Context()).RunsOnDates(1, "2027", "2028")
		require.NoError(t, err)
		assert.Len(t, kept, 40)
	}, func(o *control.Options) { o.Retention = 30 * 24 * time.Hour })
}

func TestTicksThatFallTogetherAreServedTogetherAndOnce(t *testing.T) {
	onEachDatabase(t, "2027-03-01T01:59:00Z", func(t *testing.T, w *world) {
		names, tree := []string{"a", "b", "c"}, fstest.MapFS{}
		for _, name := range names {
			tree[name+".pipeline.yaml"] = &fstest.MapFile{
				Data: []byte("schedule: {cron: '0 2 * * *', timezone: UTC}\ntasks: [{name: a, noop: {}}]"),
			}
		}
		_, err := w.Publish.Apply(t.Context(), "test", "x", tree, api.ApplyOptions{})
		require.NoError(t, err)
		tick := func(id int) {
			_, err := w.ForWorkflows().Tick(t.Context(), int64(id+1))
			require.NoError(t, err)
		}
		for i, name := range names {
			_, err := w.Publish.SetOnline(t.Context(), "x", name, "", true)
			require.NoError(t, err)
			tick(i)
		}
		w.StopAt(w.Now().Add(61 * time.Second))
		for i := range names {
			tick(i)
			assert.Equal(t, []string{"02:00", "02:00", "02:00"}, w.times("15:04"))
		}
	})
}
