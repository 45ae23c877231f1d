// Package lex cuts SQL into tokens. One lexer serves every dialect, and every
// use: splitting, substitution, parsing and the convention checks.
package lex

// Dialect names a variant of SQL. An unknown one is read as ANSI.
type Dialect string

// The dialects that the lexer tells apart.
const (
	ANSI       Dialect = "ansi"
	MySQL      Dialect = "mysql"
	Postgres   Dialect = "postgres"
	SQLite     Dialect = "sqlite"
	Hive       Dialect = "hive"
	SparkSQL   Dialect = "sparksql"
	Trino      Dialect = "trino"
	ClickHouse Dialect = "clickhouse"
	DuckDB     Dialect = "duckdb"
	SQLServer  Dialect = "sqlserver"
	Oracle     Dialect = "oracle"
	Snowflake  Dialect = "snowflake"
	BigQuery   Dialect = "bigquery"
	Redshift   Dialect = "redshift"
	Databricks Dialect = "databricks"
)

// Family is the dialect whose grammar this one follows, but for what it has of its own.
func (d Dialect) Family() Dialect {
	switch d {
	case Snowflake, BigQuery:
		return ANSI
	case Redshift:
		return Postgres
	case Databricks:
		return SparkSQL
	}
	return d
}

// Feature is a set of lexical habits in which dialects differ.
type Feature uint32

// The features.
const (
	Backslashes     Feature = 1 << iota // a backslash escapes within strings
	NameBackslashes                     // and within quoted names
	DoubleStrings                       // "text" is a string, not a name
	Backticks                           // `name`
	Brackets                            // [name]
	DollarQuotes                        // $tag$text$tag$
	EscapeStrings                       // E'text', with backslashes
	RawStrings                          // r'text', without
	QStrings                            // q'[text]'
	NestedComments                      // /* a /* b */ c */
	HashComments                        // # text
	SlashComments                       // // text
	SpacedDashes                        // -- starts a comment only before a space
	CodeComments                        // /*! text */ is run
	LFComments                          // a lone CR does not end a line comment
	DigitNames                          // 7d_total
	HashNames                           // #scratch
	Variables                           // the engine expands ${name}, even within strings
	TripleStrings                       // """text"""
)

var features = map[Dialect]Feature{
	MySQL:      Backslashes | DoubleStrings | Backticks | HashComments | SpacedDashes | CodeComments | LFComments | DigitNames,
	Postgres:   DollarQuotes | EscapeStrings | NestedComments,
	SQLite:     Backticks | Brackets | LFComments,
	Hive:       Backslashes | DoubleStrings | Backticks | DigitNames | Variables,
	SparkSQL:   Backslashes | DoubleStrings | Backticks | DigitNames | Variables | RawStrings | NestedComments,
	ClickHouse: Backslashes | NameBackslashes | Backticks | DollarQuotes | NestedComments | HashComments | SlashComments | LFComments | DigitNames,
	DuckDB:     DollarQuotes | EscapeStrings | NestedComments,
	SQLServer:  Brackets | NestedComments | HashNames,
	Oracle:     QStrings | LFComments,
	Snowflake:  Backslashes | DollarQuotes | SlashComments,
	BigQuery:   Backslashes | NameBackslashes | DoubleStrings | Backticks | HashComments | RawStrings | TripleStrings,
	Redshift:   Backslashes | DollarQuotes | EscapeStrings | NestedComments,
	Databricks: Backslashes | DoubleStrings | Backticks | DigitNames | Variables | RawStrings | NestedComments,
}

// Has reports whether the dialect has any of the features in f.
func (d Dialect) Has(f Feature) bool { return features[d]&f != 0 }
