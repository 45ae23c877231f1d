//go:build unix

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/workflows"
)

// Outages, daylight saving and long stretches are tested with time skipped, in internal/control.
func TestChangedScheduleTakesEffectAtOnce(t *testing.T) {
	p := apply(t, files{
		"project.yaml":    "schedules: {main: {cron: '0 0 29 2 *'}}",
		"p.pipeline.yaml": "schedule: main\nparams: {who: nobody}\ntasks: [{name: a, shell: 'echo ${who}'}]",
	})
	assert.Equal(t, 29, testbed.JSON[api.Pipeline](p, "online", p.Path("p")).NextFire.Day())
	p.Write(files{"project.yaml": "schedules: {main: {cron: '* * * * * ?', catch_up: all, params: {who: clock}}}"})
	assert.Equal(t, "p unchanged", changes(p))
	testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) >= 2, "the schedule does not fire" })
	assert.Nil(t, testbed.JSON[api.Pipeline](p, "offline", p.Path("p")).NextFire)

	run := p.End(p.Runs("p")[0].ID)
	assert.Equal(t, pipeline.Succeeded, run.State)
	assert.Equal(t, api.OriginSchedule, run.Origin)
	assert.Equal(t, "clock\n", p.Must("runs", "logs", run.ID, "a"))
	keep(t, shared(t), workflows.ScheduleID(p.Name, "p"), "schedule")
}
