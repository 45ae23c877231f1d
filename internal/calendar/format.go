package calendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Format writes t by a pattern of Java's DateTimeFormatter, such as yyyy-MM-dd,
// with English names and ISO weeks.
//
// It spares users two famous slips. Y is the week-based year only in a pattern
// that also shows the week, and D, the day of the year, is refused beside a
// month.
func Format(t time.Time, javaPattern string) (string, error) {
	p, err := parsePattern(javaPattern)
	if err != nil {
		return "", fmt.Errorf("time pattern %q: %w", javaPattern, err)
	}
	text, err := p.format(t)
	if err != nil {
		return "", fmt.Errorf("time pattern %q: %w", javaPattern, err)
	}
	return text, nil
}

// token is a run of one pattern letter, or literal text.
type token struct {
	letter byte // 0 for literal text
	text   string
	quoted bool
}

type pattern []token

func parsePattern(text string) (pattern, error) {
	var p pattern
	for quoted := false; text != "" || quoted; {
		size := 1
		switch {
		case text == "":
			return p, errors.New("a quote is not closed")
		case strings.HasPrefix(text, "''"):
			p, size = append(p, token{text: "'", quoted: true}), 2
		case text[0] == '\'':
			quoted = !quoted
		case !quoted && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z':
			size = len(text) - len(strings.TrimLeft(text, text[:1]))
			p = append(p, token{letter: text[0], text: text[:size]})
		default:
			p = append(p, token{text: text[:1], quoted: quoted})
		}
		text = text[size:]
	}
	return p, nil
}

// shows reports whether the pattern has any of the letters.
func (p pattern) shows(letters string) bool {
	return slices.ContainsFunc(p, func(tok token) bool { return strings.IndexByte(letters, tok.letter) >= 0 })
}

func (p pattern) format(t time.Time) (string, error) {
	if p.shows("D") && p.shows("M") {
		return "", errors.New("the letter D is the day of the year; write dd for the day of the month")
	}
	weekly := p.shows("w")
	var out strings.Builder
	for _, tok := range p {
		if tok.letter == 0 {
			out.WriteString(tok.text)
			continue
		}
		text, ok := formatField(t, tok.letter, len(tok.text), weekly)
		if !ok {
			return "", fmt.Errorf("%q is not a date or time field; put literal text in single quotes, as in yyyy-MM-dd'T'HH", tok.text)
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// layouts gives Go's layout for each field that is not a plain number.
var layouts = map[string]string{
	"MMM": "Jan", "MMMM": "January", "LLL": "Jan", "LLLL": "January",
	"E": "Mon", "EE": "Mon", "EEE": "Mon", "EEEE": "Monday", "eee": "Mon", "eeee": "Monday",
	"a": "PM", "z": "MST", "zz": "MST", "zzz": "MST",
	"Z": "-0700", "ZZ": "-0700", "ZZZ": "-0700", "ZZZZZ": "Z07:00",
	"X": "Z07", "XX": "Z0700", "XXX": "Z07:00", "x": "-07", "xx": "-0700", "xxx": "-07:00",
}

func formatField(t time.Time, letter byte, width int, weekly bool) (string, bool) {
	if layout, ok := layouts[strings.Repeat(string(letter), width)]; ok {
		if _, offset := t.Zone(); offset%3600 != 0 && strings.HasSuffix(layout, "07") {
			layout += "00" // Java adds the minutes where there are any
		}
		return t.Format(layout), true
	}
	number := func(n, maxWidth int) (string, bool) { return fmt.Sprintf("%0*d", width, n), width <= maxWidth }
	weekYear, week := t.ISOWeek()
	switch letter {
	case 'y', 'u', 'Y':
		year := t.Year()
		if letter == 'Y' && weekly {
			year = weekYear
		}
		if width == 2 {
			year %= 100
		}
		return number(year, 4)
	case 'Q', 'q':
		quarter := (int(t.Month()) + 2) / 3
		if width == 3 {
			return fmt.Sprintf("Q%d", quarter), true
		}
		return number(quarter, 2)
	case 'M', 'L':
		return number(int(t.Month()), 2)
	case 'w':
		return number(week, 2)
	case 'D':
		return number(t.YearDay(), 3)
	case 'd':
		return number(t.Day(), 2)
	case 'e':
		return number(int(t.Weekday()+6)%7+1, 2)
	case 'H':
		return number(t.Hour(), 2)
	case 'k':
		return number((t.Hour()+23)%24+1, 2)
	case 'K':
		return number(t.Hour()%12, 2)
	case 'h':
		return number((t.Hour()+11)%12+1, 2)
	case 'm':
		return number(t.Minute(), 2)
	case 's':
		return number(t.Second(), 2)
	case 'S':
		return fmt.Sprintf("%09d", t.Nanosecond())[:min(width, 9)], width <= 9
	case 'V':
		return t.Location().String(), width == 2
	}
	return "", false
}
