package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Spec describes a schedule.
type Spec struct {
	// Cron has five fields (Unix), six or seven (Quartz), or is a descriptor
	// such as @daily.
	Cron string
	// MoreCrons fire too. An instant that several match is one tick.
	MoreCrons []string
	// Zone is the zone of the clock that Cron reads. Nil is UTC.
	Zone *time.Location
	// DateZone is the zone in which an instant gets its date. Nil is Zone.
	DateZone *time.Location
	// Calendar holds the dates that may have ticks.
	Calendar Calendar
	// DayStart is the clock time at which a date begins. Earlier times belong
	// to the day before.
	DayStart time.Duration
	// From and Until bound the dates of ticks, inclusively, where they are set.
	From, Until Date
}

// Tick is one firing of a schedule.
type Tick struct {
	Time time.Time `json:"time"` // in the schedule's zone
	Date Date      `json:"date"`
}

// Schedule computes ticks. It is immutable, and safe for concurrent use.
//
// A fixed clock time that daylight saving skips fires at the first instant
// after the gap, keeping its date, and one that it repeats fires the first
// time only. A cron that fires in every hour follows elapsed time instead.
type Schedule struct {
	cron        *cron
	zone        *time.Location // of dates
	remote      *Schedule      // the bare cron, if it reads the clock of another zone
	others      []*Schedule    // one for each further cron
	days        dayIndex
	dayStart    wall
	from, until Date
	irregular   Date // past this day, only rules that repeat decide which days fire
}

// cycleDays is the longest wait for any day of the year to fall on a given
// weekday again: 40 years, for 29 February across a century.
const cycleDays = 41 * 366

// NewSchedule refuses a spec that is malformed or can never fire.
func NewSchedule(spec Spec) (*Schedule, error) {
	if len(spec.MoreCrons) >= maxCrons {
		return nil, fmt.Errorf("a schedule may list at most %d crons", maxCrons)
	}
	s, err := scheduleOf(spec)
	if err != nil {
		return nil, err
	}
	for _, spec.Cron = range spec.MoreCrons {
		other, err := scheduleOf(spec)
		if err != nil {
			return nil, err
		}
		s.others = append(s.others, other)
	}
	return s, nil
}

// scheduleOf builds the schedule of a spec's first cron.
func scheduleOf(spec Spec) (*Schedule, error) {
	c, err := parseCron(spec.Cron)
	if err != nil {
		return nil, fmt.Errorf("invalid cron %.80q: %w", spec.Cron, err)
	}
	if spec.DayStart < 0 || spec.DayStart >= 24*time.Hour {
		return nil, errors.New("day_start must be from 00:00 to 23:59")
	}
	s := &Schedule{
		cron:     c,
		zone:     cmp.Or(spec.Zone, time.UTC),
		days:     spec.Calendar.index(),
		dayStart: wall(spec.DayStart / time.Second),
		from:     cmp.Or(spec.From, minDate),
		until:    cmp.Or(spec.Until, maxDate),
	}
	if s.from.after(s.until) {
		return nil, fmt.Errorf("from (%s) is after until (%s)", s.from, s.until)
	}
	s.irregular, _ = spec.Calendar.Horizon()
	if c.years != nil {
		s.irregular = later(s.irregular, NewDate(c.years[len(c.years)-1], time.December, 31))
	}

	if spec.DateZone != nil && spec.DateZone.String() != s.zone.String() {
		if s.remote, err = NewSchedule(Spec{Cron: spec.Cron, Zone: s.zone}); err != nil {
			return nil, err
		}
		s.zone = spec.DateZone
	}

	if _, ok := c.next(0, NewDate(yearField.max, time.December, 31)); !ok {
		return nil, fmt.Errorf("cron %q can never fire: no date matches it", spec.Cron)
	}
	if !s.everFires() {
		return nil, fmt.Errorf("cron %q can never fire: the calendar, from and until leave none of its days", spec.Cron)
	}
	return s, nil
}

func (s *Schedule) everFires() (ok bool) {
	if s.remote != nil {
		_, ok = s.Next(time.Unix(0, 0))
	} else {
		_, ok = s.nextWall(0, s.until)
	}
	return ok
}

// Next returns the first tick later than after, or false if there is none.
func (s *Schedule) Next(after time.Time) (Tick, bool) { return s.next(after, s.until) }

// Preview lists the first ticks later than after; fewer than count if the schedule ends.
func (s *Schedule) Preview(after time.Time, count int) []Tick {
	ticks := []Tick{}
	for tick, ok := s.Next(after); ok && len(ticks) < count; tick, ok = s.Next(tick.Time) {
		ticks = append(ticks, tick)
	}
	return ticks
}

// Ticks yields, in order, the ticks whose Date is from first to last.
func (s *Schedule) Ticks(first, last Date) iter.Seq[Tick] {
	return func(yield func(Tick) bool) {
		until := earlier(last, s.until)
		for tick, ok := s.next(s.eve(first), until); ok; tick, ok = s.next(tick.Time, until) {
			if !first.after(tick.Date) && !yield(tick) {
				return
			}
		}
	}
}

// eve returns the last second before a date begins.
func (s *Schedule) eve(d Date) time.Time {
	return (d.midnight() + s.dayStart).in(s.zone).Add(-time.Second)
}

// DateOf returns the date that t belongs to, by the zone of dates and the start
// of the day.
func (s *Schedule) DateOf(t time.Time) Date { return s.dateOf(wallOf(t.In(s.zone))) }

func (s *Schedule) dateOf(w wall) Date { return (w - s.dayStart).date() }

func (s *Schedule) next(after time.Time, until Date) (Tick, bool) {
	first, found := s.nextOwn(after, until)
	for _, other := range s.others {
		if tick, ok := other.nextOwn(after, until); ok && (!found || tick.Time.Before(first.Time)) {
			first, found = tick, true
		}
	}
	return first, found
}

// SeveralOn reports whether a date has more than one tick.
func (s *Schedule) SeveralOn(date Date) bool {
	count := 0
	for range s.Ticks(date, date) {
		count++
		if count > 1 {
			return true
		}
	}
	return false
}

func (s *Schedule) nextOwn(after time.Time, until Date) (Tick, bool) {
	if s.remote != nil {
		return s.nextRemote(after, until)
	} else if s.cron.hours == everyHour {
		return s.nextElapsed(after, until)
	}
	for w := wallOf(after.In(s.zone)); ; {
		var ok bool
		if w, ok = s.nextWall(w+1, until); !ok {
			return Tick{}, false
		}
		// In the second pass through a repeated hour, later readings have fired already.
		if t := w.in(s.zone); t.After(after) {
			return Tick{t, s.dateOf(w)}, true
		}
	}
}

// nextRemote gives the ticks of another zone's clock their dates, and passes
// over the dates that have none.
func (s *Schedule) nextRemote(after time.Time, until Date) (Tick, bool) {
	until = earlier(until, later(later(s.DateOf(after), s.from), s.irregular).AddDays(cycleDays))
	for {
		tick, ok := s.remote.Next(after)
		if !ok {
			return Tick{}, false
		}
		tick.Date = s.DateOf(tick.Time)
		day, ok := s.days.seek(later(tick.Date, s.from), 1)
		if !ok || day.after(until) {
			return Tick{}, false
		} else if day == tick.Date {
			return tick, true
		}
		after = s.eve(day)
		if after.Before(tick.Time) {
			after = tick.Time
		}
	}
}

// nextElapsed returns the next instant whose reading matches, looking at one
// stretch of constant offset at a time.
func (s *Schedule) nextElapsed(after time.Time, until Date) (Tick, bool) {
	for start := after.Unix() + 1; ; {
		offset, end := offsetAt(start, s.zone)
		w, ok := s.nextWall(wall(start+offset), until)
		switch t := int64(w) - offset; {
		case ok && t < end:
			return Tick{time.Unix(t, 0).In(s.zone), s.dateOf(w)}, true
		case end < start+maxOffset: // the clock may be about to go back over a match
			start = end
		case ok:
			start = max(end, t-maxOffset)
		default:
			return Tick{}, false
		}
	}
}

// nextWall returns the first reading from w on that suits both the cron and the
// calendar. Each in turn skips what the other proposes.
func (s *Schedule) nextWall(w wall, until Date) (wall, bool) {
	day := later(s.dateOf(w), s.from)
	until = earlier(until, later(day, s.irregular).AddDays(cycleDays))
	for {
		var ok bool
		day, ok = s.days.seek(day, 1)
		if !ok || day.after(until) {
			return 0, false
		}
		if w, ok = s.cron.next(max(w, day.midnight()+s.dayStart), until.AddDays(1)); !ok {
			return 0, false
		}
		if s.dateOf(w) == day {
			return w, true
		}
		day = s.dateOf(w)
	}
}
