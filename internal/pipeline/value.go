package pipeline

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Value is a parameter or an output: null (the zero Value), text, a number
// with its digits kept, a boolean, a list or a map. Its JSON is lossless.
type Value struct {
	kind   valueKind
	text   string
	list   []Value
	fields Values
}

// Values are named values.
type Values map[string]Value

type valueKind uint8

const (
	nullKind valueKind = iota
	textKind
	numberKind
	boolKind
	listKind
	mapKind
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)

// TextValue returns text as a value.
func TextValue(text string) Value { return Value{kind: textKind, text: text} }

// NumberValue returns the number with these digits. What JSON cannot hold as
// a number, such as 08 or NaN, becomes text.
func NumberValue(digits string) Value {
	if !jsonNumber.MatchString(digits) {
		return TextValue(digits)
	}
	return Value{kind: numberKind, text: digits}
}

// BoolValue returns true or false as a value.
func BoolValue(b bool) Value { return Value{kind: boolKind, text: strconv.FormatBool(b)} }

// ListValue returns a list, which is empty and not null for nil.
func ListValue(items []Value) Value {
	if items == nil {
		items = []Value{}
	}
	return Value{kind: listKind, list: items}
}

// MapValue returns a map, which is empty and not null for nil.
func MapValue(fields Values) Value {
	if fields == nil {
		fields = Values{}
	}
	return Value{kind: mapKind, fields: fields}
}

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == nullKind }

// IsZero is IsNull, for the omitzero option of encoding/json.
func (v Value) IsZero() bool { return v.IsNull() }

// IsText reports whether v is text, rather than a number or a boolean.
func (v Value) IsText() bool { return v.kind == textKind }

// List returns the elements of a list.
func (v Value) List() ([]Value, bool) { return v.list, v.kind == listKind }

// Map returns the entries of a map.
func (v Value) Map() (Values, bool) { return v.fields, v.kind == mapKind }

// String returns a scalar as it was written, a list or map as JSON, and
// nothing for null.
func (v Value) String() string {
	if v.kind == listKind || v.kind == mapKind {
		return v.json()
	}
	return v.text
}

func (v Value) json() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v.native()) // every Value is valid JSON, and a Builder never fails
	return strings.TrimSuffix(out.String(), "\n")
}

// native converts v to the types that encoding/json works with.
func (v Value) native() any {
	switch v.kind {
	case textKind:
		return v.text
	case numberKind:
		return json.Number(v.text)
	case boolKind:
		return v.text == "true"
	case listKind:
		items := make([]any, len(v.list))
		for i, item := range v.list {
			items[i] = item.native()
		}
		return items
	case mapKind:
		fields := make(map[string]any, len(v.fields))
		for key, field := range v.fields {
			fields[key] = field.native()
		}
		return fields
	default:
		return nil
	}
}

func fromNative(native any) Value {
	switch native := native.(type) {
	case string:
		return TextValue(native)
	case json.Number:
		return Value{kind: numberKind, text: string(native)}
	case bool:
		return BoolValue(native)
	case []any:
		return ListValue(derive.Each(native, fromNative))
	case map[string]any:
		fields := make(Values, len(native))
		for key, field := range native {
			fields[key] = fromNative(field)
		}
		return MapValue(fields)
	default:
		return Value{}
	}
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.json()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var native any
	if err := decoder.Decode(&native); err != nil {
		return err
	}
	*v = fromNative(native)
	return nil
}

// structured reads text that holds a JSON list or map, which is how one
// arrives from -p or a key=value line. Any other value is returned as it is.
func (v Value) structured() Value {
	var parsed Value
	if v.kind == textKind && json.Unmarshal([]byte(v.text), &parsed) == nil && (parsed.kind == listKind || parsed.kind == mapKind) {
		return parsed
	}
	return v
}

// scalars calls visit with the text of every scalar in v, in a stable order.
func (v Value) scalars(visit func(string)) {
	switch v.kind {
	case nullKind:
	case listKind:
		for _, item := range v.list {
			item.scalars(visit)
		}
	case mapKind:
		for _, key := range derive.Keys(v.fields) {
			v.fields[key].scalars(visit)
		}
	default:
		visit(v.text)
	}
}

// words returns the elements of a list as text, or else the value alone.
func (v Value) words() []string {
	if v.kind != listKind {
		return []string{v.String()}
	}
	words := make([]string, len(v.list))
	for i, item := range v.list {
		words[i] = item.String()
	}
	return words
}

func (v Value) hasReferences() (found bool) {
	v.scalars(func(text string) { found = found || hasReferences(text) })
	return found
}

// size is about the length of v as text.
func (v Value) size() int {
	size := len(v.text) + 1
	for _, item := range v.list {
		size += item.size()
	}
	for key, field := range v.fields {
		size += len(key) + field.size()
	}
	return size
}

// at follows a dotted path through maps and lists.
func (v Value) at(path string) (Value, bool) {
	if path == "" {
		return v, true
	}
	v = v.structured()
	if v.kind == listKind {
		first, rest, _ := strings.Cut(path, ".")
		i, err := strconv.Atoi(first)
		if err != nil || i < 0 || i >= len(v.list) {
			return Value{}, false
		}
		return v.list[i].at(rest)
	}
	key, rest, ok := v.fields.split(path)
	if !ok {
		return Value{}, false
	}
	return v.fields[key].at(rest)
}

// split finds the longest key that a dotted path starts with, so that a key
// with dots in it wins over a path.
func (vs Values) split(path string) (key, rest string, ok bool) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if _, ok := vs[path[:end]]; ok {
			return path[:end], strings.TrimPrefix(path[end:], "."), true
		}
	}
	return "", "", false
}
