package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var (
	mySQL = engine{
		dialect:   sqlparse.MySQL,
		open:      openMySQL,
		begin:     "START TRANSACTION",
		version:   mySQLVersion,
		columns:   mySQLColumns,
		structure: structureQueries{view: mySQLView, keys: mySQLKeys, routines: mySQLRoutines, showRoutine: showMySQLRoutine},
	}
	// doris is Doris and StarRocks, whose transactions take only a few kinds of statement.
	doris = engine{dialect: sqlparse.MySQL, open: openMySQL, version: mySQLVersion, columns: mySQLColumns}
)

const mySQLVersion = "SELECT concat('MySQL ', version())"

func mySQLColumns(name []string) string { return "SHOW COLUMNS FROM " + quoted(name, sqlparse.MySQL) }

func mySQLView(name []string) string {
	schema, table := qualifier(name, sqlparse.MySQL, "database()")
	return "SELECT concat('CREATE VIEW v AS ', nullif(view_definition, '')) FROM information_schema.views WHERE table_schema = " + schema +
		" AND table_name = " + table
}

func mySQLRoutines(names string) string {
	return "SELECT routine_schema, routine_name, IF(routine_schema = database(), 'true', 'false'), routine_type" +
		" FROM information_schema.routines WHERE lower(routine_name) IN (" + names + ")"
}

func showMySQLRoutine(kind, schema, name string) string {
	return "SHOW CREATE " + kind + " " + quoted([]string{schema, name}, sqlparse.MySQL)
}

func mySQLKeys(name []string) string {
	schema, table := qualifier(name, sqlparse.MySQL, "database()")
	return "SELECT index_name, CASE WHEN sub_part IS NULL THEN column_name END FROM information_schema.statistics" +
		" WHERE non_unique = 0 AND table_schema = " + schema + " AND table_name = " + table
}

// jdbcOptions are often copied along with an address. The driver would take them for server variables.
var jdbcOptions = []string{
	"useSSL", "useUnicode", "characterEncoding", "serverTimezone", "allowPublicKeyRetrieval", "autoReconnect",
	"allowMultiQueries", "rewriteBatchedStatements", "zeroDateTimeBehavior", "tinyInt1isBit", "user", "password",
}

// MySQLPort is where a server of the address's kind usually speaks MySQL's protocol.
func MySQLPort(address *url.URL) string {
	if address.Scheme == "doris" || address.Scheme == "starrocks" {
		return "9030"
	}
	return "3306"
}

type mySQLSession struct {
	*driverSession
	id, server string
}

func openMySQL(ctx context.Context, address *url.URL, o Options) (session, error) {
	query := address.Query()
	if !query.Has("tls") {
		query.Set("tls", map[string]string{"": "preferred", "false": "false", "true": "skip-verify"}[strings.ToLower(query.Get("useSSL"))])
	}
	for _, name := range jdbcOptions {
		query.Del(name)
	}
	config, err := mysql.ParseDSN("/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	config.Net, config.Addr, config.DBName = "tcp", HostPort(address, MySQLPort(address)), strings.TrimPrefix(address.Path, "/")
	config.User, config.Passwd = Login(address)
	if config.TLS != nil && !config.TLS.InsecureSkipVerify {
		config.TLS.ServerName = address.Hostname()
	}
	// An UPDATE then counts the rows that it matched, as on every other database.
	config.ClientFoundRows, config.MultiStatements, config.Logger = true, o.Batches, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	driver, err := connect(ctx, sql.OpenDB(connector), sqlparse.MySQL, o)
	if err != nil {
		return nil, err
	}
	s := &mySQLSession{driverSession: driver, server: serverOf(ctx, driver.conn)}
	if err := s.conn.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&s.id); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// serverOf tells apart the servers behind a load balancer, where they say who they are.
func serverOf(ctx context.Context, conn *sql.Conn) (name string) {
	_ = conn.QueryRowContext(ctx, "SELECT concat(@@hostname, ':', @@port)").Scan(&name)
	return name
}

var atLine = regexp.MustCompile(` at line ([0-9]+)$`)

// run kills the session from another when ctx ends: MySQL carries on with the
// statement of a client that has merely gone.
func (s *mySQLSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) error {
	err := s.driverSession.run(ctx, statement, out)
	if err != nil && ctx.Err() != nil {
		if killErr := s.kill(); killErr != nil {
			return fmt.Errorf("%w; the statement may still be running on the server: %w", context.Cause(ctx), killErr)
		}
		return context.Cause(ctx)
	}
	if _, ok := errors.AsType[*mysql.MySQLError](err); ok {
		if found := atLine.FindStringSubmatch(err.Error()); found != nil {
			line, _ := strconv.Atoi(found[1])
			return &serverError{strings.TrimSuffix(err.Error(), found[0]), max(line-1, 0)}
		}
	}
	return err
}

func (s *mySQLSession) kill() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	other, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, other.Close()) }()
	if serverOf(ctx, other) != s.server {
		return errors.New("a second connection reached another server")
	}
	_, err = other.ExecContext(ctx, "KILL "+s.id)
	const noSuchThread = 1094
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok && failure.Number == noSuchThread {
		return nil
	}
	return err
}
