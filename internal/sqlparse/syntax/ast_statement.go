package syntax

// Statement is one of the pointer types below, or a *Query.
type Statement interface{ statement() }

func (*Query) statement()    {}
func (*Insert) statement()   {}
func (*Update) statement()   {}
func (*Delete) statement()   {}
func (*Merge) statement()    {}
func (*Create) statement()   {}
func (*Transfer) statement() {}
func (*Alter) statement()    {}
func (*Drop) statement()     {}
func (*Truncate) statement() {}
func (*Refresh) statement()  {}
func (*Use) statement()      {}
func (*Block) statement()    {}
func (*Routine) statement()  {}
func (*Call) statement()     {}

// Insert puts rows into a table or a file: INSERT, REPLACE, LOAD, COPY and
// their like. With no Query, the rows come from FromFile or from the client.
type Insert struct {
	Table     Name
	File      string
	Alias     Ident
	Overwrite bool
	Partition []Partition
	Columns   []Ident
	ByName    bool
	Query     *Query
	FromFile  string
	// Upsert is what happens to a row that exists. It knows the new row as
	// EXCLUDED or RowAlias, whose columns RowColumns may rename.
	Upsert     []Assignment
	RowAlias   Ident
	RowColumns []Ident
	Where      Expr
	Returning  []Item
	// Conflict is what else happens to a row that exists, and Key the columns by which ON CONFLICT finds it.
	Conflict Conflict
	Key      []Ident
	// Partitions are the entries of the PARTITION clause, be they values or names.
	Partitions []*Term
	// Adds is set when an INSERT adds to a File, which any other statement writes anew.
	Adds bool
}

// Conflict is a way to treat a new row whose key is taken.
type Conflict int

// The ways to treat a conflict, apart from the assignments of an upsert.
const (
	Refuse Conflict = iota
	KeepOld
	KeepNew
)

// Partition is an entry of a PARTITION clause.
type Partition struct {
	Column Ident
	Value  string
	Static bool
}

// Assignment is an entry of a SET clause. Several columns take the columns of
// one subquery.
type Assignment struct {
	Columns []Name
	Value   Expr
}

// Update is an UPDATE. Any of Tables may be assigned to, and may be another
// mention of an entry of From.
type Update struct {
	Offset       int
	Tables, From []Source
	Set          []Assignment
	Where        Expr
	Returning    []Item
}

// Delete is a DELETE. A target may be another mention of an entry of From.
type Delete struct {
	Offset    int
	Targets   []Source
	From      []Source
	Where     Expr
	Returning []Item
	// Partitioned is set when a PARTITION clause narrows it, and Limited when TOP does.
	Partitioned, Limited bool
}

// Merge is a MERGE.
type Merge struct {
	Target    Source
	Using     []Source
	On        Expr
	Actions   []MergeAction
	Returning []Item
}

// MergeAction is one WHEN clause.
type MergeAction struct {
	Condition Expr
	Set       []Assignment
	Columns   []Ident
	Values    []Item
	Star      *Star // UPDATE SET * or INSERT *
	// Unmatched is set when there is no target row, and BySource when there is
	// no source row.
	Unmatched, BySource bool
	// Idle is set by DO NOTHING.
	Idle bool
}

// Create makes a table or a view.
type Create struct {
	Table       Name
	View        bool
	Temporary   bool
	IfNotExists bool
	Columns     []ColumnDef
	Partitions  []ColumnDef // Hive's, which follow the other columns
	Like        []Name
	To          Name // the table that a ClickHouse materialized view fills
	Location    string
	Query       *Query
	// Connector is set when its options say that the rows are in another system.
	Connector bool
	// Inherits is set when the table has more columns than it lists.
	Inherits bool
	// Materialized is set for a view that stores its rows, Replaces by OR REPLACE, and Empty by WITH NO DATA.
	Materialized, Replaces, Empty bool
	// Text is the whole statement.
	Text string
}

// ColumnDef is a declared column. Type may be empty.
type ColumnDef struct {
	Name Ident
	Type string
}

// TransferKind says how rows pass between two tables.
type TransferKind int

// The kinds of transfer.
const (
	Rename TransferKind = iota
	Swap
	Move // of a partition, or by a replacement that keeps the names
)

// Transfer passes rows between tables with no query.
type Transfer struct {
	Kind      TransferKind
	From, To  Name
	Partition []Partition
	// Partitions are the entries of the PARTITION clause, be they values or names.
	Partitions []*Term
	// Replaces says that a Move takes the place of rows, and Copies that it leaves them in From.
	Replaces, Copies bool
}

// Alter changes a table's columns. Reshaped is set if it does more than add some.
type Alter struct {
	Table    Name
	Adds     []ColumnDef
	Renames  [][2]Ident
	Retypes  []ColumnDef
	Drops    []Ident // with the old names that CHANGE replaces
	Reshaped bool
	// Emptied has the entries of each DROP PARTITION, and Attached the tables that become its partitions.
	Emptied  [][]*Term
	Attached []Name
}

// Drop removes tables or views.
type Drop struct {
	Offset    int
	Tables    []Name
	View      bool
	Temporary bool
}

// Truncate empties tables, or partitions of them.
type Truncate struct {
	Tables    []Name
	Partition []Partition
	Partial   bool
	// Partitions are the entries of the PARTITION clause, be they values or names.
	Partitions []*Term
}

// Refresh fills a materialized view again.
type Refresh struct{ View Name }

// Use sets the default database.
type Use struct{ Database Name }

// Block is several statements that may share a WITH clause: a procedural
// block, or one statement that writes several tables.
type Block struct {
	With       *With
	Statements []Statement
	// Uncertain is set for procedural code. It says of each statement whether a branch or a loop may skip or repeat it.
	Uncertain []bool
	// Loops is set if it has a loop or a cursor.
	Loops bool
}

// Routine defines statements that run only when it is called.
type Routine struct {
	Name       Name
	Parameters []Ident
	// Returns is set if some are OUT, which a call of a function leaves out.
	Returns bool
	Body    Statement
}

// Call runs a routine or, with no Name, SQL that is put together at run time.
type Call struct {
	Name Name
	Args []*Term
	// Reason, if set, says what else it is that cannot be traced. TablesKnown says that only columns are missing.
	Reason      string
	TablesKnown bool
}
