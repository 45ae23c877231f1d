package sqlparse

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// Analyze traces the tables and columns that a script reads and writes. It
// accepts any text: a statement that it cannot read is listed in Unparsed, and
// does not spoil the others. The catalog may be nil.
func Analyze(script string, d Dialect, c Catalog) Lineage { return AnalyzeAfter(nil, script, d, c) }

// AnalyzeAfter is Analyze for a script that may call routines which some other statements have created.
func AnalyzeAfter(routines []string, script string, d Dialect, c Catalog) Lineage {
	t := newTracer(d, c)
	parser := syntax.NewParser(d)
	for _, text := range routines {
		t.trace(Statement{Text: text}, parser.Parse(text, nil).Statements)
	}
	for _, s := range Statements(script, d) {
		t.follow(s, parser.Parse(s.Text, nil))
	}
	t.result.Inputs, t.result.Outputs = derive.Keys(t.inputs), derive.Keys(t.outputs)
	t.result.InputFiles = derive.Keys(t.files)
	return t.result
}

// tracer follows a script statement by statement.
type tracer struct {
	dialect Dialect // the family of variant
	variant Dialect
	catalog Catalog
	result  Lineage

	inputs, outputs map[string]bool
	files           map[string]bool // that are read
	origins         originTable
	database        syntax.Name       // set by USE
	tables          map[string]*table // permanent ones, by full name
	temporaries     map[string]*table
	everTemporary   map[string]bool // with those dropped since
	routines        map[string]syntax.Statement
	session, locals map[string]variable

	at    Statement // the one being traced
	steps int       // what it may still spend
	depth int
	// The query being traced has called this routine, and has read a table.
	called  string
	touched bool
	// lacking, unless it is nil, gathers the columns that were looked for in vain.
	lacking []lack
}

func newTracer(d Dialect, c Catalog) *tracer {
	return &tracer{
		dialect: d.Family(), variant: d, catalog: c, result: Lineage{Names: map[string][]string{}},
		inputs: map[string]bool{}, outputs: map[string]bool{}, files: map[string]bool{}, origins: newOriginTable(),
		tables: map[string]*table{}, temporaries: map[string]*table{}, routines: map[string]syntax.Statement{},
		everTemporary: map[string]bool{}, session: map[string]variable{}, locals: map[string]variable{},
	}
}

// A few lines of SQL can double their columns at every step. The work for one
// statement is therefore bounded, far above what real statements need.
const (
	baseSteps    = 2_000_000
	stepsPerByte = 100
	maxColumns   = 20_000
)

// tooComplex is what the tracer panics with to give up on a statement.
type tooComplex struct{}

func (t *tracer) spend(steps int) {
	t.steps -= steps + 1
	if t.steps < 0 {
		panic(tooComplex{})
	}
}

// enter counts a level of recursion that the parser has not bounded, as
// through calls of routines. leave must follow.
func (t *tracer) enter() {
	t.spend(10)
	t.depth++
	if t.depth > 10*MaxDepth {
		panic(tooComplex{})
	}
}

func (t *tracer) leave() { t.depth-- }

// follow traces what could be read of a statement, and notes the rest as a gap.
func (t *tracer) follow(s Statement, parsed syntax.Result) {
	t.trace(s, parsed.Statements)
	if parsed.Err == nil {
		return
	}
	line, column := lex.NewLocator(s.Text).Locate(parsed.Err.Offset)
	if line == 1 {
		column += s.Column - 1
	}
	t.result.Unparsed = append(t.result.Unparsed, Gap{Line: s.Line + line - 1, Column: column, Message: parsed.Err.Message})
	t.salvage(parsed.Reads, t.inputs)
	t.salvage(parsed.Writes, t.outputs)
}

func (t *tracer) trace(at Statement, statements []syntax.Statement) {
	t.at, t.steps, t.depth = at, baseSteps+stepsPerByte*len(at.Text), 0
	clear(t.locals)
	defer func() {
		switch failure := recover(); failure {
		case nil:
		case tooComplex{}:
			t.result.Unparsed = append(t.result.Unparsed, Gap{Line: at.Line, Column: at.Column, Message: "too complex to trace"})
		default:
			panic(failure)
		}
	}()
	for _, s := range statements {
		t.statement(s, nil)
	}
}

// statement traces one statement. It returns the rows of a RETURNING clause, if any.
func (t *tracer) statement(s syntax.Statement, outer *scope) (returned *rows) {
	t.enter()
	defer t.leave()
	switch s := s.(type) {
	case *syntax.Query:
		// With no table in it, a query is there for what its function does.
		t.called, t.touched = "", false
		t.query(s, outer, &reads{})
		if t.called != "" && !t.touched {
			t.undefined(strings.ToLower(t.called))
		}
	case *syntax.Block:
		outer = t.with(s.With, outer)
		for _, inner := range s.Statements {
			returned = t.statement(inner, outer)
		}
	case *syntax.Insert:
		return t.insert(s, outer)
	case *syntax.Update:
		return t.update(s, outer)
	case *syntax.Delete:
		return t.delete(s, outer)
	case *syntax.Merge:
		return t.merge(s, outer)
	case *syntax.Create:
		t.create(s, outer)
	case *syntax.Transfer:
		t.transfer(s)
	case *syntax.Alter:
		t.alter(s)
	case *syntax.Drop:
		t.drop(s)
	case *syntax.Truncate:
		t.truncate(s)
	case *syntax.Refresh:
		t.refresh(s)
	case *syntax.Use:
		t.database = s.Database
	case *syntax.Routine:
		t.routines[s.Name.Last().Key()] = s.Body
	case *syntax.Call:
		t.call(s)
	}
	return returned
}

func (t *tracer) call(c *syntax.Call) {
	key := c.Name.Last().Key()
	body, known := t.routines[key]
	switch {
	case c.Reason != "":
		t.gap(Gap{Message: c.Reason, TablesKnown: c.TablesKnown})
	case c.Name == nil:
		t.opaque("runs SQL that is not in the script")
	case !known:
		t.undefined(c.Name.String())
	default:
		locals := t.locals
		t.routines[key], t.locals = nil, map[string]variable{} // a call of itself adds nothing
		defer func() { t.routines[key], t.locals = body, locals }()
		t.statement(body, nil)
	}
}

func (t *tracer) undefined(routine string) {
	t.opaque("calls " + routine + ", which the script does not define")
}

func (t *tracer) opaque(message string) { t.gap(Gap{Message: message}) }

// readFile notes that a file is read.
func (t *tracer) readFile(path string, rd *reads) {
	rd.files, t.files[path] = append(rd.files, path), true
}

func (t *tracer) gap(gap Gap) {
	gap.Line, gap.Column = t.at.Line, t.at.Column
	if n := len(t.result.Opaque); n == 0 || t.result.Opaque[n-1] != gap {
		t.result.Opaque = append(t.result.Opaque, gap)
	}
}

// salvage lists the tables of a statement that could not be parsed.
func (t *tracer) salvage(names []syntax.Name, into map[string]bool) {
	for _, name := range names {
		if table := t.table(name); !table.temporary {
			t.list(table, into)
		}
	}
}

// list adds a table to the script's inputs or outputs.
func (t *tracer) list(table *table, into map[string]bool) {
	into[table.name] = true
	t.spell(table)
}

func (t *tracer) spell(table *table) {
	if _, ok := t.result.Names[table.name]; !ok {
		for _, part := range table.parts {
			t.result.Names[table.name] = append(t.result.Names[table.name], part.Spelling())
		}
	}
}
