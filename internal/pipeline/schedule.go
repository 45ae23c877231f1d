package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
)

// Schedule says when a pipeline's runs start, and with which launch options.
type Schedule struct {
	// Name, if set, is all there is: the schedule is the project's of that
	// name, looked up when it is used.
	Name     string        `json:"name,omitempty" format:"-"`
	Cron     Crons         `json:"cron,omitempty" required:"true" doc:"Five fields (Unix), six or seven (Quartz), or a descriptor such as @daily. A list fires whenever any of them does."`
	Timezone string        `json:"timezone,omitempty" doc:"An IANA zone. Default: the pipeline's, else UTC."`
	Calendar string        `json:"calendar,omitempty" doc:"The calendar whose days have runs."`
	DayStart string        `json:"day_start,omitempty" doc:"The clock time before which a run belongs to the day before."`
	From     calendar.Date `json:"from,omitzero" doc:"The first date with runs."`
	Until    calendar.Date `json:"until,omitzero" doc:"The last date with runs."`
	CatchUp  string        `json:"catch_up,omitempty" enum:"latest,all,none" doc:"Which ticks missed in an outage still run. Default: latest."`
	Launch
}

// Crons are a schedule's crons. In JSON, as in a file, one may stand for a list of one.
type Crons []string

// MarshalJSON implements json.Marshaler.
func (c Crons) MarshalJSON() ([]byte, error) {
	if len(c) == 1 {
		return json.Marshal(c[0])
	}
	return json.Marshal([]string(c))
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Crons) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(c))
	}
	*c = Crons{""}
	return json.Unmarshal(data, &(*c)[0])
}

// String lists the crons on one line.
func (c Crons) String() string { return strings.Join(c, "; ") }

// Notes says which days are meant by each cron that other schedulers would read otherwise.
func (c Crons) Notes() []string {
	return slices.DeleteFunc(derive.Each(c, calendar.WeekdayNote), func(note string) bool { return note == "" })
}

// The values of Schedule.CatchUp. The empty one means CatchUpLatest.
const (
	CatchUpLatest = "latest"
	CatchUpAll    = "all"
	CatchUpNone   = "none"
)

// Clock is a pipeline's time, under its project's present settings.
type Clock struct {
	// Zone is the zone of its runs' dates and times.
	Zone *time.Location
	// Schedule is nil if it has none. Spec is what it was made from.
	Schedule *calendar.Schedule
	Spec     Schedule
	// Calendar names its business days: the business date's, else the schedule's.
	Calendar string
}

// Clock resolves the pipeline's zone, schedule and calendar.
func (p *Pipeline) Clock(s Settings) (c Clock, err error) {
	if p.Schedule != nil {
		c.Spec = *p.Schedule
		if c.Spec.Name != "" {
			if c.Spec, err = find("schedule", s.Schedules, p.Schedule.Name); err != nil {
				return Clock{}, err
			}
			c.Spec.Name = p.Schedule.Name
		}
	}
	if c.Zone, err = calendar.LoadZone(cmp.Or(p.Timezone, c.Spec.Timezone)); err != nil {
		return Clock{}, err
	}
	if p.Schedule != nil {
		if c.Schedule, err = c.Spec.compile(s, c.Zone); err != nil {
			return Clock{}, err
		}
	}
	var date BusinessDate
	if p.BusinessDate != "" {
		if date, err = find("business date", s.BusinessDates, p.BusinessDate); err != nil {
			return Clock{}, err
		}
	}
	c.Calendar = cmp.Or(date.Calendar, c.Spec.Calendar)
	return c, nil
}

func find[T any](what string, objects map[string]T, name string) (T, error) {
	object, ok := objects[name]
	if !ok {
		return object, fmt.Errorf("unknown %s %q%s", what, name, suggestOrList(name, derive.Keys(objects)))
	}
	return object, nil
}

// compile builds the schedule for a pipeline whose dates are in zone. A nil
// zone is the schedule's own.
func (w Schedule) compile(s Settings, zone *time.Location) (_ *calendar.Schedule, err error) {
	spec := calendar.Spec{Zone: zone, DateZone: zone, From: w.From, Until: w.Until}
	if len(w.Cron) > 0 {
		spec.Cron, spec.MoreCrons = w.Cron[0], w.Cron[1:]
	}
	if w.Timezone != "" {
		if spec.Zone, err = calendar.LoadZone(w.Timezone); err != nil {
			return nil, err
		}
	}
	if w.Calendar != "" {
		if spec.Calendar, err = find("calendar", s.Calendars, w.Calendar); err != nil {
			return nil, err
		}
	}
	if w.DayStart != "" {
		if spec.DayStart, err = calendar.ParseClock(w.DayStart); err != nil {
			return nil, err
		}
	}
	return calendar.NewSchedule(spec)
}

// Moment returns the date and time of a run that starts now with l. A date
// alone gets its first tick, or else the start of that day.
func (c Clock) Moment(l Launch, now time.Time) calendar.Tick {
	tick := calendar.Tick{Time: l.Time, Date: l.Date}
	switch {
	case tick.Time.IsZero() && tick.Date.IsZero():
		tick.Time = now.Truncate(time.Second)
	case tick.Time.IsZero():
		tick.Time = c.firstInstant(tick.Date)
	}
	tick.Time = tick.Time.In(c.Zone)
	if tick.Date.IsZero() && c.Schedule != nil {
		tick.Date = c.Schedule.DateOf(tick.Time)
	} else if tick.Date.IsZero() {
		tick.Date = calendar.DateOf(tick.Time)
	}
	return tick
}

func (c Clock) firstInstant(date calendar.Date) time.Time {
	if c.Schedule != nil {
		for tick := range c.Schedule.Ticks(date, date) {
			return tick.Time
		}
	}
	dayStart, err := calendar.ParseClock(c.Spec.DayStart)
	if err != nil { // there is none
		return date.In(c.Zone)
	}
	return date.At(time.Date(2000, time.January, 1, 0, 0, int(dayStart.Seconds()), 0, c.Zone))
}
