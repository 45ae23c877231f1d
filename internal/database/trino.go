package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"strings"
	"syscall"

	_ "github.com/trinodb/trino-go-client/trino" // registers "trino"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var trino = engine{dialect: sqlparse.Trino, open: openTrino, version: "SELECT 'Trino ' || version()", columns: describe(sqlparse.Trino)}

// openTrino reads trino://user@host/catalog/schema. A password needs TLS, and so implies it.
func openTrino(ctx context.Context, address *url.URL, o Options) (session, error) {
	user, password := Login(address)
	query := address.Query()
	server := url.URL{Scheme: "http", User: url.User(cmp.Or(user, "tideway")), Host: HostPort(address, "8080")}
	if password != "" || query.Get("tls") == "true" {
		server.Scheme, server.Host = "https", HostPort(address, "443")
	}
	if password != "" {
		server.User = url.UserPassword(user, password)
	}
	catalog, schema, _ := strings.Cut(strings.Trim(address.Path, "/"), "/")
	// Only the task's timeout bounds a statement. The driver would end it after ten hours.
	for name, value := range map[string]string{"catalog": catalog, "schema": schema, "source": "tideway", "query_timeout": "876000h"} {
		if value != "" && !query.Has(name) {
			query.Set(name, value)
		}
	}
	query.Del("password")
	server.RawQuery = query.Encode()
	// The driver tries a closed port again and again, and never says so.
	if socket, err := new(net.Dialer).DialContext(ctx, "tcp", server.Host); errors.Is(err, syscall.ECONNREFUSED) {
		return nil, err
	} else if err == nil {
		_ = socket.Close() // nothing was sent
	}
	db, err := sql.Open("trino", server.String())
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, db, sqlparse.Trino, o)
	if err != nil {
		return nil, err
	}
	// The driver sends nothing until it has a query.
	if err := s.query(ctx, "SELECT 1", &collector{}); err != nil {
		_ = s.close() // there is nothing to close but the pool
		return nil, err
	}
	return s, nil
}
