package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// maxSpanInCell tells a holiday from a title that gives the period of the whole list.
const maxSpanInCell = 62

const (
	monthName = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
	timeOfDay = `(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?: ?([ap])m)?`
)

var (
	leadingDate = regexp.MustCompile(`^(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|(?:19|20|21)\d{6})`)
	rangeJoint  = regexp.MustCompile(`^ ?(?:to|until|till|through|thru|bis|\.\.+|[-~〜—/至到]+) ?`)
	noteStart   = regexp.MustCompile(`^[ :(#\p{Han}]`)
	// dateInText finds a date, with or without its year, among other words.
	dateInText = regexp.MustCompile(
		`\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d\d|\b(?:19|20|21)\d\d[01]\d[0-3]\d\b|\d ?月 ?\d|^\d\d?[-/.]\d\d?\b|` +
			`\b\d\d?(?:st|nd|rd|th|\.)?[ -](?:of )?` + monthName + `|\b` + monthName + `\.?[ -]\d\d?(?:\b|st|nd|rd|th)|^tb[acd]$`,
	)
	// dateInNote also finds the end of a range that gives only its day, or a length.
	dateInNote = regexp.MustCompile(`^\W*(?:to|until|till|through|and|bis|至|到)? ?\d|\d ?(?:days|天)`)
	clockTime  = regexp.MustCompile(`(?:^|[ t])` + timeOfDay)
)

// parseSpan reads a cell with a date, or a range of two, and perhaps a note after that.
func parseSpan(cell string) (first, last Date, note string, err error) {
	first, err = parseCell(cell)
	text := tidy(cell)
	start := leadingDate.FindString(text)
	if !errors.Is(err, errNoDate) || start == "" {
		return first, first, "", err
	}
	note, end := text[len(start):], start
	afterJoint := rangeJoint.ReplaceAllString(note, "")
	if second := leadingDate.FindString(afterJoint); second != "" && afterJoint != note {
		note, end = afterJoint[len(second):], second
	}
	if note != "" && !noteStart.MatchString(note) {
		return first, first, "", err
	}
	if dateInNote.MatchString(note) || dateInText.MatchString(note) {
		return first, first, "", fmt.Errorf("%.80q may hold more than one day; write a range like 2027-03-01 to 2027-03-03", cell)
	}
	if first, err = parseCell(start); err != nil {
		return first, first, "", err
	}
	last, err = parseCell(end)
	if err == nil && last.Sub(first) > maxSpanInCell {
		err = fmt.Errorf("%.80q may be a title; start its row with #, or give so long a range a start and an end column", cell)
	}
	return first, last, strings.TrimSpace(note), err
}

func holdsDate(cell string) bool { return dateInText.MatchString(tidy(cell)) }

// minuteOf returns the time of day in a cell, in minutes.
func minuteOf(cell string) (minute int, ok bool) {
	m := clockTime.FindStringSubmatch(tidy(cell))
	if m == nil {
		return 0, false
	}
	hour := atoi(m[1])
	if m[4] != "" {
		hour %= 12
	}
	if m[4] == "p" {
		hour += 12
	}
	return hour*60 + atoi(m[2]), true
}

// wholeDays reports whether what starts and ends at these minutes of the day covers whole days.
func wholeDays(start, end int) bool { return start == 0 && (end == 0 || end >= 23*60+59) }

const partOfADay = "it takes only part of a day, and so may not be a day off"
