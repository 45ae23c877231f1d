package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Mapping says which column of the source goes to which of the target.
type Mapping struct {
	Pairs []Pair
	// New says that the copy makes its table.
	New bool
	// Notes are about the target's other columns, and its creation.
	Notes []string
}

// Pair is a column of the source, and the target's that takes it.
type Pair struct {
	From, To record.Column

	// position is that of From in the source's rows, or absent.
	position int
	// asIs says that the target takes any value; unsettled, that only a run would tell its type.
	asIs, unsettled bool
	// ifNull is the error for a null, if the target refuses one.
	ifNull error
	// zeroDates says that the source may have 0000-00-00, and the target cannot.
	zeroDates bool
}

// absent is the position of a column that no record has.
const absent = -1

var (
	errNull    = errors.New("it has no value, and the table needs one")
	errNullKey = errors.New("it has no value, and is part of the key")
)

func (m Mapping) String() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, p := range m.Pairs {
		to := p.To.Type.String()
		if p.unsettled {
			to = "(a type that holds all its values)"
		}
		fmt.Fprintf(columns, "  %s\t%s\t->\t%s\t%s\n", p.From.Name, p.From.Type, p.To.Name, to)
	}
	_ = columns.Flush() // which a string never refuses
	return strings.TrimSuffix(text.String()+strings.Join(m.Notes, "\n"), "\n")
}

// mapped is a source's rows, in the target's columns and types.
type mapped struct {
	record.Reader
	pairs      []Pair
	columns    []record.Column
	converters []*record.Converter
	row        record.Row

	// marks is that of file. texts are the positions of its columns that are not read as numbers, if any other is.
	marks record.Marks
	file  string
	texts []int
	// spelled says that cells of CSV are read as numbers.
	spelled bool
}

func newMapped(source record.Reader, pairs []Pair, spelling record.Spelling) *mapped {
	m := &mapped{Reader: source, pairs: pairs, converters: make([]*record.Converter, len(pairs)), row: make(record.Row, len(pairs))}
	for i, p := range pairs {
		m.columns = append(m.columns, p.To)
		if !p.asIs && !p.To.Type.Holds(p.From.Type) {
			m.converters[i] = record.NewConverter(p.To.Type, spelling)
			m.marks.Share(m.converters[i])
		}
		from, to := p.From.Type, p.To.Type
		pairs[i].zeroDates = from.Dialect == string(sqlparse.MySQL) && to.Dialect != from.Dialect && to.Kind.HasDate() && !to.Loose && !p.asIs
	}
	for i, column := range source.Columns() {
		if column.Type.Kind != record.Field || spelling.DecimalMark != 0 {
			continue
		}
		if slices.ContainsFunc(pairs, func(p Pair) bool { return p.position == i && p.To.Type.Kind.IsNumber() }) {
			m.spelled = true
		} else {
			m.texts = append(m.texts, i)
		}
	}
	return m
}

// watchMarks keeps each file's decimal mark apart, and looks for it in the cells that no converter reads as numbers.
func (m *mapped) watchMarks(row record.Row) error {
	place := m.Place()
	if place.Source != m.file {
		m.file = place.Source
		m.marks.Start(place.Semicolons)
	}
	if m.marks.Settled() {
		return nil
	}
	for _, i := range m.texts {
		if err := m.marks.Notice(row[i]); err != nil {
			return place.Fault(m.Reader.Columns()[i].Name, err)
		}
	}
	return nil
}

// checkDate refuses a date of MySQL whose month or day is 0.
func checkDate(v record.Value) error {
	if len(v.Data) < len(time.DateOnly) || string(v.Data[5:7]) != "00" && string(v.Data[8:10]) != "00" {
		return nil
	}
	return fmt.Errorf(
		"%s is a date that only MySQL has; to load it as null, select IF(MONTH(x) * DAY(x) > 0, x, NULL) in from.query",
		v.Quoted(),
	)
}

func (m *mapped) Columns() []record.Column { return m.columns }

func (m *mapped) Next() (record.Row, error) {
	row, err := m.Reader.Next()
	if err == nil && m.spelled {
		err = m.watchMarks(row)
	}
	if err != nil {
		return nil, err
	}
	for i := range m.pairs {
		p, v := &m.pairs[i], record.Value{}
		if p.position != absent {
			v = row[p.position]
		}
		if p.zeroDates {
			err = checkDate(v)
		}
		if converter := m.converters[i]; converter != nil && err == nil {
			v, err = converter.Convert(v)
		}
		if err != nil || v.Kind == record.Null && p.ifNull != nil {
			return nil, m.Place().Fault(p.From.Name, cmp.Or(err, p.ifNull))
		}
		m.row[i] = v
	}
	return m.row, nil
}
