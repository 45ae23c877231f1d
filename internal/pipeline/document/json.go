package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

func (p *parser) parseJSON() *Node {
	// The token reader below gives poor positions for errors, so find them first.
	err := json.Unmarshal([]byte(p.file.text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line, column := p.file.position(int(syntax.Offset) - 1)
		p.report(line, column, "syntax", "invalid JSON: %v", err)
		return nil
	}
	r := jsonReader{parser: p, tokens: json.NewDecoder(strings.NewReader(p.file.text)), line: 1, column: 1}
	r.tokens.UseNumber()
	root, err := r.value(0)
	if err != nil {
		p.report(r.line, r.column, "syntax", "%v", err)
	}
	return root
}

var errNesting = fmt.Errorf("lists and maps nest more than %d deep", maxNesting)

type jsonReader struct {
	*parser
	tokens               *json.Decoder
	offset, line, column int
}

// advance moves the position to the start of the next token.
func (r *jsonReader) advance() {
	text := r.file.text
	start := len(text) - len(strings.TrimLeft(text[r.tokens.InputOffset():], " \t\r\n,:"))
	passed := text[r.offset:start]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		r.line += strings.Count(passed, "\n")
		r.column, passed = 1, passed[last+1:]
	}
	r.column += utf8.RuneCountInString(passed)
	r.offset = start
}

func (r *jsonReader) value(depth int) (*Node, error) {
	if depth > maxNesting {
		return nil, errNesting
	}
	r.advance()
	n := &Node{Kind: Scalar, Line: r.line, Column: r.column, file: r.file}
	token, err := r.tokens.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		n.Kind = Null
	case string:
		n.Text = token
	case json.Delim:
		n.Kind = List
		if token == '{' {
			n.Kind = Map
		}
		if err := r.contents(n, depth+1); err != nil {
			return nil, err
		}
	default:
		n.Text, n.Plain = fmt.Sprint(token), true
	}
	return n, nil
}

func (r *jsonReader) contents(n *Node, depth int) error {
	for r.tokens.More() {
		first, err := r.value(depth)
		if err != nil {
			return err
		}
		if n.Kind == List {
			n.Items = append(n.Items, first)
			continue
		}
		value, err := r.value(depth)
		if err != nil {
			return err
		}
		r.add(n, first, value)
	}
	_, err := r.tokens.Token()
	return err
}
