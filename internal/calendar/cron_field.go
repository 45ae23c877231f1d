package calendar

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// bitSet is a set of the numbers 0 to 63.
type bitSet uint64

func (s *bitSet) add(n int) { *s |= 1 << n }

func (s bitSet) has(n int) bool { return s&(1<<n) != 0 }

// from returns the least member that is at least n.
func (s bitSet) from(n int) (int, bool) {
	rest := uint64(s) >> n << n
	return bits.TrailingZeros64(rest), rest != 0
}

// field describes the values of one cron field.
type field struct {
	name     string
	min, max int
	sunday7  bool                     // max+1 is another name for min
	byName   func(string) (int, bool) // nil if the values have no names
}

var (
	secondField        = field{name: "second", max: 59}
	minuteField        = field{name: "minute", max: 59}
	hourField          = field{name: "hour", max: 23}
	dayField           = field{name: "day of month", min: 1, max: 31}
	yearField          = field{name: "year", min: 1970, max: 2199}
	unixWeekdayField   = field{name: "day of week", max: 6, sunday7: true, byName: weekdaysFrom(0)}
	quartzWeekdayField = field{name: "day of week", min: 1, max: 7, byName: weekdaysFrom(1)}
	monthField         = field{name: "month", min: 1, max: 12, byName: func(name string) (int, bool) {
		month, ok := parseMonth(name)
		return int(month), ok
	}}
)

func weekdaysFrom(sunday int) func(string) (int, bool) {
	return func(name string) (int, bool) {
		day, err := ParseWeekday(name)
		return sunday + int(day), err == nil
	}
}

// parse calls add for each value of a list such as "1,10-20/2,*/15". A range
// whose end is below its start wraps around, as in "FRI-MON" or "22-2".
func (f field) parse(list string, add func(int)) error {
	size := f.max - f.min + 1
	for term := range strings.SplitSeq(list, ",") {
		span, stepText, stepped := strings.Cut(term, "/")
		step := 1
		if stepped {
			var err error
			step, err = strconv.Atoi(stepText)
			if err != nil || step < 1 || step > size {
				return fmt.Errorf("%s step %q must be a number from 1 to %d", f.name, stepText, size)
			}
		}
		first, last, err := f.span(span, stepped)
		if err != nil {
			return err
		}
		if last < first {
			if f.name == yearField.name {
				return fmt.Errorf("year range %q runs backwards", span)
			}
			last += size
		}
		for n := first; n <= last; n += step {
			add(f.min + (n-f.min)%size)
		}
	}
	return nil
}

func (f field) span(text string, stepped bool) (first, last int, err error) {
	if text == "*" || text == "" && stepped {
		return f.min, f.max, nil
	}
	from, to, ranged := strings.Cut(text, "-")
	first, err = f.value(from)
	switch {
	case err != nil:
		return 0, 0, err
	case ranged:
		last, err = f.value(to)
		return first, last, err
	case stepped:
		return first, max(first, f.max), nil
	}
	return first, first, nil
}

func (f field) value(text string) (int, error) {
	if f.byName != nil {
		if n, ok := f.byName(text); ok {
			return n, nil
		}
	}
	highest := f.max
	if f.sunday7 {
		highest++
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < f.min || n > highest {
		return 0, fmt.Errorf("%s %q must be from %d to %d", f.name, text, f.min, highest)
	}
	return n, nil
}
