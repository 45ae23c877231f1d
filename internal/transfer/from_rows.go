package transfer

import (
	"context"
	"io"

	"github.com/tideway-dev/tideway/internal/record"
)

// Rows is rows that are held in memory. A column of the target that they lack is null.
type Rows struct {
	Columns []record.Column
	Rows    []record.Row
	// Places has where each row was written.
	Places []record.Place
}

func (s *Rows) open(_ context.Context, _ *Copy, ask *request) (record.Reader, error) {
	ask.chosen = true
	return &rowsReader{source: s}, nil
}

type rowsReader struct {
	source *Rows
	read   int
}

func (r *rowsReader) Columns() []record.Column { return r.source.Columns }

func (r *rowsReader) Next() (record.Row, error) {
	if r.read == len(r.source.Rows) {
		return nil, io.EOF
	}
	r.read++
	return r.source.Rows[r.read-1], nil
}

func (r *rowsReader) Place() (place record.Place) {
	if r.read > 0 {
		place = r.source.Places[r.read-1]
	}
	return place
}

func (r *rowsReader) Close() error { return nil }
