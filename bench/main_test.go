//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// memory reads a size such as VmRSS from a process's status, in MiB.
func memory(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(b, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kib / 1024
}

// cpu is the processor time that a process has used.
func cpu(b *testing.B, pid int) (used time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	for _, field := range strings.Fields(string(stat))[13:15] {
		ticks, err := strconv.Atoi(field)
		require.NoError(b, err)
		used += time.Duration(ticks) * tick
	}
	return used
}

// worst keeps the longest of each kind of delay, and reports it.
type worst map[string]time.Duration

func (w worst) note(name string, d time.Duration) { w[name] = max(w[name], d) }

func (w worst) report(b *testing.B) {
	for name, d := range w {
		b.ReportMetric(d.Seconds(), "s-"+name)
	}
}

// stamp waits for a task to write `date +%s%N` to a file.
func stamp(b *testing.B, p *testbed.Project, name string) time.Time {
	testbed.Eventually(b, func() (bool, string) { return strings.HasSuffix(p.Read(name), "\n"), name + " is not written" })
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(p.Read(name)), 10, 64)
	require.NoError(b, err)
	return time.Unix(0, nanoseconds)
}

// percentile is the value that a share of the values do not exceed.
func percentile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(share*float64(len(values))))-1]
}

func median(values []float64) float64 { return percentile(values, 0.5) }

// chain is a pipeline whose tasks each need the one before.
func chain(tasks ...string) string {
	definition := "tasks:\n- {name: t0, " + tasks[0] + "}\n"
	for i, task := range tasks[1:] {
		definition += fmt.Sprintf("- {name: t%d, needs: t%d, %s}\n", i+1, i, task)
	}
	return definition
}

// graph is a pipeline of shell tasks, named t0 and up.
func graph(size int, needs func(task int) []int, script func(task int) string) string {
	var definition strings.Builder
	definition.WriteString("tasks:\n")
	for i := range size {
		var names []string
		for _, need := range needs(i) {
			names = append(names, fmt.Sprint("t", need))
		}
		fmt.Fprintf(&definition, "- {name: t%d, needs: [%s], shell: '%s'}\n", i, strings.Join(names, ", "), script(i))
	}
	return definition.String()
}
