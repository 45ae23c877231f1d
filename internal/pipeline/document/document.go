// Package document reads YAML and JSON into one kind of tree, in which every
// scalar keeps the text that was typed and every node knows its position.
package document

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/textfile"
)

// maxNesting keeps every tree within what encoding/json can read back.
const maxNesting = 200

// Problem is something wrong with a file. Lines and columns count from 1.
type Problem struct {
	Line, Column  int
	Rule, Message string
}

// Parse reads a file of at most limit bytes, counted with its aliases expanded.
// The root is nil after a problem that leaves nothing to read; it is a Null
// node for an empty file.
func Parse(name string, data []byte, limit int) (*Node, []Problem) {
	if len(data) > limit {
		return nil, []Problem{{1, 1, "limit", fmt.Sprintf("the file exceeds the limit of %d MiB", limit>>20)}}
	}
	text, problem := Text(data)
	if problem != nil {
		return nil, []Problem{*problem}
	}
	p := &parser{file: &file{name: name, text: text}, limit: limit}
	// JSON is nearly YAML, but YAML parsers refuse some of its tabs and escapes.
	if strings.EqualFold(path.Ext(name), ".json") || json.Valid([]byte(text)) {
		return p.parseJSON(), p.problems
	}
	return p.parseYAML(), p.problems
}

// Text decodes a file, and locates the first byte that is not UTF-8.
func Text(data []byte) (string, *Problem) {
	text := textfile.Decode(data)
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], string(utf8.RuneError)) {
			line, column := (&file{text: text}).position(offset)
			return "", &Problem{line, column, "encoding", "the text is not UTF-8; save it in that encoding"}
		}
	}
	return text, nil
}

// file is a text in which positions can be looked up.
type file struct {
	name, text string
	starts     []int // of its lines, found on first use
}

func (f *file) lineStarts() []int {
	if f.starts == nil {
		f.starts = []int{0}
		for i := range len(f.text) {
			if f.text[i] == '\n' {
				f.starts = append(f.starts, i+1)
			}
		}
	}
	return f.starts
}

// position returns the line and column of a byte offset.
func (f *file) position(offset int) (line, column int) {
	offset = max(0, min(offset, len(f.text)))
	line, _ = slices.BinarySearch(f.lineStarts(), offset+1)
	return line, utf8.RuneCountInString(f.text[f.starts[line-1]:offset]) + 1
}

// line returns a line without its ending, or nothing if there is no such line.
func (f *file) line(number int) string {
	starts := f.lineStarts()
	if number < 1 || number > len(starts) {
		return ""
	} else if number == len(starts) {
		return f.text[starts[number-1]:]
	}
	return strings.TrimSuffix(f.text[starts[number-1]:starts[number]-1], "\r")
}

// from returns the rest of a line from a column on.
func (f *file) from(line, column int) string {
	text := f.line(line)
	for offset := range text {
		column--
		if column <= 0 {
			return text[offset:]
		}
	}
	return ""
}

type parser struct {
	file     *file
	limit    int
	problems []Problem
}

func (p *parser) report(line, column int, rule, format string, args ...any) {
	p.problems = append(p.problems, Problem{max(line, 1), max(column, 1), rule, fmt.Sprintf(format, args...)})
}

// add gives a map an entry, unless its key is unfit. Of two with one key the
// last stays, for the readers of formats that allow that.
func (p *parser) add(n, key, value *Node) {
	if key.Kind != Scalar && key.Kind != Null {
		p.report(key.Line, key.Column, "syntax", "a key must be text, not %s; quote a value that starts with { or [", key.Describe())
		return
	}
	if first, ok := n.Entry(key.Text); ok {
		p.report(key.Line, key.Column, "duplicate-key", "duplicate key %q, first given on line %d", key.Text, first.Key.Line)
	}
	n.set(Entry{key, value})
}
