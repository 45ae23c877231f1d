package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// ErrNoHeader is for a file of CSV that has nothing in it.
var ErrNoHeader = errors.New("the file is empty, without even a header")

// Encoding finds a character encoding by its name. UTF-8 needs none.
func Encoding(name string) (encoding.Encoding, error) {
	name = strings.TrimSuffix(strings.ToLower(name), "-sig")
	found, err := htmlindex.Get(strings.NewReplacer("latin-", "latin", "cp936", "gbk", "cp932", "shift_jis").Replace(cmp.Or(name, "utf-8")))
	if err != nil {
		return nil, fmt.Errorf("%q is not an encoding such as utf-8, windows-1252, gbk or shift_jis", name)
	} else if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

type csvReader struct {
	*scanner
	io.Closer
	options Options
	name    string
	columns []record.Column
	row     record.Row
	null    string
	// decoded says that the bytes were in another encoding, whose decoder marks what it cannot read.
	decoded bool
	// spaced says that a space follows each delimiter, as it does in the header.
	spaced bool
	// pending says that the scanner holds a row that has not been given.
	pending bool
	// header is nil if no row can be taken for a repeat of it.
	header          *header
	blanks, repeats int64
}

func newCSVReader(name string, content io.ReadCloser, o Options) (*csvReader, error) {
	characters, err := Encoding(o.Encoding)
	if err != nil {
		return nil, err
	}
	text := textfile.NewReader(content)
	if characters != nil {
		text = transform.NewReader(content, unicode.BOMOverride(characters.NewDecoder()))
	}
	r := &csvReader{scanner: newScanner(text), Closer: content, options: o, name: name, decoded: characters != nil}
	if o.Null != nil {
		r.null = *o.Null
	}
	err = r.findHeader()
	if errors.Is(err, io.EOF) && o.hasHeader() {
		return nil, fmt.Errorf("%s: %w", name, ErrNoHeader)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r.pending = err == nil && !o.hasHeader()
	names, err := r.names()
	if err != nil {
		return nil, r.Place().Fault("", err)
	}
	for _, name := range names {
		r.columns = append(r.columns, record.Column{Name: name, Type: record.Type{Kind: record.Field}})
	}
	r.row = make(record.Row, len(names))
	if len(names) > 1 && o.hasHeader() || len(names) == 1 && o.Header == nil {
		r.header = newHeader(names)
	}
	return r, nil
}

// findHeader scans the first row that counts.
func (r *csvReader) findHeader() error {
	err := r.fill()
	for skipped := 0; skipped < r.options.Skip && err == nil; skipped++ {
		err = r.skipLine()
	}
	if err == nil {
		err = r.fill()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	if head := r.data[:min(len(r.data), 16)]; bytes.Count(head, []byte{0}) > 3 || bytes.HasPrefix(head, []byte("PAR1\x15")) {
		return fmt.Errorf("%s is not text in UTF-8; set from.format, or from.encoding, as to utf-16le", r.name)
	}
	found, err := r.findLayout(r.options)
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	if first := r.nextLine; found.header > first {
		r.options.Logf("%s: the header is on line %d", r.name, found.header)
	}
	for r.nextLine < found.header && err == nil {
		err = r.skipLine()
	}
	r.splitAt(found.delimiter)
	return cmp.Or(err, r.scanFilled())
}

// scanFilled scans the next record that is neither blank nor the header again, and checks its characters.
func (r *csvReader) scanFilled() error {
	for {
		err := r.scan()
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return err
		default:
			return r.Place().Fault(r.columnName(len(r.fields)), err)
		}
		if r.isBlank() {
			r.blanks++
			continue
		}
		if r.header != nil {
			if repeated, err := r.header.repeatedBy(r.fields); err != nil {
				return r.Place().Fault("", err)
			} else if repeated {
				r.repeats++
				continue
			}
		}
		if !r.unreadable(r.raw) {
			return nil
		}
		bad := slices.IndexFunc(r.fields, func(f field) bool { return r.unreadable(f.text) })
		return r.Place().Fault(r.columnName(bad), fmt.Errorf(
			"the text is not in %s; set from.encoding to the file's, such as windows-1252 or gbk", cmp.Or(r.options.Encoding, "UTF-8")))
	}
}

func (r *csvReader) unreadable(text []byte) bool {
	return !utf8.Valid(text) || r.decoded && bytes.ContainsRune(text, utf8.RuneError)
}

// isBlank reports whether the record holds nothing. If the task itself says that an empty field is null, it is a row of nulls.
func (r *csvReader) isBlank() bool {
	for _, f := range r.fields {
		if !f.blank() {
			return len(r.raw) == 1 && r.raw[0] == 0x1a // with which old programs end a file
		}
	}
	return r.options.Null == nil || r.null != "" || len(r.fields) != len(r.columns)
}

func (r *csvReader) columnName(i int) string {
	if i < 0 || i >= len(r.columns) {
		return ""
	}
	return r.columns[i].Name
}

func (r *csvReader) names() (names []string, _ error) {
	if !r.options.hasHeader() {
		names = slices.Clip(r.options.Names)
		for i := 0; len(r.options.Names) == 0 && i < len(r.fields); i++ {
			names = append(names, fmt.Sprint("column", i+1))
		}
		return names, nil
	}
	r.spaced = len(r.fields) > 1
	numbers := 0
	for i, f := range r.fields {
		names = append(names, strings.TrimSpace(string(f.text)))
		r.spaced = r.spaced && (i == 0 || bytes.HasPrefix(f.text, []byte(" ")) && !f.quoted)
		if _, err := strconv.ParseFloat(names[i], 64); err == nil && record.IsFinite(f.text) {
			numbers++
		}
	}
	for len(names) > 0 && names[len(names)-1] == "" { // a spreadsheet saves every column that was ever touched
		names = names[:len(names)-1]
	}
	if numbers == len(names) && r.options.Header == nil {
		return nil, errors.New("the first row does not look like the names of columns; set from.header to true or false")
	}
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprint("column", i+1)
		}
	}
	return names, nil
}

func (r *csvReader) Columns() []record.Column { return r.columns }

func (r *csvReader) Place() record.Place {
	return record.Place{Source: r.name, Unit: "line", Number: r.line, Semicolons: string(r.delimiter) == ";"}
}

func (r *csvReader) Next() (record.Row, error) {
	if r.pending {
		r.pending = false
	} else if err := r.scanFilled(); err != nil {
		if errors.Is(err, io.EOF) && r.blanks > 0 {
			r.options.Logf("%s: passed over %s", r.name, phrase.Count(r.blanks, "blank row"))
			r.blanks = 0
		}
		if errors.Is(err, io.EOF) && r.repeats > 0 {
			r.options.Logf("%s: passed over %s of the header", r.name, phrase.Count(r.repeats, "repeat"))
			r.repeats = 0
		}
		return nil, err
	}
	if len(r.fields) != len(r.row) {
		if err := r.checkWidth(); err != nil {
			return nil, err
		}
	}
	for i := range r.row {
		f := &r.fields[i]
		if r.spaced && i > 0 && !f.quoted {
			f.text = bytes.TrimPrefix(f.text, []byte(" "))
		}
		if !f.quoted && string(f.text) == r.null {
			r.row[i] = record.Value{}
		} else {
			r.row[i] = record.Value{Kind: record.Field, Data: f.text}
		}
	}
	return r.row, nil
}

// checkWidth lets a row have more fields than there are columns, if those are empty.
func (r *csvReader) checkWidth() error {
	short := len(r.fields) < len(r.row)
	if !short && !slices.ContainsFunc(r.fields[len(r.row):], func(f field) bool { return len(bytes.TrimSpace(f.text)) > 0 }) {
		return nil
	}
	hint := "a field that holds " + strconv.Quote(string(r.delimiter)) + " needs quotes, and a title above the header needs from.skip"
	if short {
		hint = "the file may be cut short, or end in a note"
	}
	return r.Place().Fault(r.columnName(len(r.fields)), fmt.Errorf(
		"the row has %s for %s; %s", phrase.Count(len(r.fields), "field"), phrase.Count(len(r.row), "column"), hint))
}
