package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	dateHeading      = regexp.MustCompile(`^(?:(?:holiday|cal|calendar|trade|business)[ _]?)?(?:dates?|day|dt|holidays?|datum|fecha|日期|日付)$`)
	startHeading     = regexp.MustCompile(`(?:^|[ _])(?:(?:dt)?start|begin|from|first|von\b)|开始|起始`)
	endHeading       = regexp.MustCompile(`(?:^|[ _])(?:(?:dt)?end|(?:to|until|through|bis)\b|last[ _]da)|结束|截止`)
	exclusiveHeading = regexp.MustCompile(`excl|^dtend|不含`)
	allDayHeading    = regexp.MustCompile(`^all[ _-]?day`)
	lengthHeading    = regexp.MustCompile(`^(?:(?:number of |no\.? of |num_)?days(?: off)?|duration|length|(?:放假)?天数)$`)
)

// table says what the columns of a CSV file mean. A column that it lacks is -1.
type table struct {
	header row
	// names are the columns' tidied headings, or their numbers.
	names              []string
	start, end         int
	startTime, endTime int
	length             int
	// endsOnLastDay says that some row ends when it starts, so an end at 00:00 names a day of its own.
	endsOnLastDay bool
}

func newTable(header row, rows []row) (t table, err error) {
	t = table{header: header, startTime: -1, endTime: -1, length: -1}
	width := len(header.cells)
	var dated []int
	for _, r := range rows {
		width = max(width, len(r.cells))
		for column, cell := range r.cells {
			if !slices.Contains(dated, column) && looksLikeDate(cell) {
				dated = append(dated, column)
			}
		}
	}
	slices.Sort(dated)
	for column := range width {
		name := tidy(header.cell(column))
		if name == "" || slices.Contains(t.names, name) {
			name = strconv.Itoa(column + 1)
		}
		t.names = append(t.names, name)
	}
	if t.start, t.end, err = dateColumns(header, dated); err != nil {
		return t, fmt.Errorf("row %d: %w", rows[0].number, err)
	}
	for column, name := range t.names {
		hasTimes := slices.ContainsFunc(rows[:min(len(rows), sampleRows)], func(r row) bool {
			_, ok := minuteOf(r.cell(column))
			return ok
		})
		switch {
		case slices.Contains(dated, column):
		case startHeading.MatchString(name) && hasTimes:
			t.startTime = column
		case endHeading.MatchString(name) && hasTimes:
			t.endTime = column
		case endHeading.MatchString(name) && t.end == t.start && slices.ContainsFunc(rows, func(r row) bool { return holdsDate(r.cell(column)) }):
			t.end = column // its cells will be refused
		case lengthHeading.MatchString(name):
			t.length = column
		}
	}
	t.endsOnLastDay = slices.ContainsFunc(rows, func(r row) bool { return r.cell(t.start) == r.cell(t.end) })
	return t, nil
}

// dateColumns returns the columns of each row's first and last day, which are
// the same unless the header names a start and an end.
func dateColumns(header row, dated []int) (start, end int, err error) {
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
	return 0, 0, fmt.Errorf(
		`columns %d and %d both hold dates; keep one, or head them "start" and "end" if they are a range`,
		dated[0]+1,
		dated[1]+1,
	)
}

// entry describes a row, whose days it adds to a list on demand.
func (t table) entry(r row, days *dayList) entry {
	e := entry{label: fmt.Sprint("row ", r.number), fields: map[string]string{}}
	for column, name := range t.names {
		e.fields[name] = tidy(r.cell(column))
	}
	_, _, note, _ := parseSpan(r.cell(t.start)) // a faulty date is reported if the row counts
	start, startsAtTime := minuteOf(cmp.Or(r.cell(t.startTime), r.cell(t.start)))
	end, endsAtTime := minuteOf(cmp.Or(r.cell(t.endTime), r.cell(t.end)))
	for _, words := range []string{note, r.section, t.names[t.start]} {
		// "business_day" heads the dates of many a list of holidays.
		if (namesWorkingDay(words) || notAWholeDay.MatchString(words)) && !dateHeading.MatchString(words) {
			e.doubt = fmt.Sprintf("%.60q may not be a day off", words)
		}
	}
	if startsAtTime && endsAtTime && (t.end != t.start || t.endTime >= 0) && !wholeDays(start, end) {
		e.doubt = partOfADay
	}
	e.add = func() error {
		first, last, err := t.span(r)
		if err != nil {
			return err
		}
		return days.add(first, last)
	}
	return e
}

// span returns a row's first and last day.
func (t table) span(r row) (first, last Date, err error) {
	first, last, _, err = parseSpan(r.cell(t.start))
	if err != nil {
		return first, last, err
	}
	if t.end == t.start || r.cell(t.end) == "" {
		length := r.cell(t.length)
		if length != "" && length != strconv.Itoa(last.Sub(first)+1) {
			err = fmt.Errorf("its length is %q; give its last day in a column headed \"end\", or remove the column %q", length, t.names[t.length])
		}
		return first, last, err
	}
	last, err = parseCell(r.cell(t.end))
	if err != nil || !last.after(first) {
		return first, last, err
	}
	minute, hasTime := minuteOf(cmp.Or(r.cell(t.endTime), r.cell(t.end)))
	atMidnight := hasTime && minute == 0
	// Calendar programs end an event at the next midnight, and data tools add 00:00 to any date.
	allDay := !hasTime && len(t.header.headed(allDayHeading)) > 0
	switch {
	case exclusiveHeading.MatchString(t.names[t.end]), atMidnight && t.endTime >= 0:
		last = last.AddDays(-1)
	case (atMidnight || allDay) && !t.endsOnLastDay:
		err = fmt.Errorf(`%q may be its last day or the day after; give a plain last day, or head the column "end (exclusive)"`, r.cell(t.end))
	}
	return first, last, err
}
