package pipeline

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// A snippet is text with references in it that |raw pastes as code. Only what its
// author wrote is code, so it is pasted as written, and its references are then
// placed like any others.

// maxPasted bounds the segments of a script whose snippets paste one another.
const maxPasted = 1 << 19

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
		if r.origin == "" {
			result = append(result, segment{text: r.String()})
		} else {
			result = append(result, scan(r.origin)...)
		}
		if len(result) > maxPasted && r.origin != "" {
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
	segments, err := s.pasteAll(scan(snippet.origin))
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
