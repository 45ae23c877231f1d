//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// BenchmarkThousandOnline measures an idle minute, and then one pipeline that ticks among the rest.
func BenchmarkThousandOnline(b *testing.B) {
	const tasks = "\ntasks: [{name: a, shell: 'date +%s%N > SCRATCH/${run.id}'}]"
	project := testbed.Files{"lone.pipeline.yaml": "schedule: {cron: '*/5 * * * * ?'}" + tasks}
	for i := range 1000 {
		project[fmt.Sprintf("p%d.pipeline.yaml", i)] = "schedule: {cron: '0 3 29 2 *'}" + tasks
	}
	s := testbed.NewServer(b).Start()
	p := testbed.Apply(b, s.Client, project)
	for i := range 1000 {
		p.Must("online", p.Path(fmt.Sprint("p", i)))
	}
	time.Sleep(30 * time.Second) // their workflows start
	before := cpu(b, s.PID())
	time.Sleep(time.Minute)
	idle := cpu(b, s.PID()) - before

	p.Must("online", p.Path("lone"))
	delays := worst{}
	for n := 0; b.Loop(); n++ {
		testbed.Eventually(b, func() (bool, string) { return len(p.Runs("lone")) > n, "no tick" })
		run := p.Runs("lone")[n]
		delays.note("tick-to-process", stamp(b, p, run.ID).Sub(run.Time))
	}
	delays.report(b)
	b.ReportMetric(100*idle.Seconds()/time.Minute.Seconds(), "%core-idle")
}

// BenchmarkThousandWaiting has only one worker slot, so nothing could run if a wait held it.
func BenchmarkThousandWaiting(b *testing.B) {
	var waits strings.Builder
	for i := range 500 {
		fmt.Fprintf(&waits, "- {name: w%d, wait_for: never}\n- {name: f%[1]d, wait_file: {path: absent, every: 5m}}\n", i)
	}
	s := testbed.NewServer(b, "--slots", "1").Start()
	p := testbed.Apply(b, s.Client, testbed.Files{
		"never.pipeline.yaml":   "tasks: [{name: a, noop: {}}]",
		"waiting.pipeline.yaml": "tasks:\n" + waits.String(),
		"up.pipeline.yaml":      "tasks: [{name: a, shell: 'true'}]",
		"down.pipeline.yaml":    "tasks: [{name: w, wait_for: up}, {name: a, needs: w, shell: 'date +%s%N > SCRATCH/${run.id}'}]",
	})
	p.Until(p.Start("waiting"), func(r testbed.Run) bool { return strings.Count(r.States(), "=waiting") == 1000 })
	delays := worst{}
	for day := time.Now(); b.Loop(); day = day.AddDate(0, 0, 1) {
		down := p.Start("down", "--date", day.Format(time.DateOnly))
		p.Waits(down, "w", "no run")
		up := p.End(p.Start("up", "--date", day.Format(time.DateOnly)))
		require.Equal(b, pipeline.Succeeded, up.State)
		delays.note("end-to-process", stamp(b, p, down).Sub(*up.EndedAt))
	}
	delays.report(b)
}
