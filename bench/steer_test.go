//go:build linux

package bench

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// BenchmarkRestart kills the server under a task, and times from its next start to the start of the task after that one.
func BenchmarkRestart(b *testing.B) {
	s := testbed.NewServer(b).Start()
	p := testbed.Apply(b, s.Client, testbed.Files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: date +%s%N > SCRATCH/a${run.id}; AWAIT ${run.id}
  - {name: b, needs: a, shell: 'date +%s%N > SCRATCH/b${run.id}'}
`})
	delays := worst{}
	for b.Loop() {
		id := p.Start("p")
		stamp(b, p, "a"+id)
		s.Signal(os.Kill)
		p.Open(id)
		began := time.Now()
		s.Start()
		delays.note("resumed", stamp(b, p, "b"+id).Sub(began))
		p.End(id)
	}
	delays.report(b)
}

func BenchmarkPauseAndCancel(b *testing.B) {
	s := testbed.NewServer(b).Start()
	p := testbed.Apply(b, s.Client, testbed.Files{"p.pipeline.yaml": `
tasks:
  - name: a
    shell: |
      trap 'date +%s%N > SCRATCH/term${run.id}; exit' TERM
      date +%s%N > SCRATCH/${run.id}
      sleep 600 & wait
`})
	delays := worst{}
	for b.Loop() {
		id := p.Start("p")
		stamp(b, p, id)
		began := time.Now()
		p.Must("runs", "pause", id)
		require.Equal(b, pipeline.Paused, p.Show(id).State)
		delays.note("paused", time.Since(began))
		began = time.Now()
		p.Must("runs", "cancel", id)
		delays.note("signalled", stamp(b, p, "term"+id).Sub(began))
		p.End(id)
	}
	delays.report(b)
}
