package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tideway-dev/tideway/internal/record"
)

// parquetBatch is how many rows are decoded at a time.
const parquetBatch = 64

type parquetReader struct {
	groups  []parquet.RowGroup
	rows    parquet.Rows
	buffer  []parquet.Row
	batch   []parquet.Row
	total   int64
	place   record.Place
	columns []record.Column
	fields  []*parquetField
	// leaves are the values of the current row that have not been read, for each leaf of the schema.
	leaves [][]parquet.Value
	row    record.Row
}

// NewParquetReader reads a file of Parquet. Lists, maps and structs become JSON. Closing it leaves the file open.
func NewParquetReader(name string, file io.ReaderAt, size int64, o Options) (_ record.Reader, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	defer refusePanic(&err)
	opened, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, fmt.Errorf("it is not Parquet, or is cut short: %w", err)
	}
	var expanded int64
	for _, group := range opened.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			expanded += chunk.MetaData.TotalUncompressedSize
		}
	}
	if err := checkExpansion(size, expanded, o.MaxExpansion); err != nil {
		return nil, err
	}
	r := &parquetReader{
		groups: opened.RowGroups(), total: opened.NumRows(), buffer: make([]parquet.Row, parquetBatch),
		place: record.Place{Source: name, Unit: "row"}, leaves: make([][]parquet.Value, len(opened.Schema().Columns())),
	}
	elements := []format.SchemaElement(opened.Metadata().Schema[1:])
	wanted := record.NewFinder(o.Wanted)
	for _, column := range opened.Root().Columns() {
		field, err := newParquetField(column, &elements)
		if _, ok := wanted.Find(column.Name()); err != nil && !ok && len(o.Wanted) > 0 {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("column %s: %w", column.Name(), err)
		}
		r.fields, r.columns = append(r.fields, field), append(r.columns, record.Column{Name: column.Name(), Type: field.columnType()})
	}
	r.row = make(record.Row, len(r.columns))
	return r, nil
}

// refusePanic turns the library's panic over a damaged file into an error.
func refusePanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func (r *parquetReader) Columns() []record.Column { return r.columns }
func (r *parquetReader) Place() record.Place      { return r.place }

func (r *parquetReader) Close() error {
	if r.rows == nil {
		return nil
	}
	return r.rows.Close()
}

func (r *parquetReader) Next() (record.Row, error) {
	r.place.Number++
	column, err := r.next()
	switch {
	case err == nil:
		return r.row, nil
	case errors.Is(err, io.EOF) && r.place.Number == r.total+1:
		return nil, io.EOF
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the file ends here, though it says that it has %d rows", r.total)
	}
	return nil, r.place.Fault(column, err)
}

func (r *parquetReader) next() (column string, err error) {
	defer refusePanic(&err)
	if len(r.batch) == 0 {
		if err := r.readBatch(); err != nil {
			return "", err
		}
	}
	r.batch[0].Range(func(leaf int, values []parquet.Value) bool {
		r.leaves[leaf] = values
		return true
	})
	r.batch = r.batch[1:]
	size := 0
	for i, field := range r.fields {
		r.row[i], err = field.value(r.leaves)
		if err != nil {
			return field.Name(), err
		}
		size += len(r.row[i].Data)
	}
	if size > record.MaxRowBytes {
		return "", record.ErrRowSize
	}
	return "", nil
}

func (r *parquetReader) readBatch() error {
	for {
		if r.rows == nil && len(r.groups) == 0 {
			return io.EOF
		} else if r.rows == nil {
			r.rows, r.groups = r.groups[0].Rows(), r.groups[1:]
		}
		n, err := r.rows.ReadRows(r.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if n > 0 {
			r.batch = r.buffer[:n]
			return nil
		}
		if err := r.rows.Close(); err != nil {
			return err
		}
		r.rows = nil
	}
}
