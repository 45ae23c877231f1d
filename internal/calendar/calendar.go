package calendar

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Calendar is a set of business days: its Weekdays (all, if none is given)
// less Exclude plus Include. With only Include, it holds just those days. The
// zero Calendar holds every day. The lists may be in any order.
type Calendar struct {
	Weekdays []time.Weekday `json:"weekdays,omitempty"`
	Include  []Date         `json:"include,omitempty"`
	Exclude  []Date         `json:"exclude,omitempty"`
}

// Contains reports whether d is a business day.
func (c Calendar) Contains(d Date) bool {
	return slices.Contains(c.Include, d) || c.weekdays().has(int(d.Weekday())) && !slices.Contains(c.Exclude, d)
}

// Move returns the day that is businessDays after from, or before it if the
// count is negative. From need not be a business day itself, and a count of
// zero returns it unchanged.
func (c Calendar) Move(from Date, businessDays int) (Date, error) {
	step, direction := 1, "after"
	if businessDays < 0 {
		step, direction = -1, "before"
	}
	days, d := c.index(), from
	for left := businessDays; left != 0; left -= step {
		var ok bool
		if d, ok = days.seek(d.AddDays(step), step); !ok {
			return Date{}, fmt.Errorf("the calendar runs out of days: it has fewer than %d %s %s", businessDays*step, direction, from)
		}
	}
	return d, nil
}

// Horizon returns the last day that the calendar includes or excludes by name.
// Past it, the calendar is either empty or knows no holidays.
func (c Calendar) Horizon() (last Date, ok bool) {
	for _, d := range slices.Concat(c.Include, c.Exclude) {
		last = later(last, d)
	}
	return last, !last.IsZero()
}

// weekdays returns the days of the week that the calendar holds as a rule.
func (c Calendar) weekdays() (set bitSet) {
	if len(c.Weekdays) == 0 && (len(c.Include) == 0 || len(c.Exclude) > 0) {
		return 1<<7 - 1
	}
	for _, day := range c.Weekdays {
		set.add(int(day%7+7) % 7)
	}
	return set
}

// ParseWeekday reads an English weekday, whole or cut to at least three
// letters, in any case.
func ParseWeekday(name string) (time.Weekday, error) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(strings.TrimSpace(name), day.String()) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("unknown weekday %q; use mon, tue, wed, thu, fri, sat or sun", name)
}

func parseMonth(name string) (time.Month, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(name, month.String()) {
			return month, true
		}
	}
	return 0, false
}

func abbreviates(short, name string) bool {
	return 3 <= len(short) && len(short) <= len(name) && strings.EqualFold(short, name[:len(short)])
}

// dayIndex is a Calendar prepared for many searches.
type dayIndex struct {
	weekdays         bitSet
	include, exclude []Date // sorted
}

func (c Calendar) index() dayIndex {
	return dayIndex{c.weekdays(), sorted(c.Include), sorted(c.Exclude)}
}

func sorted(dates []Date) []Date {
	dates = slices.Clone(dates)
	slices.SortFunc(dates, Date.Compare)
	return slices.Compact(dates)
}

// seek returns the nearest business day from d on, going forwards if step is 1
// and backwards if it is -1.
func (x dayIndex) seek(d Date, step int) (Date, bool) {
	for ; d.inRange(); d = d.AddDays(step) {
		i, included := slices.BinarySearchFunc(x.include, d, Date.Compare)
		if included {
			return d, true
		}
		if x.weekdays == 0 { // only listed days count, so jump to one
			i += min(step, 0)
			if i < 0 || i == len(x.include) {
				break
			}
			return x.include[i], true
		}
		if _, excluded := slices.BinarySearchFunc(x.exclude, d, Date.Compare); !excluded && x.weekdays.has(int(d.Weekday())) {
			return d, true
		}
	}
	return Date{}, false
}
