package record_test

import (
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

func field(text string) record.Value { return record.Value{Kind: record.Field, Data: []byte(text)} }

// TestConvertCells gives a column's cells, parted by |, and then their values or the start of a refusal, after !.
func TestConvertCells(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	type spelling = record.Spelling
	for _, c := range []struct {
		column, cells, want string
		spelling            spelling
	}{
		{"smallint", " 5 |+5|-32768|5.00|1e3|1 000|−4|", "5|5|-32768|5|1000|1000|-4|null", spelling{}},
		{"bigint", "007", "!leading zeros", spelling{}},
		{"bigint", "007|-00", "7|-0", spelling{ZeroPadded: true}},
		{"bigint", "1e999999999", "!not a number", spelling{}},
		{"bigint", "1.23457E+15", "!spreadsheet", spelling{}},
		{"bigint", "1E+11", "!spreadsheet", spelling{}},
		{"numeric", "-4,01E+12", "!spreadsheet", spelling{DecimalMark: ','}},
		{"bigint", "1.5E+10|1e+12|1.234567E+12", "15000000000|1000000000000|1234567000000", spelling{}},
		{"double precision", "1.23457E+15", "1.23457E+15", spelling{}},
		{"numeric", "1,234.50|1,234,567|12,34,567|.5|1.|1'000.5|NaN", "1234.50|1234567|1234567|0.5|1|1000.5|NaN", spelling{}},
		{"numeric", "12,5|1.234,5|1,234|7", "12.5|1234.5|1.234|7", spelling{}},
		{"numeric", "1,234", "!from.decimal", spelling{}},
		{"numeric", "1.234|12,5", "!from.decimal", spelling{}},
		{"numeric", "12,5|1.234", "!from.decimal", spelling{}},
		{"numeric", "1.234|1,234", "1234|1.234", spelling{DecimalMark: ','}},
		{"numeric", "1.5", "!decimal mark", spelling{DecimalMark: ','}},
		{"numeric", "1,234", "1234", spelling{DecimalMark: '.'}},
		{"numeric", `12.50|1,234.50|2,500|1.234`, "12.50|1234.50|2500|1.234", spelling{}},
		{"numeric", "1.234|1,234", "!from.decimal", spelling{}},
		{"integer", "950|25.000", "!from.decimal", spelling{}},
		{"integer", "5.00|25.000", "5|25", spelling{}},
		{"numeric", "N/A", "!from.null", spelling{}},
		{"numeric", "5%", "!not a number", spelling{}},
		{"numeric(3,-1)", "120|0|125", "!rounded", spelling{}},
		{"double precision", "0.1|0.10000000000000001|1e300|9007199254740992|-inf", "0.1|0.10000000000000001|1e300|9007199254740992|-Infinity", spelling{}},
		{"double precision", "1e-400", "!rounded", spelling{}},
		{"real", "0.123456789", "!rounded", spelling{}},
		{"boolean", "TRUE|f|Yes|0", "true|false|true|false", spelling{}},
		{"date", "2027/3/1|20270301|1 Mar 2027|01-MAR-2027|March 1, 2027|1.3.2027|2027年3月1日|2027-03-01T00:00:00Z", strings.Repeat("|2027-03-01", 8)[1:], spelling{}},
		{"date", "03/03/2027|13/03/2027|01/03/2027", "2027-03-03|2027-03-13|2027-03-01", spelling{}},
		{"date", "01/03/2027", "!from.date_order", spelling{}},
		{"date", "13/03/2027|03/13/2027", "!from.date_order", spelling{}},
		{"date", "3/1/27", "2027-03-01", spelling{DateOrder: "mdy"}},
		{"date", "2027-02-29", "!not a date", spelling{}},
		{"date", "46082", "!not a date", spelling{}},
		{"time", "9:05|12:00 AM|1:02:03.5 pm|24:00:00", "09:05:00|00:00:00|13:02:03.5|24:00:00", spelling{}},
		{"timestamp", "2027-03-01|2027-03-01T10:00Z|3/13/2027 2:03 PM", "2027-03-01 00:00:00|2027-03-01 10:00:00|2027-03-13 14:03:00", spelling{}},
		{"timestamp", "2027-03-01 10:00:00-0330", "2027-03-01 14:30:00", spelling{Zone: berlin}},
		{"timestamp with time zone", "2027-03-01T10:00:00.250000000+05:45|infinity", "2027-03-01 04:15:00.25+00:00|infinity", spelling{}},
		{"timestamp with time zone", "2027-07-01 10:00", "2027-07-01 08:00:00+00:00", spelling{Zone: berlin}},
		{"timestamp with time zone", "2027-10-31 02:30", "!came twice", spelling{Zone: berlin}},
		{"timestamp with time zone", "2027-03-28 02:30", "!never came", spelling{Zone: berlin}},
		{"timestamp with time zone", "2027-03-01 10:00", "!set timezone", spelling{ZoneInDoubt: true}},
		{"bytea", `\x4142|AB`, "AB|AB", spelling{}},
		{"text[]", `["a\"", null, 1]|{a}`, `{"a\"",NULL,"1"}|{a}`, spelling{}},
	} {
		converter := record.NewConverter(sqltype.Parse(sqlparse.Postgres, c.column), c.spelling)
		var got []string
		var refusal error
		for cell := range strings.SplitSeq(c.cells, "|") {
			require.NoError(t, refusal, c.cells)
			var v record.Value
			if v, refusal = converter.Convert(field(cell)); v.Kind == record.Null {
				v.Data = []byte("null")
			}
			got = append(got, string(v.Data))
		}
		if says, refused := strings.CutPrefix(c.want, "!"); refused {
			assert.ErrorContains(t, refusal, says, c.cells)
		} else if assert.NoError(t, refusal, c.cells) {
			assert.Equal(t, c.want, strings.Join(got, "|"))
		}
	}
}

func TestNumbersAreTakenExactlyIfTheyFit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := fmt.Sprintf(
			"%d.%0*de%d",
			int64(random.Uint64())>>random.IntN(64),
			1+random.IntN(4),
			random.IntN(3)*random.IntN(100),
			random.IntN(9)-4,
		)
		exact, _ := new(big.Rat).SetString(text)
		scale, bits := random.IntN(5), 8<<random.IntN(4)
		unscaled := new(big.Rat).Mul(exact, big.NewRat(int64(math.Pow10(scale)), 1))
		signed := record.Signed(bits)
		for _, c := range []struct {
			to   record.Type
			fits bool
		}{
			{signed, exact.IsInt() && exact.Cmp(big.NewRat(signed.Min, 1)) >= 0 && exact.Cmp(big.NewRat(int64(signed.Max), 1)) <= 0},
			{record.Unsigned(64), exact.IsInt() && exact.Num().IsUint64()},
			{record.Type{Kind: record.Decimal, Precision: 12, Scale: scale}, unscaled.IsInt() && unscaled.Num().CmpAbs(big.NewInt(1e12)) < 0},
		} {
			v, err := record.NewConverter(c.to, record.Spelling{}).Convert(field(text))
			require.Equal(t, c.fits, err == nil, "%s as %+v: %v", text, c.to, err)
			if got, _ := new(big.Rat).SetString(string(v.Data)); c.fits {
				require.Zero(t, got.Cmp(exact), "%s became %s", text, v.Data)
			}
		}
	}
}

// cells is a source of one column.
type cells []string

func (c *cells) Columns() []record.Column {
	return []record.Column{{Name: "v", Type: record.Type{Kind: record.Field}}}
}
func (c *cells) Place() record.Place { return record.Place{} }
func (c *cells) Close() error        { return nil }

func (c *cells) Next() (record.Row, error) {
	if len(*c) == 0 {
		return nil, io.EOF
	}
	first := (*c)[0]
	*c = (*c)[1:]
	return record.Row{field(first)}, nil
}

func TestAColumnIsANumberOnlyIfEveryValueSurvives(t *testing.T) {
	for values, want := range map[string]string{
		"1|-9223372036854775808": "bigint INTEGER", "1|9223372036854775808": "numeric TEXT", "1.5|2|3.0": "numeric NUMERIC",
		"1.10|1.1": "numeric TEXT", "19.90|7|0.25": "numeric NUMERIC", "0.1234567890123456789": "numeric TEXT", "true|false": "boolean TEXT",
		"1|007": "text TEXT", "1|+49": "text TEXT", "1|1e5": "text TEXT", "1|-0": "text TEXT", "1| 2": "text TEXT", "1|": "text TEXT",
		"1|1,5": "text TEXT", "1|NaN": "text TEXT", "2027-03-01": "date DATE", "2027-03-01T10:00:00": "timestamp DATETIME",
		"2027-03-01T10:00:00Z": "timestamp with time zone TIMESTAMPTZ", "2027-03-01T10:00:00+02:00": "text TEXT", "2027-03-01|1": "text TEXT",
	} {
		spool, err := record.NewSpool(new(cells(strings.Split(values, "|"))), t.TempDir(), record.Spelling{})
		require.NoError(t, err)
		found := spool.Surveyed(0)
		assert.Equal(t, want, sqltype.Name(sqlparse.Postgres, found, false)+" "+sqltype.Name(sqlparse.SQLite, found, false), values)
		require.NoError(t, spool.Close())
	}
}
