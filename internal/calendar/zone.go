package calendar

import (
	"fmt"
	"math"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work in containers and on Windows, which have no database of them.
)

var zones sync.Map // name to *time.Location

// LoadZone returns the zone with an IANA name such as Asia/Shanghai. The empty
// name is UTC. "Local" is refused, since it differs from machine to machine.
func LoadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as Asia/Shanghai, America/New_York or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// wall is a reading of a wall clock, in seconds from 1970-01-01 00:00:00 on
// that clock. A zone may skip a reading, or show it twice.
type wall int64

// maxOffset exceeds every zone's distance from UTC, and every jump of a clock.
const maxOffset = 2 * secondsPerDay

func wallOf(t time.Time) wall {
	_, offset := t.Zone()
	return wall(t.Unix() + int64(offset))
}

func (w wall) date() Date { return Date{int((w + unixEpochDay*secondsPerDay) / secondsPerDay)} }

// in returns the first instant at which zone's clocks show w or a later time.
// [time.Date] leaves it open which instant a skipped or repeated reading means.
func (w wall) in(zone *time.Location) time.Time {
	for start := int64(w) - maxOffset; ; {
		offset, end := offsetAt(start, zone)
		if t := max(start, int64(w)-offset); t < end {
			return time.Unix(t, 0).In(zone)
		}
		start = end
	}
}

// offsetAt returns zone's offset at a Unix time, and a later Unix time until
// which it holds.
func offsetAt(unix int64, zone *time.Location) (offset, until int64) {
	t := time.Unix(unix, 0).In(zone)
	_, seconds := t.Zone()
	_, end := t.ZoneBounds()
	switch {
	case end.IsZero():
		return int64(seconds), math.MaxInt64
	case !end.After(t):
		// Where a rule stands in for a table, ZoneBounds ends leap years a day early.
		return int64(seconds), end.Unix() + secondsPerDay
	}
	return int64(seconds), end.Unix()
}
