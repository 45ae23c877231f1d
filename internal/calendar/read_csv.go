package calendar

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// sampleRows is how many rows decide a file's separator and header.
const sampleRows = 200

// longestSection is how many words a comment may have to be taken for a heading.
const longestSection = 6

var (
	totalLabel = regexp.MustCompile(`(?i)^(?:total\b|合计|总计)`)
	// rowNumber starts a row, where any other # starts a comment.
	rowNumber = regexp.MustCompile(`^#\d*$`)
	// mistypedDate has too many digits and too few letters for a title.
	mistypedDate = regexp.MustCompile(`^\d(?:[-/. ]*[\dOoIl]){4,}$`)
)

// row is a line of a CSV file that is neither blank nor a comment.
type row struct {
	number int
	cells  []string
	// section is the short comment or title that it stands under, tidied.
	section string
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[column])
}

// columns returns the columns whose cells satisfy match.
func (r row) columns(match func(string) bool) (found []int) {
	for i, cell := range r.cells {
		if match(cell) {
			found = append(found, i)
		}
	}
	return found
}

func (r row) headed(heading *regexp.Regexp) []int {
	return r.columns(func(cell string) bool { return heading.MatchString(tidy(cell)) })
}

func (r row) hasDate() bool { return slices.ContainsFunc(r.cells, looksLikeDate) }

// mayBeData reports whether a row has a date of any form, even one that cannot be read.
func (r row) mayBeData() bool {
	return r.hasDate() || slices.ContainsFunc(r.cells, holdsDate) || slices.ContainsFunc(r.cells, mistypedDate.MatchString)
}

// readCSV reads the dates of a table, below any title and header rows. From the
// first date on, every row must have one: skipping a row would lose a holiday.
func readCSV(text string, selection Selection) (dayList, error) {
	rows, err := readRows(text, separatorOf(text), maxFileDays+sampleRows)
	if err != nil {
		return nil, err
	}
	if len(rows) == maxFileDays+sampleRows {
		return nil, fmt.Errorf("a calendar file may have at most %d rows", maxFileDays)
	}
	header, rows := splitHeader(rows)
	if !slices.ContainsFunc(rows, row.hasDate) {
		return nil, errors.New("found no dates; list one on each row, like 2027-03-01")
	}
	rows = slices.DeleteFunc(rows, func(r row) bool {
		// Files joined end to end repeat their header.
		return slices.Equal(r.cells, header.cells) || totalLabel.MatchString(r.cell(0)) && !r.mayBeData()
	})
	t, err := newTable(header, rows)
	if err != nil {
		return nil, err
	}
	var days dayList
	entries := derive.Each(rows, func(r row) entry { return t.entry(r, &days) })
	err = selection.addAll(entries, t.names)
	return days, err
}

// separatorOf returns the separator that sets the most dates apart.
func separatorOf(text string) rune {
	best, most := ',', 0
	for _, separator := range ",;\t|，" {
		rows, _ := readRows(text, separator, sampleRows) // a wrong separator may well fail
		count := 0
		for _, r := range rows {
			count += len(r.columns(isLoneDate)) + len(r.columns(looksLikeDate))
		}
		if count > most {
			best, most = separator, count
		}
	}
	return best
}

// readRows reads at most limit rows.
func readRows(text string, separator rune, limit int) ([]row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	var rows []row
	var section string
	for len(rows) < limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		number, _ := reader.FieldPos(0)
		for _, cell := range cells {
			if swallowsRows(cell, separator) {
				return rows, fmt.Errorf("row %d: a quote is not closed", number)
			}
		}
		line := tidy(strings.Join(cells, " "))
		switch {
		case line == "":
		case !strings.HasPrefix(cells[0], "#") || rowNumber.MatchString(cells[0]):
			rows = append(rows, row{number, cells, section})
		case !holdsDate(line) && len(strings.Fields(line)) <= longestSection:
			section = strings.Trim(line, "#-=: ")
		}
	}
	return rows, nil
}

// swallowsRows reports whether a cell runs on over lines that have dates of
// their own, which lenient quoting would otherwise hide.
func swallowsRows(cell string, separator rune) bool {
	_, rest, _ := strings.Cut(cell, "\n")
	return slices.ContainsFunc(strings.FieldsFunc(rest, func(r rune) bool { return r == separator || r == '\n' }), looksLikeDate)
}

// splitHeader separates the data from what stands above it. The header is the
// row just above the data, and is empty if there is none.
func splitHeader(rows []row) (header row, data []row) {
	// A row that names the date column is the header even below a title that has
	// a date, such as the day of the export.
	for i, r := range rows[:max(0, min(len(rows)-1, 10))] {
		if r.mayBeData() {
			continue
		}
		for _, column := range r.headed(dateHeading) {
			dataAbove := slices.ContainsFunc(rows[:i], func(above row) bool {
				return looksLikeDate(above.cell(column)) && !strings.HasSuffix(above.cell(0), ":")
			})
			if !dataAbove &&
				slices.ContainsFunc(rows[i+1:min(len(rows), sampleRows)], func(below row) bool { return looksLikeDate(below.cell(column)) }) {
				return r, rows[i+1:]
			}
		}
	}
	for i, r := range rows {
		// A title may have a date in its words, if a header follows it.
		headerFollows := i+1 < len(rows) && !rows[i+1].mayBeData() && len(rows[i+1].headed(startHeading)) > 0
		if r.hasDate() || r.mayBeData() && !headerFollows {
			return header, rows[i:]
		}
		header = r
	}
	return header, nil
}
