package tasklog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLogKeepsItsStartAndItsEndWithinItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 100, SmallestLimit / 2, SmallestLimit, SmallestLimit + 1, 10 * SmallestLimit} {
		log := Log{Path: filepath.Join(t.TempDir(), "log"), Limit: SmallestLimit}
		whole := make([]byte, size)
		for i := range whole {
			whole[i] = byte(random.Uint32())
		}
		for rest := whole; len(rest) > 0; {
			n := min(1+random.IntN(50_000), len(rest))
			require.NoError(t, log.Append(rest[:n]))
			rest = rest[n:]
		}
		start, _ := os.ReadFile(log.Path) // an empty log has no file
		end, offset, err := log.End()
		require.NoError(t, err)
		require.Equal(t, string(whole[:min(size, SmallestLimit/2)]), string(start))
		require.Equal(t, string(whole[offset:]), string(end))
		require.Equal(t, size > SmallestLimit, log.Cut())
		if log.Cut() {
			require.LessOrEqual(t, len(start)+len(end), SmallestLimit)
			require.GreaterOrEqual(t, len(end), SmallestLimit/4)
		} else {
			require.LessOrEqual(t, offset, int64(len(start)))
		}
	}
}

func TestPrintedOutputsOutlastACut(t *testing.T) {
	log := Log{Path: filepath.Join(t.TempDir(), "log"), Limit: SmallestLimit, Outputs: []string{"start", "edge", "middle", "end"}}
	text := "${setValue(start=1)} ${setValue(middle=early)}"
	text += strings.Repeat(".", int(log.StartLimit())-len(text)-15) + "${setValue(edge=2)}"
	filler := strings.Repeat("filler\n", SmallestLimit)
	text += fmt.Sprint(filler, "#{setValue(middle=3\n4)} ${setValue(other=0)}", filler, "${setValue(end=5)}")
	require.NoError(t, log.Record(strings.NewReader(text)))
	got := map[string]string{}
	require.NoError(t, log.Printed(func(key, value string) { got[key] = value }))
	require.Equal(t, map[string]string{"start": "1", "edge": "2", "middle": "3\n4", "end": "5"}, got)

	require.NoError(t, log.Record(strings.NewReader("${setValue(end="+filler+filler+")}"+filler)))
	require.ErrorIs(t, log.Printed(func(string, string) {}), ErrTooLong)
}
