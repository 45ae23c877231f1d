package record

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Spelling is what a task says of how its source writes values. Without it, only what can mean one thing is read.
type Spelling struct {
	// DecimalMark is '.' or ','. The other then groups digits.
	DecimalMark byte
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// ZeroPadded reads 007 as the number 7.
	ZeroPadded bool
	// Zone is that of the times that have none. Without it they are in UTC, unless ZoneInDoubt refuses to assume so.
	Zone        *time.Location
	ZoneInDoubt bool
}

// Converter fits the values of one column to a type, and refuses any that would change.
type Converter struct {
	to       Type
	spelling Spelling
	// mark and order are how the column's earlier values were written, where they left no doubt.
	mark  byte
	order string
	// marks is shared by the columns of a file. assumed says that this one is among those that it counts.
	marks   *Marks
	assumed bool

	number     number
	out, plain []byte
}

// NewConverter makes a converter for one column.
func NewConverter(to Type, spelling Spelling) *Converter {
	return &Converter{to: to, spelling: spelling, marks: &Marks{}}
}

// Convert gives a value of the type's kind, which is valid until the next call.
func (c *Converter) Convert(v Value) (Value, error) {
	if v.Kind == Null {
		return v, nil
	}
	converted, err := c.convert(v)
	switch {
	case err == nil:
		return converted, nil
	case v.Kind == Field && LooksNull(string(v.Data)):
		return v, fmt.Errorf("%s %w; if it stands for no value, set from.null to it", v.Quoted(), err)
	}
	return v, fmt.Errorf("%s %w", v.Quoted(), err)
}

var usualNulls = []string{"null", `\n`, "na", "n/a", "#n/a", "none", "nan", "-"}

// LooksNull reports whether a cell is one of the usual ways to write no value.
func LooksNull(text string) bool { return slices.Contains(usualNulls, strings.ToLower(text)) }

// convert's errors complete a sentence that begins with the value.
func (c *Converter) convert(v Value) (Value, error) {
	switch c.to.Kind {
	case Any:
		return c.toAny(v)
	case Text:
		return c.toText(v)
	case Binary:
		return c.toBinary(v)
	case JSON:
		return c.toJSON(v)
	}
	if v.Kind.IsText() {
		if v.Data = trimSpace(v.Data); len(v.Data) == 0 && v.Kind == Field {
			return Value{}, nil
		}
	}
	if v.Kind == JSON {
		v = scalarOf(v)
	}
	switch c.to.Kind {
	case Bool:
		return toBool(v)
	case Integer, Decimal, Float:
		return c.toNumber(v)
	case UUID:
		return c.toUUID(v)
	}
	return c.toTime(v)
}

func trimSpace(text []byte) []byte {
	if n := len(text); n > 0 && text[0]-'!' < 0x5f && text[n-1]-'!' < 0x5f {
		return text
	}
	return bytes.TrimSpace(text)
}

func (c *Converter) cannotHold(why string, args ...any) error {
	return fmt.Errorf("does not fit %s: %s", c.to, fmt.Sprintf(why, args...))
}

var (
	yes, no   = []byte("true"), []byte("false")
	one, zero = []byte("1"), []byte("0")
)

// BoolValue is true or false.
func BoolValue(b bool) Value {
	if b {
		return Value{Bool, yes}
	}
	return Value{Bool, no}
}

func toBool(v Value) (Value, error) {
	if len(v.Data) <= len(no) {
		switch strings.ToLower(string(v.Data)) {
		case "true", "t", "yes", "y", "1":
			return BoolValue(true), nil
		case "false", "f", "no", "n", "0":
			return BoolValue(false), nil
		}
	}
	return v, errors.New("is not true or false")
}

func (c *Converter) toText(v Value) (Value, error) {
	switch t := &c.to; {
	case v.Kind == Binary && !utf8.Valid(v.Data):
		return v, errors.New("is not text in UTF-8")
	case t.Element != nil:
		return c.toArray(v)
	case t.Length > 0 && len(v.Data) > t.Length && utf8.RuneCount(v.Data) > t.Length:
		return v, c.cannotHold("it has %d characters", utf8.RuneCount(v.Data))
	case t.Fixed && bytes.HasSuffix(v.Data, []byte(" ")):
		return v, c.cannotHold("the space at its end would be dropped")
	case t.Timed && scaleOfSeconds(v.Data) > t.Scale:
		return v, c.cannotHold("its seconds would be rounded")
	case t.Finest != "" && !fitsInterval(string(v.Data), t.Finest, t.Scale):
		return v, c.cannotHold("what is finer than its %ss would be lost", t.Finest)
	case t.Choices != nil && !slices.Contains(t.Choices, string(v.Data)):
		return v, c.cannotHold("it is none of those")
	}
	return Value{Text, v.Data}, nil
}

var seconds = regexp.MustCompile(`(?i):\d\d\.(\d+)|\.(\d+) ?s`)

// scaleOfSeconds finds the digits of a second that matter, in 10:00:00.25 or in 1.5 seconds.
func scaleOfSeconds(text []byte) int {
	found := seconds.FindSubmatch(text)
	if found == nil {
		return 0
	}
	return len(bytes.TrimRight(slices.Concat(found[1:]...), "0"))
}

// AppendHex spells Binary for a file of text, as PostgreSQL does.
func AppendHex(out, content []byte) []byte { return hex.AppendEncode(append(out, `\x`...), content) }

func (c *Converter) toBinary(v Value) (_ Value, err error) {
	if digits, ok := bytes.CutPrefix(v.Data, []byte(`\x`)); ok && (v.Kind == Field || v.Kind == String) {
		c.out, err = hex.AppendDecode(c.out[:0], digits)
		if err != nil {
			return v, errors.New(`is not binary, which is written in pairs of hexadecimal digits, as in \x00ff`)
		}
		v.Data = c.out
	} else if c.to.Loose && v.Kind != Binary {
		return c.toAny(v)
	}
	if t := &c.to; t.Length > 0 && (len(v.Data) > t.Length || t.Fixed && len(v.Data) < t.Length) {
		return v, c.cannotHold("it has %d bytes", len(v.Data))
	}
	return Value{Binary, v.Data}, nil
}

func (c *Converter) toUUID(v Value) (Value, error) {
	id, err := uuid.ParseBytes(v.Data)
	if v.Kind == Binary && len(v.Data) == len(id) {
		id, err = uuid.FromBytes(v.Data)
	}
	if err != nil {
		return v, errors.New("is not a UUID")
	}
	c.out = append(c.out[:0], id.String()...)
	return Value{UUID, c.out}, nil
}

// toAny fits a value to a column of SQLite that has no type, or whose type turns text into a number wherever it can.
func (c *Converter) toAny(v Value) (Value, error) {
	n := &c.number
	switch {
	case v.Kind == Binary, v.Kind == Bool, v.Kind == Float, !n.parse(trimSpace(v.Data)):
		if v.Kind == Decimal {
			v.Kind = Text
		}
	case v.Kind.IsNumber() && n.fitsWord():
		return c.asWord(), nil
	case c.to.Bits == 0:
		v.Kind = Text
	case !n.fitsWord(), !bytes.Equal(v.Data, c.asWord().Data):
		return v, c.cannotHold("SQLite would turn it into a number; declare the column as TEXT")
	}
	return v, nil
}
