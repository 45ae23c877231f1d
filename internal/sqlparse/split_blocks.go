package sqlparse

import (
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

var (
	routineWords = lex.NewSet("TRIGGER PROCEDURE PROC FUNCTION EVENT PACKAGE")
	objectWords  = lex.NewSet("TABLE VIEW INDEX SCHEMA DATABASE SEQUENCE ROLE AS ON (")
	// BEGIN is not reserved everywhere. These neighbours show it to be a column.
	beforeColumn  = lex.NewSet(". , ( = < > + - * / SELECT SET WHERE AND OR BY OF ON WHEN INTO DECLARE")
	afterColumn   = lex.NewSet(". , ) = < > + - * / ; FROM AS IS IN ON END ELSE")
	beforeControl = lex.NewSet("; BEGIN DO LOOP REPEAT")
	endsOfControl = lex.NewSet("IF LOOP WHILE REPEAT CASE FOR")
)

// blocks follows one statement, to tell whether a semicolon lies within a
// routine's body or ends the statement.
type blocks struct {
	dialect     Dialect
	first, last string
	header      bool // between CREATE and the kind of object
	routine     bool // BEGIN may open a block
	rule        bool // PostgreSQL's CREATE RULE, whose actions stand in parentheses
	batch       bool // only GO or a slash ends it
	declares    bool // Snowflake's DECLARE, until its BEGIN
	controls    int  // BigQuery's open IFs and loops
	merges      bool
	stdin       bool
	parens      int
	depth       int // open BEGIN blocks
	ifs         int // open IFs of a trigger body that has no BEGIN
}

func (b *blocks) open() bool {
	return b.batch || b.declares || b.controls > 0 || b.depth > 0 || b.ifs > 0 || b.rule && b.parens > 0
}

// read takes the statement's next token, in upper case.
func (b *blocks) read(key string, peek func() string) {
	if b.first == "" {
		b.start(key, peek)
	} else if b.header {
		b.readHeader(key, peek)
	}
	if b.dialect == BigQuery {
		b.control(key, peek)
	}
	switch key {
	case "(":
		b.parens++
	case ")":
		b.parens--
	case "MERGE":
		b.merges = true
	case "STDIN":
		b.stdin = true
	case "DECLARE", "WHILE":
		// A variable lives as long as its batch.
		b.batch = b.batch || b.dialect == SQLServer
	case "BEGIN":
		b.declares = false
		b.begin(peek())
	case "IF":
		starts := b.last == "ROW" || b.last == ";" || (b.last == "THEN" || b.last == "ELSE") && peek() != "("
		if b.routine && b.depth == 0 && starts {
			b.ifs++
		}
	case "END":
		b.end(peek())
	}
	b.last = key
}

func (b *blocks) start(key string, peek func() string) {
	b.first = key
	switch key {
	case "CREATE", "ALTER":
		b.header = true
	case "WITH":
		b.routine = peek() == "FUNCTION"
	case "BEGIN":
		b.batch = b.dialect == Oracle
		b.routine = beginsBlock(peek(), b.dialect)
	case "DECLARE", "<":
		b.batch = b.dialect == Oracle
		b.declares = b.dialect == Snowflake && key == "DECLARE"
		b.routine = b.declares
	case "IF":
		b.batch = b.dialect == SQLServer
	}
}

func (b *blocks) readHeader(key string, peek func() string) {
	switch {
	case routineWords[key], key == "TYPE" && peek() == "BODY":
		b.header, b.routine = false, true
		b.batch = b.dialect == SQLServer || b.dialect == Oracle && b.first == "CREATE"
	case key == "RULE":
		b.header, b.rule = false, true
	case objectWords[key] && b.last != "CURRENT_USER":
		b.header = false
	}
}

func (b *blocks) begin(next string) {
	switch {
	case b.dialect == SQLServer:
		b.batch = b.batch || !syntax.TransactionWords[next]
	case b.dialect.Family() == Postgres && next != "ATOMIC":
	case b.routine && b.parens == 0 && !beforeColumn[b.last] && !afterColumn[next],
		b.routine && next == "END" && b.last != "THEN" && b.last != "ELSE":
		b.depth++
	}
}

// end closes a block. Such an END stands where a statement could, which tells
// it from the END of a CASE expression and from a column.
func (b *blocks) end(next string) {
	switch {
	case b.last != ";" && b.last != "BEGIN" && b.last != "ATOMIC":
	case b.depth == 0 && b.ifs > 0 && next == "IF":
		b.ifs--
	case b.depth > 0 && !endsOfControl[next]:
		b.depth--
	}
}

// beginsBlock reports whether a statement that starts with BEGIN and then next
// is a compound statement, rather than the start of a transaction.
func beginsBlock(next string, d Dialect) bool {
	switch d.Family() {
	case Oracle:
		return true
	case MySQL:
		return next == "NOT" // ATOMIC
	case SparkSQL, SQLServer, ANSI:
		return next != "" && !syntax.TransactionWords[next]
	}
	return false
}

// control follows the branches and loops that a script of BigQuery may have outside any block.
func (b *blocks) control(key string, peek func() string) {
	switch {
	case !endsOfControl[key] || key == "CASE":
	case b.last == "END":
		b.controls = max(b.controls-1, 0)
	case b.last == "" || beforeControl[b.last], (b.last == "THEN" || b.last == "ELSE") && peek() != "(":
		b.controls++
	}
}
