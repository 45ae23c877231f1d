package sqlparse

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// Lineage is what a script reads and writes. Tables are named unquoted, in
// lower case and qualified as written or by USE. Temporary tables and views
// are traced through, and never appear.
type Lineage struct {
	// Inputs and Outputs are sorted.
	Inputs, Outputs []string
	// InputFiles are the files that it reads, sorted. Those that it writes are in Writes.
	InputFiles []string
	// Names gives the parts of each table's name, in their own case where they
	// were quoted.
	Names map[string][]string
	// Writes, Removals and Alterations are in the script's order.
	Writes      []Write
	Removals    []Removal
	Alterations []Alteration
	// Unparsed lists the statements that could not be read. The tables that
	// they plainly name are in Inputs and Outputs, but in no Write.
	Unparsed []Gap
	// Opaque lists the statements that run SQL which is not in the script, such
	// as a call of a stored procedure.
	Opaque []Gap
}

// Complete reports whether the lineage is the whole of what the script does.
func (l Lineage) Complete() bool { return len(l.Unparsed) == 0 && len(l.Opaque) == 0 }

// Gap is a statement whose lineage is unknown.
type Gap struct {
	// Line and Column are where reading stopped.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	// Refreshes is set if the gap is only the query of this materialized view.
	Refreshes string `json:"-"`
	// TablesKnown is set if only the columns are unknown.
	TablesKnown bool `json:"-"`
}

// Operation is a way to write a table.
type Operation string

// The operations.
const (
	OpInsert     Operation = "insert"
	OpOverwrite  Operation = "overwrite"
	OpUpdate     Operation = "update"
	OpDelete     Operation = "delete"
	OpMerge      Operation = "merge"
	OpTruncate   Operation = "truncate"
	OpCreate     Operation = "create"
	OpCreateView Operation = "create_view"
	OpRename     Operation = "rename"
	OpSwap       Operation = "swap"
)

// Write is what one statement does to one table, or to one file.
type Write struct {
	Line      int // of the statement
	Operation Operation
	// One of Table and File is set.
	Table, File string
	// Inputs are the tables that feed it, sorted, and InputFiles the files.
	Inputs, InputFiles []string
	Partition          []PartitionValue // static values only
	Columns            []Column
	Indirect           []Indirect
	// Schema lists a created table's columns, if all are known, and Location
	// is where it is declared to be stored.
	Schema   []Field
	Location string
}

// PartitionValue is the value that a statement gives a partition column.
type PartitionValue struct{ Column, Value string }

// Field is a column of a created table. Type is empty unless it was declared.
type Field struct{ Name, Type string }

// Column is a written column. Its name is "*" for those that a star stands
// for, where it cannot be expanded.
type Column struct {
	Name string
	// Expression is the last expression on the way that did more than pass a
	// column on. It is empty for a constant in VALUES.
	Expression string
	Sources    []ColumnRef
	// Identity is set when the values are copied unchanged.
	Identity bool
}

// UnknownTable stands for the table of a column that could belong to several.
const UnknownTable = "?"

// ColumnRef is a column of a table. Column keeps its case if it was quoted.
type ColumnRef struct{ Table, Column string }

// String returns table.column in lower case.
func (c ColumnRef) String() string { return c.Table + "." + strings.ToLower(c.Column) }

// Role is how a column bears on a write without giving it values.
type Role string

// The roles.
const (
	RoleFilter Role = "filter"
	RoleJoin   Role = "join"
	RoleGroup  Role = "group"
	RoleSort   Role = "sort"
)

// Indirect is a column that decides which rows are written.
type Indirect struct {
	ColumnRef
	Role Role
}

// Removal is the end of a table's name: it is dropped or renamed. A rename is
// also a Write to the new name.
type Removal struct {
	Line  int
	Table string
}

// Alteration is an ALTER TABLE.
type Alteration struct {
	Table string
	// Reshaped is set if columns come, go or move. Removed lists the names that are dropped or renamed.
	Reshaped bool
	Removed  []string
	// Retyped lists the columns that are given a type, which may be the one that they have.
	Retyped []Field
	// Attached lists the tables that become its partitions.
	Attached []string
}

// MaxDepth is how deeply a statement's brackets may nest. A deeper statement
// is reported as unparsed.
const MaxDepth = syntax.MaxDepth
