package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

const (
	maxCronBytes        = 1000
	maxCrons            = 100 // in one schedule
	everyHour    bitSet = 1<<24 - 1
)

// cron is a set of wall clock readings. It knows nothing of zones.
type cron struct {
	seconds, minutes, hours, months bitSet
	days, weekdays                  dayRules
	eitherDay                       bool  // one day field is enough, as in Unix when both are restricted
	years                           []int // sorted; nil is every year
}

func parseCron(text string) (*cron, error) {
	if len(text) > maxCronBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxCronBytes)
	}
	fields := strings.Fields(strings.ToUpper(text))
	if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
		return parseDescriptor(strings.ToLower(strings.Join(fields, " ")))
	}
	switch len(fields) {
	case 5:
		c, err := parseFields(slices.Concat([]string{"0"}, fields, []string{"*"}), unixWeekdayField)
		if err == nil {
			// As in crontab(5), a field that starts with * is unrestricted, even with a step.
			c.eitherDay = !strings.ContainsAny(fields[2][:1]+fields[4][:1], "*?")
		}
		return c, err
	case 6:
		return parseQuartz(append(fields, "*"))
	case 7:
		return parseQuartz(fields)
	}
	return nil, fmt.Errorf("it has %d fields, but needs 5 (minute hour day month weekday), "+
		"6 or 7 (seconds first, year last), or a descriptor such as @daily", len(fields))
}

func parseQuartz(fields []string) (*cron, error) {
	c, err := parseFields(fields, quartzWeekdayField)
	if err != nil {
		return nil, fmt.Errorf("%w (with 6 or 7 fields, seconds come first and Sunday is 1)", err)
	}
	open := func(field string) bool { return field == "?" || field == "*" }
	if day, weekday := fields[3], fields[5]; !open(day) && !open(weekday) || day == "?" && weekday == "?" {
		return nil, errors.New("with 6 or 7 fields, exactly one of day of month and day of week must be ?")
	}
	return c, nil
}

// parseFields reads all seven fields.
func parseFields(fields []string, weekday field) (*cron, error) {
	c := new(cron)
	var dayErr, weekdayErr, yearErr error
	c.days, dayErr = parseDayRules(fields[3], parseDayOfMonth)
	c.weekdays, weekdayErr = parseDayRules(fields[5], weekday.parseDayOfWeek)
	if fields[6] != "*" {
		yearErr = yearField.parse(fields[6], func(year int) { c.years = append(c.years, year) })
		slices.Sort(c.years)
	}
	for _, err := range []error{
		secondField.parse(fields[0], c.seconds.add),
		minuteField.parse(fields[1], c.minutes.add),
		hourField.parse(fields[2], c.hours.add),
		dayErr,
		monthField.parse(fields[4], c.months.add),
		weekdayErr,
		yearErr,
	} {
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func parseDescriptor(text string) (*cron, error) {
	parsed, err := robfig.ParseStandard(text)
	if err != nil {
		return nil, errors.New("use @yearly, @monthly, @weekly, @daily, @hourly, or @every with a duration such as 15m")
	}
	if every, ok := parsed.(robfig.ConstantDelaySchedule); ok {
		return parseInterval(every.Delay)
	}
	spec := parsed.(*robfig.SpecSchedule)
	const values = 1<<60 - 1 // drops the flag that marks a *
	return &cron{
		seconds:  bitSet(spec.Second & values),
		minutes:  bitSet(spec.Minute & values),
		hours:    bitSet(spec.Hour & values),
		months:   bitSet(spec.Month & values),
		days:     dayRules{func(d monthDay) bool { return bitSet(spec.Dom).has(d.day) }},
		weekdays: dayRules{func(d monthDay) bool { return bitSet(spec.Dow).has(int(d.weekday)) }},
	}, nil
}

// parseInterval aligns an interval to the clock, so that its ticks do not
// depend on when the schedule was started.
func parseInterval(every time.Duration) (*cron, error) {
	switch {
	case time.Minute%every == 0:
		return parseCron(fmt.Sprintf("*/%d * * * * ?", every/time.Second))
	case time.Hour%every == 0 && every%time.Minute == 0:
		return parseCron(fmt.Sprintf("*/%d * * * *", every/time.Minute))
	case 24*time.Hour%every == 0 && every%time.Hour == 0:
		return parseCron(fmt.Sprintf("0 */%d * * *", every/time.Hour))
	}
	return nil, errors.New("@every needs seconds that divide a minute, minutes that divide an hour, or hours that divide a day")
}

// next returns the first reading from w on that matches, up to the day last.
func (c *cron) next(w wall, last Date) (wall, bool) {
	for d := w.date(); !d.after(last); {
		year, month, day := d.Civil()
		if c.years != nil {
			i, found := slices.BinarySearch(c.years, year)
			if i == len(c.years) {
				break
			}
			if !found {
				d = NewDate(c.years[i], time.January, 1)
				continue
			}
		}
		if !c.months.has(int(month)) {
			d = d.monthStart(1)
			continue
		}
		for lastDay := day + d.monthEnd(0).Sub(d); day <= lastDay && !d.after(last); day, d = day+1, d.AddDays(1) {
			if !c.onDay(monthDay{day, lastDay, d.Weekday()}) {
				continue
			}
			if clock, ok := c.nextClock(int(max(0, w-d.midnight()))); ok {
				return d.midnight() + wall(clock), true
			}
		}
	}
	return 0, false
}

func (c *cron) onDay(d monthDay) bool {
	if c.eitherDay {
		return c.days.match(d) || c.weekdays.match(d)
	}
	return c.days.match(d) && c.weekdays.match(d)
}

// nextClock returns the first matching second of a day, from clock on.
func (c *cron) nextClock(clock int) (int, bool) {
	for clock < secondsPerDay {
		hour, minute := clock/3600, clock/60%60
		if !c.hours.has(hour) {
			clock = (hour + 1) * 3600
		} else if second, ok := c.seconds.from(clock % 60); ok && c.minutes.has(minute) {
			return hour*3600 + minute*60 + second, true
		} else {
			nextMinute, _ := c.minutes.from(minute + 1)
			clock = hour*3600 + min(nextMinute, 60)*60
		}
	}
	return 0, false
}
