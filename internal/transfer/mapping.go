package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/tideway-dev/tideway/internal/record"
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
}

func newMapped(source record.Reader, pairs []Pair, spelling record.Spelling) *mapped {
	m := &mapped{Reader: source, pairs: pairs, converters: make([]*record.Converter, len(pairs)), row: make(record.Row, len(pairs))}
	for i, p := range pairs {
		m.columns = append(m.columns, p.To)
		if !p.asIs && !p.To.Type.Holds(p.From.Type) {
			m.converters[i] = record.NewConverter(p.To.Type, spelling)
		}
	}
	return m
}

func (m *mapped) Columns() []record.Column { return m.columns }

func (m *mapped) Next() (record.Row, error) {
	row, err := m.Reader.Next()
	if err != nil {
		return nil, err
	}
	for i := range m.pairs {
		p, v := &m.pairs[i], record.Value{}
		if p.position != absent {
			v = row[p.position]
		}
		if converter := m.converters[i]; converter != nil {
			v, err = converter.Convert(v)
		}
		if err != nil || v.Kind == record.Null && p.ifNull != nil {
			return nil, m.Place().Fault(p.From.Name, cmp.Or(err, p.ifNull))
		}
		m.row[i] = v
	}
	return m.row, nil
}
