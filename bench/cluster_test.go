//go:build linux

package bench

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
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
