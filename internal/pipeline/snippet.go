package pipeline

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// A snippet is text with references in it that |raw pastes as code. Only what its
// author wrote is code, so it is pasted as written, and its references are then
// placed like any others.

// maxPasted bounds the segments of a script whose snippets paste one another.
const maxPasted = 1 << 19

func (v Value) isSnippet() bool { return v.origin != "" || v.pieces != nil }

// segments gives what |raw pastes for v.
func (v Value) segments() []segment {
	switch {
	case v.origin != "":
		return scan(v.origin)
	case v.pieces == nil:
		return []segment{{text: v.String()}}
	}
	const source = "${value}"
	var segments []segment
	for i, piece := range v.pieces {
		if i%2 == 1 {
			segments = append(segments, segment{text: source, ref: &reference{source: source, name: "value", fixed: &piece}})
		} else if piece.text != "" {
			segments = append(segments, segment{text: piece.text})
		}
	}
	return segments
}

// CallParams is Values for the parameters of a call. A snippet takes along which of its
// parts are values, since the called run cannot expand its references again.
func (s *Scope) CallParams(params Values) (Values, error) {
	r, err := s.expand(MapValue(params))
	if err != nil {
		return nil, err
	}
	var failures []error
	carried := r.each(func(scalar Value) Value {
		if scalar.origin != "" && !r.unknown() {
			pieces, err := s.piecesOf(scalar)
			scalar.pieces, failures = pieces, append(failures, err)
		}
		return scalar
	})
	return carried.forgetOrigins().fields, errors.Join(failures...)
}

// piecesOf resolves a snippet's references. One that a filter has quoted is code by now.
func (s *Scope) piecesOf(snippet Value) ([]Value, error) {
	segments, err := s.pasteAll(snippet.segments())
	if err != nil {
		return nil, err
	}
	var pieces []Value
	var code strings.Builder
	for _, part := range segments {
		if part.ref == nil {
			code.WriteString(part.text)
			continue
		}
		r, err := s.present(part.ref, sqlparse.ANSI)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc([]string{"sql", "id", "json", "shell"}, part.ref.has) {
			code.WriteString(r.String())
			continue
		}
		r.Value = r.each(func(scalar Value) Value {
			scalar.origin, scalar.pieces = "", nil
			return scalar
		})
		pieces = append(pieces, TextValue(code.String()), r.Value)
		code.Reset()
	}
	if pieces == nil {
		return nil, nil
	}
	return append(pieces, TextValue(code.String())), nil
}

// paste replaces each |raw reference that is live with what it pastes.
// The result may hold further ones.
func (s *Scope) paste(segments []segment, dialect sqlparse.Dialect, live func(i int) bool) (result []segment, pasted bool, err error) {
	for i, part := range segments {
		if part.ref == nil || !part.ref.has("raw") || !live(i) {
			result = append(result, part)
			continue
		}
		r, err := s.present(part.ref, dialect)
		if err != nil {
			return nil, false, err
		}
		pasted = true
		result = append(result, r.segments()...)
		if len(result) > maxPasted && r.isSnippet() {
			return nil, false, errTooLarge
		}
	}
	return result, pasted, nil
}

// pasteAll is paste, to any depth, for a language without comments.
func (s *Scope) pasteAll(segments []segment) ([]segment, error) {
	for {
		result, pasted, err := s.paste(segments, sqlparse.ANSI, func(int) bool { return true })
		if err != nil || !pasted {
			return result, err
		}
		segments = result
	}
}

var (
	jsonStart = regexp.MustCompile(`^\s*[{\[]`)
	// jsonQuote finds the quotes that open and close strings, and the escapes between them.
	jsonQuote = regexp.MustCompile(`(?s)\\.|"`)
)

// pasteJSON expands a snippet of JSON again, with each value escaped for its place.
// A snippet that turns out to be no JSON stays as it was.
func (s *Scope) pasteJSON(snippet resolved) (resolved, error) {
	segments, err := s.pasteAll(snippet.segments())
	if err != nil {
		return snippet, err
	}
	inString, open := map[*reference]bool{}, false
	for _, part := range segments {
		if part.ref != nil {
			inString[part.ref] = open
			continue
		}
		for _, found := range jsonQuote.FindAllString(part.text, -1) {
			open = open != (found == `"`)
		}
	}
	r, err := s.join(segments, sqlparse.ANSI, func(ref *reference, text string) string {
		quoted := TextValue(text).json()
		switch {
		case inString[ref]:
			return quoted[1 : len(quoted)-1]
		case json.Valid([]byte(text)):
			return text
		}
		return quoted
	})
	if err != nil || !json.Valid([]byte(r.text)) {
		return snippet, err
	}
	r.taint(snippet)
	return r, nil
}

// isTime reports whether r gives a date or a time, which is never code.
func (r *reference) isTime() bool {
	times := []string{"date", "time", "prev.date", "prev.time"}
	return r.clock != "" || r.key == "" && slices.Contains(times, r.name)
}

// forgetOrigins returns v for use outside the scope, where it is never expanded again.
func (v Value) forgetOrigins() Value {
	return v.each(func(scalar Value) Value {
		scalar.origin = ""
		return scalar
	})
}

// Snippets returns the keys of a fan-out whose values may be snippets, for Inputs.
func (f *Foreach) Snippets() Values {
	if f == nil {
		return nil
	}
	snippets := Values{}
	for _, axis := range f.Values {
		if axis.Values.kind == listKind {
			written := slices.DeleteFunc(slices.Clone(axis.Values.list), func(v Value) bool { return !v.hasReferences() })
			if len(written) > 0 {
				snippets[axis.Name] = ListValue(written)
			}
		} else if ref := lone(scan(axis.Values.text)); ref != nil && ref.key == "" {
			snippets[axis.Name] = axis.Values
		}
	}
	return snippets
}

// itemWithOrigins returns the item with the origins of one key's value. Items are
// stored expanded, so the key's list is expanded again to find it.
func (s *Scope) itemWithOrigins(path string) (Values, error) {
	name, _, _ := s.in.Item.split(path)
	written, ok := s.in.Snippets[name]
	if !ok {
		return s.in.Item, nil
	}
	r, err := s.forItem(nil).expand(written)
	if err != nil {
		return nil, err
	}
	wanted := s.in.Item[name].String()
	for _, value := range r.list {
		if value.String() == wanted {
			return derive.Overlay(s.in.Item, Values{name: value}), nil
		}
	}
	return s.in.Item, nil
}
