// Package calendar holds Tideway's rules about time: business dates, holiday
// calendars, cron schedules, dependency periods and time expressions. Nothing
// in it reads the clock, so live scheduling, previews and backfills agree.
package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	unixEpochDay  = 719163 // the number of 1970-01-01
)

var (
	minDate = NewDate(1, time.January, 1)
	maxDate = NewDate(9999, time.December, 31)
)

// Date is a day of the civil calendar, in no zone. Dates are comparable with
// ==, and the zero Date means "unset".
type Date struct {
	number int // 1 is 0001-01-01
}

// NewDate returns the given day. Like [time.Date], it carries values that are
// out of range over: day 0 is the last of the month before.
func NewDate(year int, month time.Month, day int) Date {
	return wall(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()).date()
}

// DateOf returns the day that t falls on in its own zone.
func DateOf(t time.Time) Date { return wallOf(t).date() }

var yearFirst = regexp.MustCompile(`^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))$`)

// ParseDate reads 2027-03-01, and its other spellings that put the year first:
// 2027/3/1 and 20270301.
func ParseDate(text string) (Date, error) {
	m := yearFirst.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return Date{}, fmt.Errorf("%q is not a date; write it like 2027-03-01", text)
	}
	return existingDate(text, atoi(m[1]), atoi(m[2]+m[4]), atoi(m[3]+m[5]))
}

// existingDate refuses what NewDate would carry over, quoting text.
func existingDate(text string, year, month, day int) (Date, error) {
	d := NewDate(year, time.Month(month), day)
	if y, m, _ := d.Civil(); y != year || int(m) != month || !d.inRange() {
		return Date{}, fmt.Errorf("%q is not a date: there is no such day", text)
	}
	return d, nil
}

// atoi reads digits that a regular expression has already matched. An absent
// group is 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// String returns the date as 2027-03-01, or "" if it is unset.
func (d Date) String() string {
	if d.IsZero() {
		return ""
	}
	return d.utc().Format(time.DateOnly)
}

// MarshalText implements [encoding.TextMarshaler].
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text unsets d.
func (d *Date) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*d = Date{}
		return nil
	}
	*d, err = ParseDate(string(text))
	return err
}

// IsZero reports whether the date is unset.
func (d Date) IsZero() bool { return d.number == 0 }

// AddDays returns the date n days later, or earlier if n is negative.
func (d Date) AddDays(n int) Date { return Date{d.number + n} }

// Sub returns the number of days from other to d.
func (d Date) Sub(other Date) int { return d.number - other.number }

// Compare returns -1, 0 or +1 as d is before, on or after other.
func (d Date) Compare(other Date) int { return cmp.Compare(d.number, other.number) }

// Weekday returns the day of the week.
func (d Date) Weekday() time.Weekday { return time.Weekday((d.number%7 + 7) % 7) }

// Civil returns the year, the month and the day of the month.
func (d Date) Civil() (year int, month time.Month, day int) { return d.utc().Date() }

// In returns the first instant of the day in zone, which is later than
// midnight where daylight saving skips midnight.
func (d Date) In(zone *time.Location) time.Time { return d.midnight().in(zone) }

// At returns this day at clock's wall time, in clock's zone. A wall time that
// the day skips becomes the first one after the gap.
func (d Date) At(clock time.Time) time.Time {
	days := d.Sub(DateOf(clock))
	if days == 0 {
		return clock // keeps the second pass through a repeated hour
	}
	t := (wallOf(clock) + wall(days)*secondsPerDay).in(clock.Location())
	if DateOf(t) != d {
		t = t.Add(-time.Second) // the gap ends the day, as in Nuuk
	}
	return t.Add(time.Duration(clock.Nanosecond()))
}

func (d Date) midnight() wall { return wall(d.number-unixEpochDay) * secondsPerDay }

func (d Date) utc() time.Time { return time.Unix(int64(d.midnight()), 0).UTC() }

func (d Date) inRange() bool { return minDate.number <= d.number && d.number <= maxDate.number }

func (d Date) after(other Date) bool { return d.number > other.number }

// monthStart returns the first day of the month that is n months from d's.
func (d Date) monthStart(n int) Date {
	year, month, _ := d.Civil()
	return NewDate(year, month+time.Month(n), 1)
}

// monthEnd returns the last day of the month that is n months from d's.
func (d Date) monthEnd(n int) Date { return d.monthStart(n + 1).AddDays(-1) }

// weekStart returns the last day up to d that falls on first.
func (d Date) weekStart(first time.Weekday) Date {
	return d.AddDays(-int(d.Weekday()-first+7) % 7)
}

func earlier(a, b Date) Date { return Date{min(a.number, b.number)} }

func later(a, b Date) Date { return Date{max(a.number, b.number)} }
