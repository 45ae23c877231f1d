//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/workflows"
)

func TestALongTaskHasANameInTemporalAndNoActivity(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - {name: first, shell: 'true'}
  - {name: long, needs: first, shell: 'AWAIT go'}
  - {name: last, needs: long, shell: 'true'}
`})
	id := p.Start("p")
	testbed.Eventually(t, func() (bool, string) {
		for _, event := range history(t, shared(t), workflows.RunID(id)).Events {
			if event.GetTimerStartedEventAttributes() != nil && string(event.GetUserMetadata().GetSummary().GetData()) == `"long"` {
				return true, ""
			}
		}
		return false, "nothing marks the task"
	})
	described, err := shared(t).Temporal.DescribeWorkflowExecution(t.Context(), workflows.RunID(id), "")
	require.NoError(t, err)
	assert.Empty(t, described.GetPendingActivities())
	p.Open("go")
	assert.Equal(t, "succeeded: first=succeeded long=succeeded last=succeeded", p.End(id).States())
}

// A worker goes down a chain by itself, so each command must hold at the next claim.
func TestCommandsHoldInsideAChain(t *testing.T) {
	const size = 30
	definition := "tasks:\n  - {name: t0, shell: 'echo t0 >> SCRATCH/${run.id}; AWAIT ${run.id}.go'}\n"
	for i := 1; i < size; i++ {
		definition += fmt.Sprintf("  - {name: t%d, needs: t%d, shell: 'echo t%[1]d >> SCRATCH/${run.id}'}\n", i, i-1)
	}
	p := apply(t, files{"p.pipeline.yaml": definition})
	id := p.Start("p")
	p.Reach(id, "t0", pipeline.Running)
	p.Must("runs", "skip", id, "t3")
	p.Must("runs", "break", id, "t6")
	p.Open(id + ".go")
	p.Until(id, func(r testbed.Run) bool { return r.Task("t6").Held })
	assert.Equal(t, []string{"t0", "t1", "t2", "t4", "t5"}, strings.Fields(p.Read(id)))

	p.Must("runs", "resume", id)
	p.Try("runs", "cancel", id) // which may come too late
	run := p.End(id)
	started := strings.Fields(p.Read(id))
	assert.Equal(t, len(started), len(lineage.Distinct(started)))
	for _, task := range run.Tasks {
		if task.State == pipeline.Succeeded {
			assert.Contains(t, started, task.Name)
		} else if task.Attempts == 0 {
			assert.NotContains(t, started, task.Name)
		}
	}
}
