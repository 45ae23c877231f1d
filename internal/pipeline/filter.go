package pipeline

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/shell"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type filter struct {
	name, arg string
	hasArg    bool
}

var filterNames = []string{"default", "split", "id", "raw", "sql", "json", "shell", "days", "business_days", "format"}

// check reports what is wrong with a filter, whatever value it meets.
func (f filter) check() error {
	switch f.name {
	case "raw", "json", "shell":
		if f.hasArg {
			return fmt.Errorf("the filter %s takes no argument", f.name)
		}
	case "id", "sql":
		if f.hasArg {
			_, err := sqlparse.ParseDialect(f.arg)
			return err
		}
	case "default":
		if !f.hasArg {
			return errors.New("the filter default needs a value, as in default=0")
		}
	case "split":
		if f.arg == "" {
			return errors.New("the filter split needs a separator, as in split=,")
		}
	case "days", "business_days":
		if !hasReferences(f.arg) {
			_, err := f.days()
			return err
		}
	case "format":
		if f.arg == "" {
			return errors.New("the filter format needs a pattern, as in format=yyyyMMdd")
		} else if !hasReferences(f.arg) {
			_, err := calendar.Format(sampleTime, f.arg)
			return err
		}
	default:
		return fmt.Errorf("unknown filter %q%s", f.name, suggestOrList(f.name, filterNames))
	}
	return nil
}

func (f filter) days() (int, error) {
	const most = 100_000
	days, err := strconv.Atoi(f.arg)
	if err != nil || days < -most || days > most {
		return 0, fmt.Errorf("the filter %s needs a whole number up to %d, as in %[1]s=-1", f.name, most)
	}
	return days, nil
}

// quote applies id, sql, json or shell. A list gives a series.
func (f filter) quote(v Value, dialect sqlparse.Dialect) Value {
	if named, err := sqlparse.ParseDialect(f.arg); f.hasArg && err == nil {
		dialect = named
	}
	var one func(string) string
	separator := ", "
	switch {
	case f.name == "json":
		return TextValue(v.json())
	case f.name == "sql" && len(v.list) > 0:
		literals := derive.Each(v.list, func(item Value) string { return item.sqlLiteral(dialect) })
		return TextValue(strings.Join(literals, separator))
	case f.name == "sql":
		return TextValue(v.sqlLiteral(dialect))
	case v.IsNull():
		return v
	case f.name == "id":
		one = func(text string) string { return sqlparse.QuoteIdentifier(text, dialect) }
	default:
		one, separator = shell.Quote, " "
	}
	words := v.words()
	for i, word := range words {
		words[i] = one(word)
	}
	return TextValue(strings.Join(words, separator))
}

// split cuts text into a list of its parts, trimmed and without the empty ones.
func (f filter) split(v Value) Value {
	if v.kind == listKind || v.IsNull() {
		return v
	}
	var parts []Value
	for part := range strings.SplitSeq(v.String(), f.arg) {
		part = strings.TrimSpace(part)
		if part != "" {
			parts = append(parts, TextValue(part))
		}
	}
	return ListValue(parts)
}

var dateLayouts = []string{
	time.DateOnly, "20060102", "2006/01/02", time.RFC3339Nano,
	"2006-01-02 15:04:05.999999999", "2006-01-02T15:04:05.999999999", "20060102150405",
}

// shiftDate applies days, business_days or format. A moved date keeps its form.
func (s *Scope) shiftDate(f filter, text string) (string, error) {
	zone, err := s.location()
	if err != nil {
		return "", err
	}
	for _, layout := range dateLayouts {
		in := time.UTC // where no clock change can move a date that has no zone
		if layout == time.RFC3339Nano {
			in = zone
		}
		at, err := time.ParseInLocation(layout, text, in)
		if err != nil {
			continue
		}
		if f.name == "format" {
			return calendar.Format(at, f.arg)
		}
		date, err := s.move(calendar.DateOf(at), f)
		return date.At(at).Format(layout), err
	}
	return "", fmt.Errorf("the filter %s needs a date such as 2027-03-01, or a time in RFC 3339", f.name)
}

func (s *Scope) move(from calendar.Date, f filter) (calendar.Date, error) {
	days, err := f.days()
	if err != nil || f.name == "days" {
		return from.AddDays(days), err
	}
	businessDays := WorkingWeek()
	if s.in.Calendar != "" {
		if businessDays, err = remember(s.calendars, s.in.Calendar, s.src.Calendar); err != nil {
			return from, sourceError{err}
		}
	}
	return businessDays.Move(from, days)
}

// WorkingWeek is Monday to Friday: the business days of a pipeline that has no calendar.
func WorkingWeek() calendar.Calendar {
	return calendar.Calendar{Weekdays: []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday}}
}
