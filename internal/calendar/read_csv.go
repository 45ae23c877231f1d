package calendar

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// sampleRows is how many rows decide a file's separator and columns.
const sampleRows = 200

var (
	dateHeading  = regexp.MustCompile(`^(?:(?:holiday|cal|calendar|trade|business)[ _]?)?(?:dates?|day|dt|holidays?|datum|fecha|日期|日付)$`)
	startHeading = regexp.MustCompile(`(?:^|[ _])(?:start|begin|from|first)|开始|起始`)
	endHeading   = regexp.MustCompile(`(?:^|[ _])(?:end|(?:to|until|through)\b|last[ _]da)|结束|截止`)
	// flagHeading marks a column that says whether its row counts at all.
	flagHeading = regexp.MustCompile(`^is[ _]?(?:open|holiday|(?:off|work|working|trading|business)[ _]?day)$|^是否`)
	totalLabel  = regexp.MustCompile(`(?i)^(?:total\b|合计|总计)`)
	// mistypedDate has too many digits and too few letters for a title.
	mistypedDate = regexp.MustCompile(`^\d(?:[-/. ]*[\dOoIl]){4,}$`)
)

// row is a line of a CSV file that is neither blank nor a comment.
type row struct {
	number int
	cells  []string
}

func (r row) cell(column int) string {
	if column >= len(r.cells) {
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

// readCSV reads the dates of a table, below any title and header rows. From the
// first date on, every row must have one: skipping a row would lose a holiday.
func readCSV(text string) (dayList, error) {
	rows, err := readRows(text, separatorOf(text), maxFileDays+sampleRows)
	if err != nil {
		return nil, err
	}
	header, rows := splitHeader(rows)
	if !slices.ContainsFunc(rows, row.hasDate) {
		if strings.ContainsRune(text, '\ufffd') {
			return nil, errors.New("found no dates, and the text is not UTF-8; save the file as CSV UTF-8")
		}
		return nil, errors.New("found no dates; list one on each row, like 2027-03-01")
	}
	start, end, err := dateColumns(header, rows[:min(len(rows), sampleRows)])
	if err != nil {
		return nil, err
	}
	flags := header.headed(flagHeading)
	var days dayList
	for _, r := range rows {
		// Files joined end to end repeat their header.
		if slices.Equal(r.cells, header.cells) || totalLabel.MatchString(r.cell(0)) && !r.hasDate() {
			continue
		}
		for _, flag := range flags {
			if !strings.EqualFold(r.cell(flag), rows[0].cell(flag)) {
				return nil, fmt.Errorf("row %d: column %q marks days of two kinds; keep each kind in a file of its own", r.number, header.cell(flag))
			}
		}
		first, firstErr := parseCell(r.cell(start))
		last, lastErr := parseCell(cmp.Or(r.cell(end), r.cell(start)))
		if err = cmp.Or(firstErr, lastErr); err == nil {
			err = days.add(first, last)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", r.number, err)
		}
	}
	return days, nil
}

// separatorOf returns the separator that sets the most dates apart.
func separatorOf(text string) rune {
	best, most := ',', 0
	for _, separator := range ",;\t|，" {
		rows, _ := readRows(text, separator, sampleRows) // a wrong separator may well fail
		count := 0
		for _, r := range rows {
			count += len(r.columns(looksLikeDate))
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
		// "#" alone heads a column of row numbers.
		comment := strings.HasPrefix(cells[0], "#") && cells[0] != "#"
		if !comment && strings.TrimSpace(strings.Join(cells, "")) != "" {
			rows = append(rows, row{number, cells})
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
		if r.hasDate() {
			continue
		}
		for _, column := range r.headed(dateHeading) {
			dataAbove := slices.ContainsFunc(rows[:i], func(above row) bool {
				return looksLikeDate(above.cell(column)) && !strings.HasSuffix(above.cell(0), ":")
			})
			if !dataAbove && slices.ContainsFunc(rows[i+1:min(len(rows), sampleRows)], func(below row) bool { return looksLikeDate(below.cell(column)) }) {
				return r, rows[i+1:]
			}
		}
	}
	for i, r := range rows {
		if r.hasDate() || slices.ContainsFunc(r.cells, mistypedDate.MatchString) {
			return header, rows[i:]
		}
		header = r
	}
	return header, nil
}

// dateColumns returns the columns of each row's first and last day, which are
// the same unless the header names a start and an end.
func dateColumns(header row, rows []row) (start, end int, err error) {
	var dated []int
	for _, r := range rows {
		dated = append(dated, r.columns(looksLikeDate)...)
	}
	slices.Sort(dated)
	dated = slices.Compact(dated)
	named := func(heading *regexp.Regexp) []int {
		return slices.DeleteFunc(header.headed(heading), func(column int) bool { return !slices.Contains(dated, column) })
	}
	dates, starts, ends := named(dateHeading), named(startHeading), named(endHeading)
	if len(starts) == 0 {
		starts = dates
	}
	observed := slices.ContainsFunc(dated, func(column int) bool { return strings.Contains(tidy(header.cell(column)), "observ") })
	switch {
	case len(dated) == 0:
		return 0, 0, nil // the first row will be refused
	case len(dated) == 1:
		return dated[0], dated[0], nil
	case len(starts) == 1 && len(ends) == 1:
		return starts[0], ends[0], nil
	case len(dates) == 1 && !observed:
		return dates[0], dates[0], nil
	}
	return 0, 0, fmt.Errorf(`row %d: columns %d and %d both hold dates; keep one, or head them "start" and "end" if they are a range`,
		rows[0].number, dated[0]+1, dated[1]+1)
}
