//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func BenchmarkValidate(b *testing.B) {
	for b.Loop() {
		require.Zero(b, testbed.Tideway(b, "validate", filepath.Join(testenv.Root(b), "examples", "sales")).Status)
	}
}

// BenchmarkServe starts on a new data folder each time.
func BenchmarkServe(b *testing.B) {
	delays, idle := worst{}, 0.0
	for b.Loop() {
		began := time.Now()
		s := testbed.NewServer(b).Start()
		delays.note("ready", time.Since(began))
		time.Sleep(20 * time.Second)
		idle = max(idle, memory(b, s.PID(), "VmRSS"))
		s.Signal(os.Kill)
	}
	delays.report(b)
	b.ReportMetric(idle, "MiB-idle")
}

// BenchmarkGigabyteLog reports how far the server's peak memory rises above that of a quiet task.
func BenchmarkGigabyteLog(b *testing.B) {
	s := testbed.NewServer(b).Start()
	p := testbed.Apply(b, s.Client, testbed.Files{
		"p.pipeline.yaml": "params: {bytes: 1}\ntasks: [{name: a, shell: 'head -c ${bytes} < <(yes " + strings.Repeat("x", 99) + ")'}]",
	})
	p.End(p.Start("p"))
	require.NoError(b, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.PID()), []byte("5"), 0)) // resets the peak
	before := memory(b, s.PID(), "VmRSS")
	for b.Loop() {
		id := p.End(p.Start("p", "-p", "bytes=1000000000")).ID
		log, err := s.Log(b.Context(), api.Ref{Run: id, Task: "a"}, -1, false)
		require.NoError(b, err)
		require.EqualValues(b, 1_000_000_000, log.Size)
	}
	b.ReportMetric(memory(b, s.PID(), "VmHWM")-before, "MiB-rise")
}
