package pipeline

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// A value is stored and sent as JSON. Where its digits do not tell its type, the
// type is in how they are spelled, so any other reader of the JSON sees the same
// value: the typed text 123 is "\u003123", the floats 2 and 2.5 are 2.0e-0 and 2.5e+0, the whole
// decimal 2 is 2e-00, and the 4-byte floats 0.1 and 1e-20 are 0.1e+0000 and 1e-000020.
const (
	typedTextStart  = `"\u00`
	wholeFloatEnd   = ".0e-0"
	floatEnd        = "e+0"
	wholeDecimalEnd = "e-00"
	singlePadding   = "0000" // begins the exponent
	// An output that has no value is a map with one of these keys.
	withheldKey = "tideway:withheld"
	unsetKey    = "tideway:unset"
	// Binary content is a map with this key, and hexadecimal digits.
	binaryKey = "tideway:binary"
	// A date is a map with this key, and its text.
	dateKey = "tideway:date"
	// A snippet that came through a call is a map with this key, and a list of its text and its pieces.
	snippetKey = "tideway:snippet"
)

func typedTextJSON(text string) []byte {
	return fmt.Appendf(nil, `%s%02x%s"`, typedTextStart, text[0], text[1:])
}

func singleJSON(digits string) json.Number {
	mantissa, exponent, _ := strings.Cut(digits, "e")
	sign := "+"
	if strings.HasPrefix(exponent, "-") {
		sign = "-"
	}
	return json.Number(mantissa + "e" + sign + singlePadding + strings.TrimLeft(exponent, "+-"))
}

// singleDigits undoes singleJSON, if that is how a number is spelled.
func singleDigits(number json.Number) (digits string, ok bool) {
	mantissa, exponent, _ := strings.Cut(string(number), "e")
	if exponent == "" {
		return "", false
	}
	sign := exponent[:1]
	power, ok := strings.CutPrefix(exponent[1:], singlePadding)
	if !ok || sign != "+" && sign != "-" {
		return "", false
	}
	if power == "" {
		return mantissa, true
	}
	return mantissa + "e" + sign + power, true
}

// json is the value as a task or a person is given it.
func (v Value) json() string { return encodeJSON(v.native(false)) }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(encodeJSON(v.native(true))), nil }

func encodeJSON(native any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(native) // every Value is valid JSON, and a Builder never fails
	return strings.TrimSuffix(out.String(), "\n")
}

// native converts v to the types that encoding/json works with.
func (v Value) native(keepTypes bool) any {
	switch v.kind {
	case textKind:
		if v.pieces != nil && keepTypes {
			return map[string]Value{snippetKey: ListValue(append([]Value{TextValue(v.text)}, v.pieces...))}
		}
		if v.date && keepTypes {
			return map[string]string{dateKey: v.text}
		}
		if v.binary && keepTypes {
			return map[string]string{binaryKey: hex.EncodeToString([]byte(v.bytes))}
		}
		if v.typed && keepTypes {
			return json.RawMessage(typedTextJSON(v.text))
		}
		return v.text
	case numberKind:
		if v.typed && keepTypes && strings.Contains(v.text, ".") {
			return json.Number(v.text + floatEnd)
		}
		if v.typed && keepTypes {
			return json.Number(v.text + wholeFloatEnd)
		}
		if v.decimal && keepTypes {
			return json.Number(v.text + wholeDecimalEnd)
		}
		if v.single && keepTypes {
			return singleJSON(v.text)
		}
		return json.Number(v.text)
	case boolKind:
		return v.text == "true"
	case listKind:
		items := make([]any, len(v.list))
		for i, item := range v.list {
			items[i] = item.native(keepTypes)
		}
		return items
	case mapKind:
		fields := make(map[string]any, len(v.fields))
		for key, field := range v.fields {
			fields[key] = field.native(keepTypes)
		}
		return fields
	case withheldKind:
		return map[string]string{withheldKey: v.origin}
	case unsetKind:
		return map[string]bool{unsetKey: true}
	default:
		return nil
	}
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	// Reading by tokens is several times slower, and only typed text needs it.
	if bytes.Contains(data, []byte(typedTextStart)) {
		var err error
		*v, err = readTokens(decoder, data)
		return err
	}
	var native any
	if err := decoder.Decode(&native); err != nil {
		return err
	}
	*v = fromNative(native)
	return nil
}

func fromNative(native any) Value {
	switch native := native.(type) {
	case string:
		return TextValue(native)
	case json.Number:
		if digits, ok := singleDigits(native); ok {
			return Float32Value(digits)
		}
		if digits, ok := strings.CutSuffix(string(native), wholeDecimalEnd); ok {
			return DecimalValue(digits)
		}
		for _, end := range []string{wholeFloatEnd, floatEnd} {
			if digits, ok := strings.CutSuffix(string(native), end); ok {
				return FloatValue(digits)
			}
		}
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
		return fromFields(fields)
	default:
		return Value{}
	}
}

func fromFields(fields Values) Value {
	if reason, ok := fields[withheldKey]; ok {
		return Withheld(reason.text)
	}
	if _, ok := fields[unsetKey]; ok {
		return Unset()
	}
	if list := fields[snippetKey].list; len(list) > 2 {
		return Value{kind: textKind, text: list[0].text, pieces: list[1:]}
	}
	if text, ok := fields[dateKey]; ok {
		return dateValue(text.text)
	}
	if digits, ok := fields[binaryKey]; ok {
		if content, err := hex.DecodeString(digits.text); err == nil {
			return BinaryValue(content)
		}
	}
	return MapValue(fields)
}

// readTokens reads the decoder's next value. The decoder is reading data.
func readTokens(decoder *json.Decoder, data []byte) (Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return Value{}, err
	}
	open, nested := token.(json.Delim)
	if !nested {
		value := fromNative(token)
		typed := value.Typed()
		if typed.IsText() && typed.typed && bytes.HasSuffix(data[:decoder.InputOffset()], typedTextJSON(value.text)) {
			return typed, nil
		}
		return value, nil
	}
	var parts []Value // of a map, its keys and values in turn
	for decoder.More() {
		part, err := readTokens(decoder, data)
		if err != nil {
			return Value{}, err
		}
		parts = append(parts, part)
	}
	if _, err := decoder.Token(); err != nil {
		return Value{}, err
	}
	if open == '[' {
		return ListValue(parts), nil
	}
	fields := make(Values, len(parts)/2)
	for i := 0; i+1 < len(parts); i += 2 {
		fields[parts[i].text] = parts[i+1]
	}
	return fromFields(fields), nil
}
