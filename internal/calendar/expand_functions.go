package calendar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
)

// function is a function of time expressions. Count is its second argument, or
// nil. Its errors continue a sentence that starts with its name.
type function func(m moment, count *int) (moment, error)

var functions = map[string]function{
	"add_months":      moveBy(addMonths),
	"this_day":        moveBy(Date.AddDays),
	"last_day":        moveBy(func(d Date, n int) Date { return d.AddDays(n - 1) }), // yesterday
	"month_first_day": moveBy(Date.monthStart),
	"month_last_day":  moveBy(Date.monthEnd),
	"week_first_day":  moveBy(func(d Date, n int) Date { return d.weekStart(time.Monday).AddDays(7 * n) }),
	"week_last_day":   moveBy(func(d Date, n int) Date { return d.weekStart(time.Monday).AddDays(7*n + 6) }),
	"month_begin":     moveBy(func(d Date, n int) Date { return d.monthStart(0).AddDays(n) }),
	"month_end":       moveBy(func(d Date, n int) Date { return d.monthEnd(0).AddDays(n) }),
	"week_begin":      moveBy(func(d Date, n int) Date { return d.weekStart(time.Monday).AddDays(n) }),
	"week_end":        moveBy(func(d Date, n int) Date { return d.weekStart(time.Monday).AddDays(n + 6) }),
	"year_week":       yearWeek,
	"timestamp":       timestamp,
}

func functionNames() string { return strings.Join(derive.Keys(functions), ", ") }

// moveBy makes a function that changes the date and keeps the time of day.
func moveBy(move func(Date, int) Date) function {
	return func(m moment, count *int) (moment, error) {
		if count == nil {
			count = new(0)
		}
		m.time = move(DateOf(m.time), *count).At(m.time)
		return m, nil
	}
}

// addMonths stops at the end of a month that is too short for d's day.
func addMonths(d Date, n int) Date {
	return earlier(d.monthStart(n).AddDays(d.Sub(d.monthStart(0))), d.monthEnd(n))
}

// yearWeek writes the week and the year that it belongs to: the year that holds
// at least four of its days.
func yearWeek(m moment, firstDay *int) (moment, error) {
	if firstDay == nil {
		firstDay = new(1)
	}
	if *firstDay < 1 || *firstDay > 7 {
		return m, errors.New("needs the week's first day, from 1 (Monday) to 7 (Sunday)")
	}
	layout := "%04d%02d"
	if strings.Contains(m.pattern, "-") {
		layout = "%04d-%02d"
	}
	m.render = func(t time.Time) (string, error) {
		middle := DateOf(t).weekStart(time.Weekday(*firstDay % 7)).AddDays(3).utc()
		return fmt.Sprintf(layout, middle.Year(), (middle.YearDay()+6)/7), nil
	}
	return m, nil
}

// timestamp writes Unix seconds. It reads its argument's text back, since that
// may fix some digits, as yyyyMMdd000000 does.
func timestamp(m moment, count *int) (moment, error) {
	text, err := m.render(m.time)
	if err != nil {
		return m, fmt.Errorf("has a wrong argument: %w", err)
	}
	reading, err := time.Parse("20060102150405", text)
	if err != nil || count != nil {
		return m, errors.New("needs one argument that gives yyyyMMddHHmmss")
	}
	if w := wallOf(reading); w != wallOf(m.time) {
		m.time = w.in(m.time.Location())
	}
	m.render = func(t time.Time) (string, error) { return strconv.FormatInt(t.Unix(), 10), nil }
	return m, nil
}
