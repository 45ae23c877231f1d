package pipetest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/format"
)

// maxRows is the most that a test gives or expects of one table.
const maxRows = 100_000

// writtenTable is the rows of a table, as a test file has them.
type writtenTable struct {
	// Rows is a list of maps, the name of a file, or lines of CSV.
	Rows       pipeline.Value `json:"rows" shorthand:"true" required:"true"`
	Connection string         `json:"connection"`
	// Columns has the types of a table that the test makes.
	Columns map[string]string `json:"columns"`
}

// testTable is the rows that a test gives a table, or expects of it.
type testTable struct {
	name, connection string
	// key is the table's in [pipeline.Tables].
	key  string
	rows transfer.Rows
	// types has those that the test states, by column.
	types map[string]string
}

// tableReader reads the tables of one test.
type tableReader struct {
	tree fs.FS
	c    *Case
	// chosen says that the test names tasks to execute, which may use tables that their files do not show.
	chosen bool
	report func(at *document.Node, message string)
}

// read keeps the order of the file.
func (r tableReader) read(n *document.Node, written map[string]writtenTable) (tables []*testTable) {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		name, rows := entry.Key.Text, entry.Value
		if rows.Kind == document.Map {
			rows = rows.Get("rows")
		}
		t := &testTable{name: name, connection: written[name].Connection, types: written[name].Columns}
		if err := r.place(t); err != nil {
			r.report(entry.Key, err.Error())
		} else if err := r.fill(t, rows); err != nil {
			r.report(rows, fmt.Sprintf("table %s: %v", name, err))
		} else {
			tables = append(tables, t)
		}
	}
	return tables
}

// place finds the connection that has a table.
func (r tableReader) place(t *testTable) error {
	known, candidates := r.c.pipeline.Tables, r.c.project.ProfileConnections[testProfile]
	if t.connection != "" && !slices.Contains(candidates, t.connection) {
		return fmt.Errorf("the test profile defines no connection %q%s", t.connection, pipeline.Suggest(t.connection, candidates))
	} else if t.connection != "" {
		candidates = []string{t.connection}
	}
	users := map[string]string{} // a connection for each table that the name may mean
	for _, connection := range candidates {
		if key, used := known.Find(connection, t.name); used || r.chosen && len(candidates) == 1 {
			users[key], t.connection, t.key = connection, connection, key
		}
	}
	switch {
	case len(users) == 0:
		return fmt.Errorf("no task uses a table %s on a connection of the test profile%s", t.name, pipeline.Suggest(t.name, known.Names()))
	case len(users) > 1:
		return fmt.Errorf("several connections have a table %s; say which, as in {connection: %s, rows: ...}", t.name, t.connection)
	}
	return nil
}

func (r tableReader) fill(t *testTable, n *document.Node) error {
	switch {
	case n.Kind == document.List:
		return t.takeMaps(n)
	case n.Kind != document.Scalar:
		return errors.New("its rows must be a list, the name of a file, or lines of CSV")
	case strings.Contains(n.Text, "\n"):
		return t.takeFile("its CSV", strings.NewReader(n.Text), format.CSV)
	}
	name := path.Join(path.Dir(r.c.File), n.Text)
	kind, _ := format.Of(name, "")
	if kind != format.CSV && kind != format.JSONL {
		return fmt.Errorf("%s is not named as a file of CSV or JSON Lines is", n.Text)
	}
	file, err := r.tree.Open(name)
	if err != nil {
		return fmt.Errorf("the project has no file %s", name)
	}
	defer func() { _ = file.Close() }() // it was only read
	return t.takeFile(name, file, kind)
}

func (t *testTable) takeFile(name string, file io.Reader, kind string) error {
	source, err := format.NewReader(name, file, format.Options{Format: kind, Logf: func(string, ...any) {}})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it has only read
	for {
		row, err := source.Next()
		switch {
		case errors.Is(err, io.EOF):
			t.rows.Columns = source.Columns()
			t.padRows()
			return nil
		case err != nil:
			return err
		case len(t.rows.Rows) == maxRows:
			return fmt.Errorf("%s exceeds the limit of 100,000 rows", name)
		}
		t.rows.Rows, t.rows.Places = append(t.rows.Rows, cloneRow(row)), append(t.rows.Places, source.Place())
	}
}

func cloneRow(row record.Row) record.Row {
	return derive.Each(row, func(v record.Value) record.Value { return record.Value{Kind: v.Kind, Data: slices.Clone(v.Data)} })
}

func (t *testTable) takeMaps(list *document.Node) error {
	for _, item := range list.Items {
		if item.Kind != document.Map || len(item.Entries) == 0 {
			return fmt.Errorf("the row on line %d must be a map from columns to values", item.Line)
		}
		row := make(record.Row, len(t.rows.Columns))
		for _, entry := range item.Entries {
			if entry.Value.Kind == document.Map || entry.Value.Kind == document.List {
				return fmt.Errorf("%s, on line %d, must be a single value; put JSON or an array in quotes", entry.Key.Text, entry.Key.Line)
			}
			i := slices.IndexFunc(t.rows.Columns, func(c record.Column) bool { return c.Name == entry.Key.Text })
			if i < 0 {
				i, row = len(row), append(row, record.Value{})
				t.rows.Columns = append(t.rows.Columns, record.Column{Name: entry.Key.Text, Type: record.Type{Kind: record.Field}})
			}
			row[i] = cellOf(entry.Value)
		}
		t.rows.Rows = append(t.rows.Rows, row)
		t.rows.Places = append(t.rows.Places, record.Place{Source: item.File(), Unit: "line", Number: int64(item.Line)})
	}
	t.padRows()
	return nil
}

// cellOf reads a value as a cell of CSV is read, except that quotes keep a number, a boolean or nothing as text.
func cellOf(n *document.Node) record.Value {
	if n.Kind == document.Null {
		return record.Value{}
	}
	_, notNumber := strconv.ParseFloat(n.Text, 64)
	_, notBool := strconv.ParseBool(n.Text)
	if !n.Plain && (notNumber == nil || notBool == nil || n.Text == "") {
		return record.Value{Kind: record.Text, Data: []byte(n.Text)}
	}
	return record.Value{Kind: record.Field, Data: []byte(n.Text)}
}

// padRows gives each row a null for the columns that only later rows name.
func (t *testTable) padRows() {
	for i, row := range t.rows.Rows {
		t.rows.Rows[i] = append(row, make(record.Row, len(t.rows.Columns)-len(row))...)
	}
}
