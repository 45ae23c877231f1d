package record

import (
	"bytes"
	"errors"
	"regexp"
)

var (
	errMark     = errors.New(`may have a decimal comma or a decimal point; set from.decimal to "," or "."`)
	errLateMark = errors.New(`has a decimal comma, so the points in other numbers may group thousands; set from.decimal to "," or "."`)
)

// The ways to write a number with each decimal mark. Groups of two are Indian.
var (
	withPoint = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}((,\d{2})*(,\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+))(\.\d+)?([eE][-+]?\d+)?$`)
	withComma = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}((\.\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+))(,\d+)?([eE][-+]?\d+)?$`)
)

// Marks is what the columns of one file have shown of its decimal mark.
type Marks struct {
	// point and comma say that a number could have no other mark. doubted says that there is some sign of a comma.
	point, comma, doubted bool
	// assumed counts the columns that took 1.234 to have a decimal point, and have not shown one since.
	assumed int
	columns []*Converter
}

// Share makes a converter one of the file's columns.
func (m *Marks) Share(c *Converter) { c.marks, m.columns = m, append(m.columns, c) }

// Start forgets the file before. Semicolons part fields where the comma is the decimal mark.
func (m *Marks) Start(semicolons bool) {
	*m = Marks{doubted: semicolons, columns: m.columns}
	for _, c := range m.columns {
		c.mark, c.assumed = 0, false
	}
}

// Settled reports whether [Marks.Notice] has nothing more to learn.
func (m *Marks) Settled() bool { return m.point || m.doubted }

// Notice looks for a decimal comma in a cell that is not read as a number.
func (m *Marks) Notice(v Value) error {
	text := v.Data
	if len(text) < len("0,5") || text[len(text)-1]-'0' > 9 || bytes.IndexByte(text, ',') < 1 || !withComma.Match(text) ||
		withPoint.Match(text) {
		return nil
	}
	if m.doubted = true; m.assumed > 0 {
		return errors.New(v.Quoted() + " " + errLateMark.Error())
	}
	return nil
}

// mayBeGrouped reports whether the number is written like 1.234.
func (n *number) mayBeGrouped() bool {
	return len(n.fraction) == 3 && len(n.whole) > 0 && len(n.whole) <= 3 && !n.padded && !n.exponent
}

// markOf decides which decimal mark a number is written with.
func (c *Converter) markOf(text []byte) (byte, error) {
	point, comma := withPoint.Match(text), withComma.Match(text)
	switch given := c.spelling.DecimalMark; {
	case !point && !comma:
		return 0, errNotNumber
	case given == '.' && point, given == ',' && comma:
		return given, nil
	case given != 0:
		return 0, errors.New(`is not a number with "` + string(given) + `" for its decimal mark`)
	case !bytes.ContainsAny(text, ".,"):
		return '.', nil
	case point && comma:
		return c.markInDoubt(bytes.IndexByte(text, '.') >= 0)
	case point:
		return '.', c.show('.')
	}
	return ',', c.show(',')
}

// show notes a mark that leaves no doubt.
func (c *Converter) show(mark byte) error {
	m := c.marks
	switch {
	case c.mark != 0 && c.mark != mark:
		return errMark
	case mark == ',' && m.assumed > 0:
		return errLateMark
	case mark == ',':
		m.comma, m.doubted = true, true
	case c.assumed:
		c.assumed = false
		m.assumed--
		fallthrough
	default:
		m.point = true
	}
	c.mark = mark
	return nil
}

// markInDoubt decides for 1.234 or 1,234, by the column's earlier values or else by the file's.
func (c *Converter) markInDoubt(hasPoint bool) (byte, error) {
	m, whole := c.marks, c.to.Kind == Integer
	switch {
	case c.mark == '.':
		return '.', nil
	case c.mark == ',' || m.comma && !m.point:
		if !hasPoint || whole {
			return ',', nil
		}
	case m.doubted:
	case m.point:
		return '.', nil
	case hasPoint && !whole:
		if !c.assumed {
			c.assumed = true
			m.assumed++
		}
		return '.', nil
	}
	return 0, errMark
}
