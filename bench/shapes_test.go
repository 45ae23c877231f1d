//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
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
)

const atOnce = 16

// shape is some runs of a pipeline whose tasks are all in a chain, or all apart.
type shape struct {
	Name        string
	Runs, Tasks int
	Chained     bool
}

func (s shape) size() float64 { return float64(s.Runs * s.Tasks) }

// A contender runs a shape to its end.
type contender func(shape)

// BenchmarkShapes runs each shape on every contender in turn, and reports their
// times for each task. Tideway is assembled as `serve` assembles it, in this
// process, so that the bare workflow can use the very same engine.
func BenchmarkShapes(b *testing.B) {
	for _, c := range []struct{ full, forAirflow shape }{
		{shape{"chain", 1, 100, true}, shape{"chain", 1, 100, true}},
		{shape{"fan", 1, 1000, false}, shape{"fan", 1, 200, false}},
		{shape{"runs", 100, 10, true}, shape{"runs", 20, 10, true}},
	} {
		b.Run(c.full.Name, func(b *testing.B) {
			in, err := instance.Start(
				b.Context(),
				instance.Options{Dir: b.TempDir(), Listen: "127.0.0.1:0", Slots: atOnce, Logger: slog.New(slog.DiscardHandler)},
			)
			require.NoError(b, err)
			defer func() { require.NoError(b, in.Close()) }()
			in.Serve()
			contenders := []contender{onMake(b, c.full), onBareTemporal(b, in.Temporal), onTideway(b, in.Client, c.full)}
			took := make([][]float64, len(contenders))
			var ratios []float64 // taken within a round, since a machine's speed drifts between rounds
			for round := 0; b.Loop(); round++ {
				for i, run := range contenders {
					took[i] = append(took[i], perTask(run, c.full))
				}
				ratios = append(ratios, took[2][round]/took[1][round])
			}
			ours := median(took[2])
			b.ReportMetric(median(took[0]), "ms/task-make")
			b.ReportMetric(median(took[1]), "ms/task-bare")
			b.ReportMetric(ours, "ms/task-tideway")
			b.ReportMetric(median(ratios), "x-bare")
			b.Logf("against bare Temporal, the rounds range from %.2f to %.2f", slices.Min(ratios), slices.Max(ratios))
			// It comes last, since its scheduler takes processor time even when idle.
			if airflow := onAirflow(b, c.forAirflow); airflow != nil {
				theirs := median([]float64{perTask(airflow, c.forAirflow), perTask(airflow, c.forAirflow), perTask(airflow, c.forAirflow)})
				b.ReportMetric(theirs, "ms/task-airflow")
				b.ReportMetric(theirs/ours, "x-faster-than-airflow")
			}
		})
	}
}

func perTask(run contender, s shape) (milliseconds float64) {
	began := time.Now()
	run(s)
	return time.Since(began).Seconds() * 1000 / s.size()
}

func onTideway(b *testing.B, c *api.Client, s shape) contender {
	definition := chain(slices.Repeat([]string{"shell: 'true'"}, s.Tasks)...)
	if !s.Chained {
		definition = graph(s.Tasks, func(int) []int { return nil }, func(int) string { return "true" })
	}
	p := testbed.Apply(b, c, testbed.Files{"p.pipeline.yaml": definition})
	return func(s shape) {
		var ids []string
		for range s.Runs {
			run, err := c.Start(b.Context(), api.Name{Project: p.Name, Pipeline: "p"}, "", api.Start{})
			require.NoError(b, err)
			ids = append(ids, run.ID)
		}
		for _, id := range ids {
			require.Equal(b, pipeline.Succeeded, p.End(id).State)
		}
	}
}

// bareWorkflow schedules no more than can run, since each pending activity makes every step dearer.
func bareWorkflow(ctx workflow.Context, s shape, script string) (err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	width, ends := atOnce, workflow.NewSelector(ctx)
	if s.Chained {
		width = 1
	}
	for i := range s.Tasks + width {
		if i >= width {
			ends.Select(ctx)
		}
		if i < s.Tasks {
			ends.AddFuture(workflow.ExecuteActivity(ctx, bareTask, script), func(f workflow.Future) { err = errors.Join(err, f.Get(ctx, nil)) })
		}
	}
	return err
}

// bareTask starts the process that a shell task does.
func bareTask(ctx context.Context, script string) error {
	return exec.CommandContext(ctx, "bash", "-eo", "pipefail", script).Run()
}

// onBareTemporal has eager starts and eager activities, as Tideway does.
func onBareTemporal(b *testing.B, c client.Client) contender {
	bare := worker.New(
		c,
		"bare",
		worker.Options{MaxConcurrentActivityExecutionSize: atOnce, MaxEagerActivityReservationsPerWorkflowTask: new(atOnce)},
	)
	bare.RegisterWorkflow(bareWorkflow)
	bare.RegisterActivity(bareTask)
	require.NoError(b, bare.Start())
	b.Cleanup(bare.Stop)
	script := filepath.Join(testbed.Files{"true.sh": "true\n"}.Write(b, b.TempDir()), "true.sh")
	return func(s shape) {
		var runs []client.WorkflowRun
		for range s.Runs {
			run, err := c.ExecuteWorkflow(
				b.Context(),
				client.StartWorkflowOptions{TaskQueue: "bare", EnableEagerStart: true},
				bareWorkflow,
				s,
				script,
			)
			require.NoError(b, err)
			runs = append(runs, run)
		}
		for _, run := range runs {
			require.NoError(b, run.Get(b.Context(), nil))
		}
	}
}

func onMake(b *testing.B, s shape) contender {
	var rules strings.Builder
	for i := range s.Runs * s.Tasks {
		need := ""
		if s.Chained && i%s.Tasks > 0 {
			need = fmt.Sprint("t", i-1)
		}
		fmt.Fprintf(&rules, "all: t%d\nt%[1]d: %s\n\t@bash -eo pipefail true.sh\n", i, need)
	}
	dir := testbed.Files{"Makefile": rules.String(), "true.sh": "true\n"}.Write(b, b.TempDir())
	return func(shape) {
		output, err := exec.CommandContext(b.Context(), "make", "-r", fmt.Sprint("-j", atOnce), "-C", dir).CombinedOutput()
		require.NoError(b, err, string(output))
	}
}
