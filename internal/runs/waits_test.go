package runs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

func TestAPoolPassesItsSlotOnAsItsHolderEnds(t *testing.T) {
	onEachDatabase(t, "pools: {db: 1}", "tasks: [{name: a, shell: 'true', pool: db}]", func(t *testing.T, w world) {
		acquire := func(ref api.Ref) pipeline.State {
			statuses, err := w.Runs.Control().AcquireSlots(t.Context(), []api.Ref{ref})
			require.NoError(t, err)
			return statuses[0].State
		}
		first, second := w.begin(), w.begin()
		assert.Equal(t, pipeline.Running, acquire(first))
		assert.Equal(t, pipeline.Pending, acquire(second))
		assert.Equal(t, api.WaitPool, w.get(second.Run).Tasks[0].WaitKind)
		assert.Nil(t, w.claim(second, "one").Spec, "a claim without a slot is turned back")

		w.claim(first, "one")
		w.finish(first, pipeline.Failed)
		assert.Equal(t, pipeline.Running, acquire(second))
		assert.NotNil(t, w.claim(second, "one").Spec)
	})
}

func TestOnlyAWaitForAPersonAsks(t *testing.T) {
	const definition = "tasks: [{name: a, shell: 'true'}, {name: gate, approval: 'Go on?'}]"
	onEachDatabase(t, "", definition, func(t *testing.T, w world) {
		polling, asking := w.begin(), w.begin()
		w.claim(polling, "one")
		require.NoError(t, w.Runs.Server().Note(t.Context(), api.Note{Ref: polling, WaitingFor: "approval.csv to appear"}))
		_, err := w.Runs.Control().AdvanceServerTasks(t.Context(), []api.Ref{{Run: asking.Run, Task: "gate", Attempt: 1}})
		require.NoError(t, err)

		listed, err := w.Runs.List(t.Context(), api.RunFilter{Asking: true})
		require.NoError(t, err)
		require.Len(t, listed.Items, 1)
		assert.Equal(t, asking.Run, listed.Items[0].ID)
	})
}

func TestAReadyTaskSaysWhatKeepsItFromStarting(t *testing.T) {
	const definition = `max_parallel: 1
tasks: [{name: a, shell: 'true'}, {name: b, shell: 'true'}, {name: later, shell: 'true', needs: [a]}]`
	onEachDatabase(t, "", definition, func(t *testing.T, w world) {
		ref := w.begin()
		kinds := func() []api.WaitKind {
			return derive.Each(w.get(ref.Run).Tasks, func(task api.Task) api.WaitKind { return task.WaitKind })
		}
		assert.Equal(t, []api.WaitKind{api.WaitSlot, api.WaitSlot, ""}, kinds())
		w.claim(ref, "one")
		assert.Equal(t, []api.WaitKind{"", api.WaitMaxParallel, ""}, kinds())
		require.NoError(t, w.Runs.Control().Record(t.Context(), workflows.Record{Run: ref.Run, State: pipeline.Paused, Paused: true}))
		assert.Equal(t, []api.WaitKind{"", api.WaitResume, ""}, kinds())
		w.StopAt(w.Now().Add(time.Minute))
		assert.Equal(t, []api.WaitKind{"", api.WaitWorker, ""}, kinds())
	})
}
