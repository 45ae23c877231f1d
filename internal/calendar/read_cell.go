package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// errNoDate marks text that does not even have the shape of a date.
var errNoDate = errors.New("is not a date; write it like 2027-03-01")

const weekdayName = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(?:星期|周).)`

var (
	// trimmings are what spreadsheets and people put around a date: a weekday,
	// a time of day, or the marks that keep a cell as text.
	trimmings = regexp.MustCompile(`^(?:'|=")|"$|^` + weekdayName + `,? |,? ?\(?` + weekdayName + `\)?$|` +
		`[ t]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d(?::?\d\d)?))?$`)

	yearMonthDay = regexp.MustCompile(`^(\d{4}) ?[-/.年년] ?(\d\d?|[a-z]{3,9}) ?[-/.月월] ?(\d\d?) ?[.日号일]?$`)
	packedDate   = regexp.MustCompile(`^((?:19|20|21)\d\d)(\d\d)(\d\d)$`)
	dayMonthName = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?:of )?([a-z]{3,9})[.,]?[-/ ]?(\d{4}|\d\d)$`)
	monthNameDay = regexp.MustCompile(`^([a-z]{3,9})\.?[-/ ](\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(\d{4}|\d\d)$`)
	yearLast     = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)$`)

	dashes = strings.NewReplacer("‐", "-", "–", "-", "−", "-", "\u200b", "", "\u200e", "", "\ufeff", "")
)

// tidy evens out case, spacing, and full-width or typographic characters.
func tidy(cell string) string {
	return strings.Join(strings.Fields(strings.ToLower(dashes.Replace(norm.NFKC.String(cell)))), " ")
}

// parseCell reads a date as people write it in a spreadsheet.
func parseCell(cell string) (Date, error) {
	cell = strings.TrimSpace(cell)
	if len(cell) > 80 {
		return Date{}, fmt.Errorf("%.40q... %w", cell, errNoDate)
	}
	text := trimmings.ReplaceAllString(tidy(cell), "")
	var year, month, day string
	if m := yearMonthDay.FindStringSubmatch(text); m != nil {
		year, month, day = m[1], m[2], m[3]
	} else if m := packedDate.FindStringSubmatch(text); m != nil {
		year, month, day = m[1], m[2], m[3]
	} else if m := dayMonthName.FindStringSubmatch(text); m != nil {
		day, month, year = m[1], m[2], m[3]
	} else if m := monthNameDay.FindStringSubmatch(text); m != nil {
		month, day, year = m[1], m[2], m[3]
	} else if m := yearLast.FindStringSubmatch(text); m != nil {
		day, month, year = m[1], m[3], m[4]
		switch {
		case m[2] == "." || atoi(day) > 12 || atoi(day) == atoi(month): // with dots, the day always comes first
		case atoi(month) > 12:
			day, month = month, day
		default:
			return Date{}, fmt.Errorf("%q is ambiguous: the day or the month may come first; write dates like 2027-03-01", cell)
		}
	}

	monthNumber := atoi(month)
	if named, ok := parseMonth(month); ok {
		monthNumber = int(named)
	} else if month == "" || month[0] > '9' {
		return Date{}, fmt.Errorf("%q %w", cell, errNoDate)
	}
	if len(year) == 2 {
		return Date{}, fmt.Errorf("%q is ambiguous: its year has two digits; write dates like 2027-03-01", cell)
	}
	return existingDate(cell, atoi(year), monthNumber, atoi(day))
}

// looksLikeDate reports whether the cell is meant as a date or a range, be it a
// wrong or an ambiguous one.
func looksLikeDate(cell string) bool {
	if !strings.ContainsAny(cell, "0123456789２") {
		return false
	}
	_, _, _, err := parseSpan(cell)
	return !errors.Is(err, errNoDate)
}

// isLoneDate is looksLikeDate for a cell with nothing else in it.
func isLoneDate(cell string) bool {
	if !strings.ContainsAny(cell, "0123456789２") {
		return false
	}
	_, err := parseCell(cell)
	return !errors.Is(err, errNoDate)
}
