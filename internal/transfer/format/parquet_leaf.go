package format

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tideway-dev/tideway/internal/record"
)

const secondsPerDay = 24 * 60 * 60

// parquetLeaf reads the values of one of Parquet's plain types.
type parquetLeaf struct {
	of     record.Type
	append func(out []byte, v parquet.Value) []byte
	out    []byte
}

func (l *parquetLeaf) read(v parquet.Value) (record.Value, error) {
	if v.IsNull() {
		return record.Value{}, nil
	}
	l.out = l.append(l.out[:0], v)
	switch kind := l.of.Kind; {
	case kind == record.Text && !utf8.Valid(l.out):
		return record.Value{}, errors.New("the text is not in UTF-8")
	case kind == record.JSON && !jsontext.Value(l.out).IsValid():
		return record.Value{}, errors.New("the value is not valid JSON")
	}
	return record.Value{Kind: l.of.Kind, Data: l.out}, nil
}

func errUnknownType(name string) error {
	return fmt.Errorf("its type %s cannot be read; write it as another, or list the other columns in from.columns", name)
}

func appendBytes(out []byte, v parquet.Value) []byte { return append(out, v.ByteArray()...) }

func integerOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendInteger(out []byte, v parquet.Value) []byte {
	return strconv.AppendInt(out, integerOf(v), 10)
}

func newParquetLeaf(t parquet.Type) (parquetLeaf, error) {
	annotation := t.LogicalType()
	if annotation == nil || annotation.Value == nil {
		return physicalLeaf(t), nil
	}
	switch logical := annotation.Value.(type) {
	case *format.StringType, *format.EnumType, *format.NullType:
		return parquetLeaf{of: record.Type{Kind: record.Text}, append: appendBytes}, nil
	case *format.JsonType:
		return parquetLeaf{of: record.Type{Kind: record.JSON}, append: appendBytes}, nil
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		return physicalLeaf(t), nil
	case *format.UUIDType:
		return parquetLeaf{of: record.Type{Kind: record.UUID}, append: func(out []byte, v parquet.Value) []byte {
			return append(out, uuid.UUID(v.ByteArray()).String()...)
		}}, nil
	case *format.IntType:
		return integerLeaf(logical), nil
	case *format.DecimalType:
		return decimalLeaf(logical), nil
	case *format.DateType:
		return parquetLeaf{of: record.Type{Kind: record.Date}, append: func(out []byte, v parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC().AppendFormat(out, time.DateOnly)
		}}, nil
	case *format.TimeType:
		return timeLeaf(record.Time, record.TimeLayout, logical.Unit), nil
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeLeaf(record.Instant, record.InstantLayout, logical.Unit), nil
		}
		return timeLeaf(record.Timestamp, record.TimestampLayout, logical.Unit), nil
	}
	return parquetLeaf{}, errUnknownType(annotation.String())
}

func physicalLeaf(t parquet.Type) parquetLeaf {
	switch t.Kind() {
	case parquet.Boolean:
		return parquetLeaf{of: record.Type{Kind: record.Bool}, append: func(out []byte, v parquet.Value) []byte {
			return strconv.AppendBool(out, v.Boolean())
		}}
	case parquet.Int32:
		return parquetLeaf{of: record.Signed(32), append: appendInteger}
	case parquet.Int64:
		return parquetLeaf{of: record.Signed(64), append: appendInteger}
	case parquet.Float:
		return parquetLeaf{of: record.Type{Kind: record.Float, Bits: 32}, append: func(out []byte, v parquet.Value) []byte {
			return record.AppendFloat(out, float64(v.Float()), 32)
		}}
	case parquet.Double:
		return parquetLeaf{of: record.Type{Kind: record.Float, Bits: 64}, append: func(out []byte, v parquet.Value) []byte {
			return record.AppendFloat(out, v.Double(), 64)
		}}
	case parquet.Int96: // how Spark and Hive write an instant: nanoseconds, and then a Julian day
		return parquetLeaf{of: record.Type{Kind: record.Instant, Scale: 6}, append: func(out []byte, v parquet.Value) []byte {
			const julianEpoch = 2_440_588
			words := v.Int96()
			at := time.Unix((int64(int32(words[2]))-julianEpoch)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
			return at.UTC().AppendFormat(out, record.InstantLayout)
		}}
	}
	return parquetLeaf{of: record.Type{Kind: record.Binary}, append: appendBytes}
}

func integerLeaf(t *format.IntType) parquetLeaf {
	if t.IsSigned {
		return parquetLeaf{of: record.Signed(int(t.BitWidth)), append: appendInteger}
	}
	of := record.Unsigned(int(t.BitWidth))
	return parquetLeaf{of: of, append: func(out []byte, v parquet.Value) []byte {
		return strconv.AppendUint(out, uint64(integerOf(v))&of.Max, 10)
	}}
}

func decimalLeaf(t *format.DecimalType) parquetLeaf {
	var digits []byte
	var n, wrap big.Int
	of := record.Type{Kind: record.Decimal, Precision: int(t.Precision), Scale: int(t.Scale)}
	return parquetLeaf{of: of, append: func(out []byte, v parquet.Value) []byte {
		if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
			digits = appendInteger(digits[:0], v)
			return record.AppendScaled(out, digits, of.Scale)
		}
		content := v.ByteArray()
		if n.SetBytes(content); len(content) > 0 && content[0] >= 0x80 { // two's complement
			n.Sub(&n, wrap.Lsh(big.NewInt(1), uint(8*len(content))))
		}
		digits = n.Append(digits[:0], 10)
		return record.AppendScaled(out, digits, of.Scale)
	}}
}

func timeLeaf(kind record.Kind, layout string, unit format.TimeUnit) parquetLeaf {
	perSecond, scale := int64(1e6), 6
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		perSecond = 1e3
	case *format.NanoSeconds:
		perSecond, scale = 1e9, 9
	}
	return parquetLeaf{of: record.Type{Kind: kind, Scale: scale}, append: func(out []byte, v parquet.Value) []byte {
		n := integerOf(v)
		return time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(out, layout)
	}}
}
