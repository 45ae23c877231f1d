package calendar

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/textfile"
)

const (
	maxFileBytes = 16 << 20
	maxFileDays  = 100_000
)

// ReadDates returns the days that a holiday file lists, sorted and without
// repeats. The name's extension tells CSV (.csv, .tsv, .txt) from iCalendar
// (.ics, .ical). A date that could be read in two ways is refused, and so is a
// file with no dates, or one that may mix days off with working days. Errors name the file, and the row or event.
func ReadDates(fileName string, data []byte, selection Selection) ([]Date, error) {
	dates, err := readDates(strings.ToLower(path.Ext(fileName)), data, selection)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	return sorted(dates), nil
}

func readDates(extension string, data []byte, selection Selection) (dayList, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("a calendar file may have at most %d MiB", maxFileBytes>>20)
	}
	text := strings.ReplaceAll(textfile.Decode(data), "\r\n", "\n")
	if strings.Contains(text, "\r") { // the rows would be read as one, and their dates lost
		return nil, errors.New("a line ends in CR alone; save the file with LF or CRLF line ends")
	}
	if err := checkReadable(text); err != nil {
		return nil, err
	}
	switch extension {
	case ".csv", ".tsv", ".txt":
		return readCSV(text, selection)
	case ".ics", ".ical":
		return readICalendar(text, selection)
	}
	return nil, errors.New("a calendar file must be CSV (.csv, .tsv, .txt) or iCalendar (.ics, .ical)")
}

// checkReadable refuses a file that is not UTF-8 if that hides a whole word, which may
// be a part of a date or mark a working day. An accented letter in a Latin word does no harm.
func checkReadable(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	between := func(r rune) bool { return r < utf8.RuneSelf && !unicode.IsLetter(r) }
	for i, line := range strings.Split(text, "\n") {
		for _, word := range strings.FieldsFunc(line, between) {
			hidden := 0
			for _, b := range []byte(word) {
				if b >= utf8.RuneSelf {
					hidden++
				}
			}
			if hidden > 1 && 2*hidden >= len(word) {
				return fmt.Errorf("line %d cannot be read, as the file is not UTF-8; save it as UTF-8, which Excel calls CSV UTF-8", i+1)
			}
		}
	}
	return nil
}

// dayList collects a file's days, up to the limit.
type dayList []Date

func (l *dayList) add(first, last Date) error {
	if first.after(last) {
		return fmt.Errorf("it ends on %s, before it starts on %s", last, first)
	}
	if len(*l)+last.Sub(first) >= maxFileDays || !last.inRange() {
		return fmt.Errorf("a calendar file may list at most %d days", maxFileDays)
	}
	for d := first; !d.after(last); d = d.AddDays(1) {
		*l = append(*l, d)
	}
	return nil
}
