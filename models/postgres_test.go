package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestFrozenWriterLosesItsTurn(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	var stores [2]*Store
	for i := range stores {
		store, err := OpenPostgres(t.Context(), address)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, store.Close()) })
		stores[i] = store
	}
	frozen, thawed, result := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		result <- stores[0].Write(t.Context(), func(tx *Tx) error {
			err := Put(tx, &Project{Name: "frozen"})
			close(frozen)
			<-thawed
			return err
		})
	}()
	<-frozen
	err := stores[1].Write(t.Context(), func(tx *Tx) error { return Put(tx, &Project{Name: "healthy"}) })
	close(thawed)
	require.NoError(t, err)
	require.Error(t, <-result)

	require.NoError(t, stores[0].Write(t.Context(), func(tx *Tx) error { return Put(tx, &Project{Name: "thawed"}) }))
	projects, err := stores[0].Read(t.Context()).Projects()
	require.NoError(t, err)
	require.Len(t, projects, 2)
	assert.Equal(t, []string{"healthy", "thawed"}, []string{projects[0].Name, projects[1].Name})
}
