package pipeline

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Value is a parameter or an output: null (the zero Value), text, a number
// with its digits kept, a boolean, a list or a map. Its JSON is lossless.
type Value struct {
	kind valueKind
	// typed marks digits that would pass for another type: text that is known to be
	// text, or a float without an exponent. Parameters and key=value outputs have no known type.
	typed bool
	// single marks a 4-byte float, whose text is the shortest that names it but is not its exact value.
	single bool
	// decimal marks a whole number from a column of decimals, which SQL must not divide as an integer.
	decimal bool
	// date marks the text of a parameter whose type is date.
	date bool
	// binary marks the content of a binary column, which is in bytes. Its text is what people are shown.
	binary bool
	bytes  string
	text   string
	// origin is the text as written, if its references were expanded in this scope.
	// For a withheld output it is the reason.
	origin string
	// pieces are those of a snippet that came through a call: code and a value in turn, and code last.
	pieces []Value
	list   []Value
	fields Values
}

// Values are named values.
type Values map[string]Value

// Same reports whether two sets have the same names, with values that are spelt alike.
func (vs Values) Same(other Values) bool {
	return maps.EqualFunc(vs, other, func(a, b Value) bool { return a.String() == b.String() })
}

type valueKind uint8

const (
	nullKind valueKind = iota
	textKind
	numberKind
	boolKind
	listKind
	mapKind
	withheldKind
	unsetKind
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

// FloatValue is NumberValue for a floating-point number, which SQL must not
// take for an integer or a decimal.
func FloatValue(digits string) Value {
	v := NumberValue(digits)
	v.typed = v.kind == numberKind && !strings.ContainsAny(digits, "eE")
	return v
}

// Float32Value is FloatValue for a 4-byte float. It reads as its digits, such as 0.1.
// SQL gets its exact value, 0.10000000149011612, since a database widens the column to compare it.
func Float32Value(digits string) Value {
	v := FloatValue(strings.ToLower(digits))
	if v.kind != numberKind {
		return FloatValue(digits)
	}
	narrow, narrowErr := strconv.ParseFloat(digits, 32)
	wide, wideErr := strconv.ParseFloat(digits, 64)
	if narrowErr != nil || wideErr != nil || narrow == wide {
		return v
	}
	return Value{kind: numberKind, text: v.text, single: true}
}

// DecimalValue is NumberValue for a number from a column of decimals.
func DecimalValue(digits string) Value {
	v := NumberValue(digits)
	v.decimal = v.kind == numberKind && !strings.ContainsAny(digits, ".eE")
	return v
}

// BinaryValue returns the content of a binary column. It reads as text if it is
// UTF-8, and otherwise as 0x and its digits. SQL gets its bytes.
func BinaryValue(bytes []byte) Value {
	v := Value{kind: textKind, binary: true, bytes: string(bytes)}
	v.text = v.bytes
	if !utf8.Valid(bytes) {
		v.text = "0x" + hex.EncodeToString(bytes)
	}
	return v
}

func dateValue(text string) Value { return Value{kind: textKind, text: text, date: true} }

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

// Typed returns v with all the text in it known to be text, so that SQL does not
// take '123' for a number. It is for values from a source that has types.
func (v Value) Typed() Value {
	return v.each(func(scalar Value) Value {
		if scalar.kind == textKind {
			scalar.typed = jsonNumber.MatchString(scalar.text)
		}
		return scalar
	})
}

// IsTyped reports whether v is text of digits that is known to be text.
func (v Value) IsTyped() bool { return v.kind == textKind && v.typed }

// each returns a copy of v with every scalar in it changed.
func (v Value) each(change func(Value) Value) Value {
	switch v.kind {
	case listKind:
		return ListValue(derive.Each(v.list, func(item Value) Value { return item.each(change) }))
	case mapKind:
		fields := make(Values, len(v.fields))
		for key, field := range v.fields {
			fields[key] = field.each(change)
		}
		return MapValue(fields)
	default:
		return change(v)
	}
}

// structured reads text that holds a JSON list or map, which is how one
// arrives from -p or a key=value line. Any other value is returned as it is.
func (v Value) structured() Value {
	var parsed Value
	if v.kind == textKind && json.Unmarshal([]byte(v.text), &parsed) == nil && (parsed.kind == listKind || parsed.kind == mapKind) {
		return parsed.Typed()
	}
	return v
}

// scalars calls visit with the text of every scalar in v, in a stable order.
func (v Value) scalars(visit func(string)) {
	switch v.kind {
	case nullKind, withheldKind, unsetKind:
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
	if path == "" || v.kind == withheldKind {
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
