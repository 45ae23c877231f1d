// Package document reads YAML and JSON into one kind of tree, in which every
// scalar keeps the text that was typed and every node knows its position.
package document

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// Text decodes UTF-8, or what a byte-order mark announces.
func Text(data []byte) (string, *Problem) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", &Problem{1, 1, "encoding", err.Error()}
	}
	text := string(decoded)
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], string(utf8.RuneError)) {
			line, column := position(text, offset)
			return "", &Problem{line, column, "encoding", "the text is not UTF-8; save it in that encoding"}
		}
	}
	return text, nil
}

// position returns the line and column of a byte offset in text.
func position(text string, offset int) (line, column int) {
	before := text[:max(0, min(offset, len(text)))]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
}

// file is the source that nodes point back to.
type file struct {
	name, text string
	lines      []string // split on first use
}

// line returns a line without its ending, or nothing if there is no such line.
func (f *file) line(number int) string {
	if f.lines == nil {
		f.lines = strings.Split(f.text, "\n")
	}
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return strings.TrimSuffix(f.lines[number-1], "\r")
}

// from returns the rest of a line from a column on.
func (f *file) from(line, column int) string {
	text := f.line(line)
	for offset := range text {
		if column--; column <= 0 {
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

// add gives a map an entry, unless its key is unfit or taken.
func (p *parser) add(n, key, value *Node) {
	if key.Kind != Scalar && key.Kind != Null {
		p.report(key.Line, key.Column, "syntax", "a key must be text, not %s; quote a value that starts with { or [", key.Describe())
		return
	}
	if first, ok := n.Entry(key.Text); ok {
		p.report(key.Line, key.Column, "duplicate-key", "duplicate key %q, first given on line %d", key.Text, first.Key.Line)
		return
	}
	n.append(Entry{key, value})
}
