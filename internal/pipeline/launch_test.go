package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
)

const diamond = `
params: {region: eu}
tasks:
  - {name: a, noop: {}}
  - {name: b, needs: a, noop: {}}
  - {name: c, needs: a, noop: {}, params: {reason: null}}
  - {name: d, needs: [b, c], noop: {}}
`

func TestPartialRuns(t *testing.T) {
	p := mustLoad(t, diamond).Pipelines[0]
	for want, l := range map[string]Launch{
		"": {}, "b c": {Only: []string{"a", "d"}}, "a c": {FromTask: "b"}, "c d": {UntilTask: "b"}, "a c d": {FromTask: "b", UntilTask: "b"},
	} {
		assert.Equal(t, want, strings.Join(derive.Keys(p.LeftOut(l)), " "))
	}
}

func TestCheckLaunch(t *testing.T) {
	p, given := mustLoad(t, diamond).Pipelines[0], values(`{"reason": "x"}`)
	assert.NoError(t, p.CheckLaunch(Launch{Params: given}, Settings{}))
	assert.NoError(t, p.CheckLaunch(Launch{UntilTask: "b"}, Settings{}), "only a task that is left out needs the parameter")
	assert.ErrorContains(t, p.CheckLaunch(Launch{Params: given, FromTask: "b", UntilTask: "c"}, Settings{}), "no task is left to run")
	assert.EqualError(t, p.CheckLaunch(Launch{
		Params: values(`{"regoin": "us"}`), Priority: "hihg", Environment: "py", Break: []string{"e"},
	}, Settings{}), `pipeline "p" declares no parameter "regoin"; did you mean "region"?
priority: unknown priority "hihg"; did you mean "high"?
environment: unknown environment "py"
break: unknown task "e"; choose from a, b, c, d
parameter "reason" has no default; give it a value at launch, as in -p reason=VALUE`)
}

func TestMoment(t *testing.T) {
	now := time.Date(2027, 3, 1, 20, 30, 0, 5, time.UTC)
	date := Launch{Date: calendar.NewDate(2027, time.March, 6)}
	for _, c := range []struct {
		fields string
		launch Launch
		want   string
	}{
		{"", Launch{}, "2027-03-01 2027-03-01T20:30:00Z"},
		{"timezone: Asia/Shanghai", Launch{}, "2027-03-02 2027-03-02T04:30:00+08:00"},
		{"timezone: Asia/Shanghai", date, "2027-03-06 2027-03-06T00:00:00+08:00"},
		{"", Launch{Time: now.Add(24*time.Hour - 5)}, "2027-03-02 2027-03-02T20:30:00Z"},
		{`schedule: {cron: "0 2,9 * * *", timezone: Asia/Shanghai}`, date, "2027-03-06 2027-03-06T02:00:00+08:00"},
		{`schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai, day_start: "06:00"}`, Launch{}, "2027-03-01 2027-03-02T04:30:00+08:00"},
		{`schedule: {cron: "0 2 * * *", day_start: "06:00"}`, date, "2027-03-06 2027-03-07T02:00:00Z"},
		{`schedule: {cron: "0 9 * * 1", day_start: "06:00"}`, date, "2027-03-06 2027-03-06T06:00:00Z"},
		{"timezone: UTC\n" + `schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai}`, Launch{}, "2027-03-01 2027-03-01T20:30:00Z"},
		{"timezone: UTC\n" + `schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai}`, date, "2027-03-06 2027-03-06T18:00:00Z"},
	} {
		clock, err := mustLoad(t, c.fields+"\ntasks: [{name: a, noop: {}}]").Pipelines[0].Clock(Settings{})
		require.NoError(t, err)
		tick := clock.Moment(c.launch, now)
		assert.Equal(t, c.want, tick.Date.String()+" "+tick.Time.Format(time.RFC3339Nano), c.fields)
	}
}

func TestCalendarIsCheckedInThePipelinesZone(t *testing.T) {
	project := mustLoad(t, `
timezone: America/New_York
schedule: {cron: "0 2 * * *", timezone: Asia/Shanghai, calendar: work, until: 2027-03-08}
tasks: [{name: a, noop: {}}]
-- project.yaml --
calendars: {work: {weekdays: [mon, tue, wed, thu, fri]}}
`)
	clock, err := project.Pipelines[0].Clock(project.Settings)
	require.NoError(t, err)
	var ticks []string
	for tick := range clock.Schedule.Ticks(calendar.NewDate(2027, time.March, 5), calendar.NewDate(2027, time.March, 31)) {
		ticks = append(ticks, tick.Date.String()+" "+tick.Time.Format(time.RFC3339))
	}
	assert.Equal(t, []string{"2027-03-05 2027-03-06T02:00:00+08:00", "2027-03-08 2027-03-09T02:00:00+08:00"}, ticks)
}
