package transfer

import (
	"context"
	"fmt"
	"io"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/format"
	"github.com/tideway-dev/tideway/internal/transfer/store"
)

// File is a file that is made or replaced. It is written on the worker's disk first, so
// that a copy that fails or is killed on the way leaves nothing where the file goes.
type File struct {
	Connect func(context.Context) (store.Store, error)
	Name    string
	// Options must have a Format.
	Options format.Options
}

func (f *File) plan(ctx context.Context, c *Copy) (Mapping, error) {
	in, err := c.read(ctx, request{sample: true})
	if err != nil {
		return Mapping{}, err
	}
	defer in.close()
	return f.mapping(ctx, c, in)
}

// mapping gives Parquet's columns the types that it has, and cells of CSV a type on their way to JSON.
// On the way to CSV, a column of JSON that has lists or objects is JSON throughout, so that its strings keep their quotes.
func (f *File) mapping(ctx context.Context, c *Copy, in *input) (Mapping, error) {
	open := func(t record.Type) bool {
		if f.Options.Format == format.Parquet {
			return t.Open() || t.Kind == record.Decimal && t.Precision == 0
		}
		if f.Options.Format == format.CSV {
			return in.sparse
		}
		return t.Kind == record.Field
	}
	if f.Options.Format == format.Parquet {
		if err := in.widen(); err != nil {
			return Mapping{}, err
		}
	}
	columns, err := c.types(ctx, in, open)
	if err != nil {
		return Mapping{}, err
	}
	for i, column := range columns {
		p := &in.pairs[i]
		switch p.To.Type = column.Type; {
		case f.Options.Format == format.Parquet:
			p.To.Type = format.ParquetType(column.Type)
		case f.Options.Format == format.CSV && column.Type.Kind != record.JSON:
			p.To.Type, p.asIs, p.unsettled = record.Type{Kind: record.Text}, true, false
		default:
			p.To.Type.Native, p.asIs = "", !open(p.From.Type)
			p.To.Type.Bits, p.To.Type.Precision = 0, 0 // JSON has no limit on digits
		}
	}
	return Mapping{Pairs: in.pairs}, nil
}

func (f *File) fill(ctx context.Context, c *Copy) (result Result, _ error) {
	// Connecting once before the rows are read finds a wrong address early.
	if err := f.withStore(ctx, func(store.Store) error { return nil }); err != nil {
		return result, err
	}
	content, err := record.NewScratchFile(c.Scratch)
	if err != nil {
		return result, err
	}
	defer func() { _ = content.Close() }() // it has been read, or is not wanted
	result, err = f.write(ctx, c, content)
	if err != nil {
		return result, err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return result, err
	}
	return result, f.withStore(ctx, func(s store.Store) error {
		err := s.Replace(f.Name, content.File, func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return c.BeginEffect()
		})
		if err != nil {
			return fmt.Errorf("write %s: %w", f.Name, err)
		}
		return nil
	})
}

func (f *File) write(ctx context.Context, c *Copy, out io.Writer) (result Result, _ error) {
	in, err := c.read(ctx, request{})
	if err != nil {
		return result, err
	}
	defer in.close()
	result.Mapping, err = f.mapping(ctx, c, in)
	if err != nil {
		return result, err
	}
	c.Logf("%s", result.Mapping)
	err = format.Write(f.Name, out, newMapped(c.Meter.watch(ctx, "copied", in.Reader), in.pairs, c.Spelling), f.Options)
	result.Rows = c.Meter.current.Load().rows.Load()
	return result, err
}

func (f *File) withStore(ctx context.Context, do func(store.Store) error) error {
	s, err := f.Connect(ctx)
	if err != nil {
		return unreachable{err}
	}
	defer func() { _ = s.Close() }() // the file is in place or not, whatever this says
	return do(s)
}
