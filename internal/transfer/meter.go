package transfer

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tideway-dev/tideway/internal/record"
)

// Meter counts the rows of a copy's current pass, and the bytes of their values. It may be read while the copy runs.
type Meter struct{ current atomic.Pointer[pass] }

type pass struct {
	record.Reader
	ctx         context.Context
	verb        string
	began       time.Time
	rows, bytes atomic.Int64
	// older counts those of the rows that an incremental copy has passed over.
	older atomic.Int64
}

// watch starts a pass over some rows, which ends with ctx.
func (m *Meter) watch(ctx context.Context, verb string, rows record.Reader) record.Reader {
	p := &pass{Reader: rows, ctx: ctx, verb: verb, began: time.Now()}
	m.current.Store(p)
	return p
}

func (p *pass) Next() (record.Row, error) {
	if p.ctx.Err() != nil {
		return nil, context.Cause(p.ctx)
	}
	row, err := p.Reader.Next()
	if err != nil {
		return nil, err
	}
	size := 0
	for i := range row {
		size += len(row[i].Data)
	}
	p.rows.Add(1)
	p.bytes.Add(int64(size))
	return row, nil
}

// String is such as "copied 1,200,000 rows, 96 MB (400,000 rows/s, 32 MB/s)". It is empty until the source is open.
func (m *Meter) String() string {
	p := m.current.Load()
	if p == nil {
		return ""
	}
	older := p.older.Load()
	rows, bytes, seconds := p.rows.Load(), p.bytes.Load(), max(time.Since(p.began).Seconds(), 1e-3)
	noun := "rows"
	if rows-older == 1 {
		noun = "row"
	}
	if older > 0 {
		noun += " of " + humanize.Comma(rows) + " read"
	}
	return fmt.Sprintf("%s %s %s, %s (%s rows/s, %s/s)", p.verb, humanize.Comma(rows-older), noun, humanize.Bytes(uint64(bytes)),
		humanize.Comma(int64(float64(rows)/seconds)), humanize.Bytes(uint64(float64(bytes)/seconds)))
}
