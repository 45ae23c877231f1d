package database

import (
	"context"
	"database/sql"
	"net/url"

	ora "github.com/sijms/go-ora/v2"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// beginOracle is never sent: Oracle has no BEGIN, and the driver commits each
// statement unless it is itself asked for a transaction.
const beginOracle = "BEGIN TRANSACTION"

var oracle = engine{
	dialect: sqlparse.Oracle, open: openOracle, begin: beginOracle, version: "SELECT banner FROM v$version",
	columns: func(name []string) string {
		owner, table := qualifier(name, sqlparse.Oracle, "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')")
		return "SELECT column_name, data_type FROM all_tab_columns WHERE owner = UPPER(" + owner + ") AND table_name = UPPER(" + table + ") ORDER BY column_id"
	},
}

type oracleSession struct {
	*driverSession
	tx *sql.Tx
}

func openOracle(ctx context.Context, address *url.URL, o Options) (session, error) {
	address.Host = HostPort(address, "1521")
	s, err := connect(ctx, sql.OpenDB(ora.NewConnector(address.String())), sqlparse.Oracle, o)
	return &oracleSession{driverSession: s}, err
}

func (s *oracleSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) (err error) {
	if statement.Text != beginOracle {
		return s.driverSession.run(ctx, statement, out)
	} else if s.tx == nil {
		s.tx, err = s.conn.BeginTx(context.WithoutCancel(ctx), nil)
	}
	return err
}

func (s *oracleSession) close() error {
	if s.tx != nil {
		_ = s.tx.Rollback() // what was to be kept has had its COMMIT
	}
	return s.driverSession.close()
}
