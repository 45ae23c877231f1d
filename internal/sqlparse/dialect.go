// Package sqlparse reads SQL without a database. It splits scripts into
// statements, substitutes values safely, traces table and column lineage, and
// checks conventions. It does no I/O.
package sqlparse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Dialect names a variant of SQL.
type Dialect = lex.Dialect

// The dialects. SQLServer and Oracle are split and substituted exactly; their
// lineage is read as far as they follow the others.
const (
	ANSI       = lex.ANSI
	MySQL      = lex.MySQL
	Postgres   = lex.Postgres
	SQLite     = lex.SQLite
	Hive       = lex.Hive
	SparkSQL   = lex.SparkSQL
	Trino      = lex.Trino
	ClickHouse = lex.ClickHouse
	DuckDB     = lex.DuckDB
	SQLServer  = lex.SQLServer
	Oracle     = lex.Oracle
	Snowflake  = lex.Snowflake
	BigQuery   = lex.BigQuery
	Redshift   = lex.Redshift
	Databricks = lex.Databricks
)

// Dialects lists every dialect.
func Dialects() []Dialect {
	return []Dialect{
		ANSI,
		MySQL,
		Postgres,
		SQLite,
		Hive,
		SparkSQL,
		Trino,
		ClickHouse,
		DuckDB,
		SQLServer,
		Oracle,
		Snowflake,
		BigQuery,
		Redshift,
		Databricks,
	}
}

var dialectAliases = map[Dialect]Dialect{
	"mariadb": MySQL, "doris": MySQL, "starrocks": MySQL, "tidb": MySQL,
	"postgresql": Postgres, "greenplum": Postgres,
	"spark": SparkSQL, "presto": Trino, "athena": Trino,
	"sqlite3": SQLite, "mssql": SQLServer, "tsql": SQLServer,
}

// ParseDialect returns the dialect of a name, or of a close relative's name
// such as "mariadb". Case does not matter.
func ParseDialect(name string) (Dialect, error) {
	d := Dialect(strings.ToLower(strings.TrimSpace(name)))
	if alias, ok := dialectAliases[d]; ok {
		return alias, nil
	}
	if slices.Contains(Dialects(), d) {
		return d, nil
	}
	known := derive.Each(Dialects(), func(d Dialect) string { return string(d) })
	return "", fmt.Errorf("unknown SQL dialect %q; use one of %s", name, strings.Join(known, ", "))
}
