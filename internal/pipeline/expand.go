package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var (
	errNull     = errors.New("its value is null; add |default=VALUE to say what to use instead")
	errTooLarge = fmt.Errorf("with its references expanded, the value exceeds the limit of %d MiB", MaxFileBytes>>20)
)

// present resolves a reference where null has no spelling.
func (s *Scope) present(ref *reference, dialect sqlparse.Dialect) (resolved, error) {
	r, err := s.resolve(ref, dialect)
	if err == nil && r.IsNull() {
		err = ref.errorf("%w", errNull)
	}
	return r, err
}

// encoder makes a value's text safe where its reference stands.
type encoder func(ref *reference, text string) string

func (s *Scope) text(text string, encode encoder) (resolved, error) {
	return s.join(scan(text), sqlparse.ANSI, encode)
}

func (s *Scope) join(segments []segment, dialect sqlparse.Dialect, encode encoder) (whole resolved, err error) {
	var out strings.Builder
	for _, segment := range segments {
		text := segment.text
		if ref := segment.ref; ref != nil {
			r, err := s.present(ref, dialect)
			if err != nil {
				return resolved{}, err
			}
			whole.taint(r)
			text = r.String()
			if encode != nil && !ref.has("raw") {
				text = encode(ref, text)
				s.conceal(r, text)
			}
		}
		out.WriteString(text)
		if out.Len() > MaxFileBytes {
			return resolved{}, errTooLarge
		}
	}
	whole.Value = TextValue(out.String())
	return whole, nil
}

// Text expands plain text. A list or a map is written as JSON.
func (s *Scope) Text(text Text) (string, error) {
	r, err := s.text(string(text), nil)
	return r.text, err
}

// Args expands a command's arguments. One that is just a reference to a list
// gives an argument for each element.
func (s *Scope) Args(args []Text) ([]string, error) {
	written := derive.Each(args, func(arg Text) string { return string(arg) })
	dialect := commandDialect(written)
	expanded := make([]string, 0, len(args))
	for _, arg := range written {
		var r resolved
		var err error
		if segments := scan(arg); lone(segments) != nil {
			r, err = s.present(lone(segments), dialect)
		} else {
			r, err = s.join(segments, dialect, nil)
		}
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, r.words()...)
	}
	return expanded, nil
}

// Value expands every text in v. A lone reference keeps its type; with |raw,
// text that is JSON is read as JSON.
func (s *Scope) Value(v Value) (Value, error) {
	r, err := s.expand(v)
	if r.secret {
		r.scalars(s.concealJSON)
	}
	return r.forgetOrigins(), err
}

// concealJSON reports how the known secrets in text look inside a JSON string.
func (s *Scope) concealJSON(text string) {
	for secret := range s.hidden {
		if !strings.Contains(text, secret) {
			continue
		}
		forHTML, _ := json.Marshal(secret) // a string always encodes
		for _, quoted := range []string{TextValue(secret).json(), string(forHTML)} {
			if form := quoted[1 : len(quoted)-1]; form != secret {
				s.hide(form)
			}
		}
	}
}

// Values is Value for each entry.
func (s *Scope) Values(values Values) (Values, error) {
	expanded, err := s.Value(MapValue(values))
	return expanded.fields, err
}

func (s *Scope) expand(v Value) (resolved, error) {
	e := expansion{scope: s}
	expanded, err := e.value(v)
	if err != nil {
		return resolved{}, err
	}
	e.whole.Value = expanded
	return e.whole, nil
}

// expansion is one walk through a value.
type expansion struct {
	scope *Scope
	whole resolved
	size  int
}

func (e *expansion) value(v Value) (Value, error) {
	switch v.kind {
	case listKind:
		items := make([]Value, len(v.list))
		for i, item := range v.list {
			expanded, err := e.value(item)
			if err != nil {
				return Value{}, err
			}
			items[i] = expanded
		}
		return ListValue(items), nil
	case mapKind:
		fields := make(Values, len(v.fields))
		for _, key := range derive.Keys(v.fields) {
			expanded, err := e.value(v.fields[key])
			if err != nil {
				return Value{}, err
			}
			fields[key] = expanded
		}
		return MapValue(fields), nil
	case textKind:
		if v.typed || v.binary {
			return v, nil
		}
		return e.text(v.text)
	default:
		return v, nil
	}
}

func (e *expansion) text(written string) (_ Value, err error) {
	var r resolved
	segments := scan(written)
	ref := lone(segments)
	if ref == nil {
		r, err = e.scope.join(segments, sqlparse.ANSI, nil)
	} else {
		r, err = e.scope.resolve(ref, sqlparse.ANSI)
	}
	if err == nil && ref != nil && ref.has("raw") && r.isSnippet() && jsonStart.MatchString(r.segments()[0].text) {
		r, err = e.scope.pasteJSON(r)
	}
	switch {
	case err != nil || !r.IsText():
	case ref == nil && slices.ContainsFunc(segments, func(s segment) bool { return s.ref != nil }):
		r.origin = written
	case ref == nil:
	case ref.has("raw") && json.Valid([]byte(r.text)):
		err = json.Unmarshal([]byte(r.text), &r.Value)
	case ref.isTime():
		r.origin = written
	}
	e.whole.taint(r)
	e.size += r.size()
	if e.size > MaxFileBytes {
		return Value{}, errTooLarge
	}
	return r.Value, err
}

// Params returns every parameter, expanded. One that cannot be expanded for this
// task is left out, as it may be meant for another; mustResolve has the exceptions.
func (s *Scope) Params() (Values, error) {
	params := make(Values, len(s.in.Params))
	for _, name := range derive.Keys(s.in.Params) {
		r, err := s.param(name)
		if s.mustResolve(name, err) {
			return nil, fmt.Errorf("parameter %q: %w", shortName(name), err)
		}
		if err == nil && !r.IsNull() {
			params[name] = r.forgetOrigins()
		}
	}
	return s.withShortNames(params), nil
}

// mustResolve reports whether a parameter's error fails the task: a Source's passing
// fault, a value of the wrong type, an output that is not whole, or a missing one that the task itself asks for.
func (s *Scope) mustResolve(name string, err error) bool {
	_, fromSource := errors.AsType[sourceError](err)
	_, withheld := errors.AsType[withheldError](err)
	_, gap := errors.AsType[gapError](err)
	_, missing := errors.AsType[missingOutputError](err)
	_, mistyped := errors.AsType[typeError](err)
	return mistyped || withheld || gap || missing && slices.Contains(s.in.OwnParams, name) || fromSource && !errors.Is(err, ErrNotFound)
}

// URL expands an address. Values are percent-encoded, except one that begins it.
func (s *Scope) URL(text Text) (string, error) {
	segments, err := s.pasteAll(scan(string(text)))
	if err != nil {
		return "", err
	}
	var dots *reference
	r, err := s.join(segments, sqlparse.ANSI, func(ref *reference, value string) string {
		if ref == segments[0].ref || s.in.Preview && value == ref.source {
			return value
		}
		if value == "." || value == ".." {
			dots = ref
		}
		return percentEncode(ref, value)
	})
	if dots != nil && dotSegment.MatchString(r.text) {
		return "", dots.errorf("a value of . or .. would lead to another path, and no encoding prevents that")
	}
	return r.text, err
}

var dotSegment = regexp.MustCompile(`^[^?#]*/\.\.?([/?#]|$)`)

func encodeForURL(ref *reference, value string) string {
	if ref.offset == 0 {
		return value
	}
	return percentEncode(ref, value)
}

func percentEncode(ref *reference, value string) string {
	encoded := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	if ref.clock != "" { // the slashes of $[yyyy/MM/dd] are the author's own
		return strings.ReplaceAll(encoded, "%2F", "/")
	}
	return encoded
}

// Header expands the value of an HTTP header, and refuses line breaks.
func (s *Scope) Header(text Text) (string, error) {
	header, err := s.Text(text)
	if strings.ContainsAny(header, "\r\n\x00") {
		return "", fmt.Errorf("%q: a header cannot hold a line break", text)
	}
	return header, err
}
