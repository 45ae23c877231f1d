package record

import (
	"bytes"
	"math"
	"strconv"
)

// maxExponent is past every float, and keeps 1e999999999 from being written out.
const maxExponent = 1000

// number is a decimal's digits, with any exponent worked in.
type number struct {
	negative bool
	// whole has no zeros at its start, so that it is empty for 0.5. fraction keeps those at its end.
	whole, fraction []byte
	// plain says that it was written as JSON would, without an exponent; padded, that it was written like 007.
	plain, padded, exponent bool
	// rounded says that zeros at the end of its whole part may stand for other digits, as in 1e23.
	rounded bool
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func (n *number) parse(text []byte) bool {
	*n = number{plain: true}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, n.plain, text = text[0] == '-', text[0] == '-', text[1:]
	}
	n.whole, text = leadingDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = leadingDigits(text[1:])
		n.plain = n.plain && len(n.whole) > 0 && len(n.fraction) > 0
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return false
	}
	if len(n.whole) > 0 && n.whole[0] == '0' {
		n.padded = len(n.whole) > 1
		n.plain, n.whole = n.plain && !n.padded, bytes.TrimLeft(n.whole, "0")
	}
	return len(text) == 0 || text[0]|0x20 == 'e' && n.shift(text[1:])
}

// shift moves the point by an exponent.
func (n *number) shift(exponent []byte) bool {
	by, err := strconv.Atoi(string(exponent))
	if err != nil || by > maxExponent || by < -maxExponent {
		return false
	}
	point := len(n.whole) + by
	digits := bytes.Repeat([]byte{'0'}, max(-point, 0))
	digits, point = append(append(digits, n.whole...), n.fraction...), max(point, 0)
	for len(digits) < point {
		digits = append(digits, '0')
	}
	n.whole, n.fraction = bytes.TrimLeft(digits[:point], "0"), digits[point:]
	n.plain, n.exponent, n.rounded = false, true, true
	return true
}

// scale is how many digits after the point matter.
func (n *number) scale() int {
	end := len(n.fraction)
	for end > 0 && n.fraction[end-1] == '0' {
		end--
	}
	return end
}

// append writes the number plainly, with no more than scale digits after the point.
func (n *number) append(out []byte, scale int) []byte {
	if n.negative {
		out = append(out, '-')
	}
	if len(n.whole) == 0 {
		out = append(out, '0')
	}
	out = append(out, n.whole...)
	if scale = min(scale, len(n.fraction)); scale > 0 {
		out = append(append(out, '.'), n.fraction[:scale]...)
	}
	return out
}

// within reports whether the whole part lies between two bounds.
func (n *number) within(least int64, most uint64) bool {
	var size uint64
	for _, digit := range n.whole {
		d := uint64(digit - '0')
		if size >= math.MaxUint64/10 && (size > math.MaxUint64/10 || d > math.MaxUint64%10) {
			return false
		}
		size = size*10 + d
	}
	if n.negative && size > 0 {
		return least < 0 && size <= -uint64(least)
	}
	return size <= most && (least <= 0 || size >= uint64(least))
}

func (n *number) isInt64() bool { return n.scale() == 0 && n.within(math.MinInt64, math.MaxInt64) }

// fitsWord reports whether the number would be read back the same from an integer or a float of 64 bits, as SQLite keeps it.
func (n *number) fitsWord() bool {
	return n.isInt64() || (n.rounded || n.scale() > 0) && n.fitsFloat(64)
}

// fitsFloat reports whether the nearest float gives the number back: 0.1 does, and 9007199254740993 does not.
func (n *number) fitsFloat(bits int) bool {
	sure, scale := 15, n.scale()
	if bits == 32 {
		sure = 6
	}
	if len(n.whole)+scale <= sure {
		return true
	}
	var space, other [40]byte
	digits, precision := n.append(space[:0], scale), -1
	if !n.rounded && scale == 0 { // a whole number is meant exactly
		precision = 0
	}
	f, err := strconv.ParseFloat(string(digits), bits)
	return err == nil && bytes.Equal(digits, strconv.AppendFloat(other[:0], f, 'f', precision, bits))
}

// namesFloat reports whether the number is a float written in more digits than it needs, as 0.10000000000000001 is.
func (n *number) namesFloat(bits int) bool {
	digits := n.append(nil, n.scale())
	significant := bytes.Trim(bytes.Replace(digits, []byte("."), nil, 1), "-0")
	f, err := strconv.ParseFloat(string(digits), bits)
	var written number
	return err == nil && (n.rounded || n.scale() > 0) && written.parse(strconv.AppendFloat(nil, f, 'e', len(significant)-1, bits)) &&
		bytes.Equal(written.append(nil, written.scale()), digits)
}

// AppendFloat spells a Float.
func AppendFloat(out []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	case size >= 1e15 || size != 0 && size < 1e-4 || bits == 32 && size >= 1e6:
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

// IsFinite reports whether a number is written in digits, and not as NaN or an infinity.
func IsFinite(digits []byte) bool { return len(digits) > 0 && digits[len(digits)-1]-'0' <= 9 }

// AppendUnscaled writes a Decimal's digits without its point, as a count of its last place. It must fit the scale.
func AppendUnscaled(out, decimal []byte, scale int) []byte {
	var n number
	n.parse(decimal)
	out = n.append(out, 0)
	out = append(out, n.fraction[:min(scale, len(n.fraction))]...)
	for range scale - len(n.fraction) {
		out = append(out, '0')
	}
	return out
}

// AppendScaled is the reverse of [AppendUnscaled].
func AppendScaled(out, unscaled []byte, scale int) []byte {
	digits, negative := bytes.CutPrefix(unscaled, []byte("-"))
	if negative {
		out = append(out, '-')
	}
	point := len(digits) - scale
	switch {
	case scale <= 0:
		return append(out, digits...)
	case point > 0:
		return append(append(append(out, digits[:point]...), '.'), digits[point:]...)
	}
	out = append(out, "0."...)
	for range -point {
		out = append(out, '0')
	}
	return append(out, digits...)
}
