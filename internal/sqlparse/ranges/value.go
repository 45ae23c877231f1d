package ranges

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/dates"
)

// value is what is known of a date or a time. The zero value is unknown. Any value may also be NULL.
type value struct {
	// spans hold it. A date stands for all of its day, and a month for all of its days.
	spans dates.Range
	// single says that it is exactly the start of its one span.
	single bool
	// loose says that the spans are only a bound, of which it may fill little.
	loose bool
	// typed says that it is a date or a timestamp, rather than text or a number.
	typed bool
	// offset is that of its zone, in seconds east.
	offset dates.Point
	// text is set for a string that is known to the letter, be it a date or not.
	text string
}

func (v value) known() bool { return !v.spans.Whole() }

func (v value) start() time.Time { return time.Unix(int64(v.spans.Bounds().From), 0).UTC() }

func singleValue(from, to time.Time) value {
	return value{spans: dates.Of("", dates.Span{From: dates.At(from), To: dates.At(to)}), single: true}
}

func dayValue(t time.Time) value { return singleValue(t, t.AddDate(0, 0, 1)) }

// reach also holds the value as UTC shows it, since the table may be in either zone.
func (v value) reach() dates.Range { return v.spans.Union(shifted(v.spans, -v.offset)) }

// excludes reports whether no value can be both.
func (v value) excludes(other value) bool {
	certain := func(v value) dates.Range {
		if start := v.spans.Bounds().From; v.single {
			return dates.Of("", dates.Span{From: start, To: start + 1})
		}
		return v.reach()
	}
	return !certain(v).Overlaps(certain(other))
}

// or gives a value that may be either.
func (v value) or(other value) value {
	if v.single && other.single && v.spans.Equal(other.spans) && v.offset == other.offset {
		v.typed, v.text = v.typed && other.typed, ""
		return v
	}
	loose := v.loose || other.loose || v.offset != 0 || other.offset != 0
	return value{spans: v.reach().Union(other.reach()), loose: loose, typed: v.typed && other.typed}
}

// anyOf gives a value that may be any of some, in time that grows no faster than sorting them.
func anyOf(values []value) value {
	switch half := len(values) / 2; len(values) {
	case 0:
		return value{}
	case 1:
		return values[0]
	default:
		return anyOf(values[:half]).or(anyOf(values[half:]))
	}
}

var (
	writtenDate = regexp.MustCompile(
		`(?i)^(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ T](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d+))?)?)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?)?)?$`,
	)
	compactDate = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[ T]?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:\.(\d+))?)?)?(Z)?)?$`)
	// dateLike finds the literals that choose a time, even where no range can be read: 202703, 2027-W09, 01/03/2027, seconds since 1970.
	dateLike = regexp.MustCompile(
		`(?i)^(?:(?:19[89]|20\d)\d(?:[-/_. ]?[WQ]\d|[-/_.]\d|(?:0[1-9]|1[0-2])(?:$|%|[0-3]\d))|\d\d?[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]20\d\d|[12]\d{9}(?:\d{3})?$)`,
	)
)

// endOfTime is the first of the years that stand for "never", as in valid_to = '9999-12-31'.
const endOfTime = 2999

// literal reads a month, a date or a time in the usual spellings.
func literal(text string) value {
	if len(text) < len("2027-3") || text[0] < '0' || text[0] > '9' {
		return value{}
	}
	parts := writtenDate.FindStringSubmatch(text)
	if parts == nil {
		parts = compactDate.FindStringSubmatch(text)
	}
	if parts == nil {
		return value{}
	}
	n := [6]int{0, 1, 1}
	for i := range n {
		if parts[i+1] != "" {
			n[i], _ = strconv.Atoi(parts[i+1])
		}
	}
	t := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
	if n != [6]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second()} || n[0] >= endOfTime {
		return value{}
	}
	switch {
	case parts[3] == "" && (n[0] < 1900 || len(parts[2]) < 2):
		return value{}
	case parts[3] == "":
		return singleValue(t, t.AddDate(0, 1, 0))
	case parts[4] == "":
		return dayValue(t)
	case parts[5] == "" && parts[8] == "":
		return singleValue(t, t.Add(time.Hour))
	}
	v := singleValue(t, t.Add(time.Second))
	v.single, v.offset = strings.Trim(parts[7], "0") == "", zoneOffset(parts[8])
	return v
}

func zoneOffset(zone string) dates.Point {
	hhmm, _ := strconv.Atoi((strings.ReplaceAll(zone, ":", "") + "00000")[:len("+hhmm")])
	return dates.Point(hhmm/100*3600 + hhmm%100*60)
}

func stringValue(text string) value {
	v := literal(text)
	v.text = text
	return v
}

// compared gives the range of a column that stands in a relation to a value. A column of days has no times.
func compared(operator string, v value, ofDays bool) dates.Range {
	if !v.known() {
		return dates.Range{}
	}
	bounds, span := v.spans.Bounds(), dates.Span{From: dates.Earliest, To: dates.Latest}
	exact := v.single && (!ofDays || bounds.From == midnight(bounds.From))
	r := v.spans
	switch {
	case operator == "<" && exact:
		span.To = bounds.From
	case operator == "<", operator == "<=":
		span.To = bounds.To
	case operator == ">" && exact && ofDays:
		span.From = bounds.From + day
	case operator == ">" && exact:
		span.From = bounds.From + 1
	case operator == ">", operator == ">=":
		span.From = bounds.From
	}
	if operator != "=" {
		r = dates.Of("", span)
	}
	if ofDays {
		return wholeDays(r)
	}
	return r
}

func hasLastDate(v value) bool { return v.spans.Bounds().To != dates.Latest }
