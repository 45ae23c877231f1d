package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/record"
)

// delimiters are tried in this order.
var delimiters = []string{",", ";", "\t", "|"}

// Delimiter reads one as a task gives it.
func Delimiter(given string) (string, error) {
	if given == `\t` || strings.EqualFold(given, "tab") {
		return "\t", nil
	} else if strings.ContainsAny(given, "\"\r\n") {
		return "", errors.New("a delimiter cannot hold a quote or a line end")
	}
	return given, nil
}

// sampleRows is how many rows are looked at to find a file's delimiter and header.
const sampleRows = 50

// layout is how a file of CSV is laid out.
type layout struct {
	delimiter string
	// header is the line of the first row that counts.
	header int64
}

// sample is a file's first rows that are not blank, as one delimiter cuts them.
type sample struct {
	delimiter string
	rows      []sampleRow
}

type sampleRow struct {
	line int64
	// width is its number of fields, of which filled are not blank, and known are the names of columns.
	width, filled, known int
	cells                []string
}

func (s *scanner) sample(delimiter string, names record.Finder) sample {
	trial, found := &scanner{in: s.in, data: s.data, start: s.start, nextLine: s.nextLine}, sample{delimiter: delimiter}
	trial.splitAt(delimiter)
	for len(found.rows) < sampleRows && trial.start < len(trial.data) && trial.cut(trial.data[trial.start:]) == nil {
		row := sampleRow{line: trial.nextLine - 1 - int64(strings.Count(string(trial.raw), "\n")), width: len(trial.fields)}
		for _, f := range trial.fields {
			text := strings.TrimSpace(string(f.text))
			if row.cells = append(row.cells, text); text != "" {
				row.filled++
			}
			if _, ok := names.Find(text); ok {
				row.known++
			}
		}
		if row.filled > 0 {
			found.rows = append(found.rows, row)
		}
	}
	return found
}

// namedHeader finds a row that mostly names known columns, below nothing but narrower rows, which are then titles.
func (s sample) namedHeader() (header sampleRow) {
	widest := 0
	for _, row := range s.rows {
		if row.known*2 > row.filled && row.filled > widest && row.known > header.known {
			header = row
		}
		widest = max(widest, row.filled)
	}
	return header
}

// even reports whether the rows from one on all have the same number of fields, and more than one.
func (s sample) even(from int) bool {
	rows := s.rows[min(from, len(s.rows)):]
	return len(rows) > 0 && rows[0].width > 1 && !slices.ContainsFunc(rows, func(row sampleRow) bool { return row.width != rows[0].width })
}

// separatorLine is how a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n])"?[\r\n]`)

// findLayout works out what the options leave open, or refuses to guess.
func (s *scanner) findLayout(o Options) (layout, error) {
	candidates := delimiters
	if found := separatorLine.FindSubmatch(s.data[s.start:]); found != nil {
		candidates = []string{string(found[1])}
		if err := s.skipLine(); err != nil {
			return layout{}, err
		}
	}
	if o.Delimiter != "" {
		candidates = []string{o.Delimiter}
	}
	names := record.NewFinder(o.Names)
	var samples, even []sample
	var named layout
	known := 0
	for _, delimiter := range candidates {
		rows := s.sample(delimiter, names)
		samples = append(samples, rows)
		if header := rows.namedHeader(); header.known > known && o.hasHeader() {
			named, known = layout{delimiter, header.line}, header.known
		}
		if rows.even(0) && (o.hasHeader() || len(o.Names) == 0 || rows.rows[0].width == len(o.Names)) {
			even = append(even, rows)
		}
	}
	switch {
	case known > 0:
		return named, nil
	case len(even) > 1:
		return layout{}, fmt.Errorf("its fields may be parted by %q or by %q; set from.delimiter", even[0].delimiter, even[1].delimiter)
	case len(even) == 1:
		samples = even
	}
	if len(even) == 1 && o.Header == nil && o.Skip == 0 {
		if err := even[0].checkTitle(); err != nil {
			return layout{}, err
		}
	}
	return plainLayout(samples, o)
}

// plainLayout takes the first row for the header, and the delimiter that cuts it most, unless it looks like a title.
func plainLayout(samples []sample, o Options) (layout, error) {
	best, width := layout{delimiter: samples[0].delimiter}, 1
	for _, s := range samples {
		if len(s.rows) > 0 && s.rows[0].filled > width {
			best.delimiter, width = s.delimiter, s.rows[0].filled
		}
	}
	if width > 1 || !o.hasHeader() {
		return best, nil
	}
	for _, s := range samples {
		below := slices.IndexFunc(s.rows, func(row sampleRow) bool { return row.filled > 1 })
		if below > 0 && s.even(below) && s.rows[below].filled == s.rows[below].width {
			hint := fmt.Sprintf("line %d may be a title; if the header is on line %d, set from.skip: %d",
				s.rows[0].line, s.rows[below].line, s.rows[below].line-1)
			if s.delimiter != "," && o.Delimiter == "" {
				hint += `, and if the file has one column, set from.delimiter: ","`
			}
			return layout{}, errors.New(hint)
		}
	}
	return best, nil
}
