package database

import (
	"context"
	"database/sql"
	"net/url"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var sqlServer = engine{
	dialect: sqlparse.SQLServer, open: openSQLServer, begin: "BEGIN TRANSACTION", version: "SELECT @@VERSION",
	columns: func(name []string) string {
		return `SELECT name, TYPE_NAME(user_type_id), OBJECT_SCHEMA_NAME(object_id) AS table_schema FROM sys.columns
			WHERE object_id = OBJECT_ID(` + sqlparse.Literal(quoted(name, sqlparse.SQLServer), sqlparse.SQLServer) + `) ORDER BY column_id`
	},
}

// openSQLServer takes the URL's path for the database, as with the other
// servers. To the driver it is an instance's name, which it stays if ?database= is given.
func openSQLServer(ctx context.Context, address *url.URL, o Options) (session, error) {
	if query := address.Query(); !query.Has("database") {
		query.Set("database", strings.TrimPrefix(address.Path, "/"))
		address.Path, address.RawQuery = "", query.Encode()
	}
	address.Scheme = "sqlserver"
	connector, err := mssql.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	return connect(ctx, sql.OpenDB(connector), sqlparse.SQLServer, o)
}
