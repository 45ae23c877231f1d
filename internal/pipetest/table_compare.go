package pipetest

import (
	"context"
	"errors"
	"fmt"
	"github.com/go-json-experiment/json/jsontext"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// differences adds to some a description of each expected table that holds other rows.
func (s *tableStore) differences(ctx context.Context, found []string) []string {
	for _, want := range s.c.expected {
		err := s.with(ctx, want, func(conn *database.Conn) error {
			columns, got, err := readTable(ctx, conn, want)
			if err != nil {
				return err
			}
			if text := compareRows(columns, want.rows.Rows, got); text != "" {
				found = append(found, "table "+want.name+": "+text)
			}
			return nil
		})
		if err != nil {
			found = append(found, err.Error())
		}
	}
	return found
}

// readTable reads the columns that the test names, or all if it names none.
func readTable(ctx context.Context, conn *database.Conn, want *testTable) (columns []record.Column, rows []record.Row, _ error) {
	source, err := conn.Stream(ctx, want.name, "SELECT * FROM "+table.Quoted(want.name, conn.Dialect()))
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = source.Close() }() // it has only read
	positions, err := findColumns(want, record.Names(source.Columns()))
	if err != nil {
		return nil, nil, err
	}
	for i := 0; len(want.rows.Columns) == 0 && i < len(source.Columns()); i++ {
		positions = append(positions, i)
	}
	columns = derive.Each(positions, func(i int) record.Column { return source.Columns()[i] })
	for len(rows) <= maxRows {
		row, err := source.Next()
		if errors.Is(err, io.EOF) {
			return columns, rows, nil
		} else if err != nil {
			return nil, nil, err
		}
		rows = append(rows, cloneRow(derive.Each(positions, func(i int) record.Value { return row[i] })))
	}
	return nil, nil, errors.New("it has more than 100,000 rows")
}

// markedRow is a row as it is shown. Its mark is - if it is missing, + if it is not expected, and else a space.
type markedRow struct {
	mark  string
	cells []string
}

// compareRows takes rows in any order, and returns "" if they are the same.
func compareRows(columns []record.Column, want, got []record.Row) string {
	spellers := make([]speller, len(columns))
	for i, column := range columns {
		spellers[i] = newSpeller(column.Type, derive.Each(got, func(row record.Row) record.Value { return row[i] }))
	}
	spell := func(row record.Row) (cells []string, key string) {
		for i, v := range row {
			cells = append(cells, spellers[i].spell(v))
		}
		return cells, strings.Join(cells, "\t")
	}
	unmatched, counts := map[string]int{}, map[string]int{}
	for _, row := range got {
		_, key := spell(row)
		unmatched[key]++
	}
	var rows []markedRow
	add := func(mark string, cells []string) {
		rows = append(rows, markedRow{mark, cells})
		counts[mark]++
	}
	for _, row := range want {
		if cells, key := spell(row); unmatched[key] > 0 {
			unmatched[key]--
			add(" ", cells)
		} else {
			add("-", cells)
		}
	}
	for _, row := range got {
		if cells, key := spell(row); unmatched[key] > 0 {
			unmatched[key]--
			add("+", cells)
		}
	}
	if counts["-"]+counts["+"] == 0 {
		return ""
	}
	heading := fmt.Sprintf("%s missing (-), %d not expected (+), %d as expected", phrase.Count(counts["-"], "row"), counts["+"], counts[" "])
	return heading + "\n" + drawRows(record.Names(columns), rows)
}

// drawRows sorts the rows, so that one which is nearly right stands beside the one that was expected.
func drawRows(names []string, rows []markedRow) string {
	const shown = 40
	if len(rows) > shown {
		rows = slices.DeleteFunc(rows, func(row markedRow) bool { return row.mark == " " })
	}
	slices.SortStableFunc(rows, func(a, b markedRow) int { return strings.Compare(a.cells[0], b.cells[0]) })
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([]markedRow{{" ", names}}, rows[:min(len(rows), shown)]...) {
		fmt.Fprintf(out, "%s %s\n", row.mark, strings.Join(row.cells, "\t"))
	}
	_ = out.Flush() // into memory
	if len(rows) > shown {
		fmt.Fprintf(&text, "  and %d more\n", len(rows)-shown)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// speller writes the values of a column so that those which are equal are spelled alike.
type speller struct {
	kind      record.Kind
	converter *record.Converter
}

// newSpeller goes by the values where the type does not bind them, as in SQLite.
func newSpeller(t record.Type, values []record.Value) speller {
	kind := t.Kind
	if t.Open() {
		kind = record.Any
		for _, v := range values {
			if v.Kind != record.Null && (kind == record.Any || v.Kind == record.Float && kind.IsNumber()) {
				kind = v.Kind
			}
		}
		t = record.Type{Kind: kind}
	}
	t.Scale = max(t.Scale, 9) // a time that the column would round is then shown as it was written
	return speller{kind, record.NewConverter(t, record.Spelling{})}
}

// floatDigits is how many digits of a float must agree. The last few depend on the order of a sum.
const floatDigits = 12

func (s speller) spell(v record.Value) string {
	text := string(v.Data)
	switch {
	case v.Kind == record.Null:
		return "NULL"
	case s.kind.IsNumber():
		if bit, ok := map[string]string{"true": "1", "false": "0"}[strings.ToLower(text)]; ok {
			return bit
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return spellNumber(text, number, s.kind)
		}
	case s.kind == record.JSON:
		if sorted, err := sortedJSON(v.Data); err == nil {
			return sorted
		}
	case s.kind != record.Any && !s.kind.IsText():
		if converted, err := s.converter.Convert(v); err == nil && s.kind == record.Binary {
			return string(record.AppendHex(nil, converted.Data))
		} else if err == nil {
			return string(converted.Data)
		}
	}
	if quoted := strconv.Quote(text); text == "" || text == "NULL" || text != strings.TrimSpace(text) || len(quoted) > len(text)+2 {
		return quoted
	}
	return text
}

func spellNumber(text string, number float64, kind record.Kind) string {
	if kind != record.Float && number != 0 { // a float tells that the exponent is modest
		if exact, ok := new(big.Rat).SetString(text); ok {
			digits, _ := exact.FloatPrec()
			return exact.FloatString(digits)
		}
	}
	if number == float64(int64(number)) {
		return strconv.FormatInt(int64(number), 10)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'g', floatDigits, 64), 64) // it was just written
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// sortedJSON drops the spaces of a document, and sorts its keys.
func sortedJSON(document []byte) (string, error) {
	value := jsontext.Value(slices.Clone(document))
	err := value.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	return string(value), err
}
