package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// FromJSON reads one valid value of JSON. A list or an object stays JSON.
func FromJSON(raw jsontext.Value) Value {
	switch raw.Kind() {
	case 'n':
		return Value{}
	case 't', 'f':
		return Value{Bool, raw}
	case '0':
		if bytes.ContainsAny(raw, ".eE") {
			return Value{Decimal, raw}
		}
		return Value{Integer, raw}
	case '"':
		if bytes.IndexByte(raw, '\\') < 0 {
			return Value{String, raw[1 : len(raw)-1]}
		}
		text, _ := jsontext.AppendUnquote(nil, raw) // it is valid
		return Value{String, text}
	}
	return Value{JSON, raw}
}

// scalarOf takes a number or a string out of a column of JSON.
func scalarOf(v Value) Value {
	if scalar := FromJSON(bytes.TrimSpace(v.Data)); scalar.Kind != Null {
		return scalar
	}
	return v
}

// AppendJSON writes a value as JSON. What JSON has no kind for becomes a string, with times as in RFC 3339.
func AppendJSON(out []byte, v Value) (_ []byte, err error) {
	switch {
	case v.Kind == Null:
		return append(out, "null"...), nil
	case v.Kind == Float && IsFinite(v.Data) && !bytes.ContainsAny(v.Data, ".eE"): // so that it is read back as no integer
		return append(append(out, v.Data...), ".0"...), nil
	case v.Kind == Bool, v.Kind.IsNumber() && IsFinite(v.Data):
		return append(out, v.Data...), nil
	case v.Kind == JSON && !bytes.ContainsAny(v.Data, "\r\n"):
		return append(out, v.Data...), nil
	case v.Kind == JSON:
		compact := jsontext.Value(bytes.Clone(v.Data))
		err = compact.Compact()
		return append(out, compact...), err
	case v.Kind == Binary:
		return append(AppendHex(append(out, `"\`...), v.Data), '"'), nil
	}
	start := len(out) + len(`"`)
	out, err = jsontext.AppendQuote(out, v.Data)
	if day := len("2027-03-01"); v.Kind.HasDate() && len(v.Data) > day && v.Data[day] == ' ' && IsFinite(v.Data) {
		out[start+day] = 'T'
	}
	return out, err
}

func (c *Converter) toJSON(v Value) (_ Value, err error) {
	switch {
	case v.Kind == Field && len(v.Data) == 0:
		return Value{}, nil
	case v.Kind == Text, v.Kind == Field:
		if !jsontext.Value(v.Data).IsValid() {
			return v, errors.New("is not valid JSON")
		}
	case v.Kind != JSON:
		c.out, err = AppendJSON(c.out[:0], v)
		v.Data = c.out
	}
	if err == nil && c.to.Bits == 64 {
		err = c.checkNumbersIn(v.Data)
	}
	return Value{JSON, v.Data}, err
}

// checkNumbersIn refuses a document that has a number which is neither an integer nor a float of 64 bits.
func (c *Converter) checkNumbersIn(document []byte) error {
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(document)); ; {
		token, err := tokens.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("is not valid JSON: %w", err)
		} else if token.Kind() != '0' {
			continue
		}
		n := &c.number
		read := n.parse([]byte(token.String()))
		whole := n.plain && len(n.fraction) == 0 && n.within(Signed(64).Min, Unsigned(64).Max)
		if !read || !whole && !n.fitsWord() {
			return c.cannotHold("its number %s would be rounded", token)
		}
	}
}

// toArray writes a list of JSON as an array of PostgreSQL. Of one that is already so written, it checks the elements.
func (c *Converter) toArray(v Value) (_ Value, err error) {
	element := NewConverter(*c.to.Element, c.spelling)
	if list := jsontext.Value(v.Data); list.Kind() == '[' && list.IsValid() {
		c.out, err = element.appendArray(c.out[:0], list)
		return Value{Text, c.out}, err
	}
	if kind := element.to.Kind; !kind.IsNumber() && !kind.HasDate() && kind != Time && !element.to.Timed { // which the database would round
		return Value{Text, v.Data}, nil
	}
	_, items, _ := bytes.Cut(v.Data, []byte("{"))
	for item := range bytes.FieldsFuncSeq(items, func(r rune) bool { return r == '{' || r == '}' || r == ',' || r == '"' }) {
		if bytes.EqualFold(bytes.TrimSpace(item), []byte("NULL")) {
			continue
		}
		if _, err := element.Convert(Value{Field, item}); err != nil {
			return v, fmt.Errorf("has an element that is refused: %w", err)
		}
	}
	return Value{Text, v.Data}, nil
}

func (c *Converter) appendArray(out []byte, list jsontext.Value) ([]byte, error) {
	items := jsontext.NewDecoder(bytes.NewBuffer(list))
	_, _ = items.ReadToken() // the list is valid
	out = append(out, '{')
	for first := true; items.PeekKind() != ']'; first = false {
		if !first {
			out = append(out, ',')
		}
		raw, err := items.ReadValue()
		if err == nil && raw.Kind() == '[' && c.to.Kind != JSON {
			out, err = c.appendArray(out, raw)
		} else if err == nil {
			out, err = c.appendElement(out, FromJSON(raw))
		}
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func (c *Converter) appendElement(out []byte, v Value) ([]byte, error) {
	v, err := c.Convert(v)
	switch {
	case err != nil:
		return nil, fmt.Errorf("has an element that is refused: %w", err)
	case v.Kind == Null:
		return append(out, "NULL"...), nil
	case v.Kind == Binary:
		v.Data = AppendHex(nil, v.Data)
	}
	out = append(out, '"')
	for _, b := range v.Data {
		if b == '"' || b == '\\' {
			out = append(out, '\\')
		}
		out = append(out, b)
	}
	return append(out, '"'), nil
}
