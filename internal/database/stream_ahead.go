package database

import (
	"context"

	"github.com/tideway-dev/tideway/internal/record"
)

// A batch ends at aheadBytes, which counts each value as valueBytes more than its data.
const (
	aheadBytes = 256 << 10
	valueBytes = 32
)

// rowBatch is rows that follow each other in values, and any error that came after them.
type rowBatch struct {
	values []record.Value
	data   []byte
	err    error
}

// readAhead runs a cursor in a goroutine of its own, for a driver that takes as long over a row as all that follows it.
func readAhead(ctx context.Context, rows *cursor) *cursor {
	const batches = 3
	empty, full := make(chan *rowBatch, batches), make(chan *rowBatch, batches)
	for range batches - 1 {
		empty <- &rowBatch{}
	}
	go func() {
		defer close(full)
		row := make(record.Row, len(rows.columns))
		for failed := false; !failed; {
			select {
			case b := <-empty:
				b.fill(rows, row)
				failed = b.err != nil
				full <- b
			case <-ctx.Done():
				return
			}
		}
	}()
	current, taken := &rowBatch{}, 0
	next := func(row record.Row) error {
		for taken == len(current.values) {
			if current.err != nil {
				return current.err
			}
			empty <- current
			if current, taken = <-full, 0; current == nil {
				current = &rowBatch{err: context.Cause(ctx)}
			}
		}
		taken += copy(row, current.values[taken:])
		return nil
	}
	return &cursor{rows.columns, next, func() {
		for range full { // until the goroutine has let go of the cursor
		}
		rows.close()
	}}
}

func (b *rowBatch) fill(rows *cursor, row record.Row) {
	b.values, b.data = b.values[:0], b.data[:0]
	for len(b.data)+len(b.values)*valueBytes < aheadBytes {
		if b.err = rows.next(row); b.err != nil {
			return
		}
		for _, v := range row {
			b.data = append(b.data, v.Data...) // if it moves, earlier values keep the old array
			b.values = append(b.values, record.Value{Kind: v.Kind, Data: b.data[len(b.data)-len(v.Data):]})
		}
	}
}
