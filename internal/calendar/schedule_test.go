package calendar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// preview returns up to count ticks, in the layout and separated by spaces.
func preview(t *testing.T, spec Spec, after string, count int, layout string) string {
	t.Helper()
	s, err := NewSchedule(spec)
	require.NoError(t, err)
	var times []string
	for _, tick := range s.Preview(instant(after), count) {
		times = append(times, tick.Time.Format(layout))
	}
	return strings.Join(times, " ")
}

func TestCronDays(t *testing.T) {
	for cron, want := range map[string]string{ // 2027 starts on a Friday
		"@weekly":                   "270103 270110 270117 270124",
		"@Monthly":                  "270101 270201 270301 270401",
		"0 0 * * 5-7":               "270101 270102 270103 270108",
		"0 0 * * sat-mon":           "270102 270103 270104 270109",
		"0 0 2 * MON":               "270102 270104 270111 270118",
		"0 0 */2 * MON":             "270111 270125 270201 270215",
		"0 0 * * 1#1,5L":            "270104 270129 270201 270226",
		"0 0 30-2 nov-Feb *":        "270101 270102 270130 270131",
		"0 0 0 ? * 1":               "270103 270110 270117 270124",
		"0 0 0 ? * L":               "270102 270109 270116 270123",
		"0 0 0 ? * 6-2/2":           "270101 270103 270108 270110",
		"0 0 0 ? * 6L":              "270129 270226 270326 270430",
		"0 0 0 ? * WED#5":           "270331 270630 270929 271229",
		"0 0 0 L-3 * ?":             "270128 270225 270328 270427",
		"0 0 0 1,L * *":             "270101 270131 270201 270228",
		"0 0 0 15W 5,8 ?":           "270514 270816 280515 280815",
		"0 0 0 31W * ?":             "270129 270331 270531 270730",
		"0 0 0 LW 7,10 ?":           "270730 271029 280731 281031",
		"0 0 0 1 1/6 ? 2030-2040/7": "300101 300701 370101 370701",
		"0 0 0 1 1 ? 2020,2099":     "990101",
		"0 0 0 ? 2 SUN#5":           "320229 600229 880229 280229", // 2128, after forty years
	} {
		assert.Equal(t, want, preview(t, Spec{Cron: cron}, "2026-12-31T23:59:59.5Z", 4, "060102"), cron)
	}
}

func TestCronClock(t *testing.T) {
	for cron, want := range map[string]string{
		"0 22-1 * * *":    "01:00:00 22:00:00 23:00:00 00:00:00",
		"58-1 0 * * * ?":  "00:00:01 00:00:58 00:00:59 01:00:00",
		"0 5/25 3 * * ?":  "03:05:00 03:30:00 03:55:00 03:05:00",
		"@every 20m":      "00:20:00 00:40:00 01:00:00 01:20:00",
		" 0\t*/8  * * * ": "08:00:00 16:00:00 00:00:00 08:00:00",
	} {
		assert.Equal(t, want, preview(t, Spec{Cron: cron}, "2027-01-01T00:00:00Z", 4, time.TimeOnly), cron)
	}
}

func TestRefusedSchedules(t *testing.T) {
	for want, spec := range map[string]Spec{
		"it has 0 fields":                {},
		"it has 4 fields":                {Cron: "0 0 * *"},
		`hour "24" must be from 0 to 23`: {Cron: "0 24 * * *"},
		`minute step "90"`:               {Cron: "*/90 * * * *"},
		`minute step "0"`:                {Cron: "*/0 * * * *"},
		`minute ""`:                      {Cron: "1,,2 * * * *"},
		`month "SMARCH"`:                 {Cron: "0 0 1 smarch *"},
		"Sunday is 1":                    {Cron: "0 0 0 ? * 0"},
		"must be ?":                      {Cron: "0 0 0 1 * MON"},
		"after #":                        {Cron: "0 0 0 ? * 2#6"},
		"runs backwards":                 {Cron: "0 0 0 * * ? 2030-2028"},
		"use @yearly":                    {Cron: "@reboot"},
		"@every needs":                   {Cron: "@every 7m"},
		"no date matches":                {Cron: "0 0 31 4,6 *"},
		"can never fire":                 {Cron: "0 0 0 29 2 ? 2027"},
		"leave none of its days":         {Cron: "0 0 * * sun", Calendar: Calendar{Weekdays: workweek}},
		"is after until":                 {Cron: "@daily", From: day("2027-02-01"), Until: day("2027-01-01")},
	} {
		_, err := NewSchedule(spec)
		assert.ErrorContains(t, err, want)
	}
}

func TestDaylightSaving(t *testing.T) {
	for _, c := range []struct{ cron, zone, after, want string }{
		{"0 7,9 * * *", "America/Los_Angeles", "2020-03-07T00:00:00-08:00", "07/07:00-08 07/09:00-08 08/07:00-07 08/09:00-07"},
		{"0 */4 * * *", "America/Los_Angeles", "2020-03-07T19:00:00-08:00", "07/20:00-08 08/00:00-08 08/04:00-07 08/08:00-07"},
		{"30 2 * * *", "Europe/Berlin", "2027-03-27T00:00:00Z", "27/02:30+01 28/03:00+02 29/02:30+02 30/02:30+02"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30T00:00:00Z", "30/02:30+02 31/02:30+02 01/02:30+01 02/02:30+01"},
		{"0,30 2,3 * * *", "America/New_York", "2027-03-14T00:00:00-05:00", "14/03:00-04 14/03:30-04 15/02:00-04 15/02:30-04"},
		{"30 1 * * *", "America/New_York", "2027-11-07T01:10:00-05:00", "08/01:30-05 09/01:30-05 10/01:30-05 11/01:30-05"},
		{"30 * * * *", "America/New_York", "2027-03-14T00:00:00-05:00", "14/00:30-05 14/01:30-05 14/03:30-04 14/04:30-04"},
		{"30 * * * *", "America/New_York", "2027-11-07T00:00:00-04:00", "07/00:30-04 07/01:30-04 07/01:30-05 07/02:30-05"},
		{"@daily", "America/Sao_Paulo", "2018-11-02T12:00:00Z", "03/00:00-03 04/01:00-02 05/00:00-02 06/00:00-02"},
	} {
		assert.Equal(t, c.want, preview(t, Spec{Cron: c.cron, Zone: zone(c.zone)}, c.after, 4, "02/15:04-07"), c)
	}
}

func TestSkippedTickKeepsItsDate(t *testing.T) {
	s, err := NewSchedule(Spec{Cron: "30 2 * * *", Zone: zone("America/New_York"), DayStart: 3 * time.Hour})
	require.NoError(t, err)
	for _, d := range days("2027-03-12", "2027-03-13", "2027-03-14") {
		ticks := slices.Collect(s.Ticks(d, d))
		require.Len(t, ticks, 1)
		assert.Equal(t, d, ticks[0].Date)
	}
}

func TestFromAndUntilBoundDates(t *testing.T) {
	spec := Spec{Cron: "0 2,12 * * *", DayStart: 6 * time.Hour, From: day("2027-01-05"), Until: day("2027-01-05")}
	assert.Equal(t, "05/12 06/02", preview(t, spec, "2020-01-01T00:00:00Z", 9, "02/15"))
}

func randomField(random *rand.Rand, low, high int) string {
	a := low + random.IntN(high-low+1)
	b := a + random.IntN(high-a+1)
	return []string{"*", fmt.Sprint(a), fmt.Sprint(a, ",", b), fmt.Sprint(a, "-", b), fmt.Sprint(a, "-", b, "/2"), fmt.Sprint(a, "/3")}[random.IntN(6)]
}

func TestPlainCronAgreesWithRobfig(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		cron := strings.Join([]string{
			randomField(
				random,
				0,
				59,
			),
			randomField(random, 0, 23),
			randomField(random, 1, 28),
			randomField(random, 1, 12),
			randomField(random, 0, 6),
		}, " ")
		theirs, err := robfig.ParseStandard(cron)
		require.NoError(t, err)
		ours, err := NewSchedule(Spec{Cron: cron})
		require.NoError(t, err)
		at := time.Unix(random.Int64N(4e9), 0).UTC()
		for range 10 {
			tick, _ := ours.Next(at)
			require.Equal(t, theirs.Next(at), tick.Time, "%q after %s", cron, at)
			at = tick.Time
		}
	}
}

// TestTicksMatchAWatchedClock compares Next and Ticks with someone who looks at
// the clock every quarter of an hour through a change of daylight saving.
func TestTicksMatchAWatchedClock(t *testing.T) {
	const step = 15 * time.Minute
	random := rand.New(rand.NewPCG(4, 4))
	zones := []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "America/Nuuk", "America/Havana"}
	for range 400 {
		z := zone(zones[random.IntN(len(zones))])
		_, change := time.Date(2024+random.IntN(30), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, z).ZoneBounds()
		spec := Spec{
			Cron:     fmt.Sprint(15*random.IntN(4), "/30 ", []string{"*", "0-3", "1", "2", "23,0", "*/2"}[random.IntN(6)], " * * *"),
			Zone:     z,
			Calendar: randomCalendar(random, DateOf(change)),
			DayStart: time.Duration(random.IntN(2)*random.IntN(8)) * time.Hour,
		}
		s, err := NewSchedule(spec)
		require.NoError(t, err)
		first, last := DateOf(change).AddDays(-2), DateOf(change).AddDays(1)

		var want []Tick
		start := first.AddDays(-1).In(z)
		for at, seen := start, wallOf(start); at.Before(last.AddDays(3).In(z)); at = at.Add(step) {
			reading := seen + wall(step.Seconds()) // the first that is new
			if strings.Fields(spec.Cron)[1] == "*" {
				reading = wallOf(at)
			}
			for ; reading <= wallOf(at); reading += wall(step.Seconds()) {
				clock := time.Unix(int64(reading), 0).UTC()
				date := DateOf(clock.Add(-spec.DayStart))
				if s.cron.hours.has(clock.Hour()) && s.cron.minutes.has(clock.Minute()) && spec.Calendar.Contains(date) {
					if !first.after(date) && !date.after(last) {
						want = append(want, Tick{at, date})
					}
					break
				}
			}
			seen = max(seen, wallOf(at))
		}
		require.Equal(t, want, slices.Collect(s.Ticks(first, last)), "%+v around %s", spec, change)
		for i := 1; i < len(want); i++ {
			between := want[i-1].Time.Add(time.Duration(random.Int64N(int64(want[i].Time.Sub(want[i-1].Time)))))
			got, _ := s.Next(between)
			require.Equal(t, want[i], got, "%+v after %s", spec, between)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for name, spec := range map[string]Spec{
		"daily":           {Cron: "30 2 * * *"},
		"every second":    {Cron: "* * * * * ?"},
		"sparse calendar": {Cron: "* * * * * ?", Calendar: Calendar{Include: days("2090-06-01")}},
		"rare day":        {Cron: "0 0 0 ? 2 MON#5"},
	} {
		spec.Zone = zone("America/New_York")
		s, err := NewSchedule(spec)
		require.NoError(b, err)
		after := instant("2027-01-01T12:00:00Z")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.Next(after)
			}
		})
	}
}

func TestSeveralCronsFireInTurnAndOnceEach(t *testing.T) {
	spec := Spec{Cron: "30 9 * * *", MoreCrons: []string{"0 17 * * *", "30 9,12 * * fri"}}
	assert.Equal(t, "01/09:30 01/12:30 01/17:00 02/09:30 02/17:00", preview(t, spec, "2027-01-01T00:00:00Z", 5, "02/15:04"))

	_, err := NewSchedule(Spec{Cron: "@daily", MoreCrons: []string{"0 24 * * *"}})
	assert.ErrorContains(t, err, `"0 24 * * *"`)
}

func TestWeekdayNote(t *testing.T) {
	assert.Contains(t, WeekdayNote("0 0 9 ? * 1-5"), "means Sunday, Monday, Tuesday, Wednesday, Thursday:")
	assert.Contains(t, WeekdayNote("0 0 9 ? * 6#3 2027"), "means Friday:")
	assert.Contains(t, WeekdayNote("0 0 9 ? * 2L"), "means Monday:")
	for _, plain := range []string{"0 9 * * 1-5", "0 0 9 ? * MON#2", "0 0 9 1 * ?", "@daily", "0 0 9 ? * 9"} {
		assert.Empty(t, WeekdayNote(plain), plain)
	}
}
