package models

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// onEachDatabase gives a test a way to open one database any number of times.
func onEachDatabase(t *testing.T, test func(t *testing.T, open func() (*Store, error))) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "a #1?.db")
		test(t, func() (*Store, error) { return OpenSQLite(t.Context(), path, false) })
	})
	t.Run("postgres", func(t *testing.T) {
		address := testenv.Postgres(t)
		test(t, func() (*Store, error) { return OpenPostgres(t.Context(), address) })
	})
}

func mustOpen(t *testing.T, open func() (*Store, error)) *Store {
	store, err := open()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func TestWritesTakeTurnsAndFailAlone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		stores, refusal := []*Store{mustOpen(t, open), mustOpen(t, open)}, errors.New("refused")
		var writers sync.WaitGroup
		for i := range 90 {
			writers.Go(func() {
				committed := false
				err := stores[i%2].Write(t.Context(), func(tx *Tx) error {
					tx.OnCommit(func() { committed = true })
					revision, err := tx.ProjectRevision("p")
					err = errors.Join(err, Put(tx, &Project{Name: "p", Revision: revision + 1}))
					if i%3 == 0 {
						return refusal
					}
					return err
				})
				assert.Equal(t, i%3 == 0, errors.Is(err, refusal), err)
				assert.Equal(t, i%3 != 0, committed)
			})
		}
		writers.Wait()
		revision, err := stores[0].Read(t.Context()).ProjectRevision("p")
		require.NoError(t, err)
		assert.EqualValues(t, 60, revision)
	})
}

func TestOnlyUnsyncedWritesGoWithoutSync(t *testing.T) {
	const off, normal, full = 0, 1, 2
	for durable, want := range map[bool][]int{true: {full, normal, normal, full, normal, full}, false: {off, off, off, off, off, off}} {
		store := mustOpen(t, func() (*Store, error) { return OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"), durable) })
		levels := make([]int, len(want))
		for i, synced := range []bool{true, false, false, true, false, true} {
			write := store.WriteApart
			if synced {
				write = store.Write
			}
			require.NoError(t, write(t.Context(), func(tx *Tx) error { return tx.db.Raw("PRAGMA synchronous").Scan(&levels[i]).Error }))
		}
		assert.Equal(t, want, levels)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		require.NoError(t, mustOpen(t, open).writer.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)").Error)
		_, err := open()
		assert.ErrorContains(t, err, "use a newer Tideway")
	})
}

func TestLines(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		store, pool := mustOpen(t, open), PoolKey{"p", "db"}
		require.NoError(t, store.Write(t.Context(), func(tx *Tx) (err error) {
			for i, run := range []Run{{BackfillID: "b"}, {Paused: true}, {Debug: true}, {Ended: 1}, {}, {}} {
				run.ID, run.PipelineID = fmt.Sprint("r", i), 1
				lease := Lease{Project: "p", Pool: "db", RunID: run.ID, Priority: i % 2, WorkerGroup: []string{"gone", "a", "a"}[i%3]}
				err = errors.Join(err, Put(tx, &run), Put(tx, &lease))
			}
			return err
		}))
		tx := store.Read(t.Context())
		first, err := tx.FirstRival(1, 0)
		require.NoError(t, err)
		assert.Equal(t, "r4", first.ID, "backfills, paused runs, debug runs and ended runs stand aside")
		next, err := tx.NextInLine(pool, []string{"a"}, 3)
		require.NoError(t, err)
		assert.Equal(t, []string{"r2", "r4", "r1"}, []string{next[0].RunID, next[1].RunID, next[2].RunID})
		pools, err := tx.PoolsWithLines()
		require.NoError(t, err)
		assert.Equal(t, []PoolKey{pool}, pools)
	})
}

func TestKeyedRowsAreThoseThatGormReadsAndWrites(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		store, values := mustOpen(t, open), pipeline.Values{"text": pipeline.TextValue("08\x00é")}
		task := TaskRun{
			RunID:    "r",
			Name:     "t",
			Item:     2,
			Position: 2,
			State:    pipeline.Waiting,
			Open:     true,
			Due:      1 << 52,
			Outputs:  values,
			Memo:     map[string]string{},
		}
		attempt := Attempt{RunID: "r", Task: "t", Item: 2, Number: 3, Error: "it's $1", Evidence: &lineage.Evidence{}}
		run := Run{ID: "r", Debug: true, Launch: pipeline.Launch{Params: values}, Pins: map[string]string{"a": "b"}}
		for _, withEvidence := range []int{1, 0} {
			require.NoError(t, store.Write(t.Context(), func(tx *Tx) error {
				return errors.Join(Put(tx, &task), Put(tx, &attempt), Put(tx, &run))
			}))
			tx := store.Read(t.Context())
			listed, listErr := tx.Items("r", "t", 0, 10)
			unrecorded, evidenceErr := tx.AttemptsWithEvidence("r", 10)
			foundTask, taskErr := tx.TaskRun(task.Key())
			foundAttempt, attemptErr := tx.Attempt(task.Key(), 3)
			foundRun, runErr := tx.Run("r")
			require.NoError(t, errors.Join(listErr, evidenceErr, taskErr, attemptErr, runErr))
			assert.Equal(t, []TaskRun{task}, listed)
			assert.Len(t, unrecorded, withEvidence)
			assert.Equal(t, []any{&task, &attempt, &run}, []any{foundTask, foundAttempt, foundRun})
			task.Open, task.Outputs, attempt.Evidence, run.Pins = false, nil, nil, nil
		}
	})
}

func TestItemsKeepTheirValuesAndSuccesses(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		store := mustOpen(t, open)
		values := pipeline.Values{"text": pipeline.TextValue("08\x00é"), "number": pipeline.NumberValue("1.10")}
		require.NoError(t, store.Write(t.Context(), func(tx *Tx) error {
			var items []TaskRun
			for i, state := range []pipeline.State{pipeline.Succeeded, pipeline.Failed, pipeline.Pending} {
				items = append(
					items,
					TaskRun{RunID: "r", Name: "t", Item: i + 1, Position: i + 1, State: state, ItemValues: values, Attempts: 2, Failures: 1},
				)
			}
			return errors.Join(PutAll(tx, items), tx.CancelItems("r", "t", 1), tx.ResetItems("r", "t"))
		}))
		items, err := store.Read(t.Context()).UnendedItems("r", "t", 0, 10)
		require.NoError(t, err)
		require.Len(t, items, 2)
		assert.Equal(
			t,
			TaskRun{RunID: "r", Name: "t", Item: 2, Position: 2, State: pipeline.Pending, ItemValues: values, Attempts: 2},
			items[0],
		)
	})
}
