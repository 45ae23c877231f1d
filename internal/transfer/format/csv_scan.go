package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tideway-dev/tideway/internal/record"
)

// scanner cuts CSV into records. encoding/csv would not do: it cannot tell "" from an
// empty field, which is a null, and it turns a CRLF within quotes into LF.
type scanner struct {
	in    io.Reader // nil at its end
	data  []byte
	start int // of what has not been read

	delimiter []byte
	// ends marks the bytes at which a bare field may end.
	ends [256]bool

	// These are of the last record. nextLine is the line at start.
	fields         []field
	raw, unescaped []byte
	line, nextLine int64
}

type field struct {
	text   []byte
	quoted bool
}

func (f field) blank() bool { return !f.quoted && len(bytes.TrimSpace(f.text)) == 0 }

const scanBytes = 256 << 10

func newScanner(in io.Reader) *scanner {
	return &scanner{in: in, data: make([]byte, 0, scanBytes), nextLine: 1}
}

func (s *scanner) splitAt(delimiter string) {
	s.delimiter, s.ends = []byte(delimiter), [256]bool{'\n': true, '\r': true}
	s.ends[delimiter[0]] = true
}

// fill reads more, into a larger buffer if one record has filled it.
func (s *scanner) fill() error {
	rest := s.data[s.start:]
	switch {
	case len(rest) >= record.MaxRowBytes:
		return fmt.Errorf("%w; a quote may have been left open", record.ErrRowSize)
	case len(rest) == cap(s.data):
		s.data = append(make([]byte, 0, 2*len(rest)), rest...)
	default:
		s.data = s.data[:copy(s.data, rest)]
	}
	for s.start = 0; s.in != nil && len(s.data) < cap(s.data); {
		n, err := s.in.Read(s.data[len(s.data):cap(s.data)])
		if s.data = s.data[:len(s.data)+n]; errors.Is(err, io.EOF) {
			s.in = nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// skipLine passes over a line, whatever quotes it has.
func (s *scanner) skipLine() error {
	for {
		rest := s.data[s.start:]
		end := bytes.IndexAny(rest, "\r\n")
		switch {
		case end >= 0 && (end+1 < len(rest) || s.in == nil):
			s.start, s.nextLine = s.start+end+lineEnd(rest[end:]), s.nextLine+1
			return nil
		case s.in == nil:
			s.start = len(s.data)
			return io.EOF
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// lineEnd is the length of the LF, CRLF or CR that text starts with.
func lineEnd(text []byte) int {
	if len(text) > 1 && text[0] == '\r' && text[1] == '\n' {
		return 2
	}
	return min(len(text), 1)
}

var (
	errShort      = errors.New("the record goes on past the buffer")
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errStrayQuote = errors.New(`text follows a closing quote; a quote within quotes is written twice, as ""`)
)

// scan reads the next record, or gives io.EOF.
func (s *scanner) scan() error {
	for s.line = s.nextLine; ; {
		if s.start == len(s.data) && s.in == nil {
			return io.EOF
		}
		err := s.cut(s.data[s.start:])
		if !errors.Is(err, errShort) {
			return err
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// cut takes one record off the start of data.
func (s *scanner) cut(data []byte) (err error) {
	s.fields, s.unescaped = s.fields[:0], s.unescaped[:0]
	lines := int64(1)
	for at := 0; ; at += len(s.delimiter) {
		var f field
		if quote := s.pastSpaces(data, at); quote < len(data) && data[quote] == '"' {
			f.text, at, err = s.cutQuoted(data, quote+1)
			if err != nil {
				return err
			}
			f.quoted, lines = true, lines+int64(bytes.Count(f.text, []byte{'\n'}))
		} else {
			from := at
			at = s.fieldEnd(data, at)
			f.text = data[from:at]
		}
		s.fields = append(s.fields, f)
		switch {
		case at+len(s.delimiter) >= len(data) && s.in != nil:
			return errShort
		case at == len(data) || data[at] == '\n' || data[at] == '\r':
			s.raw, s.start, s.nextLine = data[:at], s.start+at+lineEnd(data[at:]), s.nextLine+lines
			return nil
		case f.quoted && !bytes.HasPrefix(data[at:], s.delimiter):
			return errStrayQuote
		case len(s.fields) > record.MaxColumns:
			return fmt.Errorf("the row exceeds the limit of %d columns", record.MaxColumns)
		}
	}
}

func (s *scanner) pastSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' && !s.ends[' '] {
		at++
	}
	return at
}

func (s *scanner) fieldEnd(data []byte, at int) int {
	for ; at < len(data); at++ {
		if b := data[at]; s.ends[b] && (len(s.delimiter) == 1 || b != s.delimiter[0] || bytes.HasPrefix(data[at:], s.delimiter)) {
			break
		}
	}
	return at
}

// cutQuoted reads from just after an opening quote to just after the closing one, and any spaces.
func (s *scanner) cutQuoted(data []byte, from int) (text []byte, end int, _ error) {
	mark := len(s.unescaped)
	for {
		n := bytes.IndexByte(data[from:], '"')
		end = from + n + 1
		switch {
		case n < 0 && s.in == nil:
			return nil, 0, errOpenQuote
		case n < 0:
			return nil, 0, errShort
		case end < len(data) && data[end] == '"':
			s.unescaped, from = append(s.unescaped, data[from:end]...), end+1
		case len(s.unescaped) > mark:
			s.unescaped = append(s.unescaped, data[from:end-1]...)
			return s.unescaped[mark:], s.pastSpaces(data, end), nil
		default:
			return data[from : end-1], s.pastSpaces(data, end), nil
		}
	}
}
