package database

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/beltran/gohive"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var (
	hive        = engine{dialect: sqlparse.Hive, open: openHive, version: "SELECT version()", columns: describe(sqlparse.Hive)}
	sparkThrift = engine{dialect: sqlparse.SparkSQL, open: openHive, version: "SELECT version()", columns: describe(sqlparse.SparkSQL)}
)

// hiveSession speaks HiveServer2's protocol.
type hiveSession struct{ conn *gohive.Connection }

func openHive(ctx context.Context, address *url.URL, _ Options) (session, error) {
	query := address.Query()
	if query.Has("serviceDiscoveryMode") || strings.Contains(address.Host, ",") {
		return nil, errors.New("it names ZooKeeper or several servers; name one HiveServer2, or use a hive task")
	}
	config := gohive.NewConnectConfiguration()
	config.Username, config.Password = Login(address)
	config.Database, config.PollIntervalInMillis = strings.TrimPrefix(address.Path, "/"), 100
	if path := query.Get("http_path"); path != "" {
		config.TransportMode, config.HTTPPath = "http", path
	}
	// The library's handshake takes no context, so only closing the socket can end it.
	connected := func() bool { return true }
	defer func() { connected() }()
	config.DialContext = func(_ context.Context, network, host string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, host)
		if err == nil {
			connected = context.AfterFunc(ctx, func() { _ = socket.Close() })
		}
		return socket, err
	}
	if query.Get("tls") == "true" {
		config.TLSConfig = &tls.Config{ServerName: address.Hostname()}
	}
	if config.TLSConfig != nil || config.TransportMode == "http" {
		config.DialContext, config.ConnectTimeout = nil, connectTimeout
	}
	auth := strings.ToUpper(cmp.Or(query.Get("auth"), "none"))
	if auth != "NONE" && auth != "NOSASL" && auth != "LDAP" {
		return nil, errors.New("auth can be none, ldap or nosasl; for Kerberos, use a hive task")
	} else if auth == "LDAP" || config.TransportMode == "http" {
		auth = "NONE" // which sends the user and password by SASL PLAIN or, over HTTP, where there is no SASL, in a header
	}
	port, err := strconv.Atoi(cmp.Or(address.Port(), "10000"))
	if err != nil {
		return nil, err
	}
	conn, err := gohive.Connect(address.Hostname(), port, auth, config)
	return hiveSession{conn}, hiveError(err)
}

func (s hiveSession) close() error { return s.conn.Close() }

func (s hiveSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) error {
	cursor := s.conn.Cursor()
	defer cursor.Close()
	cursor.Exec(ctx, statement.Text)
	if cursor.Err != nil || !statement.ReturnsRows(sqlparse.Hive) {
		return hiveError(cursor.Err)
	}
	description := cursor.Description()
	out.start(hiveNames(description))
	for cursor.Err == nil && ctx.Err() == nil && cursor.HasMore(ctx) && cursor.Err == nil {
		row := cursor.RowMap(ctx)
		_ = out.row(func() ([]pipeline.Value, error) { // which never fails
			values := make([]pipeline.Value, len(description))
			for i, column := range description {
				values[i] = nativeValue(row[column[0]], strings.TrimSuffix(column[1], "_TYPE"))
			}
			return values, nil
		})
	}
	return cmp.Or(context.Cause(ctx), hiveError(cursor.Err))
}

func hiveNames(description [][]string) []string {
	names := make([]string, len(description))
	for i, column := range description {
		// Hive labels the columns of SELECT * with their table.
		names[i] = column[0]
		if _, bare, ok := strings.Cut(column[0], "."); ok && !strings.ContainsAny(column[0], "( ") {
			names[i] = bare
		}
	}
	return names
}

// hiveError leaves out the server's stack trace.
func hiveError(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if failure, ok := errors.AsType[gohive.HiveError](err); ok && failure.Message != "" {
		message = failure.Message
	}
	message, _, _ = strings.Cut(message, "\n\tat ")
	return errors.New(strings.TrimSpace(message))
}
