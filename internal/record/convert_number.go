package record

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

var (
	errNotNumber = errors.New("is not a number")
	errPadded    = errors.New("would lose its leading zeros as a number; load it as text, or set from.zero_padded: true")
	errShortened = errors.New("is how a spreadsheet shortens a long number, so its last digits may be lost; " +
		"format the column as a number or as text there and save it again, or load it as a float")
)

// shortened matches a number of twelve digits or more as Excel saves it, rounded to six at most.
var shortened = regexp.MustCompile(`^-?\d(\.\d{1,5})?E\+(1[1-9]|[2-9]\d+)$`)

func (c *Converter) toNumber(v Value) (Value, error) {
	n, t := &c.number, &c.to
	if v.Kind == Bool || t.Truth && v.Kind.IsText() {
		if truth, err := toBool(v); err == nil && truth.Data[0] == 't' {
			v = Value{Integer, one}
		} else if err == nil {
			v = Value{Integer, zero}
		}
	}
	digits, err := c.readNumber(v)
	switch {
	case errors.Is(err, errNotNumber):
		return c.toEndless(v)
	case err != nil:
		return v, err
	case n.padded && !c.spelling.ZeroPadded:
		return v, errPadded
	case n.exponent && v.Kind == Field && t.Kind != Float && shortened.Match(digits):
		return v, errShortened
	case v.Kind == Float && t.Kind != Float && len(n.whole) > 15: // its shortest digits end in zeros that the float does not have
		f, _ := strconv.ParseFloat(string(digits), 64)
		n.parse(strconv.AppendFloat(nil, f, 'f', n.scale(), 64))
		n.plain = false
	}
	if err := c.checkSize(v.Kind); err != nil {
		return v, err
	}
	switch {
	case t.Kind == Decimal && t.Bits == 64:
		return c.asWord(), nil
	case t.Kind == Integer:
		n.plain = n.plain && len(n.fraction) == 0
		n.fraction = nil
	case t.Precision > 0 && len(n.fraction) > max(t.Scale, 0): // only zeros, of which MySQL would warn
		n.fraction, n.plain = n.fraction[:max(t.Scale, 0)], false
	case t.Kind == Float && n.exponent:
		return Value{Float, digits}, nil
	}
	if !n.plain {
		c.out = n.append(c.out[:0], len(n.fraction))
		digits = c.out
	}
	return Value{t.Kind, digits}, nil
}

// checkSize refuses the number that was read, if the type would round it or cannot reach it.
func (c *Converter) checkSize(from Kind) error {
	n, t := &c.number, &c.to
	n.rounded = n.rounded || from == Float || t.Bits == 32 && len(n.fraction) > 0
	switch {
	case t.Kind == Integer && n.scale() > 0:
		return errors.New("is not a whole number")
	case t.Kind == Integer && !n.within(t.Min, t.Max):
		return c.cannotHold("it is not between %d and %d", t.Min, t.Max)
	case t.Precision > 0 && n.scale() > max(t.Scale, 0),
		t.Scale < 0 && len(n.whole) > 0 && len(bytes.TrimRight(n.whole, "0")) > len(n.whole)+t.Scale:
		return c.cannotHold("it would be rounded")
	case t.Precision > 0 && len(n.whole) > max(t.Precision-t.Scale, 0):
		return c.cannotHold("it is too large")
	case from == Float && t.Bits == 64:
	case t.Kind == Float && !n.fitsFloat(t.Bits) && !n.namesFloat(t.Bits),
		t.Kind == Decimal && t.Bits == 64 && !n.fitsWord():
		return c.cannotHold("it has more digits than a float keeps, so it would be rounded")
	}
	return nil
}

// asWord gives the number that was read as an Integer of 64 bits, or else as a Float.
func (c *Converter) asWord() Value {
	n := &c.number
	c.out = n.append(c.out[:0], n.scale())
	if n.isInt64() {
		return Value{Integer, c.out}
	}
	return Value{Float, c.out}
}

func (c *Converter) toEndless(v Value) (Value, error) {
	f, err := strconv.ParseFloat(string(v.Data), 64)
	switch {
	case err != nil || !math.IsNaN(f) && !math.IsInf(f, 0):
		return v, errNotNumber
	case !c.to.Endless:
		return v, c.cannotHold("it is not a finite number")
	}
	c.out = AppendFloat(c.out[:0], f, 64)
	return Value{c.to.Kind, c.out}, nil
}

// readNumber parses a value into c.number, and gives its digits with a point for their mark and no groups.
func (c *Converter) readNumber(v Value) (digits []byte, _ error) {
	n, text := &c.number, v.Data
	switch parsed := n.parse(text); {
	case parsed && !v.Kind.IsText():
		return text, nil
	case !v.Kind.IsText():
		return nil, errNotNumber
	case parsed && (c.mark == '.' || c.spelling.DecimalMark == '.' || bytes.IndexByte(text, '.') < 0):
		return text, nil
	case parsed && c.spelling.DecimalMark == 0 && c.mark == 0 && !n.mayBeGrouped():
		return text, c.show('.')
	case parsed && !c.marks.doubted && c.spelling.DecimalMark == 0 && (c.assumed || c.marks.point): // as markOf would say, more slowly
		return text, nil
	}
	if rest, ok := bytes.CutPrefix(text, []byte("−")); ok {
		text = append([]byte("-"), rest...)
	}
	mark, err := c.markOf(text)
	if err != nil {
		return nil, err
	}
	c.plain = c.plain[:0]
	for _, b := range text {
		if b == mark {
			c.plain = append(c.plain, '.')
		} else if strings.IndexByte("0123456789+-eE", b) >= 0 {
			c.plain = append(c.plain, b)
		}
	}
	if !n.parse(c.plain) {
		return nil, errNotNumber
	}
	return c.plain, nil
}
