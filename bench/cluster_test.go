//go:build linux

package bench

import (
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// BenchmarkThousandTokenChecks uses an ordinary user's token, which also needs the user's roles read.
func BenchmarkThousandTokenChecks(b *testing.B) {
	in, err := instance.Start(b.Context(), instance.Options{Dir: b.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	defer func() { require.NoError(b, in.Close()) }()
	in.Serve()
	p := testbed.NewProject(b, in.Client, nil)
	p.Must("users", "set", "reader")
	p.Must("projects", "role", p.Name, "reader", "viewer")
	token := testbed.JSON[api.Token](p, "tokens", "create", "reads", "--user", "reader").Secret
	for b.Loop() {
		for range 1000 {
			_, err := in.Control.Auth.Authenticate(b.Context(), token)
			require.NoError(b, err)
		}
	}
}

// BenchmarkRemoteFanOut runs 500 items, 16 at once, on the built-in worker and on a remote one in turn.
func BenchmarkRemoteFanOut(b *testing.B) {
	s := testbed.NewServer(b, "--slots", "16").Start()
	testbed.NewWorker(b, s.Client, []string{"remote"}, "--slots", "16").Start()
	p := testbed.Apply(
		b,
		s.Client,
		testbed.Files{"p.pipeline.yaml": "tasks: [{name: a, foreach: {values: {n: {from: 1, to: 500}}}, shell: 'true'}]"},
	)
	took := map[string]time.Duration{}
	for b.Loop() {
		for _, group := range []string{api.DefaultGroup, "remote"} {
			began := time.Now()
			require.Equal(b, pipeline.Succeeded, p.End(p.Start("p", "--worker-group", group)).State)
			took[group] += time.Since(began)
		}
	}
	b.ReportMetric(500*float64(b.N)/took[api.DefaultGroup].Seconds(), "tasks/s-built-in")
	b.ReportMetric(took[api.DefaultGroup].Seconds()/took["remote"].Seconds(), "remote-share")
}

// BenchmarkClusterThroughput has two servers, each with a worker, share a PostgreSQL that is 1 ms away each way.
// Temporal is its development server, with a database of its own.
func BenchmarkClusterThroughput(b *testing.B) {
	database, err := url.Parse(testenv.Postgres(b))
	require.NoError(b, err)
	database.Host = delayed(b, database.Host, time.Millisecond)
	_, engine := testbed.NewTemporal(b)
	storage := b.TempDir()
	var servers []*testbed.Server
	for range 2 {
		s := testbed.NewServer(b, "--db", database.String(), "--temporal", engine, "--storage", storage, "--slots", "0",
			"--key", "one-key-for-both-servers").Start()
		testbed.NewWorker(b, s.Client, []string{api.DefaultGroup}, "--slots", fmt.Sprint(atOnce)).Start()
		servers = append(servers, s)
	}
	p := testbed.Apply(b, servers[0].Client, testbed.Files{
		"fan.pipeline.yaml":  graph(500, func(int) []int { return nil }, func(int) string { return "true" }),
		"runs.pipeline.yaml": chain(slices.Repeat([]string{"shell: 'true'"}, 10)...),
	})
	for _, s := range []shape{{"fan", 2, 500, false}, {"runs", 50, 10, true}} {
		b.Run(s.Name, func(b *testing.B) {
			var rates []float64
			for b.Loop() {
				rates = append(rates, 1000/perTask(func(s shape) {
					var ids []string
					for i := range s.Runs {
						run, err := servers[i%2].Client.Start(b.Context(), api.Name{Project: p.Name, Pipeline: s.Name}, "", api.Start{})
						require.NoError(b, err)
						ids = append(ids, run.ID)
					}
					for _, id := range ids {
						require.Equal(b, pipeline.Succeeded, p.End(id).State)
					}
				}, s))
			}
			b.ReportMetric(median(rates), "tasks/s")
			b.Logf("the rounds range from %.0f to %.0f tasks a second", slices.Min(rates), slices.Max(rates))
		})
	}
}
