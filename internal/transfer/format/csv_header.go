package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/record"
)

var (
	// figure is a number, a date or a time.
	figure = regexp.MustCompile(`^[-+]?\d[-+\d.,:/ TZ]*$`)
	// heading is how a column may be named, and identifier how a program names one.
	heading    = regexp.MustCompile(`^[\pL_#]`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)
)

// checkTitle refuses a first row that is as wide as the rest, if the second looks more like the header: it is all words, and one stands above figures.
func (s sample) checkTitle() error {
	if len(s.rows) < 3 || s.rows[1].width < 2 {
		return nil
	}
	first, second := s.rows[0], s.rows[1]
	if slices.ContainsFunc(second.cells, func(cell string) bool { return !heading.MatchString(cell) || record.LooksNull(cell) }) {
		return nil
	}
	enough := 1
	if !slices.ContainsFunc(first.cells, func(cell string) bool { return !identifier.MatchString(cell) }) {
		if !strings.ContainsFunc(first.cells[0], unicode.IsUpper) {
			return nil
		}
		enough = 3
	}
	for i := range second.cells {
		if s.figuresIn(i, 2) >= enough {
			return fmt.Errorf("line %d may be a title; if the header is on line %d, set from.skip: %d, and if not, set from.header: true",
				first.line, second.line, second.line-1)
		}
	}
	return nil
}

// figuresIn counts a column's figures from a row on, unless it has anything else.
func (s sample) figuresIn(column, from int) (n int) {
	for _, row := range s.rows[from:] {
		switch {
		case column >= len(row.cells) || row.cells[column] == "":
		case figure.MatchString(row.cells[column]):
			n++
		default:
			return 0
		}
	}
	return n
}

// header knows its own repeats, as in files that were joined end to end.
type header struct {
	names record.Finder
	width int
	// starts has the bytes that a name may start with, so that most rows need no further look.
	starts [256]bool
}

func newHeader(names []string) *header {
	h := &header{names: record.NewFinder(names), width: len(names)}
	for _, name := range append(slices.Clip(names), "\ufeff") {
		h.starts[name[0]], h.starts[strings.ToLower(name)[0]], h.starts[strings.ToUpper(name)[0]] = true, true, true
	}
	return h
}

// repeatedBy reports whether a row is the header again.
func (h *header) repeatedBy(fields []field) (bool, error) {
	if len(fields) < h.width || len(fields[0].text) == 0 || !h.starts[fields[0].text[0]] {
		return false, nil
	}
	var order []int
	for _, f := range fields[:h.width] {
		i, ok := h.names.Find(strings.Trim(string(f.text), "\ufeff\" "))
		if !ok || slices.Contains(order, i) {
			return false, nil
		}
		order = append(order, i)
	}
	switch {
	case h.width == 1:
		return false, errors.New("the row may be the header again; if it is a value, set from.header: true")
	case !slices.IsSorted(order):
		return false, errors.New("the row is the header again, with the columns in another order; keep each part in a file of its own")
	}
	return true, nil
}
