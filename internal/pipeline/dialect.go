package pipeline

import (
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// DialectOf returns the SQL dialect of a connection URL's scheme.
func DialectOf(scheme string) (sqlparse.Dialect, bool) {
	scheme, _, _ = strings.Cut(scheme, "+")
	if strings.EqualFold(scheme, "hive2") {
		return sqlparse.Hive, true
	}
	dialect, err := sqlparse.ParseDialect(scheme)
	return dialect, err == nil
}

var clientDialects = map[string]sqlparse.Dialect{
	"hive": sqlparse.Hive, "beeline": sqlparse.Hive, "impala-shell": sqlparse.Hive, "spark-sql": sqlparse.SparkSQL,
	"mysql": sqlparse.MySQL, "mariadb": sqlparse.MySQL, "psql": sqlparse.Postgres, "sqlite3": sqlparse.SQLite,
	"clickhouse": sqlparse.ClickHouse, "clickhouse-client": sqlparse.ClickHouse,
	"duckdb": sqlparse.DuckDB, "trino": sqlparse.Trino, "sqlcmd": sqlparse.SQLServer, "sqlplus": sqlparse.Oracle,
}

// commandDialect tells from a command's words which SQL it is given. It
// matters because a backslash ends the safety of ANSI quoting in Hive and MySQL.
func commandDialect(words []string) sqlparse.Dialect {
	if i := slices.IndexFunc(words, func(word string) bool { return clientDialects[path.Base(word)] != "" }); i >= 0 {
		return clientDialects[path.Base(words[i])]
	}
	return sqlparse.ANSI
}
