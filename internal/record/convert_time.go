package record

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errNotDate   = errors.New("is not a date such as 2027-03-01, or a date and time such as 2027-03-01 14:30:00")
	errDateOrder = errors.New("may have its day or its month first; set from.date_order to dmy or mdy")
	errShortYear = errors.New("has a year of two digits; set from.date_order to dmy or mdy, which reads it as 1969 to 2068")
)

// endlessDate is how PostgreSQL writes what lies outside the years 1 to 9999.
var endlessDate = regexp.MustCompile(`^(-?infinity|\d{5,}-\d\d-\d\d( [-+:.\d]+)?|\d{4}-\d\d-\d\d( [-+:.\d]+)? BC)$`)

// duration is a time of MySQL, which may be negative or pass a day. PostgreSQL has 24:00:00.
var duration = regexp.MustCompile(`^-?\d{2,3}:[0-5]\d:[0-5]\d(?:\.(\d*?)0*)?$`)

func (c *Converter) toTime(v Value) (Value, error) {
	var m moment
	t := &c.to
	parsed := m.parse(v.Data)
	switch {
	case t.Loose && (v.Kind != Field || parsed): // SQLite keeps what it is given, and compares it as text
		return c.toAny(v)
	case parsed:
	case t.Kind == Time && duration.Match(v.Data):
		if len(duration.FindSubmatch(v.Data)[1]) > t.Scale {
			return v, c.cannotHold("its seconds would be rounded")
		}
		if t.Dialect != "" && !t.Elapsed && string(bytes.TrimRight(v.Data, ".:0")) != "24" {
			return v, c.cannotHold("it is no time of day; make the column an interval")
		}
		return Value{Time, v.Data}, nil
	case t.Kind != Time && endlessDate.Match(v.Data):
		// Only PostgreSQL can read the rest, and it would round or drop a time of day in silence.
		if t.Endless && (!bytes.Contains(v.Data, []byte(":")) || t.Scale >= 6 && (v.Kind == t.Kind || v.Kind.IsText())) {
			return Value{t.Kind, v.Data}, nil
		}
		return v, c.cannotHold("it is outside the years 1 to 9999")
	default:
		if err := c.readWritten(&m, string(v.Data)); err != nil {
			return v, err
		}
	}
	return c.fitTime(v, &m)
}

func (c *Converter) fitTime(v Value, m *moment) (_ Value, err error) {
	t, kind := &c.to, c.to.Kind
	if t.Loose && m.hasTime {
		kind = Timestamp
	}
	switch {
	case kind == Time && (m.hasDate || m.zoned):
		return v, errors.New("is not a time of day such as 14:30:00")
	case kind != Time && !m.hasDate:
		return v, errNotDate
	case kind == Date && (m.hour+m.minute+m.second+m.scale > 0 || m.offset != 0):
		return v, c.cannotHold("its time of day would be dropped")
	case m.scale > t.Scale:
		return v, c.cannotHold("its seconds would be rounded")
	case m.plain && m.hasTime == (kind != Date) && m.zoned == (kind == Instant):
		return Value{kind, v.Data}, nil
	}
	at, layout := m.wall(), TimestampLayout
	switch zone := c.spelling.Zone; {
	case kind == Date:
		layout = time.DateOnly
	case kind == Time:
		layout = TimeLayout
	case kind == Instant && m.zoned:
		at, layout = m.instant(), InstantLayout
	case kind == Instant:
		at, err = c.inZone(at)
		layout = InstantLayout
	case m.zoned && zone != nil:
		at = m.instant().In(zone)
	case m.offset != 0:
		err = c.cannotHold("its zone would be dropped; set timezone to the zone that the column's times are in")
	}
	if err == nil && kind != Time && (at.Year() < 1 || at.Year() > 9999) {
		err = c.cannotHold("it is outside the years 1 to 9999")
	}
	c.out = at.AppendFormat(c.out[:0], layout)
	return Value{kind, c.out}, err
}

// Moment reads a date, with any time, however it is written. One that has no zone is given as if in UTC.
func (c *Converter) Moment(text []byte) (at time.Time, zoned, ok bool) {
	var m moment
	text = trimSpace(text)
	ok = m.parse(text) || c.readWritten(&m, string(text)) == nil
	return m.instant(), m.zoned, ok && m.hasDate
}

// inZone finds the one instant at which the source's clocks showed a time.
func (c *Converter) inZone(wall time.Time) (found time.Time, _ error) {
	zone := c.spelling.Zone
	if zone == nil && c.spelling.ZoneInDoubt {
		return wall, errors.New("has no zone, and the pipeline's is not UTC; set timezone to the zone that it is in")
	} else if zone == nil {
		return wall, nil
	}
	came := false
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second)
		if _, then := at.In(zone).Zone(); then != offset {
			continue
		} else if came && !at.Equal(found) {
			return wall, fmt.Errorf("came twice in %s, as the clocks went back", zone)
		}
		found, came = at, true
	}
	if !came {
		return wall, fmt.Errorf("never came in %s, as the clocks went forward", zone)
	}
	return found, nil
}

var (
	writtenClock = regexp.MustCompile(
		`(?i)(?:^|,? +|T)(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)[ \x{202f}]?([ap]m)?( ?(?:Z|UTC|GMT|[-+][\d:]+))?$`,
	)
	yearFirst   = regexp.MustCompile(`^(\d{4})(?:[-/.年](\d{1,2})[-/.月](\d{1,2})日?|(\d\d)(\d\d))$`)
	yearLast    = regexp.MustCompile(`^(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d\d)$`)
	namedMonths = []string{
		"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006",
		"Monday, January 2, 2006", "Monday, 2 January 2006",
	}
)

// readWritten reads a date or a time as people and spreadsheets write them.
func (c *Converter) readWritten(m *moment, text string) (err error) {
	iso := ""
	if found := writtenClock.FindStringSubmatch(text); found != nil {
		hour, _ := strconv.Atoi(found[1])
		if half := strings.ToLower(found[3]); half != "" && hour > 12 {
			return errNotDate
		} else if half == "am" {
			hour %= 12
		} else if half == "pm" {
			hour = hour%12 + 12
		}
		iso, text = fmt.Sprintf("%02d%s%s", hour, found[2], found[4]), strings.TrimSuffix(text, found[0])
	}
	if text != "" {
		text, err = c.writtenDate(text)
		if err != nil {
			return err
		}
	}
	if !m.parse([]byte(strings.TrimSpace(text + " " + iso))) {
		return errNotDate
	}
	m.plain = false
	return nil
}

// writtenDate gives a date in ISO 8601, which may yet be no real day.
func (c *Converter) writtenDate(text string) (string, error) {
	iso := func(year, month, day string) string { return fmt.Sprintf("%s-%02s-%02s", year, month, day) }
	if found := yearFirst.FindStringSubmatch(text); found != nil {
		return iso(found[1], found[2]+found[4], found[3]+found[5]), nil
	}
	found := yearLast.FindStringSubmatch(text)
	if found == nil {
		for _, layout := range namedMonths {
			if day, err := time.Parse(layout, text); err == nil {
				return day.Format(time.DateOnly), nil
			}
		}
		return "", errNotDate
	}
	first, second, year := found[1], found[3], found[4]
	if len(year) == 2 && c.spelling.DateOrder == "" {
		return "", errShortYear
	} else if short, err := time.Parse("06", year); err == nil {
		year = short.Format("2006")
	}
	order, err := c.orderOf(first, second, found[2])
	if order == "mdy" {
		return iso(year, first, second), err
	}
	return iso(year, second, first), err
}

// orderOf decides whether the day comes first. 01/02 is in doubt unless earlier values have settled it.
func (c *Converter) orderOf(first, second, separator string) (string, error) {
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	order := c.order
	switch {
	case c.spelling.DateOrder != "":
		return c.spelling.DateOrder, nil
	case b > 12:
		order = "mdy"
	case a > 12, separator == ".": // which no country that puts the month first writes
		order = "dmy"
	case a == b:
		return order, nil
	}
	if order == "" || c.order != "" && c.order != order {
		return "", errDateOrder
	}
	c.order = order
	return order, nil
}
