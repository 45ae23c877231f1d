package txn

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAwaitLooksAgainAsTimeRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var looked time.Time
		require.NoError(t, new(Notifier).Await(t.Context(), 1500*time.Millisecond, func() (bool, error) {
			looked = time.Now()
			return false, nil
		}))
		assert.Equal(t, time.Now(), looked)
	})
}
