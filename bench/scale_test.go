//go:build linux

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// tenfold does a job at a tenth of a size and at the whole, each on a new
// server, and compares the time and the rise in peak memory for each task.
func tenfold(b *testing.B, size int, definition func(size int) string, job func(p *testbed.Project, id string, size int)) {
	var milliseconds, rise [2]float64
	for b.Loop() {
		for i, size := range []int{size / 10, size} {
			s := testbed.NewServer(b, "--slots", fmt.Sprint(atOnce)).Start()
			idle := memory(b, s.PID(), "VmRSS")
			p := testbed.Apply(b, s.Client, testbed.Files{"p.pipeline.yaml": definition(size)})
			began := time.Now()
			job(p, p.Start("p"), size)
			milliseconds[i] = time.Since(began).Seconds() * 1000 / float64(size)
			peak := memory(b, s.PID(), "VmHWM")
			rise[i] = (peak - idle) / float64(size)
			b.ReportMetric(peak, "MiB-peak")
			s.Signal(os.Kill)
		}
	}
	b.ReportMetric(milliseconds[1], "ms/task")
	b.ReportMetric(milliseconds[1]/milliseconds[0], "x-time")
	b.ReportMetric(rise[1]/rise[0], "x-memory")
}

// outlast waits for something that takes longer than a test would wait.
func outlast(b *testing.B, done func() bool) {
	for deadline := time.Now().Add(time.Hour); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "gave up waiting")
	}
}

func succeeds(b *testing.B, p *testbed.Project, id string) (run api.Run) {
	outlast(b, func() bool { return p.Runs("p")[0].EndedAt != nil })
	run = p.Show(id).Run
	require.Equal(b, pipeline.Succeeded, run.State, run.Error)
	return run
}

// needsIn gives the needs of each task, for each way to lay out a large pipeline.
var needsIn = []struct {
	name  string
	needs func(task int) []int
}{
	{"chain", func(i int) []int { return []int{i - 1}[:min(i, 1)] }},
	{"fan", func(int) []int { return nil }},
	{"layers", func(i int) []int {
		const width = 50
		if above := i/width*width - width; above >= 0 {
			return []int{above + i%width, above + (i+1)%width, above + (i+7)%width}
		}
		return nil
	}},
}

// large is a pipeline whose task "slow" starts first and waits to be let go.
// Every fiftieth of the others leaves a mark, and the last needs all the rest.
func large(size int, needs func(int) []int) string {
	last := size - 2
	tasks := graph(last+1, func(i int) (all []int) {
		if i < last {
			return needs(i)
		}
		for need := range last {
			all = append(all, need)
		}
		return all
	}, func(i int) string {
		if i%50 == 0 || i == last {
			return "date +%s%N > SCRATCH/${task.name}"
		}
		return "true"
	})
	return strings.Replace(
		tasks,
		"\n",
		"\n- {name: slow, shell: 'echo $$ >> SCRATCH/slow; until [ -e SCRATCH/gate ] || [ ! -d SCRATCH ]; do sleep 0.2; done'}\n",
		1,
	)
}

func BenchmarkScaleTasks(b *testing.B) {
	for _, c := range needsIn {
		b.Run(c.name, func(b *testing.B) {
			tenfold(b, pipeline.MaxTasks, func(size int) string { return large(size, c.needs) }, func(p *testbed.Project, id string, size int) {
				outlast(b, func() bool { return p.Read(fmt.Sprint("t", size-2)) != "" })
				p.Open("gate")
				succeeds(b, p, id)
				require.Len(b, strings.Fields(p.Read("slow")), 1, "the slow task must start once")
			})
		})
	}
}

// BenchmarkScaleSteering pauses, resumes, kills and cancels in the thick of 10,000 tasks.
func BenchmarkScaleSteering(b *testing.B) {
	for _, c := range needsIn {
		b.Run(c.name, func(b *testing.B) {
			delays := worst{}
			for b.Loop() {
				s := testbed.NewServer(b, "--slots", fmt.Sprint(atOnce)).Start()
				p := testbed.Apply(b, s.Client, testbed.Files{"p.pipeline.yaml": large(pipeline.MaxTasks, c.needs)})
				id := p.Start("p")
				timed := func(name string, do func()) {
					began := time.Now()
					do()
					delays.note(name, time.Since(began))
				}
				marks := func() int {
					entries, err := os.ReadDir(p.Scratch)
					require.NoError(b, err)
					return len(entries)
				}
				progress := func(by int) {
					goal := marks() + by
					outlast(b, func() bool { return marks() >= goal })
				}
				progress(30)
				timed("paused", func() { require.Equal(b, pipeline.Paused, testbed.JSON[api.Run](p, "runs", "pause", id).State) })
				p.Until(id, func(r testbed.Run) bool {
					running := 0
					for _, t := range r.Tasks {
						if t.State == pipeline.Running {
							running++
						}
					}
					return running == 1
				})
				p.Must("runs", "resume", id)
				progress(10)
				s.Signal(os.Kill)
				timed("restarted", func() { s.Start(); progress(2) })
				progress(10)
				timed("cancelled", func() { p.Must("runs", "cancel", id); require.Equal(b, pipeline.Cancelled, p.End(id).State) })
				require.Len(b, strings.Fields(p.Read("slow")), 1, "the slow task must start once")
				s.Signal(os.Kill)
			}
			delays.report(b)
		})
	}
}

func BenchmarkScaleItems(b *testing.B) {
	tenfold(b, pipeline.MaxItems, func(size int) string {
		return fmt.Sprintf("tasks: [{name: a, shell: 'true', foreach: {max: %d, values: {n: {from: 1, to: %[1]d}}}}]", size)
	}, func(p *testbed.Project, id string, size int) {
		require.Equal(b, size, succeeds(b, p, id).Tasks[0].Items[pipeline.Succeeded])
	})
}

func BenchmarkScaleOutputs(b *testing.B) {
	const bytes = 100 << 10
	tenfold(b, 2000, func(size int) string {
		return graph(
			size,
			func(int) []int { return nil },
			func(int) string { return fmt.Sprintf(`printf v=%%0%dd 0 > "$TIDEWAY_OUTPUT"`, bytes) },
		)
	}, func(p *testbed.Project, id string, _ int) {
		for _, t := range succeeds(b, p, id).Tasks {
			require.Len(b, t.Outputs["v"].String(), bytes)
		}
	})
}

// BenchmarkScaleSchedules has 1,000 pipelines due in one second.
func BenchmarkScaleSchedules(b *testing.B) {
	const count = 1000
	delays := worst{}
	for b.Loop() {
		s := testbed.NewServer(b, "--slots", fmt.Sprint(atOnce)).Start()
		due := time.Now().UTC().Add(time.Minute).Truncate(time.Second)
		project := testbed.Files{}
		for i := range count {
			project[fmt.Sprintf("p%d.pipeline.yaml", i)] = fmt.Sprintf(
				"schedule: {cron: '%s ?', timezone: UTC}\ntasks: [{name: a, shell: 'echo ${run.pipeline} >> SCRATCH/ran'}]",
				due.Format("5 4 15 2 1"),
			)
		}
		p := testbed.Apply(b, s.Client, project)
		for i := range count {
			p.Must("online", p.Path(fmt.Sprint("p", i)))
		}
		require.True(b, time.Now().Before(due), "they went online too late")
		outlast(b, func() bool { return strings.Count(p.Read("ran"), "\n") >= count })
		runs := testbed.JSON[[]api.Run](p, "runs", "list", "--limit", "0")
		require.Len(b, runs, count)
		for _, run := range runs {
			ended := p.End(run.ID)
			require.Equal(b, pipeline.Succeeded, ended.State)
			delays.note("all-accepted", run.CreatedAt.Sub(due))
			delays.note("all-ended", ended.EndedAt.Sub(due))
		}
		require.Len(b, strings.Fields(p.Read("ran")), count)
		b.ReportMetric(memory(b, s.PID(), "VmHWM"), "MiB-peak")
		s.Signal(os.Kill)
	}
	delays.report(b)
}
