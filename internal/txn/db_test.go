package txn

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

func open(t *testing.T) *DB {
	store, err := models.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"), false)
	require.NoError(t, err)
	db := New(store, time.Now, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		db.Background.Close()
		assert.NoError(t, store.Close())
	})
	return db
}

// queue holds background work until a test runs it.
type queue struct{ work []func() }

func (q *queue) Go(work func())    { q.work = append(q.work, work) }
func (*queue) Sleep(time.Duration) {}

func TestWorkFollowsOnlyWhatWasCommitted(t *testing.T) {
	db, later := open(t), &queue{}
	db.Background.Scheduler = later
	var done []string
	change := func(tx Tx, id string, result error) error {
		tx.AfterCommit("note it", func(context.Context) error {
			done = append(done, id)
			return nil
		})
		return errors.Join(models.Put(tx.Rows, &models.Worker{ID: id, Serves: []string{}, Seen: 1}), result)
	}
	refusal := api.Conflict("no")

	require.ErrorIs(t, db.Write(t.Context(), func(tx Tx) error { return change(tx, "refused", refusal) }), refusal)
	require.NoError(t, db.Write(t.Context(), func(tx Tx) error {
		assert.ErrorIs(t, tx.Try(func() error { return change(tx, "undone", refusal) }), refusal)
		return change(tx, "kept", nil)
	}))

	for _, work := range later.work {
		work()
	}
	assert.Equal(t, []string{"kept"}, done)
	workers, err := db.Read(t.Context()).Rows.WorkersSeenSince(0)
	require.NoError(t, err)
	require.Len(t, workers, 1)
	assert.Equal(t, "kept", workers[0].ID)
}

func TestBackgroundWorkIsTriedAFewTimes(t *testing.T) {
	for failures, want := range map[int]int{0: 1, 2: 3, 100: 4} {
		db, later, tries := open(t), &queue{}, 0
		db.Background.Scheduler = later
		db.Background.Run("work", func(context.Context) error {
			tries++
			if tries <= failures {
				return errors.New("the engine is away")
			}
			return nil
		})
		later.work[0]()
		assert.Equal(t, want, tries)
	}
}

func TestCachesForgetAfterAFailureButNotAfterARefusal(t *testing.T) {
	db, forgotten := open(t), 0
	db.OnLostCommit(func() { forgotten++ })
	require.Error(t, db.Write(t.Context(), func(Tx) error { return api.Invalid("no") }))
	assert.Zero(t, forgotten)
	require.Error(t, db.Write(t.Context(), func(Tx) error { return errors.New("the disk is gone") }))
	assert.Equal(t, 1, forgotten)
}
