package database

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/tideway-dev/tideway/internal/record"
)

// The start and the end of the binary format of COPY, which the server reads in half the time of text.
const (
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
)

// binaryEncoder appends a value of its column's kind.
type binaryEncoder func(out, data []byte) ([]byte, error)

var modifier = regexp.MustCompile(`\(.*\)`)

// binaryEncoders is nil if some column has a type that only the server can read from its text.
func binaryEncoders(columns []record.Column) (encoders []binaryEncoder) {
	for _, column := range columns {
		encoder := binaryTypes[modifier.ReplaceAllString(column.Type.Native, "")]
		if encoder == nil {
			return nil
		}
		encoders = append(encoders, encoder)
	}
	return encoders
}

var binaryTypes = map[string]binaryEncoder{
	"smallint": binaryInteger(2), "integer": binaryInteger(4), "bigint": binaryInteger(8), "numeric": binaryNumeric,
	"text": binaryText, "character varying": binaryText, "character": binaryText, "json": binaryText, "date": binaryDate,
	"timestamp": binaryTimestamp, "timestamp without time zone": binaryTimestamp, "timestamp with time zone": binaryTimestamp,
	"jsonb": func(out, data []byte) ([]byte, error) { return append(append(out, 1), data...), nil }, // after its version
	"bytea": func(out, data []byte) ([]byte, error) { return append(out, data...), nil },
	"boolean": func(out, data []byte) ([]byte, error) {
		if data[0] == 't' {
			return append(out, 1), nil
		}
		return append(out, 0), nil
	},
	"real": func(out, data []byte) ([]byte, error) {
		f, err := strconv.ParseFloat(string(data), 32)
		return binary.BigEndian.AppendUint32(out, math.Float32bits(float32(f))), err
	},
	"double precision": func(out, data []byte) ([]byte, error) {
		f, err := strconv.ParseFloat(string(data), 64)
		return binary.BigEndian.AppendUint64(out, math.Float64bits(f)), err
	},
	"uuid": func(out, data []byte) ([]byte, error) {
		id, err := uuid.ParseBytes(data)
		return append(out, id[:]...), err
	},
}

func (c *copyData) appendBinaryRow(row record.Row) (err error) {
	out := binary.BigEndian.AppendUint16(c.pending, uint16(len(row)))
	for i := range row {
		if out = append(out, "\xff\xff\xff\xff"...); row[i].Kind == record.Null { // a length of -1
			continue
		}
		start := len(out)
		out, err = c.encoders[i](out, row[i].Data)
		if err != nil {
			return c.rows.Place().Fault(c.rows.Columns()[i].Name, err)
		}
		binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	}
	c.pending = out
	return nil
}

func binaryText(out, data []byte) ([]byte, error) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errNUL
	}
	return append(out, data...), nil
}

func binaryInteger(size int) binaryEncoder {
	return func(out, data []byte) ([]byte, error) {
		n, err := strconv.ParseInt(string(data), 10, 8*size)
		return binary.BigEndian.AppendUint64(out, uint64(n)<<(64-8*size))[:len(out)+size], err
	}
}

// numericSigns has the signs that stand for what is no number.
var numericSigns = map[string]uint16{"NaN": 0xc000, "Infinity": 0xd000, "-Infinity": 0xf000}

// binaryNumeric writes a count of digits in base 10,000, the weight of the first, a sign, the scale, and then the digits.
func binaryNumeric(out, data []byte) ([]byte, error) {
	const maxWhole, maxScale = 131072, 16383
	var sign uint16
	if !record.IsFinite(data) {
		sign, data = numericSigns[string(data)], nil
	} else if data[0] == '-' {
		sign, data = 0x4000, data[1:]
	}
	whole, fraction := data, []byte(nil)
	if point := bytes.IndexByte(data, '.'); point >= 0 {
		whole, fraction = data[:point], data[point+1:]
	}
	if len(whole) > maxWhole || len(fraction) > maxScale {
		return nil, errors.New("the number has more digits than PostgreSQL keeps")
	}
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	for _, word := range [...]uint16{uint16(before + after), uint16(before - 1), sign, uint16(len(fraction))} {
		out = binary.BigEndian.AppendUint16(out, word)
	}
	return appendGroups(appendGroups(out, whole, len(whole)-4*before, before), fraction, 0, after), nil
}

// appendGroups writes digits four at a time from a position, with zeros before their start and past their end.
func appendGroups(out, digits []byte, at, groups int) []byte {
	for range groups {
		var group uint16
		for end := at + 4; at < end; at++ {
			if group *= 10; uint(at) < uint(len(digits)) {
				group += uint16(digits[at] - '0')
			}
		}
		out = binary.BigEndian.AppendUint16(out, group)
	}
	return out
}

// postgresEpoch is the start of 2000, in seconds since 1970.
const postgresEpoch = 946_684_800

func binaryDate(out, data []byte) ([]byte, error) {
	at, infinite, err := postgresTime(data)
	days := (at.Unix() - postgresEpoch) / (24 * 60 * 60)
	if infinite != 0 {
		days = infinite >> 32
	}
	return binary.BigEndian.AppendUint32(out, uint32(days)), err
}

func binaryTimestamp(out, data []byte) ([]byte, error) {
	const lastYear = 294_276
	at, infinite, err := postgresTime(data)
	micros := (at.Unix()-postgresEpoch)*1e6 + int64(at.Nanosecond()/1e3)
	if infinite != 0 {
		micros = infinite
	} else if err == nil && (at.Year() > lastYear || at.Year() < -lastYear/2 || at.Nanosecond()%1e3 != 0) {
		err = errors.New(strconv.Quote(string(data)) + " is not a time that PostgreSQL can hold")
	}
	return binary.BigEndian.AppendUint64(out, uint64(micros)), err
}

var farTime = regexp.MustCompile(`^(\d{4,7})(-.*?)( BC)?$`)

// postgresTime also reads the years before 1 and after 9999. infinite is the least or the greatest int64 for an infinity.
func postgresTime(data []byte) (at time.Time, infinite int64, _ error) {
	if at, ok := record.ParseTime(data); ok {
		return at, 0, nil
	} else if infinite := map[string]int64{"infinity": math.MaxInt64, "-infinity": math.MinInt64}[string(data)]; infinite != 0 {
		return at, infinite, nil
	}
	if found := farTime.FindSubmatch(data); found != nil {
		year, _ := strconv.Atoi(string(found[1]))
		known := year > 0
		if found[3] != nil {
			year = 1 - year
		}
		// The calendar repeats every 400 years.
		near := 2400 + year%400
		if at, ok := record.ParseTime(append(strconv.AppendInt(nil, int64(near), 10), found[2]...)); ok && known {
			return at.AddDate(year-near, 0, 0), 0, nil
		}
	}
	return at, 0, errors.New(strconv.Quote(string(data)) + " is not a date")
}
