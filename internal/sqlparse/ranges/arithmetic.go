package ranges

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/dates"
)

// period is a number of months, and then of seconds.
type period struct {
	months  int
	seconds dates.Point
}

var units = map[string]period{
	"second": {0, 1}, "sec": {0, 1}, "ss": {0, 1}, "minute": {0, 60}, "min": {0, 60}, "mi": {0, 60}, "hour": {0, 3600}, "hh": {0, 3600},
	"day": {0, day}, "dd": {0, day}, "d": {0, day}, "week": {0, 7 * day}, "wk": {0, 7 * day}, "ww": {0, 7 * day},
	"month": {1, 0}, "mon": {1, 0}, "mm": {1, 0}, "quarter": {3, 0}, "qq": {3, 0}, "year": {12, 0}, "yy": {12, 0}, "yyyy": {12, 0},
}

func unitOf(name string) (period, bool) {
	name = strings.ToLower(name)
	if unit, ok := units[name]; ok {
		return unit, true
	}
	unit, ok := units[strings.TrimSuffix(name, "s")]
	return unit, ok
}

func (p period) times(n int) period { return period{p.months * n, p.seconds * dates.Point(n)} }

// maxAmount keeps sums far from the open ends of a span.
const maxAmount = 100_000

func amountOf(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && -maxAmount <= n && n <= maxAmount
}

// periodOf reads such as "-2 day" or "1 month 3 days".
func periodOf(text string) (total period, ok bool) {
	words := strings.Fields(text)
	for i := 0; i+1 < len(words); i += 2 {
		n, isNumber := amountOf(words[i])
		unit, isUnit := unitOf(words[i+1])
		if !isNumber || !isUnit || n < 0 && len(words) > 2 { // engines differ on how far a sign reaches
			return period{}, false
		}
		total = period{total.months + unit.months*n, total.seconds + unit.seconds*dates.Point(n)}
	}
	return total, len(words) > 0 && len(words)%2 == 0
}

// lastSafeDay is the last day of a month that every engine moves to the same day of another.
const lastSafeDay = 27

func (v value) plus(p period) value {
	v.text = ""
	if p.months != 0 && v.known() {
		v = v.plusMonths(p.months)
	}
	if v.single && p.seconds%day != 0 {
		v.spans = singleValue(v.start(), v.start().Add(time.Second)).spans
	}
	v.spans = shifted(v.spans, p.seconds)
	return v
}

func (v value) plusMonths(months int) value {
	if t := v.start(); v.single && t.Day() <= lastSafeDay {
		v.spans = shifted(v.spans, dates.At(t.AddDate(0, months, 0))-dates.At(t))
		return v
	}
	// At a month's end, engines stop at the last day, keep to it, or run over.
	move := func(slack dates.Point) func(dates.Point) dates.Point {
		return func(p dates.Point) dates.Point { return dates.At(timeOf(p).AddDate(0, months, 0)) + slack }
	}
	v.spans, v.single, v.loose = mapped(v.spans, move(-3*day), move(3*day)), false, true
	return v
}

func timeOf(p dates.Point) time.Time { return time.Unix(int64(p), 0).UTC() }

// truncated gives the start of the hour, the day, the week from Monday, the month, the quarter or the year.
func (v value) truncated(unit period) value {
	start := func(p dates.Point) dates.Point {
		switch t := timeOf(p); {
		case unit.months > 0:
			return dates.At(time.Date(t.Year(), t.Month()-(t.Month()-1)%time.Month(unit.months), 1, 0, 0, 0, 0, time.UTC))
		case unit.seconds == 7*day:
			return midnight(p) - dates.Point((t.Weekday()+6)%7)*day
		}
		return p - (p%unit.seconds+unit.seconds)%unit.seconds
	}
	length := dates.Point(day)
	if unit.months == 0 && unit.seconds < day {
		length = 1
	}
	if v.offset != 0 { // it may be cut in either zone
		v = value{spans: v.reach(), loose: true}
	}
	end := func(p dates.Point) dates.Point { return start(p-1) + length }
	if v.single {
		end = func(dates.Point) dates.Point { return start(v.spans.Bounds().From) + length }
	}
	return value{spans: mapped(v.spans, start, end), single: v.single, loose: v.loose, typed: true}
}

func (v value) date() value { return v.truncated(period{seconds: day}) }

var (
	formatSymbols = strings.NewReplacer(
		"%Y", "2006", "%m", "01", "%d", "02", "%H", "15", "%i", "04", "%M", "04", "%S", "05", "%s", "05", "%F", "2006-01-02", "%T", "15:04:05",
		"yyyy", "2006", "YYYY", "2006", "HH24:MI:SS", "15:04:05", "hh24:mi:ss", "15:04:05", "HH:mm:ss", "15:04:05",
		"MM", "01", "dd", "02", "DD", "02", "-mm", "-01",
	)
	plainLayout = regexp.MustCompile(`^2006[-/]?01(?:[-/]?0[12](?:[ T]15:04:05)?)?$`)
)

// layoutOf turns a format that goes from the year down into Go's layout, and any other into "".
func layoutOf(format string) string {
	layout := formatSymbols.Replace(strings.Replace(format, "yyyymm", "yyyyMM", 1))
	if !plainLayout.MatchString(layout) {
		return ""
	}
	return layout
}

// formatted gives a value as text in a format.
func (v value) formatted(format string) value {
	layout := layoutOf(format)
	switch ofMonth := !strings.Contains(layout, "02"); {
	case layout == "" || !v.known() || v.offset != 0:
		return value{}
	case v.single && ofMonth && len(layout) > len("2006-01"): // as in '%Y-%m-01'
		return stringValue(v.start().Format(layout[:len(layout)-2]) + "01")
	case v.single:
		return stringValue(v.start().Format(layout))
	case ofMonth:
		return value{}
	}
	return value{spans: wholeDays(v.spans), loose: v.loose}
}

// modified applies one of the modifiers of SQLite's date functions.
func (v value) modified(modifier string) value {
	modifier = strings.ToLower(strings.TrimSpace(modifier))
	if name, ok := strings.CutPrefix(modifier, "start of "); ok {
		if unit, ok := unitOf(name); ok {
			return v.truncated(unit)
		}
	}
	if number, ok := strings.CutPrefix(modifier, "weekday "); ok && v.single {
		if weekday, ok := amountOf(number); ok && 0 <= weekday && weekday < 7 {
			return v.plus(period{seconds: day}.times((weekday - int(v.start().Weekday()) + 7) % 7))
		}
	}
	if p, ok := periodOf(modifier); ok {
		return v.plus(p)
	}
	return value{}
}
