package record

import (
	"fmt"
	"math"
)

// Type is the values that a column can hold.
type Type struct {
	Kind Kind
	// Min and Max bound an Integer.
	Min int64
	Max uint64
	// Bits is the size of a Float. On a Decimal, JSON or Any, 64 says that numbers are kept as 64-bit integers or floats.
	Bits int
	// Precision is the digits of a number, of which Scale follow the point. With none there is no limit.
	// For times, Scale is the digits of a second.
	Precision, Scale int
	// Length limits the characters of Text, and the bytes of Binary.
	Length int
	// Fixed says that the store pads Binary to its Length, and drops the spaces at the end of Text.
	Fixed bool
	// Choices are the only values of Text that is an enumeration.
	Choices []string
	// Timed marks Text that is an interval or a time with a zone, whose seconds have at most Scale digits.
	Timed bool
	// Finest is the last field of an interval that is limited, such as "day" or, with fewer digits, "second".
	Finest string
	// Elapsed lets a Time be negative or pass a day.
	Elapsed bool
	// Element is set for Text that is one of PostgreSQL's arrays.
	Element *Type
	// Endless admits NaN and the infinities, and dates outside the years 1 to 9999.
	Endless bool
	// Truth lets an Integer take true and false, spelled out, as 1 and 0.
	Truth bool
	// Loose says that the type is only declared, as in SQLite, so that a value may be of any other.
	Loose bool
	// Surveyed says that the type was worked out from values, and Spelled that those were text.
	Surveyed, Spelled bool
	// Native is the type's name in the database whose dialect is Dialect.
	Native, Dialect string
}

// Signed is the Integer of some bits.
func Signed(bits int) Type {
	return Type{Kind: Integer, Min: math.MinInt64 >> (64 - bits), Max: math.MaxInt64 >> (64 - bits)}
}

// Unsigned is the Integer of some bits that has no sign.
func Unsigned(bits int) Type { return Type{Kind: Integer, Max: math.MaxUint64 >> (64 - bits)} }

func (t Type) String() string {
	switch {
	case t.Native != "":
		return t.Native
	case t.Kind == Decimal && t.Precision > 0 && !t.Surveyed:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

// Open reports whether only the values can tell what would hold them.
func (t Type) Open() bool { return t.Kind == Any || t.Kind == Field || t.Loose }

// Holds reports whether every value of a database's column fits t as it is, so that none needs a look.
func (t Type) Holds(from Type) bool {
	switch {
	case from.Dialect == "":
		return false
	case from.Dialect == t.Dialect && from.Native == t.Native && t.Native != "":
		return true
	case from.Kind != t.Kind || from.Loose || t.Loose || from.Endless && !t.Endless:
		return false
	}
	switch t.Kind {
	case Bool, Date, UUID:
		return true
	case Integer:
		return t.Min <= from.Min && from.Max <= t.Max
	case Decimal:
		narrower := from.Precision > 0 && from.Scale <= t.Scale && from.Precision-from.Scale <= t.Precision-t.Scale
		return t.Bits == 0 && (t.Precision == 0 || narrower)
	case Float:
		return t.Precision == 0 && from.Bits <= t.Bits
	case Text, Binary:
		return t.Length == 0 && t.Choices == nil && t.Element == nil && !t.Timed
	case Timestamp, Instant:
		return from.Scale <= t.Scale
	case JSON:
		return t.Bits == 0
	}
	return false
}

// Wider gives a type that holds the values of two, or Any if only the values can tell.
func (t Type) Wider(other Type) Type {
	switch {
	case t.Kind != other.Kind, min(t.Min, other.Min) < 0 && max(t.Max, other.Max) > math.MaxInt64:
		return Type{}
	case t.Kind == Decimal:
		t.Precision = max(t.Precision-t.Scale, other.Precision-other.Scale) + max(t.Scale, other.Scale)
	}
	t.Min, t.Max, t.Bits, t.Scale = min(t.Min, other.Min), max(t.Max, other.Max), max(t.Bits, other.Bits), max(t.Scale, other.Scale)
	return t
}
