package sqlparse

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// functionColumns gives the columns that well-known table functions may have.
var functionColumns = map[string]string{
	"EXPLODE": "col", "EXPLODE_OUTER": "col", "POSEXPLODE": "pos col", "POSEXPLODE_OUTER": "pos col",
	"JSON_EACH": "key value", "JSON_EACH_TEXT": "key value", "JSONB_EACH": "key value", "JSONB_EACH_TEXT": "key value",
	"JSON_TREE": "key value fullkey path atom", "EACH": "key value", "FLATTEN": "key index value", "STRING_SPLIT": "value",
	"JSON_ARRAY_ELEMENTS": "value", "JSON_ARRAY_ELEMENTS_TEXT": "value",
	"JSONB_ARRAY_ELEMENTS": "value", "JSONB_ARRAY_ELEMENTS_TEXT": "value",
	"NUMBERS": "number", "GENERATE_SERIES": "generate_series", "RANGE": "range",
}

// remoteFunctions read tables that live elsewhere, or that only the server can list.
var remoteFunctions = lex.NewSet(`REMOTE REMOTESECURE MYSQL POSTGRESQL JDBC ODBC MERGE DBLINK OPENQUERY OPENROWSET QUERY QUERY_TABLE
	EXTERNAL_QUERY POSTGRES_QUERY MYSQL_QUERY POSTGRES_SCAN SQLITE_SCAN CROSSTAB`)

var fileFunctions = lex.NewSet("FILE S3 GCS URL HDFS CLOUD_FILES ST_READ")

// generatedNames are what Hive and Spark call the columns of explode and its like.
var generatedNames = lex.NewSet("col pos key value")

// readsFile reports whether the first argument of a table function is a path.
func readsFile(function string) bool {
	return strings.HasPrefix(function, "READ_") || strings.HasSuffix(function, "_SCAN") || fileFunctions[function]
}

func takesRows(argument syntax.Expr) bool { return len(argument.Refs)+len(argument.Subqueries) > 0 }

// function returns the columns of a table function. Each comes from all the
// arguments, unless the function is known to deal its arguments out.
func (t *tracer) function(s *syntax.Source, sc *scope, rd *reads) *relation {
	f := s.Function
	if readsFile(f.Name) && f.Path != "" {
		t.readFile(f.Path, rd)
	}
	if remoteFunctions[f.Name] {
		t.opaque("reads tables through " + strings.ToLower(f.Name) + "(), which cannot be traced")
		return t.renamed(unknownRelation(), s.Columns, false)
	}
	args := make([]column, len(f.Args))
	for i := range f.Args {
		args[i].from = t.mentions(&f.Args[i], sc, rd)
	}
	// A function that Hive or Spark applies to each row can reach no table.
	perRow := (t.dialect == Hive || t.dialect == SparkSQL) && len(sc.bindings) > 0 && slices.ContainsFunc(f.Args, takesRows)
	if f.Routine && f.Columns == nil && (!readsFile(f.Name) || f.Path == "") && !perRow {
		t.undefined(strings.ToLower(f.Name))
	}
	if f.Defined && t.dialect != Postgres {
		t.gap(Gap{Message: "the columns of " + strings.ToLower(f.Name) + "() are not traced", TablesKnown: true})
	}
	all := column{from: t.allOf(args), expression: f.Text, computed: true}
	names := s.Columns
	if names == nil {
		names = f.Columns
	}
	if names == nil {
		return t.undeclared(s, all)
	}
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = all.named(name)
		switch {
		case f.Name == "UNNEST" && i < len(args) && (len(names) == len(args) || len(names) == len(args)+1 && s.Ordinality):
			columns[i].from = args[i].from
		case f.Name == "STACK":
			var dealt []column
			for at := 1 + i; at < len(args); at += len(names) {
				dealt = append(dealt, args[at])
			}
			columns[i].from = t.allOf(dealt)
		}
	}
	return t.relation(columns)
}

// undeclared returns the columns of a table function that was given no list of them.
func (t *tracer) undeclared(s *syntax.Source, all column) *relation {
	var columns []column
	names := strings.Fields(functionColumns[s.Function.Name])
	if s.Function.Name == "RANGE" && t.dialect == SparkSQL {
		return t.relation([]column{all.named(syntax.Ident{Text: "id"})})
	}
	if t.dialect != Hive && t.dialect != SparkSQL && s.Alias.Text != "" {
		names = append(names, s.Alias.Text) // a function of one column lends it the alias
	}
	for _, name := range names {
		c := all.named(syntax.Ident{Text: name})
		c.floating, c.implied = true, true
		if len(columns) == 0 || columns[len(columns)-1].key != c.key {
			columns = append(columns, c)
		}
	}
	all.open = true
	all.weak = len(s.Function.Args) > 0 && len(all.from) > 0 && len(s.Function.Args[0].Subqueries) == 0 ||
		functionColumns[s.Function.Name] != "" || s.Function.Name == "UNNEST"
	return t.relation(append(columns, all))
}
