//go:build linux

package bench

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

var soak = flag.Duration("soak", 30*time.Minute, "how long BenchmarkSoak lasts")

// A task that ran twice would fail at its mkdir.
const soaked = `
tasks:
  - {name: a, shell: 'mkdir SCRATCH/${run.id}; seq 2000; echo n=3 > "$TIDEWAY_OUTPUT"'}
  - {name: b, needs: a, foreach: {values: {i: {from: 1, to: 3}}}, shell: 'mkdir SCRATCH/${run.id}/${item:i}; sleep 1'}
  - {name: c, needs: a, when: '${a:n} == 3', sql: {connection: db, script: 'CREATE TABLE IF NOT EXISTS t (n); DELETE FROM t; INSERT INTO t SELECT ${a:n}'}, retries: 3}
  - {name: d, needs: [b, c], delay: 1s, shell: 'rm -r SCRATCH/${run.id}'}
`

// BenchmarkSoak keeps a server with a minute's retention busy. It kills it at
// random for the first half, and leaves it alone for the second, where a leak would show.
// Each gauge is reported for the last sixth, and as a ratio to the sixth before the one before.
func BenchmarkSoak(b *testing.B) {
	s := testbed.NewServer(b, "--retention", "1m", "--audit-retention", "1m").Start()
	p := testbed.Apply(b, s.Client, testbed.Files{
		"project.yaml": "connections: {db: 'sqlite:soak.db'}", "p.pipeline.yaml": soaked,
		"ticking.pipeline.yaml": "schedule: {cron: '*/5 * * * * ?', catch_up: all}\ntasks: [{name: a, shell: 'echo tick'}]",
	})
	p.Must("online", p.Path("ticking"))
	var server atomic.Pointer[api.Client]
	server.Store(new(*s.Client))

	for b.Loop() {
		began := time.Now()
		var runs, kills atomic.Int64
		users, ctx := errgroup.WithContext(b.Context())
		for user := range 3 {
			users.Go(func() error {
				for n := 0; time.Since(began) < *soak; n++ {
					if err := seeThrough(ctx, server.Load, api.Name{Project: p.Name, Pipeline: "p"}, fmt.Sprint(user, "-", n)); err != nil {
						return err
					}
					runs.Add(1)
				}
				return nil
			})
		}
		random, sixths := rand.New(rand.NewPCG(1, 2)), [6]map[string][]float64{{}, {}, {}, {}, {}, {}}
		for ; time.Since(began) < *soak && ctx.Err() == nil; time.Sleep(time.Duration(random.Int64N(int64(6 * time.Second)))) {
			sixth := sixths[min(6*time.Since(began) / *soak, 5)]
			if time.Since(began) < *soak/2 && random.IntN(15) == 0 {
				s.Signal(os.Kill)
				server.Store(new(*s.Start().Client))
				kills.Add(1)
			}
			for name, value := range gauges(b, s) {
				sixth[name] = append(sixth[name], value)
			}
		}
		require.NoError(b, users.Wait())
		for name := range sixths[5] {
			var course []int
			for _, sixth := range sixths {
				course = append(course, int(median(sixth[name])))
			}
			b.Log(name, course)
			b.ReportMetric(median(sixths[5][name]), name)
			b.ReportMetric(median(sixths[5][name])/median(sixths[3][name]), "x-"+name)
		}
		b.ReportMetric(float64(runs.Load()), "runs")
		b.ReportMetric(float64(kills.Load()), "kills")
	}
}

// seeThrough starts a run and follows it to its success, asking again whenever the server is away.
func seeThrough(ctx context.Context, server func() *api.Client, name api.Name, key string) error {
	var run api.Run
	for deadline := time.Now().Add(testbed.Timeout); run.EndedAt == nil; {
		var latest api.Run
		var err error
		if run.ID == "" {
			latest, err = server().Start(ctx, name, key, api.Start{})
		} else {
			latest, err = server().Run(ctx, run.ID, 10*time.Second)
		}
		switch {
		case api.Refused(err) || time.Now().After(deadline):
			return fmt.Errorf("run %q is lost, and was last %s: %w", run.ID, run.State, err)
		case err != nil:
			time.Sleep(200 * time.Millisecond)
		default:
			run = latest
		}
	}
	if run.State != pipeline.Succeeded {
		return fmt.Errorf("run %s %s: %s", run.ID, run.State, run.Error)
	}
	return nil
}

func gauges(b *testing.B, s *testbed.Server) map[string]float64 {
	answer, err := http.Get(s.URL + "/metrics")
	require.NoError(b, err)
	metrics, err := io.ReadAll(answer.Body)
	require.NoError(b, err)
	require.NoError(b, answer.Body.Close())
	metric := func(name string) float64 {
		value, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (.+)`).FindSubmatch(metrics)[1]), 64)
		require.NoError(b, err)
		return value
	}
	var disk int64
	_ = filepath.Walk(s.Data, func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // else it has just been pruned
			disk += info.Size()
		}
		return nil
	})
	return map[string]float64{
		"MiB-memory": memory(
			b,
			s.PID(),
			"VmRSS",
		),
		"goroutines": metric("go_goroutines"),
		"files":      metric("process_open_fds"),
		"KiB-disk":   float64(disk >> 10),
	}
}
