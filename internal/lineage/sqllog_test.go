package lineage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALogsTimeMayBeANumber(t *testing.T) {
	at := time.Date(2027, time.March, 1, 2, 0, 0, 0, time.UTC)
	for written, want := range map[string]time.Time{
		"1803866400": at, "1803866400.25": at.Add(250 * time.Millisecond), "1803866400000": at, "1803866400000000": at, "1803866400000000000": at,
		"0.023": {}, "null": {},
	} {
		reader, err := NewLogReader("")
		require.NoError(t, err)
		s, err := reader.Feed(`{"sql": "SELECT 1", "time": ` + written + "}")
		require.NoError(t, err)
		assert.True(t, want.Equal(s.Time), "%s gives %s", written, s.Time)
	}
}
