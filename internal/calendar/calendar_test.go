package calendar

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCalendarContains(t *testing.T) {
	const friday, saturday, sunday, monday = "2027-01-01", "2027-01-02", "2027-01-03", "2027-01-04"
	for name, c := range map[string]struct {
		calendar Calendar
		want     []Date
	}{
		"every day":           {Calendar{}, days(friday, saturday, sunday, monday)},
		"only listed":         {Calendar{Include: days(sunday)}, days(sunday)},
		"include wins":        {Calendar{Include: days(sunday), Exclude: days(sunday, friday)}, days(saturday, sunday, monday)},
		"holiday made up for": {Calendar{Weekdays: workweek, Include: days(saturday), Exclude: days(friday)}, days(saturday, monday)},
	} {
		var got []Date
		for _, d := range days(friday, saturday, sunday, monday) {
			if c.calendar.Contains(d) {
				got = append(got, d)
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}

func randomCalendar(random *rand.Rand, around Date) (c Calendar) {
	for range random.IntN(2) * 5 {
		c.Weekdays = append(c.Weekdays, time.Weekday(random.IntN(7)))
	}
	for range random.IntN(2) * 8 {
		c.Include = append(c.Include, around.AddDays(random.IntN(20)-10))
	}
	for range random.IntN(2) * 4 {
		c.Exclude = append(c.Exclude, around.AddDays(random.IntN(20)-10))
	}
	return c
}

func TestMoveCountsTheDaysThatTheCalendarContains(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	from := day("2027-01-01")
	for range 2000 {
		c, count, step := randomCalendar(random, from), random.IntN(8), 1-2*random.IntN(2)
		want, left := from, count
		for tries := 0; left > 0 && tries < 200; tries++ {
			want = want.AddDays(step)
			if c.Contains(want) {
				left--
			}
		}
		got, err := c.Move(from, count*step)
		if left > 0 {
			require.ErrorContains(t, err, "runs out of days")
			continue
		}
		require.NoError(t, err)
		require.Equal(t, want, got, "%v by %d", c, count*step)
	}
}

func TestHorizon(t *testing.T) {
	_, ok := Calendar{Weekdays: workweek}.Horizon()
	assert.False(t, ok)
	last, ok := Calendar{Include: days("2027-02-20"), Exclude: days("2027-10-07", "2027-01-01")}.Horizon()
	assert.True(t, ok)
	assert.Equal(t, day("2027-10-07"), last)
}

func TestPeriodsOfDays(t *testing.T) {
	date := day("2028-03-02") // a Thursday
	for name, want := range map[string][]Date{
		"today":            days("2028-03-02", "2028-03-02"),
		"yesterday":        days("2028-03-01", "2028-03-01"),
		"last_3_days":      days("2028-02-28", "2028-03-01"),
		"this_week":        days("2028-02-28", "2028-03-02"),
		"last_week":        days("2028-02-21", "2028-02-27"),
		"last_monday":      days("2028-02-21", "2028-02-21"),
		"last_sunday":      days("2028-02-27", "2028-02-27"),
		"this_month":       days("2028-03-01", "2028-03-02"),
		"last_month":       days("2028-02-01", "2028-02-29"),
		"this_month_first": days("2028-03-01", "2028-03-01"),
		"last_month_first": days("2028-02-01", "2028-02-01"),
		"last_month_last":  days("2028-02-29", "2028-02-29"),
	} {
		p, err := ParsePeriod(name)
		require.NoError(t, err)
		span, err := p.Span(date, instant("2028-03-10T02:00:00Z"), Calendar{})
		require.NoError(t, err)
		assert.Equal(t, Span{First: want[0], Last: want[1]}, span, name)
	}

	span, err := Period{BusinessDays: -1}.Span(day("2027-01-04"), time.Time{}, Calendar{Weekdays: workweek, Exclude: days("2027-01-01")})
	require.NoError(t, err)
	assert.Equal(t, Span{First: day("2026-12-31"), Last: day("2026-12-31")}, span)

	for _, name := range []string{"", "lastWeek", "last_0_days", "last_99999999999999999999_hours"} {
		_, err := ParsePeriod(name)
		assert.Error(t, err, name)
	}
}

func TestPeriodsOfHours(t *testing.T) {
	for _, c := range []struct{ name, zone, at, start, end string }{
		{"this_hour", "Asia/Kolkata", "2027-01-01T09:10:11+05:30", "2027-01-01T09:00:00+05:30", "2027-01-01T10:00:00+05:30"},
		{"last_24_hours", "", "2027-01-01T09:10:11Z", "2026-12-31T09:00:00Z", "2027-01-01T09:00:00Z"},
		{"last_1_hour", "America/New_York", "2027-11-07T01:30:00-05:00", "2027-11-07T01:00:00-04:00", "2027-11-07T01:00:00-05:00"},
	} {
		at := instant(c.at).In(zone(c.zone))
		span, err := Period{Name: c.name}.Span(DateOf(at), at, Calendar{})
		require.NoError(t, err)
		assert.True(t, span.Hourly)
		assert.Equal(t, []string{c.start, c.end}, []string{span.Start.Format(time.RFC3339), span.End.Format(time.RFC3339)})
	}
}
