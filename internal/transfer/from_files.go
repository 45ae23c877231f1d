package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/format"
	"github.com/tideway-dev/tideway/internal/transfer/store"
)

// Files is the rows of the files that match a pattern, in the order of their names.
type Files struct {
	Connect func(context.Context) (store.Store, error)
	Pattern string
	Options format.Options
	// AllowEmpty takes a file of CSV without even a header for one with no rows.
	AllowEmpty bool
}

func (s *Files) open(ctx context.Context, c *Copy, ask *request) (_ record.Reader, err error) {
	r := &fileReader{Files: *s, scratch: c.Scratch}
	r.Options.Logf, r.Options.Names, r.Options.Wanted = c.Logf, c.Columns, c.Columns
	if len(c.Columns) == 0 {
		r.Options.Names = c.sourceNames(ask.names)
	}
	r.store, err = s.Connect(ctx)
	if err != nil {
		return nil, unreachable{err}
	}
	if err := r.start(); err != nil {
		_ = r.Close() // it has only read
		return nil, err
	}
	ask.sparse = r.Options.Format == format.JSONL
	if r.Options.Format == format.Parquet && !ask.sample {
		ask.widest = r.widest
	}
	return r, nil
}

// sourceNames gives columns of the target the names that they should have in the source.
func (c *Copy) sourceNames(names []string) []string {
	finder, before := record.NewFinder(names), slices.Clone(names)
	for from, to := range c.Rename {
		if i, ok := finder.Find(to); ok {
			before[i] = from
		}
	}
	return before
}

// fileReader reads files one after another, in the columns of the first.
type fileReader struct {
	Files
	scratch string
	store   store.Store
	left    []store.File

	current record.Reader
	first   string
	columns []record.Column
	// positions says where each of the current file's columns goes. Without it, rows pass as they are.
	positions []int
	byName    map[string]int
	row       record.Row
	place     record.Place
}

// maxLogged is how many of its files a copy lists.
const maxLogged = 20

func (r *fileReader) start() (err error) {
	r.left, err = store.Files(r.store, r.Pattern)
	if err != nil {
		return err
	} else if len(r.left) == 0 {
		return fmt.Errorf("there is no file %s", r.Pattern)
	}
	given := r.Options.Format
	for i, file := range r.left {
		of, err := format.Of(file.Name, given)
		if err != nil {
			return err
		} else if i > 0 && of != r.Options.Format {
			return fmt.Errorf("%s is %s, and %s is %s; a copy reads one format", r.left[0].Name, r.Options.Format, file.Name, of)
		}
		if r.Options.Format = of; i < maxLogged {
			r.Options.Logf("from %s (%s)", file.Name, humanize.Bytes(uint64(file.Size())))
		} else if i == maxLogged {
			r.Options.Logf("and from %d more files", len(r.left)-i)
		}
	}
	return r.turn()
}

// turn opens the next file, if there is one.
func (r *fileReader) turn() (err error) {
	r.closeCurrent()
	for r.current == nil && len(r.left) > 0 {
		file := r.left[0]
		r.left = r.left[1:]
		r.current, err = r.openFile(file)
		switch {
		case errors.Is(err, format.ErrNoHeader) && r.AllowEmpty:
		case errors.Is(err, format.ErrNoHeader):
			return fmt.Errorf("%w; if it may be, set to.allow_empty: true", err)
		case err != nil:
			return err
		case r.first == "":
			r.first, r.columns = file.Name, r.current.Columns()
		default:
			return r.align(file.Name)
		}
	}
	return nil
}

func (r *fileReader) openFile(file store.File) (record.Reader, error) {
	content, err := r.store.Open(file.Name)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", file.Name, err)
	}
	var rows record.Reader
	if r.Options.Format == format.Parquet {
		rows, content, err = r.openParquet(file, content)
	} else {
		rows, err = format.NewReader(file.Name, content, r.Options)
	}
	if err != nil {
		_ = content.Close() // it was only read
		return nil, err
	}
	return closing{rows, content}, nil
}

// openParquet downloads a remote file, since it is read from its end and in many places at once. It gives what to close.
func (r *fileReader) openParquet(file store.File, content io.ReadCloser) (record.Reader, io.ReadCloser, error) {
	if local, ok := content.(*os.File); ok {
		rows, err := format.NewParquetReader(file.Name, local, file.Size(), r.Options)
		return rows, content, err
	}
	copied, err := record.NewScratchFile(r.scratch)
	if err != nil {
		return nil, content, err
	}
	size, err := io.CopyBuffer(struct{ io.Writer }{copied}, content, make([]byte, 1<<20))
	if _ = content.Close(); err != nil { // it was only read
		return nil, copied, fmt.Errorf("download %s: %w", file.Name, err)
	}
	rows, err := format.NewParquetReader(file.Name, copied, size, r.Options)
	return rows, copied, err
}

// widest looks ahead at the other files of Parquet, since a column's type may have grown from one to the next.
func (r *fileReader) widest() ([]record.Column, error) {
	columns, finder := slices.Clone(r.columns), record.NewFinder(record.Names(r.columns))
	for _, file := range r.left {
		rows, err := r.openFile(file)
		if err != nil {
			return nil, err
		}
		for _, column := range rows.Columns() {
			if i, ok := finder.Find(column.Name); ok {
				columns[i].Type = columns[i].Type.Wider(column.Type)
			}
		}
		_ = rows.Close() // it was only read
	}
	return columns, nil
}

// align matches a later file's columns with the first's. Those of JSON are matched as they come.
func (r *fileReader) align(name string) error {
	r.positions, r.row = []int{}, make(record.Row, len(r.columns))
	names, own := record.Names(r.columns), record.Names(r.current.Columns())
	if r.Options.Format == format.JSONL {
		r.byName = make(map[string]int, len(names))
		for i, name := range names {
			r.byName[name] = i
		}
		return nil
	}
	finder, wanted := record.NewFinder(names), record.NewFinder(r.Options.Wanted)
	matters := func(column string) bool {
		_, ok := wanted.Find(column)
		return ok || len(r.Options.Wanted) == 0
	}
	for _, column := range own {
		i, ok := finder.Find(column)
		switch {
		case !matters(column):
			i = absent
		case !ok:
			return fmt.Errorf("%s has a column %s, which %s lacks", name, column, r.first)
		case slices.Contains(r.positions, i):
			return fmt.Errorf("%s has two columns named %s", name, column)
		}
		r.positions = append(r.positions, i)
	}
	for i, column := range names {
		if matters(column) && !slices.Contains(r.positions, i) {
			return fmt.Errorf("%s lacks the column %s, which %s has", name, column, r.first)
		}
	}
	return nil
}

func (r *fileReader) Columns() []record.Column { return r.columns }

func (r *fileReader) Place() record.Place {
	if r.current == nil {
		return r.place
	}
	return r.current.Place()
}

func (r *fileReader) Next() (record.Row, error) {
	for r.current != nil {
		row, err := r.current.Next()
		switch {
		case err == nil && r.positions == nil:
			if len(row) > len(r.columns) {
				r.columns = slices.Clip(r.current.Columns())
			}
			return row, nil
		case err == nil:
			return r.rearranged(row)
		case errors.Is(err, io.EOF):
			err = r.turn()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (r *fileReader) rearranged(row record.Row) (record.Row, error) {
	for _, column := range r.current.Columns()[len(r.positions):] {
		i, known := r.byName[column.Name]
		if !known {
			i, r.byName[column.Name] = len(r.columns), len(r.columns)
			r.columns, r.row = append(r.columns, column), append(r.row, record.Value{})
		}
		if r.positions = append(r.positions, i); i >= record.MaxColumns {
			return nil, r.Place().Fault("", fmt.Errorf("the records exceed the limit of %d columns", record.MaxColumns))
		}
	}
	clear(r.row)
	for i, v := range row {
		if r.positions[i] != absent {
			r.row[r.positions[i]] = v
		}
	}
	return r.row, nil
}

func (r *fileReader) closeCurrent() {
	if r.current != nil {
		r.place = r.current.Place()
		_ = r.current.Close() // it was only read
		r.current = nil
	}
}

func (r *fileReader) Close() error {
	r.closeCurrent()
	return r.store.Close()
}
