package calendar

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// monthDay is what cron's two day fields need to know about a date.
type monthDay struct {
	day, lastDay int
	weekday      time.Weekday
}

// dayRule is one term of a day field.
type dayRule func(monthDay) bool

// dayRules is a day field. A day must match one of its terms.
type dayRules []dayRule

func (rules dayRules) match(d monthDay) bool {
	return slices.ContainsFunc(rules, func(rule dayRule) bool { return rule(d) })
}

func parseDayRules(list string, parse func(term string) (dayRule, error)) (dayRules, error) {
	if list == "?" {
		list = "*"
	}
	var rules dayRules
	for term := range strings.SplitSeq(list, ",") {
		rule, err := parse(term)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// parseDayOfMonth reads a plain term, or L, L-3, 15W, LW or L-3W.
func parseDayOfMonth(term string) (dayRule, error) {
	day, nearest := strings.CutSuffix(term, "W")
	var target func(monthDay) int
	switch {
	case day == "L":
		target = func(d monthDay) int { return d.lastDay }
	case strings.HasPrefix(day, "L-"):
		back, err := field{name: "offset from the last day", max: 30}.value(day[2:])
		if err != nil {
			return nil, err
		}
		target = func(d monthDay) int { return d.lastDay - back }
	case nearest:
		n, err := dayField.value(day)
		if err != nil {
			return nil, err
		}
		target = func(monthDay) int { return n }
	default:
		var days bitSet
		err := dayField.parse(term, days.add)
		return func(d monthDay) bool { return days.has(d.day) }, err
	}
	if nearest {
		return func(d monthDay) bool { return d.day == d.nearestWeekday(target(d)) }, nil
	}
	return func(d monthDay) bool { return d.day == target(d) }, nil
}

// nearestWeekday returns the Monday to Friday nearest to target within d's
// month, or 0 if the month has no such target.
func (d monthDay) nearestWeekday(target int) int {
	if target < 1 || target > d.lastDay {
		return 0
	}
	switch weekday := (d.weekday + time.Weekday(target-d.day+35)) % 7; {
	case weekday == time.Saturday && target == 1:
		return 3
	case weekday == time.Saturday:
		return target - 1
	case weekday == time.Sunday && target == d.lastDay:
		return target - 2
	case weekday == time.Sunday:
		return target + 1
	}
	return target
}

// parseDayOfWeek reads a plain term, or L, 6L or 6#3, numbering days as f does.
func (f field) parseDayOfWeek(term string) (dayRule, error) {
	if term == "L" {
		term = "SAT"
	}
	var weekdays bitSet
	add := func(n int) { weekdays.add((n - f.min) % 7) }
	on := func(d monthDay) bool { return weekdays.has(int(d.weekday)) }

	if day, ordinal, ok := strings.Cut(term, "#"); ok {
		nth, err := strconv.Atoi(ordinal)
		if err != nil || nth < 1 || nth > 5 {
			return nil, fmt.Errorf("the number after # in %q must be from 1 to 5", term)
		}
		return func(d monthDay) bool { return on(d) && (d.day+6)/7 == nth }, f.parse(day, add)
	}
	if day, ok := strings.CutSuffix(term, "L"); ok {
		return func(d monthDay) bool { return on(d) && d.day+7 > d.lastDay }, f.parse(day, add)
	}
	return on, f.parse(term, add)
}

// weekdayNumber finds a day that is given by number, and not the number of a step or of a week.
var weekdayNumber = regexp.MustCompile(`(^|[,-])[0-9]`)

// WeekdayNote says which days a cron of six or seven fields means by its numbers, or returns ""
// if it has none. Spring takes the same fields, but counts from Monday.
func WeekdayNote(text string) string {
	fields := strings.Fields(strings.ToUpper(text))
	c, err := parseCron(text)
	if err != nil || len(fields) < 6 || !weekdayNumber.MatchString(fields[5]) {
		return ""
	}
	var days []string
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		for day := 1; day <= 31; day++ {
			if c.weekdays.match(monthDay{day, 31, weekday}) {
				days = append(days, weekday.String())
				break
			}
		}
	}
	const format = "In %q, the weekday %s means %s: Sunday is 1, as in Quartz, while in Spring Monday is 1. Names such as MON mean the same in both."
	return fmt.Sprintf(format, text, fields[5], strings.Join(days, ", "))
}
