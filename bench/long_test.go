//go:build linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// crowd is some runs of a fan-out, whose items all wait at once.
type crowd struct {
	*testbed.Project
	b      *testing.B
	server *testbed.Server
	runs   []string
}

func startCrowd(b *testing.B, runs, items int, task string) crowd {
	s := testbed.NewServer(b, "--slots", fmt.Sprint(runs*items+1)).Start()
	each := fmt.Sprintf("foreach: {values: {n: {from: 1, to: %d}}, parallel: %[1]d, max: %[1]d}, ", items)
	if items == 1 {
		each = ""
	}
	c := crowd{b: b, server: s, Project: testbed.Apply(b, s.Client, testbed.Files{
		"p.pipeline.yaml":     "tasks: [{name: a, " + each + task + "}]",
		"quick.pipeline.yaml": chain("shell: 'echo > SCRATCH/began; AWAIT gate'", "shell: 'true'"),
	})}
	for range runs {
		run, err := s.Client.Start(b.Context(), api.Name{Project: c.Name, Pipeline: "p"}, "", api.Start{})
		require.NoError(b, err)
		c.runs = append(c.runs, run.ID)
	}
	return c
}

// gauge reads a metric of the server's.
func (c crowd) gauge(name string) int {
	answer, err := http.Get(c.Client.URL + "/metrics")
	require.NoError(c.b, err)
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	require.NoError(c.b, err)
	value, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\d+)$`).FindSubmatch(text)[1]))
	require.NoError(c.b, err)
	return value
}

// share is how much of a core the server takes while nothing happens, in percent.
func (c crowd) share() float64 {
	const settle, window = 20 * time.Second, 30 * time.Second
	time.Sleep(settle)
	before := cpu(c.b, c.server.PID())
	time.Sleep(window)
	return 100 * float64(cpu(c.b, c.server.PID())-before) / float64(window)
}

// cancel gives the time from the first cancel until all runs have ended. It sends eight at once.
func (c crowd) cancel() time.Duration {
	began := time.Now()
	var cancels errgroup.Group
	cancels.SetLimit(8)
	for _, id := range c.runs {
		cancels.Go(func() error {
			_, err := c.Client.Steer(c.b.Context(), id, api.Command{Action: api.Cancel})
			return err
		})
	}
	require.NoError(c.b, cancels.Wait())
	outlast(c.b, func() bool { return c.gauge(`tideway_runs_ended_last_hour{state="cancelled"}`) == len(c.runs) })
	return time.Since(began)
}

// resume gives the time from a start after kill -9 until a run has ended whose task ended while the server was away.
func (c crowd) resume() time.Duration {
	id := c.Start("quick")
	testbed.Eventually(c.b, func() (bool, string) { return c.Read("began") != "", "its task has not begun" })
	c.server.Signal(os.Kill)
	c.Open("gate")
	began := time.Now()
	c.server.Start()
	require.Equal(c.b, pipeline.Succeeded, c.End(id).State)
	return time.Since(began)
}

// BenchmarkLongTasks has processes sleep, and measures the server before and after it is killed.
func BenchmarkLongTasks(b *testing.B) {
	for _, size := range []struct{ runs, items int }{{1, 200}, {1, 1000}, {1000, 1}, {1, 5000}} {
		b.Run(fmt.Sprintf("%dx%d", size.runs, size.items), func(b *testing.B) {
			for b.Loop() {
				began := time.Now()
				c := startCrowd(b, size.runs, size.items, "shell: 'exec sleep 900'")
				outlast(b, func() bool { return c.gauge("tideway_attempts_running") == size.runs*size.items })
				b.ReportMetric(time.Since(began).Seconds(), "s-start")
				b.ReportMetric(c.share(), "%-of-a-core")
				b.ReportMetric(memory(b, c.server.PID(), "VmRSS"), "MiB")
				b.ReportMetric(c.resume().Seconds(), "s-resume")
				b.ReportMetric(c.share(), "%-after-restart")
				b.ReportMetric(c.cancel().Seconds(), "s-cancel")
			}
		})
	}
}

// BenchmarkLongWaits has sensors look for a file, every ten seconds as they do by default.
func BenchmarkLongWaits(b *testing.B) {
	for _, size := range []struct{ runs, items int }{{1, 1000}, {1000, 1}} {
		b.Run(fmt.Sprintf("%dx%d", size.runs, size.items), func(b *testing.B) {
			for b.Loop() {
				c := startCrowd(b, size.runs, size.items, "wait_file: never")
				for _, id := range c.runs {
					c.Until(id, func(r testbed.Run) bool {
						return r.Task("a").Items[pipeline.Waiting] == size.items || size.items == 1 && r.Task("a").WaitKind == api.WaitPoll
					})
				}
				b.ReportMetric(c.share(), "%-of-a-core")
				b.ReportMetric(c.cancel().Seconds(), "s-cancel")
			}
		})
	}
}
