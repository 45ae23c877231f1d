//go:build linux

package bench

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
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

const chainLength = 100

func bareChain(ctx workflow.Context, script string) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for range chainLength {
		if err := workflow.ExecuteActivity(ctx, bareTask, script).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func bareTask(ctx context.Context, script string) error {
	return exec.CommandContext(ctx, "bash", "-eo", "pipefail", script).Run()
}

// BenchmarkChain runs the two chains in turn on one engine: as `serve` has it,
// with every commit synced, and as `run` has it, in memory.
func BenchmarkChain(b *testing.B) {
	definition := "tasks:\n- {name: t0, shell: 'true'}\n"
	for i := 1; i < chainLength; i++ {
		definition += fmt.Sprintf("- {name: t%d, needs: t%d, shell: 'true'}\n", i, i-1)
	}
	for name, dir := range map[string]string{"serve": b.TempDir(), "run": ""} {
		b.Run(name, func(b *testing.B) {
			in, err := instance.Start(b.Context(), instance.Options{Dir: dir, Listen: "127.0.0.1:0", Slots: 16, Logger: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			defer func() { require.NoError(b, in.Close()) }()
			in.Serve()
			bare := worker.New(in.Temporal, "bare", worker.Options{})
			bare.RegisterWorkflow(bareChain)
			bare.RegisterActivity(bareTask)
			require.NoError(b, bare.Start())
			defer bare.Stop()
			p := testbed.Apply(b, in.Client, testbed.Files{"p.pipeline.yaml": definition, "true.sh": "true\n"})

			var theirs, ours time.Duration
			for b.Loop() {
				began := time.Now()
				run, err := in.Temporal.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: "bare"}, bareChain, filepath.Join(p.Dir, "true.sh"))
				require.NoError(b, err)
				require.NoError(b, run.Get(b.Context(), nil))
				between := time.Now()
				require.Equal(b, pipeline.Succeeded, p.End(p.Start("p")).State)
				theirs, ours = theirs+between.Sub(began), ours+time.Since(between)
			}
			b.ReportMetric(theirs.Seconds()/float64(b.N), "s-bare")
			b.ReportMetric(ours.Seconds()/float64(b.N), "s-tideway")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
		})
	}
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
		log, err := s.Client.Log(b.Context(), api.Ref{Run: id, Task: "a"}, -1, false)
		require.NoError(b, err)
		require.EqualValues(b, 1_000_000_000, log.Size)
	}
	b.ReportMetric(memory(b, s.PID(), "VmHWM")-before, "MiB-rise")
}
