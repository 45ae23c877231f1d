package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"github.com/teambition/rrule-go"
)

// lastRecurrence ends the events that repeat for ever.
var lastRecurrence = time.Date(2099, time.December, 31, 23, 59, 59, 0, time.UTC)

var trailingSpace = regexp.MustCompile(`[ \t]+\n`)

// icalFile reads the events of one file. All its times are wall clock readings,
// held as UTC: a holiday is on the day that the file shows, in whatever zone.
type icalFile struct {
	zone  *time.Location           // the calendar's own, for times given in UTC; nil if unknown
	moved map[string]map[Date]bool // by UID, the occurrences that another event replaces
	days  dayList
}

func readICalendar(text string, selection Selection) (dayList, error) {
	text = trailingSpace.ReplaceAllString(strings.TrimSpace(text), "\n")
	parsed, err := ics.ParseCalendarWithOptions(strings.NewReader(text), ics.WithUnknownPropertyHandler(ics.AcceptUnknownPropertyHandler))
	if err != nil {
		return nil, fmt.Errorf("not valid iCalendar: %w", err)
	}
	if !strings.HasSuffix(text, "END:VCALENDAR") {
		return nil, errors.New("not valid iCalendar: it ends before END:VCALENDAR")
	}
	f := icalFile{moved: map[string]map[Date]bool{}}
	for _, property := range parsed.CalendarProperties {
		if property.IANAToken == string(ics.PropertyXWRTimezone) {
			f.zone, _ = LoadZone(property.Value) // only times in UTC need it, and they check
		}
	}
	var entries []entry
	for i, event := range parsed.Events() {
		e := f.entry(event, i+1)
		if err := f.noteReplacement(event); err != nil {
			return nil, fmt.Errorf("%s: %w", e.label, err)
		}
		if e.fields["status"] != "cancelled" {
			entries = append(entries, e)
		}
	}
	if err := selection.addAll(entries, eventFields); err != nil {
		return nil, err
	}
	if len(f.days) == 0 {
		return nil, errors.New("found no events")
	}
	return f.days, nil
}

const descriptionField = "description"

// eventFields are the properties that tell what kind of day an event is.
var eventFields = []string{"summary", "categories", descriptionField, "status", "location", "x-apple-special-day"}

func (f *icalFile) entry(event *ics.VEvent, number int) entry {
	e := entry{
		label:  fmt.Sprintf("event %d (%q)", number, valueOf(event, ics.ComponentPropertySummary)),
		fields: map[string]string{},
		add:    func() error { return f.addEvent(event) },
	}
	for _, name := range eventFields {
		e.fields[name] = tidy(valueOf(event, ics.ComponentProperty(strings.ToUpper(name))))
	}
	e.fields["status"] = cmp.Or(e.fields["status"], "confirmed")
	start, length, err := f.extent(event) // a faulty time is reported if the event counts
	end := start.Add(length)
	if err == nil && !wholeDays(start.Hour()*60+start.Minute(), end.Hour()*60+end.Minute()) {
		e.doubt = partOfADay
	}
	return e
}

func valueOf(event *ics.VEvent, name ics.ComponentProperty) string {
	if property := event.GetProperty(name); property != nil {
		return strings.TrimSpace(property.Value)
	}
	return ""
}

func (f *icalFile) noteReplacement(event *ics.VEvent) error {
	replaced, err := f.times(event, ics.ComponentPropertyRecurrenceId)
	for _, t := range replaced {
		if f.moved[event.Id()] == nil {
			f.moved[event.Id()] = map[Date]bool{}
		}
		f.moved[event.Id()][DateOf(t)] = true
	}
	return err
}

func (f *icalFile) addEvent(event *ics.VEvent) error {
	if len(event.GetProperties(ics.ComponentPropertyRrule)) > 1 || valueOf(event, ics.ComponentPropertyExrule) != "" {
		return errors.New("an event may have only one RRULE, and no EXRULE")
	}
	if moved := event.GetProperty(ics.ComponentPropertyRecurrenceId); moved != nil && len(moved.ICalParameters["RANGE"]) > 0 {
		return errors.New("a RECURRENCE-ID with a RANGE cannot be read; make the later days a series of their own")
	}
	start, length, err := f.extent(event)
	if err != nil {
		return err
	}
	starts, err := occurrences(start, valueOf(event, ics.ComponentPropertyRrule))
	if err != nil {
		return fmt.Errorf("RRULE: %w", err)
	}
	extra, err := f.times(event, ics.ComponentPropertyRdate)
	if err != nil {
		return err
	}
	exceptions, err := f.times(event, ics.ComponentPropertyExdate)
	if err != nil {
		return err
	}
	excepted := map[Date]bool{}
	for _, t := range exceptions {
		excepted[DateOf(t)] = true
	}
	isSeries := valueOf(event, ics.ComponentPropertyRecurrenceId) == ""
	for _, t := range append(starts, extra...) {
		if day := DateOf(t); !excepted[day] && (!isSeries || !f.moved[event.Id()][day]) {
			// An event's end is exclusive.
			if err := f.days.add(day, DateOf(t.Add(max(0, length-time.Second)))); err != nil {
				return err
			}
		}
	}
	return nil
}

var icalDuration = regexp.MustCompile(`^\+?P(?:(\d{1,4})W)?(?:(\d{1,4})D)?(?:T(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,8})S)?)?$`)

func (f *icalFile) extent(event *ics.VEvent) (start time.Time, length time.Duration, err error) {
	startText := valueOf(event, ics.ComponentPropertyDtStart)
	if start, err = f.time(startText); err != nil {
		return start, 0, fmt.Errorf("DTSTART: %w", err)
	}
	if text := valueOf(event, ics.ComponentPropertyDtEnd); text != "" {
		end, err := f.time(text)
		if err != nil {
			return start, 0, fmt.Errorf("DTEND: %w", err)
		}
		length = end.Sub(start)
		if length < 0 {
			return start, 0, errors.New("it ends before it starts")
		}
	} else if text := valueOf(event, ics.ComponentPropertyDuration); text != "" {
		m := icalDuration.FindStringSubmatch(text)
		if m == nil {
			return start, 0, fmt.Errorf("DURATION: %q is not a duration such as P2D", text)
		}
		length = time.Duration((atoi(m[1])*7+atoi(m[2]))*24+atoi(m[3]))*time.Hour + time.Duration(atoi(m[4])*60+atoi(m[5]))*time.Second
	}
	midnight := DateOf(start).utc()
	if f.zone == nil && strings.HasSuffix(startText, "Z") && !start.Equal(midnight) && start.Add(length).Sub(midnight) > 24*time.Hour {
		return start, 0, errors.New(
			"its days are ambiguous: it spans midnight in UTC, and the file names no X-WR-TIMEZONE; make it an all-day event",
		)
	}
	return start, length, nil
}

// occurrences returns the starts of an event that repeats by rule, if it has one.
func occurrences(start time.Time, rule string) ([]time.Time, error) {
	starts := []time.Time{start}
	if rule == "" {
		return starts, nil
	}
	options, err := rrule.StrToROption(strings.TrimSuffix(rule, ";"))
	if err != nil {
		return nil, err
	}
	if options.Freq > rrule.DAILY || len(options.Byhour) > 1 || len(options.Byminute) > 1 || len(options.Bysecond) > 1 {
		return nil, errors.New("a holiday cannot repeat more often than daily")
	}
	options.Dtstart = start
	if options.Until.IsZero() || options.Until.After(lastRecurrence) {
		options.Until = lastRecurrence
	}
	parsed, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, err
	}
	// A start that is off its own rule only anchors it, as in "each last Monday of May from 1970-01-01".
	if all := parsed.All(); len(all) > 0 {
		return all, nil
	}
	return starts, nil
}

// times returns every value of a property that may repeat, and hold a list.
func (f *icalFile) times(event *ics.VEvent, name ics.ComponentProperty) ([]time.Time, error) {
	var times []time.Time
	for _, property := range event.GetProperties(name) {
		for text := range strings.SplitSeq(property.Value, ",") {
			t, err := f.time(strings.TrimSpace(text))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			times = append(times, t)
		}
	}
	return times, nil
}

func (f *icalFile) time(text string) (time.Time, error) {
	for _, layout := range []string{"20060102", "20060102T150405", "20060102T150405Z"} {
		t, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if f.zone != nil && strings.HasSuffix(layout, "Z") {
			t = time.Unix(int64(wallOf(t.In(f.zone))), 0).UTC()
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a date such as 20270301", text)
}
