package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// loader is a session that takes rows in bulk.
type loader interface {
	// load gives the number of rows that the database says it took.
	load(ctx context.Context, table string, rows *feed) (int64, error)
}

// CanLoad reports whether the databases of a scheme take rows from [Conn.Load].
func CanLoad(scheme string) bool {
	return slices.Contains([]*engine{&postgres, &mySQL, &sqlite}, engines[scheme])
}

// Load adds rows to a table, whose name is quoted, in the open transaction. Their columns must be the table's, and their
// values of those columns' kinds. A row that the database refuses is named by its place in its source.
func (c *Conn) Load(ctx context.Context, table string, source record.Reader) (int64, error) {
	rows := &feed{Reader: source}
	rows.list = strings.Join(derive.Each(source.Columns(), func(column record.Column) string {
		return sqlparse.QuoteIdentifier(column.Name, c.Dialect())
	}), ", ")
	taken, err := c.session.(loader).load(ctx, table, rows)
	if err == nil && taken != rows.count {
		err = fmt.Errorf("the table took %d of %d rows, as a trigger or a rule may have it", taken, rows.count)
	}
	return taken, err
}

// feed is rows on their way into a table. It remembers where the latest came from, since a server names a row only by its number.
type feed struct {
	record.Reader
	// list is the quoted columns.
	list  string
	count int64
	// marks has an entry wherever a row's place did not simply follow the one before.
	marks []mark
	last  record.Place
}

type mark struct {
	row int64
	record.Place
}

// maxMarks covers more rows than a connection's buffers hold.
const maxMarks = 1 << 18

func (f *feed) Next() (record.Row, error) {
	row, err := f.Reader.Next()
	if err != nil {
		return nil, err
	}
	f.count++
	f.last.Number++
	if place := f.Place(); place != f.last {
		if len(f.marks) == maxMarks {
			f.marks = f.marks[:copy(f.marks, f.marks[maxMarks/2:])]
		}
		f.marks, f.last = append(f.marks, mark{f.count, place}), place
	}
	return row, nil
}

// fault puts an error at a row, counted from 1.
func (f *feed) fault(row int64, column string, err error) error {
	for _, m := range slices.Backward(f.marks) {
		if m.row <= row {
			m.Number += row - m.row
			return m.Fault(column, err)
		}
	}
	return fmt.Errorf("row %d: %w", row, err)
}
