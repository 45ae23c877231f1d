package record

import (
	"bytes"
	"strconv"
)

// survey works out from a column's values a type that holds them all.
type survey struct {
	// kinds has a bit for each kind that was seen.
	kinds uint32
	// whole and scale are the most digits before and after the point.
	whole, scale int
	// beyondInt and beyondFloat say that some number is no integer, or no float, of 64 bits.
	beyondInt, beyondFloat bool
	// endsInZero and uneven together say that zeros at the end may mean something, as in the versions 1.9 and 1.10, and unlike in prices.
	endsInZero, uneven bool
	// spelled says that the values are cells of CSV.
	spelled bool
	// elapsed says that some time is no time of day.
	elapsed bool
	// own is the column's own type. declared tries values against it, until one has not fitted.
	own      Type
	declared *Converter
	// marked reads what is spelled as the task says.
	marked *Converter
	number number
}

func newSurvey(t Type, spelling Spelling) *survey {
	s := &survey{own: t}
	if t.Loose && (t.Kind == Bool || t.Kind.HasDate()) {
		s.declared = NewConverter(Type{Kind: t.Kind, Scale: 6}, Spelling{})
	}
	if spelling.DecimalMark != 0 || spelling.DateOrder != "" || spelling.ZeroPadded {
		s.marked = NewConverter(Type{Kind: Decimal}, spelling)
	}
	return s
}

func (s *survey) saw(kind Kind) { s.kinds |= 1 << kind }

func (s *survey) only(kinds ...Kind) bool {
	others := s.kinds
	for _, kind := range kinds {
		others &^= 1 << kind
	}
	return others == 0
}

func (s *survey) add(v Value) {
	if s.declared != nil && v.Kind != Null {
		if _, err := s.declared.convert(v); err != nil || v.Kind.IsNumber() != (s.declared.to.Kind == Bool) {
			s.declared = nil
		}
	}
	switch {
	case v.Kind == Null:
	case v.Kind == Field:
		s.spelled = true
		if s.kinds&(1<<Text) == 0 {
			s.saw(s.kindOfField(v.Data))
		}
	case v.Kind.IsText():
		s.saw(Text)
	case v.Kind == Float && s.own.Kind == Decimal && s.number.parse(v.Data): // as SQLite keeps a decimal
		s.measure()
		s.saw(Decimal)
	case v.Kind == Float:
		s.saw(Float)
	case v.Kind.IsNumber() && !s.number.parse(v.Data):
		s.saw(Text)
	case v.Kind.IsNumber():
		s.measure()
		s.saw(v.Kind)
	case v.Kind == Time:
		s.elapsed = s.elapsed || !new(moment).parse(v.Data)
		s.saw(Time)
	default:
		s.saw(v.Kind)
	}
}

func (s *survey) measure() {
	n := &s.number
	s.whole, s.scale = max(s.whole, len(n.whole)), max(s.scale, len(n.fraction))
	s.beyondInt, s.beyondFloat = s.beyondInt || !n.isInt64(), s.beyondFloat || !n.fitsFloat(64) || !n.fitsWord()
}

// kindOfField takes a cell for more than text only if it would be written back the same, or is spelled as the task says.
func (s *survey) kindOfField(text []byte) Kind {
	var m moment
	if s.marked != nil {
		text = s.respell(text)
	}
	switch n := &s.number; {
	case n.parse(text):
		if !n.plain || n.negative && len(n.whole)+n.scale() == 0 {
			return Text
		}
		s.uneven = s.uneven || s.scale > 0 && len(n.fraction) > 0 && len(n.fraction) != s.scale
		s.measure()
		if len(n.fraction) == 0 {
			return Integer
		}
		s.endsInZero = s.endsInZero || len(n.fraction) > max(n.scale(), 1)
		return Decimal
	case bytes.Equal(text, yes), bytes.Equal(text, no):
		return Bool
	case !m.parse(text) || !m.hasDate || m.offset != 0 || m.scale > 6:
		return Text
	case m.zoned:
		return Instant
	case m.hasTime:
		return Timestamp
	}
	return Date
}

// respell writes a number or a date plainly, if the task has said how its kind is written.
func (s *survey) respell(text []byte) []byte {
	c := s.marked
	if c.spelling.DecimalMark != 0 || c.spelling.ZeroPadded {
		if v, err := c.convert(Value{Field, text}); err == nil && v.Kind != Null && !bytes.ContainsAny(text, "+eE") {
			return v.Data
		}
	}
	var m moment
	if _, err := strconv.Atoi(string(text)); err == nil || c.spelling.DateOrder == "" || c.readWritten(&m, string(text)) != nil {
		return text
	} else if !m.hasDate || m.zoned {
		return text
	} else if m.hasTime {
		return m.wall().AppendFormat(nil, TimestampLayout)
	}
	return m.wall().AppendFormat(nil, "2006-01-02")
}

// result is the narrowest type that holds every value. Values of several kinds are Any.
func (s *survey) result() (t Type) {
	switch {
	case s.declared != nil:
		t = s.declared.to
	case s.kinds == 0 && s.own.Kind != Decimal:
		t = Type{Kind: Text}
		if s.own.Kind != Any && s.own.Kind != Field {
			t = Type{Kind: s.own.Kind, Min: s.own.Min, Max: s.own.Max, Bits: s.own.Bits}
		}
	case s.only(Integer) && !s.beyondInt && s.own.Kind != Decimal:
		t = Signed(64)
	case s.only(Integer, Decimal):
		t = Type{Kind: Decimal, Precision: max(s.whole+s.scale, 1), Scale: s.scale}
		if !s.beyondFloat && (!s.endsInZero || !s.uneven) {
			t.Bits = 64
		}
	case s.only(Integer, Decimal, Float) && !s.beyondFloat:
		t = Type{Kind: Float, Bits: 64, Endless: true}
	case s.kinds&(s.kinds-1) == 0:
		for s.kinds>>t.Kind > 1 {
			t.Kind++
		}
		t.Scale = 6
	case s.spelled:
		t.Kind = Text
	case s.kinds&(1<<JSON) != 0:
		t.Kind = JSON
	}
	t.Surveyed, t.Spelled, t.Elapsed = true, s.spelled, s.elapsed
	return t
}
